// The part of the SDK that also runs natively.

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "arena.h"

mw_arena mw_call_arena = {.block_bytes = 16 << 10};

static double round_seconds;
static uint64_t round_seed;

double mw_now_seconds(void) {
    return round_seconds;
}

uint64_t mw_seed(void) {
    return round_seed;
}

void mw_set_round(double now_seconds, uint64_t seed) {
    round_seconds = now_seconds, round_seed = seed;
}

#ifndef __wasm__
void mw_log(mw_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", (const char *[]){"debug", "info", "warn", "error"}[level]);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}
#endif

void *mw_scratch(size_t count, size_t size) {
    return memset(mw_arena_take(&mw_call_arena, count, size), 0, count * size);
}

const char *mw_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0) return "";
    char *text = mw_scratch((size_t)length + 1, 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

mw_values mw_values_of(mw_attributes attributes, const char *name) {
    for (const mw_attribute *one = attributes.items; attributes.count--; one++) {
        // Most names differ in their first letter, which saves the call.
        if (*one->name == *name && strcmp(one->name, name) == 0) return one->values;
    }
    return (mw_values){0};
}

double mw_number(mw_attributes attributes, const char *name, double fallback) {
    mw_values values = mw_values_of(attributes, name);
    return values.count && !values.items->text ? values.items->number : fallback;
}

const char *mw_text(mw_attributes attributes, const char *name, const char *fallback) {
    mw_values values = mw_values_of(attributes, name);
    return values.count && values.items->text ? values.items->text : fallback;
}

bool mw_has(mw_attributes attributes, const char *name, const char *text) {
    mw_values values = mw_values_of(attributes, name);
    for (size_t i = 0; i < values.count; i++) {
        if (values.items[i].text && strcmp(values.items[i].text, text) == 0) return true;
    }
    return false;
}

static bool equal(mw_value a, mw_value b) {
    return a.text && b.text ? strcmp(a.text, b.text) == 0 : !a.text && !b.text && a.number == b.number;
}

bool mw_same(mw_attributes a, mw_attributes b, const char *name) {
    mw_values left = mw_values_of(a, name), right = mw_values_of(b, name);
    if (left.count != right.count) return false;
    for (size_t i = 0; i < left.count; i++) {
        if (!equal(left.items[i], right.items[i])) return false;
    }
    return true;
}

double mw_skill(const mw_ticket *ticket) {
    double sum = 0;
    for (size_t i = 0; i < ticket->players.count; i++) sum += ticket->players.items[i].skill;
    return ticket->players.count ? sum / (double)ticket->players.count : 0;
}

double mw_wait_seconds(const mw_ticket *ticket) {
    return round_seconds > ticket->submitted_seconds ? round_seconds - ticket->submitted_seconds : 0;
}

mw_ticket *mw_solo(mw_ticket *ticket, mw_player *player) {
    *player = (mw_player){.id = ticket->id, .skill = mw_number(ticket->attributes, "skill", 0)};
    ticket->players.items = player, ticket->players.count = 1;
    ticket->pool = "", ticket->max_age_seconds = INFINITY;
    return ticket;
}

// A copy of a list, with room for `more` items. A match is small, so copying each time costs little.
static void *grown(const void *items, size_t count, size_t more, size_t size) {
    void *copy = mw_scratch(count + more, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

static const char *copied(const char *text) {
    return text ? grown(text, strlen(text), 1, 1) : NULL;
}

mw_team *mw_add_team(mw_lineup *lineup, const char *name) {
    lineup->teams.items = grown(lineup->teams.items, lineup->teams.count, 1, sizeof(mw_team));
    lineup->teams.items[lineup->teams.count].name = copied(name);
    return &lineup->teams.items[lineup->teams.count++];
}

void mw_add_ticket(mw_team *team, const mw_ticket *ticket) {
    team->seats.items = grown(team->seats.items, team->seats.count, ticket->players.count, sizeof(mw_seat));
    for (size_t i = 0; i < ticket->players.count; i++) {
        team->seats.items[team->seats.count++] = (mw_seat){ticket, &ticket->players.items[i], ""};
    }
}

static void set(mw_lineup *lineup, const char *name, mw_values values, bool is_list) {
    mw_value *kept = grown(values.items, values.count, 0, sizeof(mw_value));
    for (size_t i = 0; i < values.count; i++) kept[i].text = copied(kept[i].text);
    size_t count = lineup->attributes.count, place = 0;
    mw_attribute *attributes = grown(lineup->attributes.items, count, 1, sizeof(mw_attribute));
    while (place < count && strcmp(attributes[place].name, name) != 0) place++;
    attributes[place] = (mw_attribute){copied(name), {kept, values.count}, is_list};
    lineup->attributes = (mw_attributes){attributes, count + (place == count)};
}

void mw_set_text(mw_lineup *lineup, const char *name, const char *text) {
    set(lineup, name, (mw_values){&(mw_value){.text = text}, 1}, false);
}

void mw_set_number(mw_lineup *lineup, const char *name, double number) {
    set(lineup, name, (mw_values){&(mw_value){.number = number}, 1}, false);
}

void mw_set_list(mw_lineup *lineup, const char *name, mw_values values) {
    set(lineup, name, values, true);
}
