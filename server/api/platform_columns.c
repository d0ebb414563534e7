/* Turns the inputs' predictions, which are written as objects, into a list for each of their keys. */
#include <stdio.h>

#include "core/json/value.h"
#include "server/api/platform.h"

typedef struct {
    char key[64];     /* one of the answer's own, which need no escapes */
    mc_buffer values; /* with commas between them */
    size_t count;
} column;

typedef struct {
    mc_buffer columns; /* column */
    size_t input;      /* the one being read */
} table;

/* NULL without memory. */
static column *find_or_add(mc_buffer *columns, const char *key) {
    size_t count = MC_LENGTH(columns, column);
    for (size_t i = 0; i < count; i++)
        if (strcmp(MC_ITEMS(columns, column)[i].key, key) == 0)
            return &MC_ITEMS(columns, column)[i];
    column added = {0};
    snprintf(added.key, sizeof added.key, "%s", key);
    mc_buffer_push(columns, &added, sizeof added);
    return columns->failed ? NULL : &MC_ITEMS(columns, column)[count];
}

static void append(column *to, const char *value, size_t size) {
    mc_buffer_append(&to->values, ",", to->count++ > 0);
    mc_buffer_append(&to->values, value, size);
}

/* An input may lack a key: one that came as ids has no `tokens`. */
static void pad(column *to, size_t count) {
    while (to->count < count)
        append(to, "null", strlen("null"));
}

static mc_status read_member(mc_json *json, const char *key, void *context) {
    table *found = context;
    column *to = find_or_add(&found->columns, key);
    if (!to)
        return MC_NO_MEMORY;
    mc_json_span value;
    MC_TRY(mc_json_skip(json, &value));
    pad(to, found->input);
    append(to, value.begin, (size_t)(value.end - value.begin));
    return MC_OK;
}

/* Returns false without memory. */
static bool add_input(const mc_inference *inference, table *found, mc_buffer *object) {
    mc_input_text text = mc_batch_text(&inference->inputs.batch, found->input);
    object->size = 0;
    mc_buffer_puts(object, "{");
    mc_answer_write_input(object, &inference->context, mc_job_prediction(inference->job, found->input),
                          &text);
    mc_buffer_puts(object, "}");
    if (object->failed)
        return false;
    mc_error error;
    mc_json json = mc_json_open(object->data, object->size, object->size, &error);
    return mc_json_object(&json, read_member, found) == MC_OK;
}

void mc_platform_write_columns(const mc_inference *inference, mc_buffer *out) {
    table found = {0};
    mc_buffer object = {0};
    for (; found.input < inference->request.count && !out->failed; found.input++)
        out->failed = !add_input(inference, &found, &object);
    mc_buffer_free(&object);

    mc_buffer_puts(out, "{\"outputs\":{");
    for (size_t i = 0; i < MC_LENGTH(&found.columns, column); i++) {
        column *each = &MC_ITEMS(&found.columns, column)[i];
        pad(each, inference->request.count);
        out->failed |= each->values.failed;
        mc_buffer_printf(out, "%s\"%s\":[", i ? "," : "", each->key);
        mc_buffer_append(out, each->values.data, each->values.size);
        mc_buffer_puts(out, "]");
        mc_buffer_free(&each->values);
    }
    mc_buffer_puts(out, "}}\n");
    mc_buffer_free(&found.columns);
}
