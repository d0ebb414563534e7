#include "core/data/lookup.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/data/cell.h"

typedef struct {
    char text[512];
} loose_name;

static loose_name loosen(const char *name) {
    loose_name loose;
    mc_cell_value cell;
    mc_cell_read((mc_text){name, strlen(name)}, '.', &cell);
    if (cell.kind == MC_CELL_NUMBER) {
        snprintf(loose.text, sizeof loose.text, "%.17g", strtod(cell.plain, NULL) + 0.0);
        return loose;
    }
    size_t length = 0;
    for (size_t i = 0; i < cell.text.length && length + 1 < sizeof loose.text; i++) {
        unsigned char c = (unsigned char)cell.text.text[i];
        if (!isspace(c) && c != '_' && c != '-')
            loose.text[length++] = (char)tolower(c);
        else if (length == 0 || loose.text[length - 1] != '_')
            loose.text[length++] = '_';
    }
    loose.text[length] = '\0';
    return loose;
}

static bool enter(json_t *table, const char *key, size_t index) {
    size_t entry = json_object_get(table, key) ? MC_FOUND_TWICE : index;
    return json_object_set_new_nocheck(table, key, json_integer((json_int_t)entry)) == 0;
}

mc_status mc_lookup_init(mc_lookup *lookup, const mc_names *names, mc_error *error) {
    *lookup = (mc_lookup){json_object(), json_object()};
    for (size_t i = 0; i < names->count; i++)
        if (!enter(lookup->exact, names->items[i], i) ||
            !enter(lookup->loose, loosen(names->items[i]).text, i))
            return mc_fail_memory(error);
    return MC_OK;
}

void mc_lookup_free(mc_lookup *lookup) {
    json_decref(lookup->exact);
    json_decref(lookup->loose);
    *lookup = (mc_lookup){0};
}

static size_t entry_of(const json_t *table, const char *key) {
    const json_t *entry = json_object_get(table, key);
    return entry ? (size_t)json_integer_value(entry) : MC_NOT_FOUND;
}

size_t mc_lookup_find_exact(const mc_lookup *lookup, const char *name) {
    return entry_of(lookup->exact, name);
}

size_t mc_lookup_find_loose(const mc_lookup *lookup, const char *name) {
    return entry_of(lookup->loose, loosen(name).text);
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
