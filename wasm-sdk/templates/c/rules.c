#include "matchwright.h"

// Define any of the hooks: mw_admit, mw_allows, mw_rate, mw_select, mw_teams, mw_judge, mw_round, mw_nudge, mw_size,
// mw_remember.

// Players meet only those who speak their language.
bool mw_allows(const mw_ticket *a, const mw_ticket *b) {
    mw_attribute_sets ours = mw_attributes_by_player(a), theirs = mw_attributes_by_player(b);
    MW_EACH(one, ours) {
        MW_EACH(other, theirs) {
            if (!mw_same(*one, *other, "language")) return false;
        }
    }
    return true;
}
