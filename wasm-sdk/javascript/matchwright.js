// The SDK's behaviour. matchwright.d.ts has its types and documentation.

/** @import * as api from "./matchwright.js" */

/** @type {readonly never[]} */
const NONE = Object.freeze([]);

let roundSeconds = 0;
let roundSeed = 0n;
/** @type {typeof api.log} */
let writeLine = (level, text) => console.error(`${level}: ${text}`);

/** @type {typeof api.defineRules} */
export const defineRules = (rules) => rules;

/** @type {typeof api.nowSeconds} */
export const nowSeconds = () => roundSeconds;

/** @type {typeof api.seed} */
export const seed = () => roundSeed;

/** @type {typeof api.setRound} */
export const setRound = (nowSeconds, seed = 0n) => {
  roundSeconds = nowSeconds;
  roundSeed = seed;
};

/** @type {typeof api.log} */
export const log = (level, text) => writeLine(level, String(text));

/** @type {typeof api.setLog} */
export const setLog = (write) => {
  writeLine = write;
};

/** @implements {api.Attributed} */
class Attributed {
  /** @param {api.Attributes} attributes */
  constructor(attributes) {
    this.attributes = attributes;
  }

  /**
   * @param {string} name
   * @returns {readonly api.Scalar[]}
   */
  values(name) {
    const value = this.attributes[name];
    return value === undefined ? NONE : typeof value === "object" ? value : [value];
  }

  /** @param {string} name */
  number(name) {
    const value = this.attributes[name];
    const first = typeof value === "object" ? value[0] : value;
    return typeof first === "number" ? first : undefined;
  }

  /** @param {string} name */
  text(name) {
    const value = this.attributes[name];
    const first = typeof value === "object" ? value[0] : value;
    return typeof first === "string" ? first : undefined;
  }

  /**
   * @param {string} name
   * @param {api.Scalar} wanted
   */
  has(name, wanted) {
    const value = this.attributes[name];
    return typeof value === "object" ? value.includes(wanted) : value === wanted;
  }

  /**
   * @param {api.Attributed} other
   * @param {string} name
   */
  same(other, name) {
    const own = this.attributes[name];
    const theirs = other.attributes[name];
    if (typeof own !== "object" && typeof theirs !== "object") return own === theirs;
    const [left, right] = [this.values(name), other.values(name)];
    return left.length === right.length && left.every((value, index) => value === right[index]);
  }
}

/** @implements {api.Player} */
export class Player extends Attributed {
  /**
   * @param {string} id
   * @param {api.Attributes} attributes
   * @param {Partial<api.Player>} fields
   */
  constructor(id, attributes = {}, fields = {}) {
    super(attributes);
    this.id = id;
    this.skill = fields.skill ?? this.number("skill") ?? 0;
    this.roles = fields.roles ?? NONE;
    this.latencyMs = fields.latencyMs ?? {};
    this.avoid = fields.avoid ?? NONE;
    this.strict = fields.strict ?? false;
  }
}

/** @implements {api.Ticket} */
export class Ticket extends Attributed {
  /**
   * @param {string} id
   * @param {api.Attributes} attributes
   * @param {Partial<api.Ticket>} fields
   */
  constructor(id, attributes = {}, fields = {}) {
    super(attributes);
    this.id = id;
    this.pool = fields.pool ?? "";
    this.players = fields.players ?? [new Player(id, {}, { skill: this.number("skill") })];
    this.requirements = fields.requirements ?? NONE;
    this.affinities = fields.affinities ?? NONE;
    this.priority = fields.priority ?? 0;
    this.agePriority = fields.agePriority ?? 0;
    this.maxAgeSeconds = fields.maxAgeSeconds;
    this.submittedSeconds = fields.submittedSeconds ?? 0;
    this.skips = fields.skips ?? 0;
    this.backfill = fields.backfill;
  }

  get skill() {
    return this.players.reduce((sum, player) => sum + player.skill, 0) / Math.max(this.players.length, 1);
  }

  get waitSeconds() {
    return Math.max(roundSeconds - this.submittedSeconds, 0);
  }

  /** @returns {api.Seat[]} */
  seats() {
    return this.players.map((player) => ({ ticket: this, player, role: "" }));
  }
}
