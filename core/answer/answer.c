#include "core/answer/answer.h"

#include <string.h>

#include "core/answer/statistics.h"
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
    if (context->promises.calibration) {
        mc_buffer_puts(out, ",\"calibration_version\":");
        mc_json_write_string(out, mc_calibration_version(context->promises.calibration));
    }
}

/* Nests floats in a shape of up to two axes. */
static void write_nested(mc_buffer *out, const float *values, const mc_shape *shape) {
    size_t rows = shape->rank == 2 ? (size_t)shape->dims[0] : 1;
    size_t columns = shape->rank ? (size_t)shape->dims[shape->rank - 1] : 1;
    mc_buffer_append(out, "[[", (size_t)shape->rank);
    for (size_t row = 0; row < rows; row++) {
        if (row)
            mc_buffer_puts(out, "],[");
        mc_json_write_floats(out, values + row * columns, columns);
    }
    mc_buffer_append(out, "]]", (size_t)shape->rank);
}

static void write_set(mc_buffer *out, const uint32_t *classes, size_t count, const mc_names *names) {
    mc_buffer_puts(out, "[");
    for (size_t i = 0; i < count; i++) {
        if (i)
            mc_buffer_puts(out, ",");
        if (names)
            mc_json_write_string(out, names->items[classes[i]]);
        else
            mc_json_write_integer(out, classes[i]);
    }
    mc_buffer_puts(out, "]");
}

static void write_value(mc_buffer *out, mc_statistic_id id, const mc_answer_context *context,
                        const mc_prediction *prediction, mc_buffer *scratch) {
    const mc_model_info *info = mc_model_describe(context->model);
    switch (mc_statistics[id].form) {
    case MC_FORM_WHOLE:
        mc_json_write_integer(out, mc_statistic_whole(id, context, prediction));
        return;
    case MC_FORM_LABEL:
        mc_json_write_string(out, info->classes.items[mc_statistic_whole(id, context, prediction)]);
        return;
    case MC_FORM_FLAG:
        mc_buffer_puts(out, mc_statistic_whole(id, context, prediction) ? "true" : "false");
        return;
    case MC_FORM_SET: {
        size_t count;
        const uint32_t *classes = mc_statistic_classes(context, prediction, scratch, &count);
        write_set(out, classes, count, NULL);
        if (info->classes.count) {
            mc_buffer_puts(out, ",\"prediction_set_labels\":");
            write_set(out, classes, count, &info->classes);
        }
        return;
    }
    default: {
        mc_shape shape = mc_statistic_shape(id, info->task, (int64_t)prediction->size, prediction->samples);
        const float *values = mc_statistic_floats(id, context, prediction, scratch);
        if (values)
            write_nested(out, values, &shape);
    }
    }
}

void mc_answer_write_prediction(mc_buffer *out, const mc_answer_context *context,
                                const mc_prediction *prediction) {
    mc_statistic_set answered = mc_statistics_answered(context);
    mc_buffer scratch = {0};
    const char *opening = "\"";
    bool nested = false;
    for (mc_statistic_id id = 0; id < MC_STATISTIC_COUNT; id++) {
        if (!mc_statistic_in(answered, id))
            continue;
        if (id >= MC_STATISTIC_DETERMINISTIC_CLASS && !nested) {
            opening = ",\"deterministic\":{\"";
            nested = true;
        }
        mc_buffer_puts(out, opening);
        mc_buffer_puts(out, mc_statistic_key(id));
        mc_buffer_puts(out, "\":");
        opening = ",\"";
        if (mc_statistics[id].is_spread && prediction->samples == 1)
            mc_buffer_puts(out, "null");
        else
            write_value(out, id, context, prediction, &scratch);
    }
    mc_buffer_puts(out, "}");
    out->failed |= scratch.failed;
    mc_buffer_free(&scratch);
}

size_t mc_answer_prediction_bytes(const mc_answer_context *context, size_t size, size_t label_bytes) {
    const size_t key_bytes = 32, row_bytes = 2;
    mc_task task = mc_model_describe(context->model)->task;
    mc_statistic_set answered = mc_statistics_answered(context);
    size_t bytes = key_bytes;
    for (mc_statistic_id id = 0; id < MC_STATISTIC_COUNT; id++) {
        if (!mc_statistic_in(answered, id))
            continue;
        mc_statistic_form form = mc_statistics[id].form;
        mc_shape shape = mc_statistic_shape(id, task, (int64_t)size, context->request->samples);
        size_t each = MC_JSON_FLOAT_BYTES + (form == MC_FORM_LABEL || form == MC_FORM_SET ? label_bytes : 0);
        bytes = mc_size_add(bytes, mc_size_mul(mc_shape_count(&shape), each));
        bytes = mc_size_add(bytes, key_bytes + (shape.rank == 2 ? (size_t)shape.dims[0] * row_bytes : 0));
    }
    return bytes;
}
