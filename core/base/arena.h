/* Hands out consecutive pieces of one block of memory. Without a block it only adds up their sizes, so one
 * function can both measure a layout and make it. */
#pragma once

#include "core/base/sizes.h"

typedef struct {
    char *memory; /* or NULL, to measure */
    size_t bytes; /* handed out so far; saturates */
} mc_arena;

/* The piece starts at a multiple of `alignment` from the block's start. */
static inline void *mc_arena_take(mc_arena *arena, size_t bytes, size_t alignment) {
    size_t start = mc_round_up(arena->bytes, alignment);
    arena->bytes = mc_size_add(start, bytes);
    return arena->memory ? arena->memory + start : NULL;
}

#define MC_ARENA_NEW(arena, type, count)                                                                     \
    ((type *)mc_arena_take(arena, mc_size_mul(count, sizeof(type)), _Alignof(type)))
