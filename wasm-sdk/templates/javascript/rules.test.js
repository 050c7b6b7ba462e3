// Run with: npm test

import assert from "node:assert";
import test from "node:test";

import { Ticket } from "#matchwright";
import rules from "./rules.js";

test("languages do not mix", () => {
  const anna = new Ticket("anna", { language: "de" });
  assert(rules.allows(anna, new Ticket("clara", { language: "de" })));
  assert(!rules.allows(anna, new Ticket("ben", { language: "en" })));
});
