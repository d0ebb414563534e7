#include "core/data/columns.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/data/features.h"

mc_status mc_columns_init(mc_columns *columns, size_t count, mc_error *error) {
    columns->count = count;
    columns->id = MC_NOT_FOUND;
    columns->items = calloc(count + 1, sizeof *columns->items);
    return columns->items ? mc_lookup_init(&columns->lookup, &columns->names, error) : mc_fail_memory(error);
}

void mc_columns_free(mc_columns *columns) {
    mc_names_free(&columns->names);
    mc_lookup_free(&columns->lookup);
    free(columns->items);
}

static void assign(mc_columns *columns, size_t index, mc_column_use use) {
    size_t slot = use == MC_COLUMN_INPUT ? columns->inputs++ : 0;
    columns->items[index].use = use;
    columns->items[index].slot = (uint32_t)slot;
}

static void assign_label(mc_columns *columns, size_t index, size_t group) {
    mc_column *column = &columns->items[index];
    *column = (mc_column){MC_COLUMN_LABEL, (uint32_t)columns->labels++, (uint32_t)group, column->content};
}

/* One of `target` and `ignore`. */
typedef struct {
    const char *flag;
    mc_column_use use;
    bool required;  /* a column that is not there is an error */
    bool by_number; /* a column may be given by its number */
    size_t group;   /* of labels */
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
    bool is_free = index != MC_NOT_FOUND && columns->items[index].use != MC_COLUMN_LABEL;
    if (is_free && how->use == MC_COLUMN_LABEL)
        assign_label(columns, index, how->group);
    else if (is_free)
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

static mc_status choose_id(mc_columns *columns, const mc_read_options *options, bool spare, mc_error *error) {
    /* A file of labels need not have the column, and a number would mean another column there. */
    bool of_inputs = options->role != MC_READ_LABELS;
    MC_TRY(choose_one(columns, options->id,
                      &(choice){"{@id}", MC_COLUMN_SKIPPED, of_inputs && spare, of_inputs && spare, 0},
                      error));
    columns->id = find_column(columns, options->id, of_inputs && spare);
    return MC_OK;
}

/* Without `target`, a column named "label" holds the labels. */
static mc_status choose_default_target(mc_columns *columns, const mc_read_options *options, size_t group,
                                       bool spare, mc_error *error) {
    size_t index = mc_lookup_find(&columns->lookup, "label");
    bool is_needed = options->role == MC_READ_LABELLED && options->groups[group].wanted;
    if (is_needed && index >= columns->count)
        return mc_fail(error, MC_INVALID, MC_LABELS_NEEDED);
    if (is_needed)
        assign_label(columns, index, group);
    else if (options->role == MC_READ_INPUTS && index < columns->count && spare &&
             !options->features->count &&
             !(options->encoder &&
               mc_encoder_find(options->encoder, "label", strlen("label")) != MC_NOT_FOUND))
        assign(columns, index, MC_COLUMN_SKIPPED);
    return MC_OK;
}

static mc_status choose_group(mc_columns *columns, const mc_reader *reader, size_t index, bool spare,
                              mc_error *error) {
    const mc_read_options *options = &reader->options;
    const mc_label_group *group = &options->groups[index];
    if (!group->columns)
        return choose_default_target(columns, options, index, spare, error);
    bool is_default = group->columns == group->output;
    if (group->wanted && is_default && mc_lookup_find(&columns->lookup, group->columns) == MC_NOT_FOUND)
        return mc_fail(error, MC_INVALID, "no column is named \"%s\", and " MC_OUTPUT_LABELS_NEEDED,
                       group->columns);
    choice how = {.flag = options->group_count > 1 ? "{@output-target}" : "{@target}",
                  .use = group->wanted ? MC_COLUMN_LABEL : MC_COLUMN_SKIPPED,
                  .required = group->wanted,
                  .by_number = group->wanted || (spare && options->encoder && !is_default),
                  .group = index};
    return choose(columns, group->columns, &how, error);
}

static bool takes_text_or_image(const mc_reader *reader) {
    return mc_only_feature(reader->options.encoder, MC_FEATURE_TEXT) != MC_NOT_FOUND ||
           mc_only_feature(reader->options.encoder, MC_FEATURE_IMAGE) != MC_NOT_FOUND;
}

static mc_status choose_asked(mc_columns *columns, const mc_reader *reader, mc_error *error) {
    const mc_read_options *options = &reader->options;
    /* A file of inputs that is no wider than the model has no column to spare. */
    bool spare = !reader->shape || mc_shape_is_dynamic(reader->shape) || takes_text_or_image(reader) ||
                 columns->count > mc_shape_count(reader->shape);
    for (size_t group = 0; group < options->group_count && !columns->has_label_object; group++)
        MC_TRY(choose_group(columns, reader, group, spare, error));
    if (options->id)
        MC_TRY(choose_id(columns, options, spare, error));
    /* Without a model, nothing else would show that a column was misspelt, and so kept. */
    bool of_inputs = options->role != MC_READ_LABELS;
    choice how = {"{@ignore}", MC_COLUMN_SKIPPED, of_inputs && !options->encoder, of_inputs && spare, 0};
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

static mc_id_kind id_kind(const mc_columns *columns, size_t index) {
    if (columns->names.count < 2)
        return MC_NOT_AN_ID;
    return index == 0 && columns->has_row_names ? MC_ROW_NUMBER : mc_id_kind_of(columns->names.items[index]);
}

static bool is_kept(const mc_columns *columns, size_t index, const mc_names *keep) {
    for (size_t i = 0; i < keep->count; i++)
        if (mc_lookup_find(&columns->lookup, keep->items[i]) == index)
            return true;
    return false;
}

/* Leaves out the undecided columns that are named like ids. A name such as "store_id" or "index" may also be
 * a feature's or a label's, so that column stays if the file has no other for the purpose. */
static mc_status leave_out_ids(mc_columns *columns, mc_reader *reader, mc_error *error) {
    static const mc_id_kind surest_first[] = {MC_ID, MC_ROW_NUMBER, MC_MAYBE_ROW_NUMBER, MC_MAYBE_ID};
    const mc_read_options *options = &reader->options;
    size_t needed = reader->shape ? mc_shape_count(reader->shape) : mc_size_max(reader->feature_count, 1),
           undecided = 0;
    if (takes_text_or_image(reader))
        needed = 1;
    for (size_t i = 0; i < columns->count; i++)
        undecided += columns->items[i].use == MC_COLUMN_UNDECIDED;
    for (size_t k = 0; k < MC_COUNT(surest_first); k++) {
        bool sure = surest_first[k] == MC_ID || surest_first[k] == MC_ROW_NUMBER;
        for (size_t i = 0; i < columns->count; i++) {
            if (columns->items[i].use != MC_COLUMN_UNDECIDED || id_kind(columns, i) != surest_first[k] ||
                is_kept(columns, i, options->keep) || (!sure && undecided <= needed))
                continue;
            assign(columns, i, MC_COLUMN_SKIPPED);
            undecided--;
            const char *name = columns->names.items[i];
            MC_TRY(mc_names_add(&reader->info.left_out, name, strlen(name), error));
        }
    }
    return MC_OK;
}

static void set_id(mc_reader *reader, size_t index) {
    mc_columns *columns = reader->columns;
    mc_id_kind kind = id_kind(columns, index);
    columns->id = index;
    reader->info.id_column = columns->names.count ? columns->names.items[index] : "";
    reader->info.ids_are_row_numbers = kind == MC_ROW_NUMBER || kind == MC_MAYBE_ROW_NUMBER;
}

static void find_id(mc_reader *reader) {
    const mc_columns *columns = reader->columns;
    if (columns->id != MC_NOT_FOUND) {
        set_id(reader, columns->id);
        reader->info.ids_are_row_numbers = false; /* `id` asked for it */
        return;
    }
    mc_id_kind best = MC_NOT_AN_ID;
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].use == MC_COLUMN_SKIPPED && id_kind(columns, i) > best) {
            best = id_kind(columns, i);
            set_id(reader, i);
        }
}

void mc_readers_share_id(mc_reader *first, mc_reader *second) {
    const mc_columns *ours = first->columns, *theirs = second->columns;
    if (!ours || !theirs || ours->positional ||
        (first->options.id && first->info.id_column && second->info.id_column))
        return;
    bool both_have_ids = first->info.id_column && second->info.id_column;
    int best = both_have_ids ? MC_NOT_AN_ID : -1; /* any shared column is better than none */
    for (size_t i = 0; i < ours->names.count; i++) {
        const char *name = ours->names.items[i];
        size_t other = mc_lookup_find(&theirs->lookup, name);
        bool unused = other < theirs->count && ours->items[i].use == MC_COLUMN_SKIPPED &&
                      theirs->items[other].use == MC_COLUMN_SKIPPED;
        if (unused && (*name || id_kind(ours, i) != MC_NOT_AN_ID) && (int)id_kind(ours, i) > best) {
            best = (int)id_kind(ours, i);
            set_id(first, i);
            set_id(second, other);
        }
    }
}

/* Lists the names of the columns that have this use, in the order of their slots. */
static mc_status list_names(const mc_columns *columns, mc_column_use use, size_t group, mc_names *names,
                            mc_error *error) {
    const char **ordered = calloc(columns->count + 1, sizeof *ordered);
    if (!ordered)
        return mc_fail_memory(error);
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].use == use && columns->items[i].group == group)
            ordered[columns->items[i].slot] = columns->names.items[i];
    mc_status status = MC_OK;
    for (size_t slot = 0; slot < columns->count && status == MC_OK; slot++)
        if (ordered[slot])
            status = mc_names_add(names, ordered[slot], strlen(ordered[slot]), error);
    free(ordered);
    return status;
}

mc_status mc_columns_label_names(const mc_columns *columns, size_t group, mc_names *names, mc_error *error) {
    if (columns->names.count == 0 || columns->positional || columns->has_label_object)
        return MC_OK;
    return list_names(columns, MC_COLUMN_LABEL, group, names, error);
}

/* An image's name identifies its row. */
static void choose_image_id(mc_columns *columns, mc_column_use among) {
    for (size_t i = 0; i < columns->count; i++) {
        mc_column *column = &columns->items[i];
        if (column->use != among || column->content != MC_CONTENT_IMAGE_NAME)
            continue;
        if (among == MC_COLUMN_UNDECIDED)
            column->use = MC_COLUMN_SKIPPED;
        columns->id = i;
        return;
    }
}

/* Whether a column is named "label", or after an output. */
static bool has_usual_labels(const mc_columns *columns, const mc_read_options *options) {
    bool found = mc_lookup_find(&columns->lookup, "label") != MC_NOT_FOUND;
    for (size_t i = 0; i < options->group_count; i++)
        found |= options->groups[i].columns &&
                 mc_lookup_find(&columns->lookup, options->groups[i].columns) != MC_NOT_FOUND;
    return found;
}

static size_t first_wanted(const mc_read_options *options) {
    size_t group = 0;
    while (group + 1 < options->group_count && !options->groups[group].wanted)
        group++;
    return group;
}

mc_status mc_columns_decide(mc_columns *columns, mc_reader *reader, mc_error *error) {
    const mc_read_options *options = &reader->options;
    bool named = columns->names.count && !columns->positional;
    if (!has_usual_labels(columns, options))
        mc_reader_forgo_labels(reader);
    MC_TRY(choose_asked(columns, reader, error));
    if (options->has_image_ids && !options->id)
        choose_image_id(columns, MC_COLUMN_UNDECIDED);
    if (named && !columns->inputs && options->encoder)
        MC_TRY(mc_features_match_names(columns, reader, error));
    if (named && !columns->inputs)
        MC_TRY(match_features(columns, options->features, error));
    mc_column_use rest = options->role != MC_READ_LABELS ? MC_COLUMN_INPUT : MC_COLUMN_LABEL;
    bool are_chosen = rest == MC_COLUMN_INPUT ? columns->inputs : columns->labels;
    if (!are_chosen)
        MC_TRY(leave_out_ids(columns, reader, error));
    if (!are_chosen && options->encoder)
        MC_TRY(mc_features_match_rest(columns, reader, error));
    if (are_chosen || columns->are_features)
        rest = MC_COLUMN_SKIPPED;
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].use == MC_COLUMN_UNDECIDED && rest == MC_COLUMN_LABEL)
            assign_label(columns, i, first_wanted(options));
        else if (columns->items[i].use == MC_COLUMN_UNDECIDED)
            assign(columns, i, rest);
    reader->columns = columns;
    find_id(reader);
    if (columns->are_features && (columns->id == MC_NOT_FOUND || reader->info.ids_are_row_numbers)) {
        choose_image_id(columns, MC_COLUMN_INPUT);
        if (columns->id != MC_NOT_FOUND)
            set_id(reader, columns->id);
    }
    if (named && !columns->are_features)
        MC_TRY(list_names(columns, MC_COLUMN_INPUT, 0, &reader->info.features, error));
    if (options->role != MC_READ_LABELS && columns->inputs == 0)
        return mc_fail(error, MC_INVALID, "no column is left for the inputs");
    return MC_OK;
}
