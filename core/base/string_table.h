/* A hash table from strings of bytes to indexes: a vocabulary, or a list of categories. Start from {0}.
 * Once it is filled, any number of threads may search it. */
#pragma once

#include <stdint.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

/* In place of an index. */
#define MC_ABSENT UINT32_MAX

typedef struct {
    struct mc_string_slot *slots;
    size_t count, capacity;
    size_t longest_bytes; /* of any key */
    mc_buffer keys;
} mc_string_table;

/* Copies the key, which may hold NULs. A key that is already there takes the new index. */
mc_status mc_string_table_put(mc_string_table *table, const void *key, size_t size, uint32_t index,
                              mc_error *error);
uint32_t mc_string_table_find(const mc_string_table *table, const void *key, size_t size);
void mc_string_table_free(mc_string_table *table);
