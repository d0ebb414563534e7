#include "core/answer/answer.h"

#include <assert.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/json/print.h"

void mc_answer_write_header(mc_buffer *out, const mc_answer_context *context) {
    const mc_model_info *info = mc_model_describe(context->model);
    mc_buffer_puts(out, "\"model\":");
    mc_json_write_string(out, context->name ? context->name : info->name);
    mc_buffer_puts(out, ",\"model_version\":");
    mc_json_write_string(out, info->version);
    mc_buffer_puts(out, ",");
    mc_answer_write_sampling(out, context);
}

void mc_answer_write_sampling(mc_buffer *out, const mc_answer_context *context) {
    mc_buffer_puts(out, "\"samples\":");
    mc_json_write_integer(out, context->request->samples);
    mc_buffer_puts(out, ",\"seed\":");
    mc_json_write_integer(out, context->request->seed);
    if (context->guarantees.calibration) {
        mc_buffer_puts(out, ",\"calibration_version\":");
        mc_json_write_string(out, mc_calibration_version(context->guarantees.calibration));
    }
    if (context->guarantees.has_coverage && mc_calibration_has_map(context->guarantees.calibration))
        mc_buffer_puts(out, ",\"coverage_per\":\"position\"");
}

/* A field's elements, and how to write them. */
typedef struct {
    mc_field_type type;
    const char *values;
    const mc_names *names; /* of the classes, for labels and for a set that is written as names */
} column;

static void write_element(mc_buffer *out, const column *from, size_t index) {
    const void *values = from->values;
    if (!values)
        mc_buffer_puts(out, "null");
    else if (from->type == MC_FIELD_FLOAT)
        mc_json_write_floats(out, (const float *)values + index, 1);
    else if (from->type == MC_FIELD_FLAG || from->type == MC_FIELD_SET)
        mc_buffer_puts(out, ((const bool *)values)[index] ? "true" : "false");
    else if (from->type == MC_FIELD_TEXT)
        mc_json_write_string(out, from->values);
    else if (from->type == MC_FIELD_LABEL)
        mc_json_write_string(out, from->names->items[((const uint32_t *)values)[index]]);
    else
        mc_json_write_integer(out, ((const uint32_t *)values)[index]);
}

static void write_key(mc_buffer *out, const char *opening, const char *key) {
    mc_buffer_puts(out, opening);
    mc_buffer_puts(out, key);
    mc_buffer_puts(out, "\":");
}

/* Writes what lies along the last axis, from element `first` on, without brackets. */
typedef void row_writer(mc_buffer *out, const void *source, size_t first, size_t count);

static void write_elements(mc_buffer *out, const void *source, size_t first, size_t count) {
    const column *from = source;
    if (from->type == MC_FIELD_FLOAT) {
        mc_json_write_floats(out, (const float *)(const void *)from->values + first, count);
        return;
    }
    if (from->type == MC_FIELD_CLASS) {
        mc_json_write_integers(out, (const uint32_t *)(const void *)from->values + first, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        mc_buffer_append(out, ",", i > 0);
        write_element(out, from, first + i);
    }
}

void mc_answer_write_elements(mc_buffer *out, mc_field_type type, const void *values, size_t count,
                              const mc_names *labels) {
    write_elements(out, &(column){type, values, labels}, 0, count);
}

/* A map's rows may be as short as its classes, so many are written at once. */
typedef struct {
    const float *values;
    size_t length;
} float_rows;

static void write_float_rows(mc_buffer *out, const void *source, size_t first, size_t count) {
    const float_rows *rows = source;
    mc_buffer_puts(out, "[");
    mc_json_write_float_rows(out, rows->values + first * rows->length, count, rows->length);
    mc_buffer_puts(out, "]");
}

static void write_members(mc_buffer *out, const void *source, size_t first, size_t count) {
    const column *set = source;
    for (size_t c = 0, written = 0; c < count; c++) {
        if (!set->values[first + c])
            continue;
        mc_buffer_append(out, ",", written++ > 0);
        if (set->names)
            mc_json_write_string(out, set->names->items[c]);
        else
            mc_json_write_integer(out, c);
    }
}

/* Several fields of one shape, written as an object for each element. */
typedef struct {
    const mc_answer_field *fields;
    column columns[4];
    size_t count;
} table;

static void write_objects(mc_buffer *out, const void *source, size_t first, size_t count) {
    const table *from = source;
    for (size_t i = 0; i < count; i++) {
        mc_buffer_append(out, ",", i > 0);
        for (size_t field = 0; field < from->count; field++) {
            write_key(out, field ? ",\"" : "{\"", from->fields[field].field->name);
            write_element(out, &from->columns[field], first + i);
        }
        mc_buffer_puts(out, "}");
    }
}

/* Nests lists for the axes from `axis` on. `index` counts the lists at this depth. */
static void write_nested(mc_buffer *out, const mc_shape *shape, int axis, size_t index, row_writer *write_row,
                         const void *source) {
    size_t count = (size_t)shape->dims[axis];
    mc_buffer_puts(out, "[");
    if (axis + 1 == shape->rank)
        write_row(out, source, index * count, count);
    for (size_t i = 0; axis + 1 < shape->rank && i < count; i++) {
        mc_buffer_append(out, ",", i > 0);
        write_nested(out, shape, axis + 1, index * count + i, write_row, source);
    }
    mc_buffer_puts(out, "]");
}

typedef struct {
    mc_buffer *out;
    const mc_answer_context *context;
    const mc_prediction *predictions;
} writer;

/* Its values are NULL where JSON has null, and when the scratch has failed. */
static column column_of(const writer *own, const mc_answer_field *field, mc_buffer *scratch) {
    column result = {field->field->type, NULL,
                     &mc_model_describe(own->context->model)->outputs[field->output].classes};
    if (!field->field->is_spread || own->predictions[field->output].samples > 1)
        result.values = mc_field_values(field, own->context, own->predictions, scratch);
    if (result.type == MC_FIELD_TEXT && result.values && !*result.values)
        result.values = NULL;
    own->out->failed |= scratch->failed;
    return result;
}

static mc_shape shape_of(const writer *own, const mc_answer_field *field) {
    const mc_prediction *prediction = &own->predictions[field->output];
    return mc_field_shape(field, prediction->head, &prediction->shape, prediction->samples,
                          own->context->top_k);
}

static void write_field(const writer *own, const mc_answer_field *field, mc_buffer *scratch) {
    column values = column_of(own, field, scratch);
    mc_shape shape = shape_of(own, field);
    if (!values.values || shape.rank == 0) {
        write_element(own->out, &values, 0);
    } else if (values.type == MC_FIELD_FLOAT && shape.rank > 1 && mc_shape_count(&shape)) {
        float_rows rows = {(const void *)values.values, mc_last_size(&shape)};
        shape.rank--;
        write_nested(own->out, &shape, 0, 0, write_float_rows, &rows);
    } else if (values.type != MC_FIELD_SET) {
        write_nested(own->out, &shape, 0, 0, write_elements, &values);
    } else {
        write_nested(own->out, &shape, 0, 0, write_members, &(column){.values = values.values});
        if (values.names->count) {
            mc_buffer_printf(own->out, ",\"%s_labels\":", field->field->name);
            write_nested(own->out, &shape, 0, 0, write_members, &values);
        }
    }
}

static void write_top(const writer *own, const mc_answer_field *fields, size_t count) {
    table top = {fields, .count = count};
    mc_buffer scratch[MC_COUNT(top.columns)] = {0};
    assert(count <= MC_COUNT(top.columns));
    for (size_t i = 0; i < count; i++)
        top.columns[i] = column_of(own, &fields[i], &scratch[i]);
    mc_shape shape = shape_of(own, fields);
    write_nested(own->out, &shape, 0, 0, write_objects, &top);
    for (size_t i = 0; i < count; i++)
        mc_buffer_free(&scratch[i]);
}

/* Fields that follow each other in one object. */
static void write_fields(const writer *own, const mc_answer_field *fields, size_t count, mc_buffer *scratch) {
    for (size_t i = 0; i < count; i++) {
        write_key(own->out, i ? ",\"" : "\"", fields[i].field->name);
        write_field(own, &fields[i], scratch);
    }
}

/* Keeps the fields that are of the input, or those that are not, and returns how many. */
static size_t filter_fields(mc_answer_field *fields, size_t count, bool of_input) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (mc_field_is_of_input(&fields[i]) == of_input)
            fields[kept++] = fields[i];
    return kept;
}

static void write_output(const writer *own, const mc_answer_field *fields, size_t count, mc_buffer *scratch) {
    for (size_t first = 0, end; first < count; first = end) {
        mc_group group = fields[first].group;
        end = first + 1;
        while (end < count && fields[end].group == group)
            end++;
        mc_buffer_append(own->out, ",", first > 0);
        if (group)
            write_key(own->out, "\"", mc_group_name(group));
        if (group == MC_GROUP_TOP) {
            write_top(own, fields + first, end - first);
            continue;
        }
        mc_buffer_append(own->out, "{", group != MC_GROUP_NONE);
        write_fields(own, fields + first, end - first, scratch);
        mc_buffer_append(own->out, "}", group != MC_GROUP_NONE);
    }
}

void mc_answer_write_prediction(mc_buffer *out, const mc_answer_context *context,
                                const mc_prediction *predictions) {
    const mc_model_info *info = mc_model_describe(context->model);
    const writer own = {out, context, predictions};
    mc_buffer scratch = {0};
    mc_answer_field fields[MC_MAX_FIELDS];
    size_t count = mc_fields_chosen(context, 0, fields);
    if (info->output_count == 1) {
        write_output(&own, fields, count, &scratch);
    } else {
        count = filter_fields(fields, count, true);
        write_fields(&own, fields, count, &scratch);
        mc_buffer_append(out, ",", count > 0);
        mc_buffer_puts(out, "\"outputs\":{");
        for (size_t output = 0; output < info->output_count; output++) {
            mc_buffer_append(out, ",", output > 0);
            mc_json_write_string(out, info->outputs[output].name);
            mc_buffer_puts(out, ":{");
            count = filter_fields(fields, mc_fields_chosen(context, output, fields), false);
            write_output(&own, fields, count, &scratch);
            mc_buffer_puts(out, "}");
        }
        mc_buffer_puts(out, "}");
    }
    mc_buffer_free(&scratch);
}
