// The restarts and changes that plots are marked with.

import { el } from "../lib/dom.js";
import { moment, plural } from "../lib/format.js";
import { named } from "../lib/widgets.js";

/** @import { Mark } from "./history.js" */

const LISTED_MARKS = 4;
/** @type {Record<string, {word: string, tone: string}>} */
const KINDS = {
  MARK_KIND_START: { word: "start", tone: "plain" },
  MARK_KIND_SETTINGS: { word: "settings", tone: "warn" },
  MARK_KIND_RULES: { word: "rules", tone: "good" },
};

/** @param {Mark} mark */
export function kindOf({ kind, isRestart }) {
  return isRestart ? { word: "restart", tone: "bad" } : (KINDS[kind] ?? { word: "change", tone: "plain" });
}

/**
 * The latest marks in words, which is also the key to their colours.
 * @param {Mark[]} marks Oldest first.
 */
export function markList(marks) {
  const item = (/** @type {Mark} */ mark) => {
    const { word, tone } = kindOf(mark);
    const time = el("time", { class: "muted" }, moment(mark.time));
    return el("li", {}, el("span", { class: `flag ${tone}` }, word), time, named(mark.text));
  };
  const unlisted = marks.length - LISTED_MARKS;
  return (
    marks.length > 0 &&
    el(
      "ul",
      { class: "marks", "aria-label": "Marks on the plots" },
      marks.slice(-LISTED_MARKS).reverse().map(item),
      unlisted > 0 && el("li", { class: "muted" }, `Point at a plot for ${plural(unlisted, "earlier mark")}.`),
    )
  );
}
