#include "cli/batch/table.h"

#include <jansson.h>

#include "core/base/sizes.h"
#include "core/json/cursor.h"
#include "core/truth/form.h"

enum { MOST_POSITIONS = 16 }; /* of a map that has a column for each */

/* Fields whose length differs from row to row. Each takes one cell, which holds its JSON. */
static const char *const ragged_fields[] = {"id", "prediction_set", "prediction_set_labels", "draws",
                                            "tokens"};

typedef struct {
    mc_table *table;
    mc_buffer *row;
    mc_output_form form; /* of the output being read */
    bool among_outputs;  /* the object being read is "outputs" */
    size_t item;         /* of the list or the outputs being read */
    bool has_names;      /* the list's entries go by the form's names */
} position;

/* A spreadsheet would run such a cell. A negative number, such as the label -1, is harmless. */
static bool looks_like_formula(const char *text) {
    if (*text == '\t' || *text == '\r')
        return true;
    text += strspn(text, " \t\r\n");
    bool is_negative_number = text[0] == '-' && text[1] && !text[1 + strspn(text + 1, "0123456789.")];
    return *text && strchr("=+-@", *text) && !is_negative_number;
}

static void write_text(mc_buffer *out, const char *text, size_t length, bool escape_formula) {
    mc_buffer_puts(out, escape_formula ? "\"'" : "\"");
    for (const char *quote; (quote = memchr(text, '"', length));) {
        size_t through_quote = (size_t)(quote - text) + 1;
        mc_buffer_append(out, text, through_quote);
        mc_buffer_puts(out, "\"");
        text += through_quote;
        length -= through_quote;
    }
    mc_buffer_append(out, text, length);
    mc_buffer_puts(out, "\"");
}

/* A name begins with one of our own keys, so it is never a formula. */
static void write_name(mc_table *table) {
    const mc_buffer *path = &table->path;
    if (strcspn(path->data, ",;\t\"\r\n") < path->size)
        write_text(&table->names, path->data, path->size, false);
    else
        mc_buffer_append(&table->names, path->data, path->size);
}

static mc_status write_cell(mc_json *json, const position *at) {
    mc_table *table = at->table;
    mc_json_token token;
    MC_TRY(mc_json_value(json, &token));
    if (table->path.failed)
        return mc_fail_memory(json->error);
    if (table->names.size) {
        mc_buffer_append(&table->names, &table->separator, 1);
        mc_buffer_append(at->row, &table->separator, 1);
    }
    write_name(table);
    if (token.kind == MC_JSON_STRING) {
        json_t *string = json_loadb(token.source, token.source_length, JSON_DECODE_ANY, NULL);
        if (!string)
            return mc_fail_memory(json->error);
        const char *text = json_string_value(string);
        write_text(at->row, text, strlen(text), looks_like_formula(text));
        json_decref(string);
    } else if (token.kind == MC_JSON_CONTAINER) {
        write_text(at->row, token.source, token.source_length, false);
    } else if (token.kind != MC_JSON_NULL) {
        mc_buffer_append(at->row, token.source, token.source_length);
    }
    return MC_OK;
}

static mc_status write_member(mc_json *json, const char *key, void *context);
static mc_status write_item(mc_json *json, void *context);

/* Whether the list at the cursor holds a number for each name. */
static bool has_entry_for_each(const mc_json *json, const mc_names *names) {
    size_t length = strcspn(json->at + 1, "[]{\""), entries = 1;
    for (size_t i = 1; i <= length; i++)
        entries += json->at[i] == ',';
    return json->at[1 + length] == ']' && entries == names->count;
}

/* Writes the value at the cursor, under the path so far and `name`. */
static mc_status write_value(mc_json *json, const position *at, const char *name, bool in_one_cell) {
    mc_table *table = at->table;
    size_t parent_length = table->path.size;
    mc_buffer_puts(&table->path, parent_length ? "." : "");
    mc_buffer_puts(&table->path, name);
    position inside = {.table = table,
                       .row = at->row,
                       .form = at->form,
                       .among_outputs = parent_length == 0 && strcmp(name, "outputs") == 0};
    bool is_large = at->form.is_map && (at->form.positions == 0 || at->form.positions > MOST_POSITIONS);
    char opening = mc_json_peek(json);
    if (opening == '{' && !in_one_cell) {
        MC_TRY(mc_json_object(json, write_member, &inside));
    } else if (opening == '[' && !in_one_cell && !is_large) {
        inside.has_names = has_entry_for_each(json, at->form.names);
        MC_TRY(mc_json_array(json, write_item, &inside));
    } else {
        MC_TRY(write_cell(json, at));
    }
    table->path.size = parent_length;
    return MC_OK;
}

static mc_status write_member(mc_json *json, const char *key, void *context) {
    position *at = context;
    if (at->among_outputs) {
        at->form = mc_output_form_of(at->table->model, at->item++);
        return write_value(json, at, key, false);
    }
    bool ragged = false;
    for (size_t i = 0; i < MC_COUNT(ragged_fields); i++)
        ragged |= strcmp(key, ragged_fields[i]) == 0;
    return write_value(json, at, key, ragged);
}

static mc_status write_item(mc_json *json, void *context) {
    position *at = context;
    size_t item = at->item++;
    char number[24];
    snprintf(number, sizeof number, "%zu", item);
    return write_value(json, at, at->has_names ? at->form.names->items[item] : number, false);
}

static mc_status append_row(mc_table *table, const char *line, size_t length, mc_buffer *row, mc_buffer *out,
                            mc_error *error) {
    mc_json json = mc_json_open(line, length, length, error);
    row->size = table->names.size = 0;
    MC_TRY(
        mc_json_object(&json, write_member,
                       &(position){.table = table, .row = row, .form = mc_output_form_of(table->model, 0)}));
    mc_buffer_puts(&table->names, "\n");
    mc_buffer_puts(row, "\n");
    if (table->header.size == 0 && !table->names.failed) {
        mc_buffer_append(&table->header, table->names.data, table->names.size);
        mc_buffer_append(out, table->names.data, table->names.size);
    }
    if (row->failed || table->names.failed || table->header.failed)
        return mc_fail_memory(error);
    if (strcmp(table->header.data, table->names.data) != 0)
        return mc_fail(error, MC_INVALID,
                       "the answers don't all have the same fields, as a table needs; write JSON Lines, with "
                       "--out NAME.jsonl");
    mc_buffer_append(out, row->data, row->size);
    return MC_OK;
}

mc_status mc_table_append(mc_table *table, const mc_buffer *answers, mc_buffer *out, mc_error *error) {
    mc_buffer row = {0};
    mc_status status = answers->failed ? mc_fail_memory(error) : MC_OK;
    for (size_t start = 0; status == MC_OK && start < answers->size;) {
        size_t length = strcspn(answers->data + start, "\n");
        status = append_row(table, answers->data + start, length, &row, out, error);
        start += length + 1;
    }
    mc_buffer_free(&row);
    return status;
}

void mc_table_free(mc_table *table) {
    mc_buffer_free(&table->header);
    mc_buffer_free(&table->names);
    mc_buffer_free(&table->path);
}
