// Run with: make test

#include <assert.h>

#include "matchwright.h"

int main(void) {
    const mw_ticket *anna = MW_TICKET("anna", MW_TEXT("language", "de"));
    assert(mw_allows(anna, MW_TICKET("clara", MW_TEXT("language", "de"))));
    assert(!mw_allows(anna, MW_TICKET("ben", MW_TEXT("language", "en"))));

    mw_player members[] = {{.id = "clara"},
                           {.id = "ben", .attributes = MW_ITEMS(mw_attribute, MW_TEXT("language", "en"))}};
    assert(!mw_allows(anna, &(mw_ticket){.id = "mixed", .attributes = anna->attributes, .players = {members, 2}}));
}
