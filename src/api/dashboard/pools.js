// The front page: totals, plots of the leading pools, and a table of them all.

import { el, isAimedAt, onAction, show } from "./dom.js";
import { amount, count, duration, plural, shape } from "./format.js";
import { RATE_SECONDS, rateOf, samplesOf } from "./history.js";
import { Plot, spanPicker, swatch } from "./plot.js";
import { badge, card, empty, named, poolLink, sourceBadge, table, tiles } from "./widgets.js";

/** @import { Figure } from "./history.js" */
/** @import { Overview, Page } from "./main.js" */
/** @import { Pool } from "./messages.js" */
/** @import { Column } from "./widgets.js" */

const PAGE_ROWS = 50;
const COLOURS = [1, 2, 3, 4, 5, 6];

/** @type {Map<string, number>} The colour of each pool that is plotted. */
const colours = new Map();

/** @type {(Column<Pool> & {key: (pool: Pool) => string | number})[]} */
const COLUMNS = [
  { title: "Pool", key: ({ name }) => name, cell: nameCell },
  figureColumn("Waiting", "number", count, ({ stats }) => stats?.waitingTickets ?? 0),
  figureColumn("Median wait", "number", duration, ({ stats }) => stats?.medianWaitSeconds),
  figureColumn("90% wait", "number wide", duration, ({ stats }) => stats?.p90WaitSeconds),
  figureColumn("Matches/min", "number wide", amount, ({ name }) => rateOf(name)),
  figureColumn("Matches", "number wide", count, ({ stats }) => Number(stats?.matches ?? 0)),
  figureColumn("Skill spread", "number wide", amount, ({ stats }) => stats?.meanSkillSpread),
  { title: "Settings", look: "wide", key: ({ source = "" }) => source, cell: ({ source }) => sourceBadge(source) },
  {
    title: "Rules",
    look: "wide",
    key: ({ rules }) => (rules?.lastError ? "" : (rules?.version ?? "none")),
    cell: ({ rules }) => (rules?.version ? el("code", {}, rules.version) : el("span", { class: "muted" }, "baseline")),
  },
];
const BY_NAME = new Intl.Collator(undefined, { numeric: true });

/** Kept while the operator looks at other pages. */
const choice = { filter: "", order: { title: "Matches", descending: true }, page: 0 };

/** @returns {Page} */
export function poolsPage() {
  const [totals, legend, list] = [el("div"), el("div", { class: "legend" }), el("div", { class: "stack" })];
  const filter = el("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter pools" });
  /** @type {[Figure, Plot][]} */
  const plots = [
    ["tickets", new Plot("Queue length", "tickets", { legend: false })],
    ["medianWait", new Plot("Median wait", "seconds", { legend: false })],
    ["rate", new Plot("Match rate", "matches/min", { legend: false })],
    ["spread", new Plot("Skill spread", "skill points", { legend: false })],
  ];
  /** @type {Overview | undefined} */
  let overview;
  /** @type {Pool[]} */
  let ranked = [];

  function draw(keepOrder = false) {
    if (!overview) return;
    ranked = keepOrder ? inOrderOf(ranked, chosen(overview.pools)) : chosen(overview.pools);
    const pages = Math.ceil(ranked.length / PAGE_ROWS);
    choice.page = Math.max(0, Math.min(choice.page, pages - 1));
    const rows = ranked.slice(choice.page * PAGE_ROWS, (choice.page + 1) * PAGE_ROWS);
    giveColours(rows.slice(0, COLOURS.length).map(({ name }) => name));
    const lines = [...colours].map(([label, colour]) => ({ label, colour, samples: samplesOf(label) }));
    for (const [figure, plot] of plots) plot.draw(lines.map((line) => ({ ...line, figure })));
    show(
      legend,
      lines.map(({ label, colour }) => el("span", {}, swatch(colour), named(label))),
      ranked.length > lines.length && el("span", { class: "muted" }, "Plots follow the table's top rows."),
    );
    show(totals, totalTiles(overview));
    const nothing = overview.pools.length
      ? empty("No pool has such a name", "Change the filter to see more.")
      : empty("No pools yet", "Create one, list one in config.json, or submit a ticket.");
    show(list, rows.length ? table(COLUMNS, rows, choice.order) : nothing, pages > 1 && pager(ranked.length));
  }

  filter.value = choice.filter;
  filter.addEventListener("input", () => {
    Object.assign(choice, { filter: filter.value, page: 0 });
    draw();
  });
  onAction(list, "sort", (title) => {
    const numeric = COLUMNS.some((column) => column.title === title && column.look?.includes("number"));
    const descending = title === choice.order.title ? !choice.order.descending : numeric;
    Object.assign(choice, { order: { title, descending }, page: 0 });
    draw();
  });
  onAction(list, "turn", (pages) => {
    choice.page += Number(pages);
    draw();
  });

  const grid = el(
    "div",
    { class: "plots" },
    plots.map(([, plot]) => plot.element),
  );
  const create = el("a", { class: "button primary", href: "#/new" }, "New pool");
  const tools = el("div", { class: "row" }, spanPicker(draw), create);
  return {
    title: "Pools",
    element: el(
      "div",
      { class: "stack" },
      el("header", { class: "row spread" }, el("h1", {}, "Pools"), tools),
      totals,
      el("div", { class: "stack last-on-phones" }, grid, legend),
      card("All pools", filter, list),
    ),
    refresh(latest) {
      overview = latest;
      draw(isAimedAt(list));
    },
  };
}

/**
 * The pools that pass the filter, in the chosen order.
 * @param {Pool[]} pools
 */
function chosen(pools) {
  const { key } = COLUMNS.find(({ title }) => title === choice.order.title) ?? COLUMNS[0];
  const wanted = choice.filter.trim().toLowerCase();
  const waiting = (/** @type {Pool} */ { stats }) => stats?.waitingTickets ?? 0;
  return pools
    .filter(({ name }) => name.toLowerCase().includes(wanted))
    .sort((one, other) => {
      const [a, b] = [key(one), key(other)];
      const rising = typeof a === "number" && typeof b === "number" ? a - b : BY_NAME.compare(`${a}`, `${b}`);
      const order = choice.order.descending ? -rising : rising;
      return order || waiting(other) - waiting(one) || BY_NAME.compare(one.name, other.name);
    });
}

/**
 * @param {Pool[]} earlier
 * @param {Pool[]} pools
 */
function inOrderOf(earlier, pools) {
  const places = new Map(earlier.map(({ name }, place) => [name, place]));
  return pools.sort((a, b) => (places.get(a.name) ?? earlier.length) - (places.get(b.name) ?? earlier.length));
}

/**
 * A pool keeps its colour for as long as it is plotted.
 * @param {string[]} plotted
 */
function giveColours(plotted) {
  for (const name of colours.keys()) if (!plotted.includes(name)) colours.delete(name);
  const free = COLOURS.filter((colour) => ![...colours.values()].includes(colour));
  plotted.filter((name) => !colours.has(name)).forEach((name, place) => colours.set(name, free[place]));
}

/** @param {Overview} overview */
function totalTiles({ pools, stats }) {
  const rates = pools.flatMap(({ name }) => rateOf(name) ?? []);
  const rate = rates.length ? rates.reduce((sum, rate) => sum + rate) : undefined;
  const failing = pools.filter(({ rules }) => rules?.lastError).length;
  const nodes = `on ${plural(stats.nodes?.length ?? 0, "node")}`;
  return tiles([
    [
      "Players waiting",
      count(stats.totals?.waitingPlayers),
      `in ${plural(stats.totals?.waitingTickets ?? 0, "ticket")}`,
    ],
    ["Matches a minute", amount(rate), `over the last ${RATE_SECONDS} s`],
    ["Undelivered matches", count(stats.undeliveredMatches), "await a game server"],
    ["Pools", count(pools.length), failing ? badge("bad", `${count(failing)} with a rules error`) : nodes],
  ]);
}

/** @param {number} rows */
function pager(rows) {
  const [first, last] = [choice.page * PAGE_ROWS + 1, Math.min(rows, (choice.page + 1) * PAGE_ROWS)];
  return el(
    "div",
    { class: "row end" },
    el("span", { class: "muted" }, `${count(first)}–${count(last)} of ${count(rows)}`),
    el("button", { type: "button", "data-turn": -1, disabled: first === 1 }, "Previous"),
    el("button", { type: "button", "data-turn": 1, disabled: last === rows }, "Next"),
  );
}

/** @param {Pool} pool */
function nameCell({ name, settings, rules }) {
  const remark = el("span", { class: "muted" }, shape(settings));
  const words = el("div", { class: "row" }, poolLink(name), remark, rules?.lastError && badge("bad", "rules error"));
  return el("div", { class: "pool-name" }, swatch(colours.get(name) ?? 0), words);
}

/**
 * @param {string} title
 * @param {string} look
 * @param {(value: number | undefined) => string} format
 * @param {(pool: Pool) => number | undefined} read
 * @returns {Column<Pool> & {key: (pool: Pool) => number}}
 */
function figureColumn(title, look, format, read) {
  return { title, look, key: (pool) => read(pool) ?? -1, cell: (pool) => format(read(pool)) };
}
