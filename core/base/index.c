#include "core/base/index.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *key; /* in the tree, it follows the entry in the same allocation */
    size_t length, position;
} entry;

static int compare(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->key, b->key, a->length);
}

mc_status mc_index_add(mc_index *index, const char *key, size_t length, size_t position, mc_error *error) {
    entry *added = malloc(sizeof *added + length);
    if (!added)
        return mc_fail_memory(error);
    *added = (entry){memcpy(added + 1, key, length), length, position};
    entry **found = tsearch(added, &index->root, compare);
    if (found && *found == added)
        return MC_OK;
    free(added);
    if (!found)
        return mc_fail_memory(error);
    (*found)->position = MC_FOUND_TWICE;
    return MC_OK;
}

size_t mc_index_find(const mc_index *index, const char *key, size_t length) {
    entry *const *found = tfind(&(entry){key, length, 0}, &index->root, compare);
    return found ? (*found)->position : MC_NOT_FOUND;
}

void mc_index_free(mc_index *index) {
    tdestroy(index->root, free);
    index->root = NULL;
}

mc_folded_name mc_fold_name(const char *name, size_t length) {
    mc_folded_name folded;
    size_t used = 0;
    for (size_t i = 0; i < length && used + 1 < sizeof folded.text; i++) {
        unsigned char c = (unsigned char)name[i];
        if (!isspace(c) && c != '_' && c != '-')
            folded.text[used++] = (char)tolower(c);
        else if (used == 0 || folded.text[used - 1] != '_')
            folded.text[used++] = '_';
    }
    folded.text[used] = '\0';
    return folded;
}
