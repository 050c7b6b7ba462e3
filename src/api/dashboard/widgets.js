// The small parts that every page is made of.

import { Refusal } from "./api.js";
import { el, show } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { Source } from "./messages.js" */

/** @typedef {"plain" | "good" | "warn" | "bad" | "accent"} Tone */

/**
 * A page's address. Names go in the query, which can hold any text.
 * @param {string} path
 * @param {Record<string, string>} query
 */
export const address = (path, query) => `#/${path}?${new URLSearchParams(query)}`;

/**
 * A name that someone else chose. It keeps its line breaks, and cannot turn the text around it right to left.
 * @param {string} text
 */
export const named = (text) => el("bdi", {}, text);

/** @param {string} name */
export const poolLink = (name) => el("a", { href: address("pool", { name }) }, named(name));

/**
 * @param {string} id
 * @param {string} [label]
 */
export const ticketLink = (id, label = id) => el("a", { href: address("tickets", { ticket: id }) }, named(label));

/**
 * @param {Tone} tone
 * @param {Child[]} content
 */
export const badge = (tone, ...content) => el("span", { class: `badge ${tone}` }, content);

/**
 * @param {Tone} tone
 * @param {Child[]} content
 */
export const notice = (tone, ...content) => el("p", { class: `notice ${tone}` }, content);

/** @param {Source | undefined} source */
export function sourceBadge(source) {
  if (source === "SOURCE_ADMIN") return badge("warn", "edited");
  return badge("plain", source === "SOURCE_FILE" ? "config.json" : "defaultPool");
}

/**
 * @param {string} title
 * @param {Child} aside What stands across from the title.
 * @param {(Child | Child[])[]} content
 */
export function card(title, aside, ...content) {
  const header = el("header", { class: "row spread" }, el("h2", {}, title), aside);
  return el("section", { class: "card stack", "aria-label": title }, header, ...content);
}

/**
 * @param {string} title
 * @param {string} advice
 */
export const empty = (title, advice) => el("p", { class: "empty" }, el("strong", {}, title), advice);

/**
 * A row of headline figures, each a label, a value and perhaps a remark.
 * @param {[string, Child, Child?][]} figures
 */
export function tiles(figures) {
  const tile = (/** @type {[string, Child, Child?]} */ [label, value, remark]) =>
    el("div", {}, el("dt", {}, label), el("dd", {}, value), remark && el("dd", { class: "remark" }, remark));
  return el("dl", { class: "tiles" }, figures.map(tile));
}

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child | Child[]} cell
 * @property {string} [look] Classes: `number` aligns right, and `wide` is left out on a narrow screen.
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {{title: string, descending: boolean}} [order] If given, the titles are buttons with the action `sort`.
 */
export function table(columns, rows, order) {
  const direction = order?.descending ? "descending" : "ascending";
  const titles = columns.map(({ title, look }) =>
    el(
      "th",
      { scope: "col", class: look, "aria-sort": title === order?.title && direction },
      order ? el("button", { type: "button", "data-sort": title }, title) : title,
    ),
  );
  const lines = rows.map((row) =>
    el(
      "tr",
      {},
      columns.map(({ cell, look }) => el("td", { class: look }, cell(row))),
    ),
  );
  return el("div", { class: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, titles)), el("tbody", {}, lines)));
}

/**
 * Carries out an operator's command, unless one is under way, and says in `outcome` how it went.
 * @param {HTMLElement} outcome
 * @param {string} doing What to say meanwhile.
 * @param {() => Promise<string>} command Returns what to say afterwards.
 */
export async function attempt(outcome, doing, command) {
  if (outcome.dataset.busy) return;
  outcome.dataset.busy = "true";
  show(outcome, notice("plain", doing));
  try {
    const done = await command();
    show(outcome, done && notice("good", done));
  } catch (error) {
    if (!(error instanceof Refusal || error instanceof DOMException)) throw error;
    show(outcome, notice("bad", error.message));
  } finally {
    delete outcome.dataset.busy;
  }
}
