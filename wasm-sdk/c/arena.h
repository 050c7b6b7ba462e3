// Memory that is freed all at once. This is the SDK's own; rules use mw_scratch.

#ifndef MATCHWRIGHT_ARENA_H
#define MATCHWRIGHT_ARENA_H

#include <stdlib.h>
#include <string.h>

#include "matchwright.h"

typedef struct mw_block {
    struct mw_block *older;
    size_t used, capacity;
    _Alignas(max_align_t) char bytes[];
} mw_block;

typedef struct {
    mw_block *newest;
    // The least that a block holds.
    size_t block_bytes;
} mw_arena;

// Holds a call's arguments and what its hook asks for. The glue empties it after each call.
extern mw_arena mw_call_arena;

static inline void *mw_checked(void *memory) {
    if (!memory) {
        mw_log(MW_ERROR, "out of memory");
        abort();
    }
    return memory;
}

// The memory is not zeroed.
static inline void *mw_arena_take(mw_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) mw_checked(NULL);
    // A type's alignment divides its size.
    size_t alignment = size % _Alignof(max_align_t) ? size & -size : _Alignof(max_align_t);
    mw_block *block = arena->newest;
    size_t start = block ? (block->used + alignment - 1) & -alignment : 0;
    if (!block || start + bytes > block->capacity) {
        size_t capacity = bytes > arena->block_bytes ? bytes : arena->block_bytes;
        block = mw_checked(malloc(sizeof(mw_block) + capacity));
        block->older = arena->newest, block->capacity = capacity;
        arena->newest = block, start = 0;
    }
    block->used = start + bytes;
    return block->bytes + start;
}

static inline void mw_arena_empty(mw_arena *arena) {
    for (mw_block *block = arena->newest, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    arena->newest = NULL;
}

#endif
