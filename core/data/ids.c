#include "core/data/ids.h"

#include <ctype.h>

#include "core/base/index.h"
#include "core/base/sizes.h"

typedef struct {
    size_t offset; /* in `texts` */
    bool present, is_json;
} entry;

static mc_status append(mc_ids *ids, mc_text text, bool is_json, mc_error *error) {
    entry added = {ids->texts.size, text.text != NULL, is_json};
    mc_buffer_append(&ids->entries, &added, sizeof added);
    mc_buffer_append(&ids->texts, text.text ? text.text : "", text.length);
    mc_buffer_append(&ids->texts, "", 1);
    if (ids->entries.failed || ids->texts.failed)
        return mc_fail_memory(error);
    ids->count++;
    return MC_OK;
}

mc_status mc_ids_set(mc_ids *ids, size_t row, mc_text text, bool is_json, mc_error *error) {
    if (!text.text && ids->count == 0)
        return MC_OK;
    while (ids->count < row)
        MC_TRY(append(ids, (mc_text){0}, false, error));
    return append(ids, text, is_json, error);
}

mc_id mc_ids_get(const mc_ids *ids, size_t row) {
    const entry *entries = (const entry *)ids->entries.data;
    if (row >= ids->count || !entries[row].present)
        return (mc_id){0};
    return (mc_id){ids->texts.data + entries[row].offset, entries[row].is_json};
}

const char *mc_ids_text(const mc_ids *ids, size_t row) {
    const char *text = mc_ids_get(ids, row).text;
    return text ? text : "";
}

bool mc_ids_equal(const mc_ids *first, const mc_ids *second) {
    if (first->count != second->count)
        return false;
    for (size_t row = 0; row < first->count; row++)
        if (strcmp(mc_ids_text(first, row), mc_ids_text(second, row)) != 0)
            return false;
    return true;
}

void mc_ids_clear(mc_ids *ids) {
    ids->count = ids->texts.size = ids->entries.size = 0;
}

void mc_ids_free(mc_ids *ids) {
    mc_buffer_free(&ids->texts);
    mc_buffer_free(&ids->entries);
    *ids = (mc_ids){0};
}

/* "customer_id", "customer.id", "customerID" and "PassengerId", but not "acid" or "ACID". */
static bool ends_with_id(const char *name, const char *folded) {
    size_t length = strlen(name), folded_length = strlen(folded);
    if (length < 3 || folded_length < 3 || strcmp(folded + folded_length - 2, "id") != 0)
        return false;
    bool camel_case = name[length - 2] == 'I' && islower((unsigned char)name[length - 3]);
    return camel_case || strchr("_.", folded[folded_length - 3]);
}

mc_id_kind mc_id_kind_of(const char *name) {
    static const char *const row_numbers[] = {"index",     "idx",      "level_0",   "row", "row_number",
                                              "rownumber", "rownames", "row.names", "#"};
    mc_folded_name folded = mc_fold_name(name, strlen(name));
    if (strcmp(folded.text, "id") == 0)
        return MC_ID;
    if (strncmp(name, "Unnamed: 0", strlen("Unnamed: 0")) == 0)
        return MC_ROW_NUMBER;
    if (ends_with_id(name, folded.text) || strcmp(folded.text, "uuid") == 0 ||
        strcmp(folded.text, "rowid") == 0 || strcmp(folded.text, "id_number") == 0)
        return MC_MAYBE_ID;
    for (size_t i = 0; i < MC_COUNT(row_numbers); i++)
        if (strcmp(folded.text, row_numbers[i]) == 0)
            return MC_MAYBE_ROW_NUMBER;
    return MC_NOT_AN_ID;
}
