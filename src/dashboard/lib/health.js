// What is wrong with a pool, in words, and which pools need attention first.

import { serverNow } from "./api.js";
import { count, duration, moment, plural, teamSizes } from "./format.js";

/** @import { Pool, PoolSettings } from "#api" */

/** @typedef {{tone: "bad" | "warn", label: string, words: string, tab?: string}} Trouble */

/** A lull or a wait is unusual at this many times the pool's 90th percentile wait. */
const USUAL_WAITS = 3;
/** No shorter lull is a stall. */
const LEAST_STALL_SECONDS = 30;
/** Any longer lull is a stall, and no shorter wait is long. The alert rule for a stalled pool has the same figure. */
const LONG_SECONDS = 120;
/** A shorter lull does not lift a pool in the table, or busy pools would keep changing places. */
const LEAST_LULL_SECONDS = 5;
/** The share of `maxAgeSeconds` at which a ticket is about to expire. */
const NEARLY_EXPIRED = 0.75;
const DEFAULT_HOLD_SECONDS = 300;

/**
 * Causes come before their symptoms.
 * @param {Pool} pool
 */
export function troublesOf(pool) {
  const { lacksMatchmaker, rules = {}, delivery = {} } = pool;
  /** @type {Trouble[]} */
  const troubles = [];
  if (lacksMatchmaker) {
    const words = "No running matchmaker has all of its tickets, so they are counted in the store.";
    troubles.push({ tone: "bad", label: "no matchmaker", words });
  }
  if (rules.holdReason) {
    troubles.push({ tone: "bad", label: "on hold", words: "Its rules module cannot run.", tab: "rules" });
  }
  if (delivery.failuresInARow) {
    const calls = plural(Number(delivery.failuresInARow), "call");
    const words = `${calls} failed in a row. The last time, ${delivery.lastFailure?.text ?? "it gave no reason"}.`;
    troubles.push({ tone: "bad", label: "allocator failing", words });
  }
  if (delivery.paused) {
    const waiting = plural(delivery.unassignedMatches ?? 0, "match has", "matches have");
    const words = `${waiting} no game server, so maxUnassignedMatches stops it making more.`;
    troubles.push({ tone: "bad", label: "paused", words });
  }
  troubles.push(...waitTroubles(pool));
  if (rules.lastError) {
    const when = rules.lastError.time ? `, last at ${moment(rules.lastError.time)}` : "";
    troubles.push({
      tone: "warn",
      label: "rules error",
      words: `Its rules have reported an error${when}.`,
      tab: "rules",
    });
  }
  return troubles;
}

/**
 * Higher for a pool that needs attention sooner: by its worst trouble, and then by how long it has been stuck.
 * @param {Pool} pool
 */
export function urgencyOf(pool) {
  const [troubles, lull] = [troublesOf(pool), lullSeconds(pool)];
  const severity = troubles.some(({ tone }) => tone === "bad") ? 2 : Math.min(1, troubles.length);
  const usualLull = Math.max(LEAST_LULL_SECONDS, pool.stats?.p90WaitSeconds ?? 0);
  const stuck = lull >= usualLull || !pool.stats?.lastMatchTime ? lull : 0;
  return severity + stuck / (stuck + 1);
}

/**
 * Whether the waits of matched tickets say nothing of those who wait now.
 * @param {Pool} pool
 */
export function hasStaleWaits(pool) {
  const stall = Math.min(Math.max(LEAST_STALL_SECONDS, unusualSeconds(pool)), LONG_SECONDS);
  return lullSeconds(pool) > heldSeconds(pool) + stall;
}

/**
 * @param {Pool} pool
 * @returns {Trouble[]}
 */
function waitTroubles(pool) {
  const { longestWaitSeconds = 0, waitingPlayers = 0, p90WaitSeconds, lastMatchTime, holdEndTime } = pool.stats ?? {};
  if (holdEndTime) return [];
  const longest = duration(longestWaitSeconds);
  if (hasStaleWaits(pool) && waitingPlayers >= fullMatchPlayers(pool.settings)) {
    const lull = lastMatchTime ? `No match for ${duration(secondsSince(lastMatchTime))}` : "No match yet";
    const words = `${lull}, though ${count(waitingPlayers)} players wait, the longest for ${longest}.`;
    return [{ tone: "bad", label: "stalled", words }];
  }
  if (longestWaitSeconds <= heldSeconds(pool) + Math.max(LONG_SECONDS, unusualSeconds(pool))) return [];
  const usual =
    p90WaitSeconds === undefined ? "" : ` Of recent tickets, 90% matched within ${duration(p90WaitSeconds)}.`;
  return [{ tone: "warn", label: "long wait", words: `A ticket has waited ${longest}.${usual}` }];
}

/**
 * For how long tickets have waited while no match was made.
 * @param {Pool} pool
 */
function lullSeconds({ settings, stats: { longestWaitSeconds = 0, lastMatchTime, expiredTickets } = {} }) {
  // Where tickets expire soon, no wait grows long, however long the lull.
  const areExpiring = expiredTickets && longestWaitSeconds > NEARLY_EXPIRED * (settings?.maxAgeSeconds || Infinity);
  const waited = areExpiring ? Math.max(longestWaitSeconds, 2 * LONG_SECONDS) : longestWaitSeconds;
  return Math.min(waited, lastMatchTime ? secondsSince(lastMatchTime) : Infinity);
}

/** @param {Pool} pool */
const unusualSeconds = ({ stats }) => USUAL_WAITS * (stats?.p90WaitSeconds ?? 0);

/** @param {Pool} pool */
function heldSeconds({ settings }) {
  const isPriced = settings?.affinities?.some(({ worthSeconds }) => worthSeconds !== undefined);
  return (settings?.gatherSeconds ?? 0) + (isPriced ? (settings?.maxHoldSeconds ?? DEFAULT_HOLD_SECONDS) : 0);
}

/** @param {PoolSettings} [settings] */
function fullMatchPlayers({ matchSize, teams } = {}) {
  return matchSize ?? (teams ? teamSizes(teams).reduce((sum, size) => sum + size, 0) : 2);
}

/** @param {string} time */
const secondsSince = (time) => (serverNow() - Date.parse(time)) / 1000;
