#include "core/data/features.h"

#include "core/base/file.h"
#include "core/data/listing.h"

bool mc_takes_only_numbers(const mc_encoder_info *takes) {
    mc_feature_kind kind = takes->features->kind;
    return takes->tensor_is_direct && kind != MC_FEATURE_TEXT && kind != MC_FEATURE_IMAGE;
}

mc_status mc_feature_names(const mc_encoder *encoder, mc_names *names, mc_error *error) {
    const mc_encoder_info *takes = mc_encoder_describe(encoder);
    if (mc_takes_only_numbers(takes) && (takes->features->port || takes->window != 1))
        return MC_OK;
    for (const mc_feature *feature = takes->features; feature < takes->features + takes->feature_count;
         feature++)
        if (!feature->optional || mc_takes_only_numbers(takes))
            MC_TRY(mc_names_add(names, feature->name, strlen(feature->name), error));
    return MC_OK;
}

size_t mc_only_feature(const mc_encoder *encoder, mc_feature_kind kind) {
    const mc_encoder_info *takes = encoder ? mc_encoder_describe(encoder) : NULL;
    size_t found = MC_NOT_FOUND;
    for (size_t i = 0; takes && i < takes->feature_count; i++) {
        if (takes->features[i].optional)
            continue;
        if (found != MC_NOT_FOUND || takes->features[i].kind != kind)
            return MC_NOT_FOUND;
        found = i;
    }
    return found;
}

static void give(mc_columns *columns, size_t column, size_t feature) {
    columns->items[column].use = MC_COLUMN_INPUT;
    columns->items[column].slot = (uint32_t)feature;
    columns->inputs++;
    columns->are_features = true;
}

static bool has_every_name(const mc_columns *columns, const mc_names *names) {
    for (size_t i = 0; i < names->count; i++)
        if (mc_lookup_find(&columns->lookup, names->items[i]) == MC_NOT_FOUND)
            return false;
    return names->count > 0;
}

mc_status mc_features_match_names(mc_columns *columns, const mc_reader *reader, mc_error *error) {
    const mc_encoder_info *takes = mc_encoder_describe(reader->options.encoder);
    if (mc_takes_only_numbers(takes) || !has_every_name(columns, &reader->feature_names))
        return MC_OK;
    for (size_t feature = 0; feature < takes->feature_count; feature++) {
        const char *name = takes->features[feature].name;
        size_t column = mc_lookup_find(&columns->lookup, name);
        if (column == MC_FOUND_TWICE)
            return mc_fail(error, MC_INVALID, "more than one column is named \"%s\"", name);
        if (column != MC_NOT_FOUND && columns->items[column].use == MC_COLUMN_UNDECIDED)
            give(columns, column, feature);
        else if (!takes->features[feature].optional)
            return mc_fail(error, MC_INVALID, "the model needs the column \"%s\" as an input", name);
    }
    return MC_OK;
}

/* Counts the undecided columns whose contents are at least `least`, and gives the last. */
static size_t count_undecided(const mc_columns *columns, mc_content least, size_t *last) {
    size_t count = 0;
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].use == MC_COLUMN_UNDECIDED && columns->items[i].content >= least) {
            *last = i;
            count++;
        }
    return count;
}

static mc_status refuse_missing(const mc_columns *columns, const mc_names *needed, mc_error *error) {
    if (columns->names.count == 0 || columns->positional)
        return mc_fail(error, MC_INVALID,
                       "it has no header, and its columns are not the model's %s; add a header",
                       mc_names_format(needed).text);
    mc_names missing = {0};
    mc_status status = MC_OK;
    for (size_t i = 0; i < needed->count && status == MC_OK; i++)
        if (mc_lookup_find(&columns->lookup, needed->items[i]) == MC_NOT_FOUND)
            status = mc_names_add(&missing, needed->items[i], strlen(needed->items[i]), error);
    if (status == MC_OK)
        status = mc_fail(error, MC_INVALID, "the model needs %s named %s; the columns are %s",
                         missing.count == 1 ? "a column" : "columns", mc_names_format(&missing).text,
                         mc_names_format(&columns->names).text);
    mc_names_free(&missing);
    return status;
}

mc_status mc_features_match_rest(mc_columns *columns, const mc_reader *reader, mc_error *error) {
    const mc_encoder *encoder = reader->options.encoder;
    const mc_encoder_info *takes = mc_encoder_describe(encoder);
    if (mc_takes_only_numbers(takes))
        return MC_OK;
    size_t column = 0, text = mc_only_feature(encoder, MC_FEATURE_TEXT),
           image = mc_only_feature(encoder, MC_FEATURE_IMAGE);
    size_t left = count_undecided(columns, MC_CONTENT_BLANK, &column);
    size_t not_numbers = count_undecided(columns, MC_CONTENT_TEXT, &column);
    bool is_single = text != MC_NOT_FOUND || image != MC_NOT_FOUND;
    bool is_named = columns->names.count && !columns->positional;
    if (image != MC_NOT_FOUND && count_undecided(columns, MC_CONTENT_IMAGE_NAME, &column) == 1) {
        give(columns, column, image);
    } else if (is_single && not_numbers == 1) {
        give(columns, column, text != MC_NOT_FOUND ? text : image);
    } else if (!is_single && !is_named && left == takes->feature_count && takes->window == 1) {
        for (size_t i = 0; i < columns->count; i++)
            if (columns->items[i].use == MC_COLUMN_UNDECIDED)
                give(columns, i, columns->inputs);
    } else if (!takes->tensor_shape || not_numbers > 0 || (is_named && !is_single && takes->window == 1)) {
        return refuse_missing(columns, &reader->feature_names, error);
    }
    return MC_OK; /* if none was given, the columns are the numbers of a tensor */
}

void mc_record_start(mc_reader *reader, mc_row *row) {
    memset(reader->fields, 0,
           mc_encoder_describe(reader->options.encoder)->feature_count * sizeof *reader->fields);
    row->raw = (mc_raw){.kind = MC_RAW_RECORD, .fields = reader->fields};
}

mc_status mc_record_set_file(mc_reader *reader, size_t feature, mc_text name, mc_error *error) {
    mc_buffer path = {0}, *file = &reader->field_bytes[feature];
    file->size = 0;
    mc_status status = mc_path_from(reader->info.path, name, &path, error);
    if (status == MC_OK)
        status = mc_file_read(path.data, MC_MAX_IMAGE_FILE_BYTES, file, error);
    mc_buffer_free(&path);
    reader->fields[feature] = (mc_raw){.kind = MC_RAW_FILE, .data = file->data, .size = file->size};
    return status;
}
