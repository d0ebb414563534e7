#include "core/data/lookup.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/data/cell.h"

static mc_folded_name loosen(const char *name) {
    mc_cell_value cell;
    mc_cell_read((mc_text){name, strlen(name)}, '.', &cell);
    if (cell.kind != MC_CELL_NUMBER)
        return mc_fold_name(cell.text.text, cell.text.length);
    mc_folded_name number;
    snprintf(number.text, sizeof number.text, "%.17g", strtod(cell.plain, NULL) + 0.0);
    return number;
}

mc_status mc_lookup_init(mc_lookup *lookup, const mc_names *names, mc_error *error) {
    *lookup = (mc_lookup){0};
    for (size_t i = 0; i < names->count; i++) {
        mc_folded_name loose = loosen(names->items[i]);
        MC_TRY(mc_index_add(&lookup->exact, names->items[i], strlen(names->items[i]), i, error));
        MC_TRY(mc_index_add(&lookup->loose, loose.text, strlen(loose.text), i, error));
    }
    return MC_OK;
}

void mc_lookup_free(mc_lookup *lookup) {
    mc_index_free(&lookup->exact);
    mc_index_free(&lookup->loose);
}

size_t mc_lookup_find_exact(const mc_lookup *lookup, const char *name) {
    return mc_index_find(&lookup->exact, name, strlen(name));
}

size_t mc_lookup_find_loose(const mc_lookup *lookup, const char *name) {
    mc_folded_name loose = loosen(name);
    return mc_index_find(&lookup->loose, loose.text, strlen(loose.text));
}

size_t mc_lookup_find(const mc_lookup *lookup, const char *name) {
    size_t index = mc_lookup_find_exact(lookup, name);
    return index != MC_NOT_FOUND ? index : mc_lookup_find_loose(lookup, name);
}

mc_names_text mc_names_format(const mc_names *names) {
    enum { MOST_SHOWN = 12 };
    mc_names_text list = {""};
    size_t used = 0;
    for (size_t i = 0; i < names->count && i < MOST_SHOWN; i++)
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s\"%.40s\"", i ? ", " : "",
                                 names->items[i]);
    if (names->count > MOST_SHOWN)
        snprintf(list.text + used, sizeof list.text - used, " and %zu more", names->count - MOST_SHOWN);
    return list;
}
