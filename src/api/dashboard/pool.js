// One pool's page. Its tabs stay alive while hidden, so that an edit outlives a look at another tab.

import { call, Refusal } from "./api.js";
import { el, isAimedAt, show } from "./dom.js";
import { amount, count, duration, plural, shape, until } from "./format.js";
import { rateOf, samplesOf } from "./history.js";
import { recentMatch } from "./matches.js";
import { Plot, spanPicker } from "./plot.js";
import { rulesTab } from "./rules.js";
import { settingsTab } from "./settings.js";
import { ticketTable } from "./tickets.js";
import { address, badge, card, empty, named, notice, sourceBadge, tiles } from "./widgets.js";

/** @import { Figure } from "./history.js" */
/** @import { Overview, Page } from "./main.js" */
/** @import { Pool } from "./messages.js" */

/** @typedef {{element: HTMLElement, refresh: (pool: Pool) => void | Promise<void>}} Tab */

const LISTED_TICKETS = 50;

/**
 * @param {URLSearchParams} query
 * @returns {Page}
 */
export function poolPage(query) {
  const name = query.get("name") ?? "";
  /** @type {Map<string, Tab>} */
  const tabs = new Map([
    ["Activity", activityTab()],
    ["Queue", queueTab()],
    ["Settings", settingsTab(name, load)],
    ["Rules", rulesTab(name, load)],
  ]);
  const [summary, trouble] = [el("div", { class: "row" }), el("div")];
  const links = el("nav", { class: "tabs underlined", "aria-label": "This pool" });
  const body = el(
    "div",
    { class: "stack", hidden: true },
    links,
    [...tabs.values()].map((tab) => tab.element),
  );
  let current = "";
  let asked = 0;
  let answered = 0;

  /** @param {URLSearchParams} query */
  function follow(query) {
    if (query.get("name") !== name) return false;
    current = [...tabs.keys()].find((title) => title.toLowerCase() === query.get("tab")) ?? "Activity";
    tabs.forEach(({ element }, title) => (element.hidden = title !== current));
    const link = (/** @type {string} */ title) => {
      const href = address("pool", { name, tab: title.toLowerCase() });
      return el("a", { href, "aria-current": title === current && "page" }, title);
    };
    show(links, [...tabs.keys()].map(link));
    return true;
  }

  /** @param {Overview} [overview] */
  async function load(overview) {
    const turn = ++asked;
    const pool = await call("Admin/GetPool", { name }).catch((error) => {
      if (error instanceof Refusal && error.isFinal) return error;
      throw error;
    });
    // A poll that set out before an edit must not undo it on screen.
    if (turn < answered) return;
    answered = turn;
    body.hidden = pool instanceof Refusal;
    if (pool instanceof Refusal) {
      show(summary);
      return show(trouble, empty("There is no such pool", pool.message));
    }
    const error = current !== "Rules" && pool.rules?.lastError;
    const details = el("a", { href: address("pool", { name, tab: "rules" }) }, "See the error");
    show(trouble, error && notice("bad", "This pool's rules have reported an error. ", details));
    show(summary, summaryOf(pool));
    // The plots are drawn from the overview's figures, and the tiles above them must agree.
    const { stats } = overview?.pools.find((listed) => listed.name === name) ?? pool;
    await tabs.get(current)?.refresh({ ...pool, stats });
  }

  follow(query);
  const header = el("header", { class: "row" }, el("h1", {}, named(name)), summary);
  return { title: name, element: el("div", { class: "stack" }, header, trouble, body), refresh: load, follow };
}

/** @param {Pool} pool */
function summaryOf({ settings, source, rules, stats }) {
  return [
    el("span", { class: "muted" }, shape(settings)),
    sourceBadge(source),
    rules?.version && badge("accent", "rules ", el("code", {}, rules.version)),
    stats?.holdEndTime && badge("plain", `look-ahead's hold ends ${until(stats.holdEndTime)}`),
  ];
}

/** @returns {Tab} */
function activityTab() {
  /** @type {[Plot, [string, Figure][]][]} */
  const plots = [
    [
      new Plot("Queue length", "players, tickets"),
      [
        ["Players", "players"],
        ["Tickets", "tickets"],
      ],
    ],
    [
      new Plot("Wait", "seconds"),
      [
        ["Median", "medianWait"],
        ["90%", "p90Wait"],
      ],
    ],
    [new Plot("Match rate", "matches/min"), [["Matches", "rate"]]],
    [
      new Plot("Quality", "skill points"),
      [
        ["Spread", "spread"],
        ["Team gap", "teamGap"],
      ],
    ],
  ];
  const [figures, matches] = [el("div"), el("div", { class: "matches" })];
  const paused = el("input", { type: "checkbox" });
  const picker = spanPicker(() => plots.forEach(([plot]) => plot.draw()));
  return {
    element: el(
      "div",
      { class: "stack" },
      figures,
      el("div", { class: "row end over-tabs" }, picker),
      el(
        "div",
        { class: "plots" },
        plots.map(([plot]) => plot.element),
      ),
      card("Recent matches", el("label", { class: "row" }, paused, "Pause"), matches),
    ),
    refresh({ name, stats = {}, recentMatches = [] }) {
      const rounds = `${plural(Number(stats.rounds ?? 0), "round")}, ${count(stats.roundsCutShort)} cut short`;
      show(
        figures,
        tiles([
          ["Players waiting", count(stats.waitingPlayers), `in ${plural(stats.waitingTickets ?? 0, "ticket")}`],
          ["Median wait", duration(stats.medianWaitSeconds), `90% within ${duration(stats.p90WaitSeconds)}`],
          ["Matches a minute", amount(rateOf(name)), `${count(stats.matches)} in all`],
          ["Last round", duration(stats.lastRoundSeconds), rounds],
        ]),
      );
      const samples = samplesOf(name);
      for (const [plot, lines] of plots) {
        plot.draw(lines.map(([label, figure], place) => ({ label, figure, samples, colour: place + 1 })));
      }
      if (paused.checked || isAimedAt(matches)) return;
      const none = empty("No matches yet", "They appear here as they form.");
      show(matches, recentMatches.length ? recentMatches.map(recentMatch) : none);
    },
  };
}

/** @returns {Tab} */
function queueTab() {
  const [total, list] = [el("span", { class: "muted" }), el("div")];
  const paused = el("input", { type: "checkbox" });
  const aside = el("div", { class: "row" }, total, el("label", { class: "row" }, paused, "Pause"));
  return {
    element: card("Longest-waiting tickets", aside, list),
    async refresh({ name, stats }) {
      if (paused.checked || isAimedAt(list)) return;
      const { tickets = [] } = await call("Matchmaking/ListTickets", { pool: name, pageSize: LISTED_TICKETS });
      const waiting = stats?.waitingTickets ?? 0;
      show(
        total,
        tickets.length === LISTED_TICKETS && waiting > LISTED_TICKETS && `${LISTED_TICKETS} of ${count(waiting)}`,
      );
      show(
        list,
        tickets.length
          ? ticketTable(tickets, { withPools: false })
          : empty("Nobody is waiting", "Tickets appear here as they come."),
      );
    },
  };
}
