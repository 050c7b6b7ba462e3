// Joins a project's hooks to the generated bindings.

#include <stdarg.h>
#include <stdio.h>

#include "convert.h"

// A hook that the project does not define is then NULL.
#pragma weak mw_start
#pragma weak mw_allows
#pragma weak mw_select
#pragma weak mw_teams
#pragma weak mw_nudge
#pragma weak mw_size

#define WIT(name) exports_matchwright_rules_##name

// The server keeps no more of a line.
#define LINE_BYTES 2000

// By handle. The host reuses handles, so this is as long as the longest queue was.
static mw_loaded **loaded;
static size_t loaded_capacity;
static bool between_calls;

// The host copies a call's arguments in through this. They go to the call's arena, which is quicker than a malloc and a
// free for each text. What the WASI adapter asks for, at the start or during a call, it keeps.
__attribute__((export_name("cabi_realloc")))
void *cabi_realloc(void *old, size_t old_size, size_t alignment, size_t size) {
    if (!size) return (void *)alignment;
    if (!between_calls) return mw_checked(realloc(old_size ? old : NULL, size));
    void *memory = mw_arena_take(&mw_call_arena, (size + alignment - 1) / alignment, alignment);
    return old_size ? memcpy(memory, old, old_size < size ? old_size : size) : memory;
}

static void begin_hook(const wit_context_t *context) {
    between_calls = false;
    mw_set_round(context->now_seconds, context->seed);
}

static void end_call(void) {
    mw_arena_empty(&mw_call_arena);
    between_calls = true;
}

static const mw_ticket *ticket(uint32_t handle) {
    return &loaded[handle]->ticket;
}

static void drop(uint32_t handle) {
    if (handle >= loaded_capacity || !loaded[handle]) return;
    mw_arena arena = loaded[handle]->arena;
    mw_arena_empty(&arena);
    loaded[handle] = NULL;
}

void mw_log(mw_level level, const char *format, ...) {
    char line[LINE_BYTES + 2] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    // Half a character would be invalid UTF-8, which is a trap.
    if (length > LINE_BYTES) {
        for (length = LINE_BYTES; length && (line[length] & 0xC0) == 0x80;) length--;
    }
    wit_host_log((wit_host_level_t)level, &(rules_string_t){(uint8_t *)line, length});
}

bool WIT(lifecycle_start)(wit_pool_t *raw_pool, rules_string_t *params, wit_options_t *answer, rules_string_t *error) {
    mw_pool pool = mw_pool_from_host(raw_pool);
    mw_options options = {0};
    wit_hooks_t hooks = (mw_allows ? WIT_HOOKS_REQUIREMENTS : 0) | (mw_select ? WIT_HOOKS_SELECTION : 0) |
                        (mw_teams ? WIT_HOOKS_TEAMS : 0) | (mw_nudge ? WIT_HOOKS_NUDGE : 0) |
                        (mw_size ? WIT_HOOKS_SIZING : 0);
    if (!hooks) {
        mw_log(MW_ERROR, "rules.c must define one of: mw_allows, mw_select, mw_teams, mw_nudge, mw_size");
        abort();
    }
    const char *refusal = mw_start ? mw_start(&pool, mw_text_from_host(*params), &options) : NULL;
    *error = mw_text_to_host(refusal);
    rules_option_f64_t recheck = {options.recheck_seconds != 0, options.recheck_seconds};
    *answer = (wit_options_t){hooks, options.replaces_requirements, recheck};
    end_call();
    return !refusal;
}

void WIT(lifecycle_load)(WIT(lifecycle_list_ticket_t) *tickets) {
    for (size_t i = 0; i < tickets->len; i++) {
        uint32_t handle = tickets->ptr[i].handle;
        if (handle >= loaded_capacity) {
            size_t capacity = 2 * (size_t)handle + 64;
            loaded = mw_checked(realloc(loaded, capacity * sizeof *loaded));
            memset(loaded + loaded_capacity, 0, (capacity - loaded_capacity) * sizeof *loaded);
            loaded_capacity = capacity;
        }
        drop(handle);
        loaded[handle] = mw_ticket_from_host(&tickets->ptr[i]);
    }
    end_call();
}

void WIT(lifecycle_forget)(WIT(lifecycle_list_handle_t) *handles) {
    for (size_t i = 0; i < handles->len; i++) drop(handles->ptr[i]);
    end_call();
}

static uint32_t *handles_to_host(const uint32_t *handles, size_t count) {
    return count ? memcpy(mw_list_to_host(count, sizeof *handles), handles, count * sizeof *handles) : NULL;
}

void WIT(requirements_allowed)(wit_context_t *context, uint32_t own, WIT(requirements_list_handle_t) *candidates,
                               WIT(requirements_list_handle_t) *answer) {
    begin_hook(context);
    uint32_t *handles = candidates->ptr;
    size_t kept = 0;
    for (size_t i = 0; i < candidates->len; i++) {
        if (mw_allows(ticket(own), ticket(handles[i]))) handles[kept++] = handles[i];
    }
    answer->ptr = handles_to_host(handles, kept), answer->len = kept;
    end_call();
}

bool WIT(selection_select)(wit_context_t *context, uint32_t anchor, WIT(selection_list_candidate_t) *raw,
                           wit_seats_t *seats, WIT(selection_list_handle_t) *answer) {
    begin_hook(context);
    mw_candidates candidates = {mw_scratch(raw->len, sizeof(mw_candidate)), raw->len};
    for (size_t i = 0; i < raw->len; i++) {
        candidates.items[i] = (mw_candidate){ticket(raw->ptr[i].ticket), raw->ptr[i].rating};
    }
    mw_tickets picked = {mw_scratch(raw->len, sizeof(mw_ticket *)), 0};
    bool chose = mw_select(ticket(anchor), candidates, (mw_seats){seats->min, seats->max}, &picked);
    if (chose) {
        answer->ptr = mw_list_to_host(picked.count, sizeof(uint32_t)), answer->len = picked.count;
        for (size_t i = 0; i < picked.count; i++) answer->ptr[i] = mw_handle(picked.items[i]);
    }
    end_call();
    return chose;
}

bool WIT(teams_split)(wit_context_t *context, WIT(teams_list_handle_t) *handles, wit_lineup_t *proposed,
                      wit_lineup_t *answer) {
    begin_hook(context);
    mw_tickets tickets = {mw_scratch(handles->len, sizeof(mw_ticket *)), handles->len};
    for (size_t i = 0; i < handles->len; i++) tickets.items[i] = ticket(handles->ptr[i]);
    mw_lineup lineup = mw_lineup_from_host(proposed, loaded);
    bool agreed = mw_teams(tickets, &lineup);
    if (agreed) *answer = mw_lineup_to_host(&lineup);
    end_call();
    return agreed;
}

void WIT(nudge_effective_skills)(wit_context_t *context, WIT(nudge_list_contender_t) *raw, rules_list_f64_t *answer) {
    begin_hook(context);
    mw_contender *window = mw_scratch(raw->len, sizeof *window);
    *answer = (rules_list_f64_t){mw_list_to_host(raw->len, sizeof(double)), raw->len};
    for (size_t i = 0; i < raw->len; i++) {
        const wit_contender_t *one = &raw->ptr[i];
        window[i] = (mw_contender){ticket(one->ticket), one->skill, one->skips, one->wait_seconds};
        answer->ptr[i] = one->skill;
    }
    mw_nudge((mw_window){window, raw->len}, answer->ptr);
    end_call();
}

void WIT(sizing_size)(wit_context_t *context, wit_queue_t *raw, wit_seats_t *answer) {
    begin_hook(context);
    mw_seats own = {raw->seats.min, raw->seats.max};
    mw_seats seats =
        mw_size(&(mw_queue){raw->tickets, raw->players, raw->longest_wait_seconds, raw->mean_wait_seconds, own});
    *answer = (wit_seats_t){seats.min, seats.max};
    end_call();
}
