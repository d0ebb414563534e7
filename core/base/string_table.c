/* Open addressing with linear probing, in a power of two of slots that is at most half full. */
#include "core/base/string_table.h"

#include <assert.h>
#include <stdlib.h>
#include <xxhash.h>

#include "core/base/sizes.h"

typedef struct mc_string_slot {
    uint32_t hash; /* 0 in an empty slot */
    uint32_t offset, size, index;
} slot;

static uint32_t hash_of(const void *key, size_t size) {
    return (uint32_t)XXH3_64bits(key, size) | 0x80000000U;
}

/* The slot that holds the key, or else the empty one where it belongs. */
static slot *probe(const mc_string_table *table, const void *key, size_t size, uint32_t hash) {
    for (size_t i = hash;; i++) {
        slot *at = &table->slots[i & (table->capacity - 1)];
        if (!at->hash)
            return at;
        if (at->hash != hash || at->size != size)
            continue;
        if (size == 0 || memcmp(table->keys.data + at->offset, key, size) == 0)
            return at;
    }
}

static mc_status grow(mc_string_table *table, mc_error *error) {
    size_t capacity = mc_size_max(16, 2 * table->capacity);
    slot *slots = calloc(capacity, sizeof *slots);
    if (!slots)
        return mc_fail_memory(error);
    for (size_t i = 0; i < table->capacity; i++) {
        if (!table->slots[i].hash)
            continue;
        size_t place = table->slots[i].hash & (capacity - 1);
        while (slots[place].hash)
            place = (place + 1) & (capacity - 1);
        slots[place] = table->slots[i];
    }
    free(table->slots);
    table->slots = slots;
    table->capacity = capacity;
    return MC_OK;
}

mc_status mc_string_table_put(mc_string_table *table, const void *key, size_t size, uint32_t index,
                              mc_error *error) {
    assert(index != MC_ABSENT);
    size_t offset = table->keys.size;
    if (mc_size_add(offset, size) > UINT32_MAX)
        return mc_fail(error, MC_TOO_LARGE, "a vocabulary may hold at most 4 GiB of text");
    if (2 * table->count >= table->capacity)
        MC_TRY(grow(table, error));
    uint32_t hash = hash_of(key, size);
    slot *at = probe(table, key, size, hash);
    if (!at->hash) {
        mc_buffer_append(&table->keys, key, size);
        if (table->keys.failed)
            return mc_fail_memory(error);
        *at = (slot){.hash = hash, .offset = (uint32_t)offset, .size = (uint32_t)size};
        table->count++;
        table->longest_bytes = mc_size_max(table->longest_bytes, size);
    }
    at->index = index;
    return MC_OK;
}

uint32_t mc_string_table_find(const mc_string_table *table, const void *key, size_t size) {
    if (!table->count || size > table->longest_bytes)
        return MC_ABSENT;
    const slot *at = probe(table, key, size, hash_of(key, size));
    return at->hash ? at->index : MC_ABSENT;
}

void mc_string_table_free(mc_string_table *table) {
    free(table->slots);
    mc_buffer_free(&table->keys);
    *table = (mc_string_table){0};
}
