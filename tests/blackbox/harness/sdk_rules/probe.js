import { defineRules, log, matchDetails, nowSeconds, seed } from "#matchwright";

let settings;

export default defineRules({
  replacesRequirements: true,

  start(pool, params) {
    if (params.refuse) throw new Error(params.refuse);
    settings = { map: "dust", ...params };
    this.recheckSeconds = params.recheck;
    // The console goes to the log too.
    console.log(`pool ${pool.name} of ${pool.seats.min} to ${pool.seats.max}`);
    for (const team of pool.teams) {
      for (const [role, count] of Object.entries(team.roles)) {
        log("info", `team ${team.name} of ${team.seats.max} needs ${count} ${role}`);
      }
    }
  },

  allows(a, b) {
    if (a.has("boom", "yes")) throw new Error(`boom on ${a.id}`);
    return !b.has("shunned", "yes") && [a, b].every((one) => one.waitSeconds >= (one.number("notBefore") ?? 0));
  },

  teams(tickets, proposed) {
    if (tickets.some((ticket) => ticket.has("veto", "yes"))) return null;
    const teams = proposed.teams.length ? proposed.teams : tickets.map((one) => ({ name: one.id, seats: one.seats() }));
    for (const seat of teams.flatMap((team) => team.seats)) seat.role += `/${seat.player.id}`;
    const finite = (one) => (typeof one === "string" ? one : Math.min(Math.max(one, -1e9), 1e9));
    const seen = describe(tickets[0]).map(finite);
    const attributes = { map: settings.map, now: nowSeconds(), seed: String(seed()), seen };
    if (settings.details) {
      const details = matchDetails();
      attributes.details = [details.region, ...details.shared.values("maps"), String(details.seed)];
    }
    if (settings.globals) Object.assign(attributes, tryGlobals());
    return { teams, attributes };
  },

  nudge(window) {
    return window.map((one) => one.skill + this.lift(one) * (one.skips + one.waitSeconds));
  },

  lift: (contender) => contender.ticket.number("lift") ?? 0,

  size(queue) {
    const waits = `${queue.longestWaitSeconds.toFixed()} and ${queue.meanWaitSeconds.toFixed()}`;
    log("warn", `${queue.tickets} tickets of ${queue.players} players have waited ${waits}`);
    return settings.size ? { min: settings.size, max: settings.size } : queue.seats;
  },
});

const { random } = Math;

function tryGlobals() {
  const { crypto, structuredClone, TextDecoder, TextEncoder } = globalThis;
  const original = { ranks: new Map([["a", [1]]]) };
  const copy = structuredClone(original);
  original.ranks.get("a").push(2);
  const bytes = new TextEncoder().encode("é😀");
  return {
    fixed: [new Date().toISOString(), bytes.length, new TextDecoder().decode(bytes), ...copy.ranks.get("a")],
    drawn: [random(), crypto.randomUUID(), crypto.getRandomValues(new Uint32Array(2)).join()],
  };
}

const attributes = (owner) => Object.keys(owner.attributes).map((name) => [name, owner.values(name)]);

const requirement = (one) => [
  [one.attribute, one.fromSeconds, one.untilSeconds, one.form, one.values ?? []],
  { range: [one.min, one.max], within: one.within, any: [one.any?.length, one.any?.map(requirement)] }[one.form] ?? [],
];

function describe(ticket) {
  return [
    [ticket.id, ticket.pool, ticket.priority, ticket.agePriority, ticket.maxAgeSeconds ?? Infinity],
    [ticket.submittedSeconds, ticket.skips, ticket.skill, attributes(ticket)],
    ticket.players.map((one) => [
      [one.id, one.skill, one.strict, attributes(one)],
      [one.roles, one.avoid, Object.entries(one.latencyMs)],
    ]),
    ticket.requirements.map(requirement),
    ticket.affinities.map((one) => [one.attribute, one.margin, one.weight, one.hard, one.dissimilar]),
    ticket.backfill ? [ticket.backfill.region, ticket.backfill.openSeats, ticket.backfill.teams] : [],
  ].flat(Infinity);
}
