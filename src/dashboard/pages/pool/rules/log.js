// What a rules module has logged.

import { el } from "../../../lib/dom.js";
import { clock } from "../../../lib/format.js";
import { named } from "../../../lib/widgets.js";

/** @import { LogLine } from "#api" */

/**
 * A line's text has a column of its own, so its line breaks cannot pass for further lines.
 * @param {LogLine[]} lines
 */
export function logLines(lines) {
  return lines.map(({ time, level = "", text = "" }) =>
    el("div", {}, el("time", { datetime: time }, clock(time)), el("span", { "data-level": level }, level), named(text)),
  );
}
