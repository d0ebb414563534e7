#include "core/base/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

mc_status mc_names_add(mc_names *names, const char *name, size_t length, mc_error *error) {
    if ((names->count & (names->count - 1)) == 0) { /* the capacity is the next power of two */
        char **items = reallocarray(names->items, names->count ? 2 * names->count : 1, sizeof *items);
        if (!items)
            return mc_fail_memory(error);
        names->items = items;
    }
    char *copy = strndup(name, length);
    if (!copy)
        return mc_fail_memory(error);
    names->items[names->count++] = copy;
    return MC_OK;
}

void mc_names_free(mc_names *names) {
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
    *names = (mc_names){0};
}

bool mc_names_only_count(const mc_names *names) {
    for (size_t i = 0; i < names->count; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        if (strcmp(names->items[i], number) != 0)
            return false;
    }
    return true;
}
