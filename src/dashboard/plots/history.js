// What the plots draw: the server's history of a pool, which ends in the latest poll's figures.

import { call, ifAbsent, serverNow } from "../lib/api.js";

/** @import { Pool, PoolStats } from "#api" */

/** @typedef {PoolStats & {time: number, unassignedMatches?: number}} Sample */
/** @typedef {{time: number, kind: string, text: string, isRestart?: boolean}} Mark */
/** @typedef {{time: number, value: number | undefined}} Point One with no value breaks the line. */
/** @typedef {"matches" | "expiredTickets" | "cancelledTickets" | "declinedTickets"} Total Plotted by the minute. */
/** @typedef {"waitingTickets" | "waitingPlayers" | "longestWaitSeconds" | "unassignedMatches"} Level */
/** @typedef {"medianWaitSeconds" | "p90WaitSeconds" | "meanSkillSpread" | "meanTeamSkillGap"} Average */
/** @typedef {Total | Level | Average} Figure */

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
/** The server's samples are this far apart for an hour, and a minute apart before that. */
const SAMPLE_MS = 5000;
/** A line is broken where samples are more than this many periods apart. */
const GAP_PERIODS = 2.8;
const ASK_EVERY_MS = 2000;
/** Over less than this, one round would make a spike that dwarfs the rest of the plot. */
const LEAST_RATE_MS = 4000;
const TOTALS = ["matches", "expiredTickets", "cancelledTickets", "declinedTickets"];
/** These are unknown, and not zero, where a sample lacks them. */
const AVERAGES = ["medianWaitSeconds", "p90WaitSeconds", "meanSkillSpread", "meanTeamSkillGap"];
const KEPT_POOLS = 24;

/** @type {Map<string, {samples: Sample[], marks: Mark[], spanMs: number, askedAt: number}>} Least lately used first. */
const histories = new Map();
/** @type {Map<string, Sample[]>} The last minute's polls, which give a rate for pools that are not plotted too. */
const polls = new Map();

/**
 * Takes in a poll.
 * @param {Pool[]} pools
 */
export function record(pools) {
  const time = serverNow();
  for (const [name, samples] of polls) if (samples[samples.length - 1].time < time - MINUTE_MS) polls.delete(name);
  for (const { name, stats, delivery } of pools) {
    const recent = polls.get(name)?.filter((sample) => sample.time >= time - MINUTE_MS) ?? [];
    polls.set(name, [...recent, { ...stats, time, unassignedMatches: delivery?.unassignedMatches }]);
  }
}

/**
 * Fetches what the page lacks of a pool's history, if a new sample is due.
 * @param {string} pool
 * @param {number} spanMs How far back it must go.
 */
export async function loadHistory(pool, spanMs) {
  const [now, history] = [serverNow(), histories.get(pool) ?? { samples: [], marks: [], spanMs: 0, askedAt: 0 }];
  histories.delete(pool);
  histories.set(pool, history);
  for (const name of [...histories.keys()].slice(0, -KEPT_POOLS)) histories.delete(name);
  const isWhole = history.spanMs >= spanMs;
  const lastAt = history.samples.at(-1)?.time ?? 0;
  if (isWhole && (now < lastAt + SAMPLE_MS || now < history.askedAt + ASK_EVERY_MS)) return;

  // The overlap covers a slow answer, and gives the first point a rate.
  const seconds = ((isWhole ? Math.max(0, now - history.askedAt) : spanMs) + MINUTE_MS) / 1000;
  const { samples = [], marks = [] } = (await call("Admin/GetHistory", { pool, seconds }).catch(ifAbsent)) ?? {};
  const timed = samples.map((sample) => ({ ...sample, time: Date.parse(sample.time) }));
  const marked = marks.map(({ time, kind, text = "" }) => ({ time: Date.parse(time), kind, text }));
  history.samples = thinned(merged(history.samples, timed), now);
  history.marks = merged(history.marks, marked).filter(({ time }) => time >= now - DAY_MS);
  history.spanMs = Math.max(history.spanMs, spanMs);
  history.askedAt = now;
}

/**
 * A start's text names its node's address, so the same text again is a restart.
 * @param {string} pool
 * @returns {Mark[]}
 */
export function marksOf(pool) {
  const marks = histories.get(pool)?.marks ?? [];
  return marks.map((mark, place) => {
    const isRepeat = marks.findIndex(({ text }) => text === mark.text) < place;
    return { ...mark, isRestart: mark.kind === "MARK_KIND_START" && isRepeat };
  });
}

/**
 * @param {string} pool
 * @param {Figure} figure
 * @param {number} spanMs
 * @returns {Point[]}
 */
export function pointsOf(pool, figure, spanMs) {
  const [now, samples] = [serverNow(), samplesOf(pool)];
  const rateMs = spanMs > HOUR_MS ? 10 * MINUTE_MS : MINUTE_MS;
  const points = [];
  let base = 0;
  for (const [place, sample] of samples.entries()) {
    const { time } = sample;
    const before = samples[place - 1]?.time ?? time;
    if (time - before > GAP_PERIODS * (before < now - HOUR_MS ? MINUTE_MS : SAMPLE_MS)) {
      points.push({ time: before + 1, value: undefined });
      base = place;
    }
    while (base < place - 1 && samples[base].time < time - rateMs) base++;
    const level = sample[figure] === undefined && AVERAGES.includes(figure) ? undefined : Number(sample[figure] ?? 0);
    points.push({ time, value: TOTALS.includes(figure) ? perMinute(samples[base], sample, figure) : level });
  }
  return points.filter(({ time }) => time >= now - spanMs);
}

/**
 * A pool's matches over the last minute, or over as much of it as is known.
 * @param {string} pool
 */
export function rateOf(pool) {
  const polled = polls.get(pool) ?? [];
  const latest = polled.at(-1);
  if (!latest) return undefined;
  const stored = histories.get(pool)?.samples.find(({ time }) => time >= latest.time - MINUTE_MS);
  return (stored && perMinute(stored, latest, "matches")) ?? perMinute(polled[0], latest, "matches");
}

/** @param {string} pool */
function samplesOf(pool) {
  const [stored, latest] = [histories.get(pool)?.samples ?? [], polls.get(pool)?.at(-1)];
  return latest && latest.time > (stored.at(-1)?.time ?? 0) ? [...stored, latest] : stored;
}

/**
 * A total falls only if the server has lost its state, and then has no rate.
 * @param {Sample} first
 * @param {Sample} last
 * @param {Figure} figure
 */
function perMinute(first, last, figure) {
  const [rise, ms] = [Number(last[figure] ?? 0) - Number(first[figure] ?? 0), last.time - first.time];
  return rise < 0 || ms < LEAST_RATE_MS ? undefined : (rise * MINUTE_MS) / ms;
}

/**
 * @template {{time: number}} Timed
 * @param {Timed[]} known
 * @param {Timed[]} fetched These replace what is known of their time.
 */
function merged(known, fetched) {
  const [first, last] = [fetched[0]?.time ?? Infinity, fetched.at(-1)?.time ?? Infinity];
  return [...known.filter(({ time }) => time < first), ...fetched, ...known.filter(({ time }) => time > last)];
}

/**
 * Keeps what the server keeps, so that a page which stays open does not grow.
 * @param {Sample[]} samples
 * @param {number} now
 */
function thinned(samples, now) {
  const minuteAt = (/** @type {number} */ place) => Math.floor(samples[place]?.time / MINUTE_MS);
  return samples.filter(
    ({ time }, place) => time >= now - HOUR_MS || (time >= now - DAY_MS && minuteAt(place) !== minuteAt(place - 1)),
  );
}
