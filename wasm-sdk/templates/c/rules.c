#include "matchwright.h"

// Define any of the hooks: mw_allows, mw_select, mw_teams, mw_nudge, mw_size.

// Players meet only those who speak their language.
bool mw_allows(const mw_ticket *a, const mw_ticket *b) {
    return mw_same(a->attributes, b->attributes, "language");
}
