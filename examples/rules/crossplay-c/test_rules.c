// Run with: make test (once `matchwright rules build` has copied the SDK here)

#include <assert.h>

#include "matchwright.h"

#define PLAYER(platform, crossplay) MW_TICKET("player", MW_TEXT("platform", platform), MW_TEXT("crossplay", crossplay))

int main(void) {
    assert(mw_allows(PLAYER("pc", "on"), PLAYER("xbox", "on")));
    assert(mw_allows(PLAYER("pc", "off"), PLAYER("pc", "on")));
    assert(!mw_allows(PLAYER("pc", "off"), PLAYER("xbox", "on")));
    assert(!mw_allows(PLAYER("pc", "on"), PLAYER("xbox", "off")));

    mw_player members[] = {{.attributes = PLAYER("pc", "off")->attributes},
                           {.attributes = PLAYER("xbox", "on")->attributes}};
    mw_ticket mixed = {.id = "mixed", .players = {members, 2}};
    assert(mw_allows(&mixed, PLAYER("pc", "on")));
    assert(!mw_allows(&mixed, PLAYER("pc", "off")));
    assert(!mw_allows(&mixed, PLAYER("xbox", "on")));
    assert(!mw_allows(&mixed, &mixed));

    // The server gives a ticket the attributes that its players have. A player takes its choice, and not a friend's.
    members[1].attributes = MW_TICKET("silent", MW_TEXT("platform", "xbox"))->attributes;
    mixed.attributes = MW_TICKET("mixed", MW_TEXT("crossplay", "off"))->attributes;
    assert(mw_allows(&mixed, PLAYER("pc", "on")));
    members[0].attributes = PLAYER("pc", "on")->attributes;
    assert(!mw_allows(&mixed, PLAYER("pc", "on")));
}
