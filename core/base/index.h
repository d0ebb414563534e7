/* A map from text to a position in some list. Start from {0}. Finding is thread-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/base/error.h"

typedef struct {
    void *root; /* of a tsearch tree */
} mc_index;

/* In place of a position. */
#define MC_NOT_FOUND SIZE_MAX
#define MC_FOUND_TWICE (SIZE_MAX - 1)

/* Copies the key. One that is already there maps to MC_FOUND_TWICE from then on. */
mc_status mc_index_add(mc_index *index, const char *key, size_t length, size_t position, mc_error *error);
size_t mc_index_find(const mc_index *index, const char *key, size_t length);
void mc_index_free(mc_index *index);

/* A key that is the same whatever a name's letter case, and its use of space, '_' and '-'. */
typedef struct {
    char text[512];
} mc_folded_name;
mc_folded_name mc_fold_name(const char *name, size_t length);
