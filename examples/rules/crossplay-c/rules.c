// Keeps a player who turned crossplay off among those on the same platform.

#include "matchwright.h"

MW_READS("crossplay", "platform", "$nothingElse");

static bool may_meet(mw_attributes one, mw_attributes other) {
    bool opted_out = mw_has(one, "crossplay", "off") || mw_has(other, "crossplay", "off");
    return !opted_out || mw_same(one, other, "platform");
}

bool mw_allows(const mw_ticket *a, const mw_ticket *b) {
    mw_attribute_sets ours = mw_attributes_by_player(a), theirs = mw_attributes_by_player(b);
    MW_EACH(one, ours) {
        MW_EACH(other, theirs) {
            if (!may_meet(*one, *other)) return false;
        }
    }
    return true;
}
