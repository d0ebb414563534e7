#include "core/data/columns.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

mc_status mc_columns_init(mc_columns *columns, size_t count, mc_error *error) {
    columns->count = count;
    columns->items = calloc(count + 1, sizeof *columns->items);
    return columns->items ? mc_lookup_init(&columns->lookup, &columns->names, error) : mc_fail_memory(error);
}

void mc_columns_free(mc_columns *columns) {
    mc_names_free(&columns->names);
    mc_lookup_free(&columns->lookup);
    free(columns->items);
}

static void assign(mc_columns *columns, size_t index, mc_column_use use) {
    size_t slot = use == MC_COLUMN_INPUT ? columns->inputs++ : use == MC_COLUMN_LABEL ? columns->labels++ : 0;
    columns->items[index] = (mc_column){use, (uint32_t)slot};
}

/* One of --target and --ignore. */
typedef struct {
    const char *flag;
    mc_column_use use;
    bool required;  /* a column that is not there is an error */
    bool by_number; /* a column may be given by its number */
} choice;

static size_t find_column(const mc_columns *columns, const char *name, bool by_number) {
    size_t index = mc_lookup_find(&columns->lookup, name);
    if (index != MC_NOT_FOUND || !by_number)
        return index;
    if (strcmp(name, "last") == 0)
        return columns->count - 1;
    size_t number = name[strspn(name, "0123456789")] ? 0 : strtoul(name, NULL, 10);
    return number >= 1 && number <= columns->count ? number - 1 : MC_NOT_FOUND;
}

static mc_status choose_one(mc_columns *columns, const char *name, const choice *how, mc_error *error) {
    size_t index = find_column(columns, name, how->by_number);
    if (index == MC_FOUND_TWICE)
        return mc_fail(error, MC_INVALID, "%s: more than one column is named \"%s\"", how->flag, name);
    if (index != MC_NOT_FOUND && columns->items[index].use != MC_COLUMN_LABEL)
        assign(columns, index, how->use);
    if (index != MC_NOT_FOUND || !how->required)
        return MC_OK;
    if (!columns->names.count)
        return mc_fail(
            error, MC_INVALID,
            "%s \"%s\": the file has no header, so give a column's number, from 1 to %zu, or \"last\"",
            how->flag, name, columns->count);
    return mc_fail(error, MC_INVALID, "%s: no column is named \"%s\"; the columns are %s", how->flag, name,
                   mc_names_format(&columns->names).text);
}

static mc_status choose(mc_columns *columns, const char *list, const choice *how, mc_error *error) {
    if (mc_lookup_find(&columns->lookup, list) != MC_NOT_FOUND)
        return choose_one(columns, list, how, error);
    char *copy = strdup(list), *rest = copy;
    mc_status status = copy ? MC_OK : mc_fail_memory(error);
    while (status == MC_OK && rest)
        status = choose_one(columns, strsep(&rest, ","), how, error);
    free(copy);
    return status;
}

static mc_status choose_asked(mc_columns *columns, const mc_read_options *options, mc_error *error) {
    /* A file of inputs that is no wider than the model has no column to spare. */
    bool spare = !options->shape || mc_shape_is_open(options->shape) ||
                 columns->count > mc_shape_count(options->shape);
    bool labelled = options->role != MC_READ_INPUTS;
    if (options->target) {
        choice how = {"--target", labelled ? MC_COLUMN_LABEL : MC_COLUMN_SKIPPED, labelled,
                      labelled || (spare && options->shape)};
        MC_TRY(choose(columns, options->target, &how, error));
    }
    /* Without a model, nothing else would show that a column was misspelt, and so kept. */
    bool of_inputs = options->role != MC_READ_LABELS;
    choice how = {"--ignore", MC_COLUMN_SKIPPED, of_inputs && !options->shape, of_inputs && spare};
    for (size_t i = 0; i < options->ignore->count; i++)
        MC_TRY(choose(columns, options->ignore->items[i], &how, error));
    return MC_OK;
}

static mc_status match_features(mc_columns *columns, const mc_names *features, mc_error *error) {
    for (size_t i = 0; i < features->count; i++) {
        size_t index = mc_lookup_find(&columns->lookup, features->items[i]);
        if (index == MC_NOT_FOUND)
            return mc_fail(error, MC_INVALID, "the model needs a column named \"%s\"; the columns are %s",
                           features->items[i], mc_names_format(&columns->names).text);
        if (index == MC_FOUND_TWICE)
            return mc_fail(error, MC_INVALID, "more than one column is named \"%s\"", features->items[i]);
        if (columns->items[index].use != MC_COLUMN_UNDECIDED)
            return mc_fail(error, MC_INVALID, "the model needs the column \"%s\" as an input",
                           features->items[i]);
        assign(columns, index, MC_COLUMN_INPUT);
    }
    return MC_OK;
}

static bool names_the_row(const char *name) {
    return strcasecmp(name, "id") == 0 || strncmp(name, "Unnamed: 0", strlen("Unnamed: 0")) == 0;
}

/* Lists the names of the columns that have this use, in the order of their slots. */
static mc_status list_names(const mc_columns *columns, mc_column_use use, size_t count, mc_names *names,
                            mc_error *error) {
    const char **ordered = calloc(count + 1, sizeof *ordered);
    if (!ordered)
        return mc_fail_memory(error);
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].use == use)
            ordered[columns->items[i].slot] = columns->names.items[i];
    mc_status status = MC_OK;
    for (const char **name = ordered; *name && status == MC_OK; name++)
        status = mc_names_add(names, *name, strlen(*name), error);
    free(ordered);
    return status;
}

mc_status mc_columns_decide(mc_columns *columns, mc_reader *reader, mc_error *error) {
    const mc_read_options *options = &reader->options;
    bool named = columns->names.count && !columns->positional;
    MC_TRY(choose_asked(columns, options, error));
    if (named && !columns->inputs)
        MC_TRY(match_features(columns, options->features, error));
    mc_column_use rest = options->role != MC_READ_LABELS ? MC_COLUMN_INPUT : MC_COLUMN_LABEL;
    if (rest == MC_COLUMN_INPUT ? columns->inputs : columns->labels)
        rest = MC_COLUMN_SKIPPED;
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i].use != MC_COLUMN_UNDECIDED)
            continue;
        const char *name = columns->names.count > 1 ? columns->names.items[i] : "";
        assign(columns, i, names_the_row(name) ? MC_COLUMN_SKIPPED : rest);
        if (names_the_row(name))
            MC_TRY(mc_names_add(&reader->info.left_out, name, strlen(name), error));
    }
    if (named) {
        MC_TRY(list_names(columns, MC_COLUMN_INPUT, columns->inputs, &reader->info.features, error));
        MC_TRY(list_names(columns, MC_COLUMN_LABEL, columns->labels, &reader->label_columns, error));
    }
    if (options->role != MC_READ_LABELS && columns->inputs == 0)
        return mc_fail(error, MC_INVALID, "no column is left for the inputs");
    return MC_OK;
}
