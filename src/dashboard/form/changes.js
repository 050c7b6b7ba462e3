// What differs between two versions of a pool's settings, in words.

import { el } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { Fields, isSame, write } from "../lib/json.js";
import { named } from "../lib/widgets.js";
import { labelOf } from "./layout.js";
import { readSettings } from "./text.js";

/** @import { Value } from "../lib/json.js" */

/** @typedef {{path: string[], before?: Value, after?: Value}} Change */

const SHOWN_CHANGES = 8;
const SHOWN_CHARACTERS = 90;

/**
 * @param {string} before
 * @param {string} after
 */
export function changeList(before, after) {
  const [old, next] = [before, after].map(readSettings);
  if (old instanceof SyntaxError || next instanceof SyntaxError) return undefined;
  const changes = changesAt([], old, next);
  const lines = changes
    .slice(0, SHOWN_CHANGES)
    .map(({ path, before, after }) =>
      el("li", {}, el("b", {}, named(path.join(" › "))), " ", inBrief(before), " → ", inBrief(after)),
    );
  const more = changes.length > lines.length && `And ${count(changes.length - lines.length)} more.`;
  return changes.length > 0 ? el("ul", { class: "changes" }, lines, more && el("li", {}, more)) : undefined;
}

/**
 * @param {string[]} path
 * @param {Value | undefined} before
 * @param {Value | undefined} after
 * @returns {Change[]}
 */
function changesAt(path, before, after) {
  if (isSame(before ?? null, after ?? null)) return [];
  if (before instanceof Fields && after instanceof Fields) {
    const added = after.entries.filter(({ key }) => !before.find(key));
    const keys = [...before.entries, ...added].map(({ key }) => key);
    return keys.flatMap((key) => changesAt([...path, labelOf(key)], before.get(key), after.get(key)));
  }
  if (Array.isArray(before) && Array.isArray(after) && before[0] instanceof Fields) {
    const longer = before.length > after.length ? before : after;
    return longer.flatMap((_, place) => changesAt([...path, String(place + 1)], before[place], after[place]));
  }
  return [{ path, before, after }];
}

/** @param {Value | undefined} value */
function inBrief(value) {
  if (value === undefined) return el("span", { class: "muted" }, "not set");
  const text = write(value);
  return el("code", {}, named(text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text));
}
