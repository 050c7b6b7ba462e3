// Run with: make test

#include <assert.h>

#include "matchwright.h"

int main(void) {
    const mw_ticket *anna = MW_TICKET("anna", MW_TEXT("language", "de"));
    assert(mw_allows(anna, MW_TICKET("clara", MW_TEXT("language", "de"))));
    assert(!mw_allows(anna, MW_TICKET("ben", MW_TEXT("language", "en"))));
}
