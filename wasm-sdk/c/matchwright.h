// Write Matchwright rules in C: in rules.c, define the hooks that you want.
//
//     bool mw_allows(const mw_ticket *a, const mw_ticket *b) {
//         return mw_same(a->attributes, b->attributes, "language");
//     }
//
// Rules are plain C, so they test natively: see test_rules.c, and run `make test`.
//
// What a hook is given lasts until it returns, and is never yours to free. Texts are UTF-8, and end at their first NUL.

#ifndef MATCHWRIGHT_H
#define MATCHWRIGHT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "json.h"

// Every list has this shape.
#define MW_LIST_OF(type) \
    struct {             \
        type *items;     \
        size_t count;    \
    }

// Points `one` at each item in turn: MW_EACH(player, ticket->players) total += player->skill;
#define MW_EACH(one, list) \
    for (__typeof__(*(list).items) *one = (list).items; (list).count && one < (list).items + (list).count; one++)

// Tickets

// A text, or a number if `text` is NULL.
typedef struct {
    const char *text;
    double number;
} mw_value;

typedef MW_LIST_OF(const mw_value) mw_values;
typedef MW_LIST_OF(const char *const) mw_texts;

typedef struct {
    const char *name;
    // One, unless it is a list.
    mw_values values;
    bool is_list;
} mw_attribute;

typedef MW_LIST_OF(const mw_attribute) mw_attributes;

typedef struct {
    const char *region;
    double ms;
} mw_latency;

typedef struct {
    const char *id;
    mw_attributes attributes;
    // As the pool reckons it: the skill attribute, else `mu - 3 * sigma`, else the default.
    double skill;
    // Favourite first. If empty, any.
    mw_texts roles;
    MW_LIST_OF(const mw_latency) latencies;
    // Ids of players to stay away from.
    mw_texts avoid;
    // Whether the player refuses much weaker company.
    bool strict;
} mw_player;

typedef enum { MW_ONE_OF, MW_NONE_OF, MW_RANGE, MW_WITHIN, MW_SHARED, MW_ANY } mw_form;

typedef MW_LIST_OF(const struct mw_requirement) mw_requirements;

// A test that a ticket puts to the others. One that relaxes comes once for each of its versions.
typedef struct mw_requirement {
    // The other ticket's attribute. Empty for MW_ANY.
    const char *attribute;
    mw_form form;
    // For MW_ONE_OF and MW_NONE_OF.
    mw_values values;
    // For MW_RANGE, which includes both ends. An open end is infinite.
    double min, max;
    // For MW_WITHIN: the widest gap from the ticket's own value.
    double within;
    // For MW_ANY, which holds if one of these does, or if there are none.
    mw_requirements any;
    // The waits during which this version applies: from the first, until just before the second.
    double from_seconds, until_seconds;
} mw_requirement;

// How a ticket ranks the others by their gap in one attribute.
typedef struct {
    const char *attribute;
    // The gap at which the score reaches its end.
    double margin;
    double weight;
    // A score of zero forbids the pair.
    bool hard;
    // A wide gap scores high.
    bool dissimilar;
} mw_affinity;

// What sets a running game apart from a ticket.
typedef struct {
    // For each player, the index of their team.
    MW_LIST_OF(const uint32_t) teams;
    uint32_t open_seats;
    // Empty if the game does not say.
    const char *region;
} mw_backfill;

// One player's or one party's request to play.
typedef struct {
    const char *id;
    const char *pool;
    // The ticket's own, then those taken from its players.
    mw_attributes attributes;
    // Never empty, except in a backfill.
    MW_LIST_OF(const mw_player) players;
    // The ticket's own, then the pool's.
    mw_requirements requirements;
    MW_LIST_OF(const mw_affinity) affinities;
    // Higher goes first.
    double priority;
    // Added to the priority in full for the pool's oldest ticket.
    double age_priority;
    // Infinite if the ticket never expires.
    double max_age_seconds;
    // When it came, on the clock of mw_now_seconds.
    double submitted_seconds;
    // How often look-ahead passed it over.
    uint32_t skips;
    // NULL, unless this is a running game, whose roster is `players`.
    const mw_backfill *backfill;
} mw_ticket;

// An attribute's values: none if it is missing, and one unless it is a list.
mw_values mw_values_of(mw_attributes attributes, const char *name);
// An attribute's number, or a list's first.
double mw_number(mw_attributes attributes, const char *name, double fallback);
// An attribute's text, or a list's first.
const char *mw_text(mw_attributes attributes, const char *name, const char *fallback);
// Whether an attribute is this text, or a list that has it.
bool mw_has(mw_attributes attributes, const char *name, const char *text);
// Whether an attribute has the same values in both, in the same order.
bool mw_same(mw_attributes a, mw_attributes b, const char *name);
// The mean skill of a ticket's players.
double mw_skill(const mw_ticket *ticket);
// How long a ticket has waited.
double mw_wait_seconds(const mw_ticket *ticket);

// What the hooks take and give, besides tickets

// How many players, both ends included.
typedef struct {
    uint32_t min, max;
} mw_seats;

// Seats kept for a role.
typedef struct {
    const char *role;
    uint32_t count;
} mw_quota;

typedef struct {
    const char *name;
    mw_seats seats;
    MW_LIST_OF(const mw_quota) roles;
} mw_team_shape;

typedef struct {
    const char *name;
    // The size of its matches.
    mw_seats seats;
    // Empty in a pool without teams.
    MW_LIST_OF(const mw_team_shape) teams;
} mw_pool;

typedef struct {
    // Whether mw_allows takes the place of the tickets' and the pool's requirements. By default it narrows them.
    bool replaces_requirements;
    // For rules that read the time: how often to try a pool in which nothing else happens. Zero for never.
    double recheck_seconds;
} mw_options;

typedef MW_LIST_OF(const mw_ticket *) mw_tickets;

// A ticket that is compatible with the anchor.
typedef struct {
    const mw_ticket *ticket;
    // Its priority, plus the anchor's weighted affinity scores.
    double rating;
} mw_candidate;

typedef MW_LIST_OF(mw_candidate) mw_candidates;

// One player's place in a team.
typedef struct {
    const mw_ticket *ticket;
    // One of the ticket's players.
    const mw_player *player;
    // Empty or NULL for none.
    const char *role;
} mw_seat;

typedef struct {
    // In a pool with teams, the server keeps its own names.
    const char *name;
    // A party's players must all be on one team.
    MW_LIST_OF(mw_seat) seats;
} mw_team;

// A match's teams, and what it tells the game.
typedef struct {
    // One for each of the pool's teams, in order. In a pool without teams, any number.
    MW_LIST_OF(mw_team) teams;
    // Passed on in the match: a map to play, say.
    mw_attributes attributes;
} mw_lineup;

// One player of a look-ahead window.
typedef struct {
    const mw_ticket *ticket;
    // The player's real skill.
    double skill;
    // How often the ticket was passed over.
    uint32_t skips;
    double wait_seconds;
} mw_contender;

typedef MW_LIST_OF(const mw_contender) mw_window;

// The state of a queue at the start of a round.
typedef struct {
    uint32_t tickets, players;
    double longest_wait_seconds, mean_wait_seconds;
    // The pool's own match size.
    mw_seats seats;
} mw_queue;

// Adds an empty team. The pointer is good until the next is added.
mw_team *mw_add_team(mw_lineup *lineup, const char *name);
// Seats all of a ticket's players, with no roles.
void mw_add_ticket(mw_team *team, const mw_ticket *ticket);
// Gives the match an attribute, or replaces it. Names and texts are copied.
void mw_set_text(mw_lineup *lineup, const char *name, const char *text);
void mw_set_number(mw_lineup *lineup, const char *name, double number);
void mw_set_list(mw_lineup *lineup, const char *name, mw_values values);

// The hooks. The server calls only those that you define, and does the rest its own way.

// Called once, before any other. `params` is the pool's `rulesParams`: `{}` if it gives none.
// Return NULL, or the reason to refuse them. The last good version then goes on.
const char *mw_start(const mw_pool *pool, mw_json params, mw_options *options);

// The `requirements` hook: whether two tickets may be in one match. Every pair must pass in both orders.
bool mw_allows(const mw_ticket *a, const mw_ticket *b);

// The `selection` hook: put the anchor's fellow members in `picked`, or return false to leave it waiting.
// The candidates come best first, and `picked` is empty with room for all. `seats` counts the anchor's own players.
bool mw_select(const mw_ticket *anchor, mw_candidates candidates, mw_seats seats, mw_tickets *picked);

// The `teams` hook: change `lineup`, which is the server's own split, or return false to veto the match.
// If the match fills a running game, its backfill is the first of `tickets`, and takes no seat.
bool mw_teams(mw_tickets tickets, mw_lineup *lineup);

// The `nudge` hook: set an effective skill for each player of a look-ahead window. `skills` starts as the real ones.
void mw_nudge(mw_window window, double *skills);

// The `sizing` hook: the size of this round's matches.
mw_seats mw_size(const mw_queue *queue);

// What the server offers

// The time of the current round: Unix time, or a simulation's virtual clock.
double mw_now_seconds(void);
// A number that is the same for the same pool and time, for random choices that can be replayed.
uint64_t mw_seed(void);
// Sets what those two return. The server does so before each hook, and a unit test may.
void mw_set_round(double now_seconds, uint64_t seed);

typedef enum { MW_DEBUG, MW_INFO, MW_WARN, MW_ERROR } mw_level;

// Writes to the server's log and the pool's status, at a limited rate. Outside a module, to standard error.
__attribute__((format(printf, 2, 3))) void mw_log(mw_level level, const char *format, ...);

// Zeroed memory that lasts until the hook returns.
void *mw_scratch(size_t count, size_t size);
// A text that lasts until the hook returns.
__attribute__((format(printf, 1, 2))) const char *mw_format(const char *format, ...);

// For unit tests: MW_TICKET("anna", MW_TEXT("language", "de"), MW_NUMBER("skill", 30)) points to a ticket of one
// player, which lasts to the end of the block.

#define MW_ITEMS(type, ...) {(type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)}
#define MW_TEXT(name, value) {name, MW_ITEMS(mw_value, {.text = value}), false}
#define MW_NUMBER(name, value) {name, MW_ITEMS(mw_value, {.number = value}), false}
#define MW_TICKET(ticket_id, ...) \
    mw_solo(&(mw_ticket){.id = ticket_id, .attributes = MW_ITEMS(mw_attribute, __VA_ARGS__)}, &(mw_player){0})

// Makes `player` the ticket's only one, with its id and `skill`, and returns the ticket.
mw_ticket *mw_solo(mw_ticket *ticket, mw_player *player);

#endif
