import { defineRules } from "#matchwright";

// Give any of the hooks: admit, allows, rate, select, teams, judge, round, nudge, size, remember.
export default defineRules({
  /** Players meet only those who speak their language. */
  allows(a, b) {
    const players = [...a.attributesByPlayer(), ...b.attributesByPlayer()];
    return new Set(players.map((player) => player.text("language"))).size === 1;
  },
});
