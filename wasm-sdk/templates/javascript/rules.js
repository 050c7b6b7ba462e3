import { defineRules } from "#matchwright";

// Give any of the hooks: allows, select, teams, nudge, size.
export default defineRules({
  /** Players meet only those who speak their language. */
  allows(a, b) {
    return a.text("language") === b.text("language");
  },
});
