// A match with its teams.

import { el } from "../lib/dom.js";
import { amount, clock, duration, json, percent, rulesLabel } from "../lib/format.js";
import { badge, named, ticketLink } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Match, RecentMatch, RulesStatus, Seat } from "#api" */

/** @type {Record<string, string>} */
const FAILED_CHECKS = {
  READY_CHECK_STATE_DECLINED: "ready check declined",
  READY_CHECK_STATE_TIMED_OUT: "ready check timed out",
  READY_CHECK_STATE_RELEASED: "released during its ready check",
};

/**
 * @param {RecentMatch} formed
 * @param {RulesStatus} [rules] Its pool's.
 */
export function recentMatch(formed, rules) {
  const { match, formTime, skillSpread = 0, teamSkills, longestWaitSeconds = 0, readyCheck = "" } = formed;
  const failure = FAILED_CHECKS[readyCheck];
  const facts = [
    el("time", { datetime: formTime, title: match.id }, clock(formTime)),
    failure && badge("bad", `${failure}: not counted`),
    readyCheck === "READY_CHECK_STATE_OPEN" && badge("warn", "ready check open: not counted yet"),
    el("span", { class: "muted" }, `spread ${amount(skillSpread)}`),
    !failure && el("span", { class: "muted" }, `waited ${duration(longestWaitSeconds)}`),
    madeBy(match, rules),
  ];
  const card = matchCard(match, facts, teamSkills);
  card.classList.toggle("failed", Boolean(failure));
  return card;
}

/**
 * Names the rules version that made a match.
 * @param {Match} match
 * @param {RulesStatus} [rules] Its pool's.
 */
export const madeBy = ({ rulesVersion }, rules) =>
  el("span", { class: "muted", title: rulesVersion }, "rules: ", named(rulesLabel(rulesVersion, rules)));

/**
 * @param {Match} match
 * @param {Child[]} [facts] What to say of it before its own region and attributes.
 * @param {number[]} [teamSkills] Of each team that has players.
 */
export function matchCard(match, facts = [], teamSkills = []) {
  const chance = (/** @type {number} */ place) => {
    const share = match.winChances?.[place];
    return share !== undefined && `${percent(share)} to win`;
  };
  const teams = (match.teams ?? [])
    .map((team, place) => ({ ...team, chance: chance(place) }))
    .filter(({ players }) => players?.length);
  const sides = teams.map(({ name = "", players = [], chance }, place) => {
    const figures = [place in teamSkills && `skill ${amount(teamSkills[place])}`, chance].filter(Boolean).join(" · ");
    const title = el("div", { class: "row spread muted" }, named(name), figures && el("span", {}, figures));
    return el("div", { class: "team" }, title, el("ul", {}, players.toSorted(byRole).map(seat)));
  });
  const loose = () =>
    el(
      "ul",
      { class: "row" },
      (match.ticketIds ?? []).map((id, place) =>
        el("li", {}, ticketLink(id), chance(place) && el("span", { class: "muted" }, ` ${chance(place)}`)),
      ),
    );
  const attributes = [match.shared, match.attributes].flatMap((values) => Object.entries(values ?? {}));
  const labels = [
    ...facts,
    match.region && badge("accent", named(match.region)),
    match.backfillId && badge("plain", "backfill ", named(match.backfillId)),
    match.strictUnmet && badge("warn", "strictness unmet: ", named(match.strictUnmet.join(", "))),
    ...attributes.map(([key, value]) => badge("plain", named(key), ": ", named(inWords(value)))),
  ].filter(Boolean);
  return el(
    "article",
    { class: "match" },
    labels.length > 0 && el("div", { class: "row facts" }, labels),
    teams.length ? el("div", { class: "teams" }, sides) : loose(),
  );
}

/**
 * Teams then show their roles in the same rows.
 * @param {Seat} one
 * @param {Seat} other
 */
const byRole = (one, other) => (one.role ?? "").localeCompare(other.role ?? "");

/** @param {Seat} seat */
function seat({ id, ticketId, role }) {
  return el("li", {}, ticketLink(ticketId, id), role && el("span", { class: "muted" }, named(role)));
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function inWords(value) {
  if (Array.isArray(value)) return value.map(inWords).join(", ");
  return typeof value === "string" ? value : json(value);
}
