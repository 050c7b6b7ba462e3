// The SDK's behaviour. matchwright.d.ts has its types and documentation.

/** @import * as api from "./matchwright.js" */

/** @type {readonly never[]} */
const NONE = Object.freeze([]);

let roundSeconds = 0;
let roundSeed = 0n;
/** @type {typeof api.log} */
let writeLine = (level, text) => console.error(`${level}: ${text}`);
/** @type {api.Server} */
const NO_SERVER = {
  giveReason() {},
  hasMoreCandidates: () => false,
  matchDetails: () => ({ region: "", shared: new Values({}), seed: roundSeed }),
  count() {},
  observe() {},
};
let server = NO_SERVER;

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

/** @type {typeof api.giveReason} */
export const giveReason = (reason) => server.giveReason(String(reason));

/** @type {typeof api.hasMoreCandidates} */
export const hasMoreCandidates = () => server.hasMoreCandidates();

/** @type {typeof api.matchDetails} */
export const matchDetails = () => server.matchDetails();

/** @type {typeof api.count} */
export const count = (name, amount = 1) => server.count(String(name), Number(amount));

/** @type {typeof api.observe} */
export const observe = (name, value) => server.observe(String(name), Number(value));

/** @type {typeof api.setServer} */
export const setServer = (functions) => {
  server = { ...NO_SERVER, ...functions };
};

/** @type {typeof api.teamSkill} */
export const teamSkill = ({ seats }) =>
  seats.reduce((sum, seat) => sum + seat.player.skill, 0) / Math.max(seats.length, 1);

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

/** @implements {api.Values} */
export class Values extends Attributed {}

/** @param {readonly api.Ticket[]} tickets */
const matchKey = (tickets) => JSON.stringify(tickets.map((ticket) => ticket.id).sort());

/** @implements {api.Round} */
export class Round {
  #refusedKeys;

  /**
   * @param {api.Ticket[]} tickets
   * @param {api.Seats} seats
   * @param {api.Ticket[][]} refused
   */
  constructor(tickets, seats, refused = []) {
    this.tickets = tickets;
    this.seats = seats;
    this.refused = refused;
    this.#refusedKeys = new Set(refused.map(matchKey));
  }

  /** @param {readonly api.Ticket[]} tickets */
  hasRefused(tickets) {
    return this.#refusedKeys.has(matchKey(tickets));
  }
}

/** @implements {api.Memory} */
export class Memory {
  /**
   * @param {api.Attributes} pool
   * @param {Record<string, api.Attributes>} players
   */
  constructor(pool = {}, players = {}) {
    this.pool = new Values(pool);
    this.players = new Map(Object.entries(players).map(([id, values]) => [id, new Values(values)]));
  }

  /** @param {string} player */
  of(player) {
    return this.players.get(player) ?? new Values({});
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

/**
 * Combining players' values gives one number, the values that all of them have, or the list of their texts.
 * @param {Ticket} ticket
 * @param {string} name
 */
function mayHaveFromAPlayer(ticket, name) {
  const combined = ticket.values(name);
  const isANumber = combined.length === 1 && typeof combined[0] === "number";
  const given = ticket.players.filter((one) => Object.hasOwn(one.attributes, name)).map((one) => one.values(name));
  return (
    given.length > 0 &&
    given.every(
      (own) =>
        isANumber ||
        combined.every((value) => own.includes(value)) ||
        (own.length === 1 && own.every((value) => combined.includes(value))),
    )
  );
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

  /** @returns {api.Attributed[]} */
  attributesByPlayer() {
    const { players } = this;
    if (players.length === 0) return [this];
    if (players.every(({ attributes }) => Object.keys(attributes).length === 0)) return players.map(() => this);
    const inherited = Object.create(null);
    for (const [name, value] of Object.entries(this.attributes)) {
      if (!mayHaveFromAPlayer(this, name)) inherited[name] = value;
    }
    return players.map(({ attributes }) => new Values(Object.assign(Object.create(null), inherited, attributes)));
  }

  /** @returns {api.Seat[]} */
  seats() {
    return this.players.map((player) => ({ ticket: this, player, role: "" }));
  }
}
