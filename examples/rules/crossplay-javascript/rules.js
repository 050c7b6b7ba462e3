// Keeps a player who turned crossplay off among those on the same platform.

import { defineRules } from "#matchwright";

export default defineRules({
  reads: ["crossplay", "platform", "$nothingElse"],

  allows(a, b) {
    for (const one of a.attributesByPlayer()) {
      for (const other of b.attributesByPlayer()) {
        const optedOut = one.has("crossplay", "off") || other.has("crossplay", "off");
        if (optedOut && !one.same(other, "platform")) return false;
      }
    }
    return true;
  },
});
