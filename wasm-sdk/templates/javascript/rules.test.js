// Run with: npm test

import assert from "node:assert";
import test from "node:test";

import { Player, Ticket } from "#matchwright";
import rules from "./rules.js";

test("languages do not mix", () => {
  const anna = new Ticket("anna", { language: "de" });
  assert(rules.allows(anna, new Ticket("clara", { language: "de" })));
  assert(!rules.allows(anna, new Ticket("ben", { language: "en" })));
  const players = [new Player("clara"), new Player("ben", { language: "en" })];
  assert(!rules.allows(anna, new Ticket("mixed", { language: "de" }, { players })));
});
