/* Finds a name in a list: as it is written, or else whatever its letter case, its use of space, '_' and '-',
 * or its way of writing a number. Start from {0}. Finding is thread-safe. */
#pragma once

#include "core/base/index.h"
#include "core/base/names.h"
#include "core/data/source.h"

typedef struct {
    mc_index exact, loose;
} mc_lookup;

/* Free the lookup even after a failure. */
mc_status mc_lookup_init(mc_lookup *lookup, const mc_names *names, mc_error *error);
void mc_lookup_free(mc_lookup *lookup);

size_t mc_lookup_find(const mc_lookup *lookup, const char *name);
size_t mc_lookup_find_exact(const mc_lookup *lookup, const char *name);
size_t mc_lookup_find_loose(const mc_lookup *lookup, const char *name);

/* The first names, quoted, for a message. */
typedef struct {
    char text[640];
} mc_names_text;
mc_names_text mc_names_format(const mc_names *names);
