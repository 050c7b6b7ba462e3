// Joins a project's rules.js to the WIT package's interfaces. build.mjs bundles the two.

import project from "matchwright:project";
import { log } from "matchwright:rules/host@1.0.0";

import { setLog, setRound } from "../matchwright.js";
import * as convert from "./convert.js";

/** @import * as api from "../matchwright.js" */
/** @import * as wit from "./wit.js" */

// This runs during the build, so a mistake stops that.
const hooks = {
  requirements: Boolean(project.allows),
  selection: Boolean(project.select),
  teams: Boolean(project.teams),
  nudge: Boolean(project.nudge),
  sizing: Boolean(project.size),
};
if (!Object.values(hooks).includes(true)) {
  throw new TypeError("the default export of rules.js must have one of: allows, select, teams, nudge, size");
}
for (const name of /** @type {const} */ (["start", "allows", "select", "teams", "nudge", "size"])) {
  // A promise would pass for a yes.
  if (project[name]?.constructor.name === "AsyncFunction") throw new TypeError(`${name} may not be async`);
}
// The server calls only the hooks that are there.
const rules = /** @type {Required<api.Rules>} */ (project);

/** @type {api.Ticket[]} By handle. The host reuses handles, so this is as long as the longest queue was. */
const loaded = [];

export const lifecycle = {
  /**
   * @param {wit.Pool} pool
   * @param {string} params
   */
  start(pool, params) {
    setLog(log);
    try {
      project.start?.(convert.pool(pool), JSON.parse(params));
    } catch (error) {
      // The bindings take a thrown text for the error of a `result`.
      throw error instanceof Error ? error.message : String(error);
    }
    const { replacesRequirements, recheckSeconds } = project;
    return { hooks, replaceRequirements: Boolean(replacesRequirements), recheckSeconds };
  },

  /** @param {wit.Ticket[]} tickets */
  load(tickets) {
    for (let i = 0; i < tickets.length; i++) loaded[tickets[i].handle] = convert.ticket(tickets[i]);
  },

  /** @param {Uint32Array} handles */
  forget(handles) {
    for (let i = 0; i < handles.length; i++) delete loaded[handles[i]];
  },
};

export const requirements = {
  /**
   * @param {wit.Context} context
   * @param {number} ticket
   * @param {Uint32Array} candidates
   */
  allowed(context, ticket, candidates) {
    setRound(context.nowSeconds, context.seed);
    const own = loaded[ticket];
    const kept = [];
    for (let i = 0; i < candidates.length; i++) {
      if (rules.allows(own, loaded[candidates[i]])) kept.push(candidates[i]);
    }
    return new Uint32Array(kept);
  },
};

export const selection = {
  /**
   * @param {wit.Context} context
   * @param {number} anchor
   * @param {wit.Candidate[]} candidates
   * @param {api.Seats} seats
   */
  select(context, anchor, candidates, seats) {
    setRound(context.nowSeconds, context.seed);
    const rated = candidates.map(({ ticket, rating }) => ({ ticket: loaded[ticket], rating }));
    const picked = rules.select(loaded[anchor], rated, seats);
    return picked ? new Uint32Array(picked.map(convert.handle)) : undefined;
  },
};

export const teams = {
  /**
   * @param {wit.Context} context
   * @param {Uint32Array} handles
   * @param {wit.Lineup} proposed
   */
  split(context, handles, proposed) {
    setRound(context.nowSeconds, context.seed);
    const tickets = Array.from(handles, (handle) => loaded[handle]);
    const lineup = rules.teams(tickets, convert.lineup(proposed, loaded));
    return lineup ? convert.lineupToHost(lineup) : undefined;
  },
};

export const nudge = {
  /**
   * @param {wit.Context} context
   * @param {wit.Contender[]} window
   */
  effectiveSkills(context, window) {
    setRound(context.nowSeconds, context.seed);
    const contenders = window.map(({ ticket, skill, skips, waitSeconds }) => ({
      ticket: loaded[ticket],
      skill,
      skips,
      waitSeconds,
    }));
    return new Float64Array(rules.nudge(contenders));
  },
};

export const sizing = {
  /**
   * @param {wit.Context} context
   * @param {api.Queue} queue
   */
  size(context, queue) {
    setRound(context.nowSeconds, context.seed);
    const { min, max } = rules.size(queue);
    return { min: convert.whole(min), max: convert.whole(max) };
  },
};
