// What the plots draw. The server keeps no history, so the page keeps what it has polled.

/** @import { Pool, PoolStats } from "./messages.js" */

/** @typedef {"tickets" | "players" | "medianWait" | "p90Wait" | "rate" | "spread" | "teamGap"} Figure */
/** @typedef {Partial<Record<Figure, number>>} Figures */
/** @typedef {{time: number, figures: Figures}} Sample A sample with no figures breaks the line. */

export const KEPT_MINUTES = 15;
/** Matches come in bursts, so their rate is taken over this long. */
export const RATE_SECONDS = 15;
/** Over less than this, one round would make a spike that dwarfs the rest of the plot. */
const LEAST_RATE_SECONDS = 4;

class Track {
  /** @type {Sample[]} */
  samples = [];
  /** @type {{time: number, matches: number}[]} */
  #counts = [];

  /**
   * @param {number} time
   * @param {PoolStats} stats
   */
  note(time, stats) {
    this.#add(time, {
      tickets: stats.waitingTickets ?? 0,
      players: stats.waitingPlayers ?? 0,
      medianWait: stats.medianWaitSeconds,
      p90Wait: stats.p90WaitSeconds,
      rate: this.#matchesPerMinute(time, Number(stats.matches ?? 0)),
      spread: stats.meanSkillSpread,
      teamGap: stats.meanTeamSkillGap,
    });
  }

  /** @param {number} time */
  noteGap(time) {
    this.#counts = [];
    this.#add(time, {});
  }

  /**
   * @param {number} time
   * @param {number} matches
   */
  #matchesPerMinute(time, matches) {
    // The count starts again when another matchmaker takes the pool.
    if (matches < (this.#counts.at(-1)?.matches ?? 0)) this.#counts = [];
    this.#counts.push({ time, matches });
    while (this.#counts.length > 2 && this.#counts[1].time <= time - RATE_SECONDS * 1000) this.#counts.shift();
    const [first] = this.#counts;
    const seconds = (time - first.time) / 1000;
    return seconds < LEAST_RATE_SECONDS ? undefined : ((matches - first.matches) * 60) / seconds;
  }

  /**
   * @param {number} time
   * @param {Figures} figures
   */
  #add(time, figures) {
    const { samples } = this;
    const text = JSON.stringify(figures);
    // A level stretch needs only its ends, so thousands of idle pools cost little.
    if (samples.length > 1 && samples.slice(-2).every((last) => JSON.stringify(last.figures) === text)) samples.pop();
    samples.push({ time, figures });
    while (samples.length > 2 && samples[1].time < time - KEPT_MINUTES * 60_000) samples.shift();
  }
}

/** @type {Map<string, Track>} */
const tracks = new Map();

/** @param {Pool[]} pools */
export function record(pools) {
  const time = Date.now();
  const unlisted = new Map(tracks);
  for (const { name, stats = {} } of pools) {
    const track = tracks.get(name) ?? new Track();
    track.note(time, stats);
    tracks.set(name, track);
    unlisted.delete(name);
  }
  for (const name of unlisted.keys()) tracks.delete(name);
}

/** Notes a poll that failed, so that no line is drawn across the outage. */
export function recordGap() {
  for (const track of tracks.values()) track.noteGap(Date.now());
}

/** @param {string} pool */
export const samplesOf = (pool) => tracks.get(pool)?.samples ?? [];

/**
 * A pool's matches a minute. It takes a few polls to know.
 * @param {string} pool
 */
export const rateOf = (pool) => samplesOf(pool).at(-1)?.figures.rate;
