// Run with: npm test (once `matchwright rules build` has copied the SDK here)

import assert from "node:assert";
import test from "node:test";

import { Player, Ticket } from "#matchwright";
import rules from "./rules.js";

/** @type {(platform: string, crossplay: string) => Ticket} */
const player = (platform, crossplay) => new Ticket("player", { platform, crossplay });

test("either player can opt out", () => {
  assert(rules.allows(player("pc", "on"), player("xbox", "on")));
  assert(rules.allows(player("pc", "off"), player("pc", "on")));
  assert(!rules.allows(player("pc", "off"), player("xbox", "on")));
  assert(!rules.allows(player("pc", "on"), player("xbox", "off")));
});

test("each player of a party counts", () => {
  const players = [new Player("p", { platform: "pc", crossplay: "off" }), new Player("q", { platform: "xbox" })];
  const mixed = new Ticket("mixed", {}, { players });
  assert(rules.allows(mixed, player("pc", "on")));
  assert(!rules.allows(mixed, player("pc", "off")));
  assert(!rules.allows(mixed, player("xbox", "on")));
  assert(!rules.allows(mixed, mixed));
});

test("a player takes the ticket's choice, and not a friend's", () => {
  /** @type {(crossplay: string) => Player[]} */
  const pair = (crossplay) => [new Player("p", { platform: "pc", crossplay }), new Player("q", { platform: "xbox" })];
  // The server gives a ticket the attributes that its players have.
  assert(rules.allows(new Ticket("party", { crossplay: "off" }, { players: pair("off") }), player("pc", "on")));
  assert(!rules.allows(new Ticket("party", { crossplay: "off" }, { players: pair("on") }), player("pc", "on")));
});
