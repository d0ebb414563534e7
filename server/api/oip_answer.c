/* Writes the answers and the metadata of the Open Inference Protocol. Each statistic is an output whose first
 * axis is the batch. The items of an answer go output by output: first all the JSON, then all binary data. */
#include <string.h>

#include "core/base/sizes.h"
#include "core/json/print.h"
#include "server/api/oip.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "binary tensors are written as they lie in memory");

static const char *datatype(mc_statistic_id id) {
    switch (mc_statistics[id].form) {
    case MC_FORM_WHOLE:
        return "INT64";
    case MC_FORM_LABEL:
        return "BYTES";
    case MC_FORM_FLAG:
    case MC_FORM_SET:
        return "BOOL";
    default:
        return "FP32";
    }
}

static const char *parameter_for(unsigned needs) {
    return needs & MC_NEEDS_COVERAGE    ? "coverage"
           : needs & MC_NEEDS_MAX_ERROR ? "max_error"
           : needs & MC_NEEDS_TOLERANCE ? "tolerance"
                                        : "draws";
}

static mc_status prepare(mc_inference *inference) {
    mc_oip_request *oip = &inference->oip;
    const mc_request *request = &inference->request;
    mc_statistic_set answered = mc_statistics_answered(&inference->context);
    if (request->draws && request->tolerance > 0)
        return mc_refuse(&inference->problem, MC_PROBLEM_INVALID_PARAMETER,
                         "draws with tolerance would be a ragged tensor; use /predict for both");
    /* A tensor has no null, so what one sample can't give is left out. */
    bool has_spread = request->samples > 1;
    if (oip->output_count == 0)
        for (mc_statistic_id id = 0; id < MC_STATISTIC_COUNT; id++)
            if (mc_statistic_in(answered, id) && (has_spread || !mc_statistics[id].is_spread))
                oip->outputs[oip->output_count++].statistic = (uint8_t)id;
    for (size_t i = 0; i < oip->output_count; i++) {
        const mc_statistic *statistic = &mc_statistics[oip->outputs[i].statistic];
        if (!mc_statistic_in(answered, oip->outputs[i].statistic))
            return mc_refuse(&inference->problem, MC_PROBLEM_INVALID_PARAMETER,
                             "the output '%s' needs the parameter %s", statistic->name,
                             parameter_for(statistic->needs));
        if (statistic->is_spread && !has_spread)
            return mc_refuse(&inference->problem, MC_PROBLEM_INVALID_PARAMETER,
                             "the output '%s' needs at least 2 samples", statistic->name);
        if (!oip->outputs[i].form_given)
            oip->outputs[i].binary = oip->binary_by_default;
        oip->has_binary_output |= oip->outputs[i].binary;
    }
    inference->items_per_input = oip->output_count * (oip->has_binary_output ? 2 : 1);
    return MC_OK;
}

/* Every input of a request has one shape, so every prediction has too. */
static mc_shape shape_of(const mc_inference *inference, mc_statistic_id id) {
    const mc_prediction *first = mc_job_prediction(inference->job, 0);
    return mc_statistic_shape(id, inference->served->info->task, (int64_t)first->size, first->samples);
}

static const char *label_of(const mc_inference *inference, mc_statistic_id id,
                            const mc_prediction *prediction) {
    return inference->served->info->classes.items[mc_statistic_whole(id, &inference->context, prediction)];
}

static size_t binary_size(const mc_inference *inference, mc_statistic_id id, const mc_shape *shape) {
    size_t count = inference->request.count, bytes = 0;
    switch (mc_statistics[id].form) {
    case MC_FORM_LABEL:
        for (size_t i = 0; i < count; i++)
            bytes += sizeof(uint32_t) + strlen(label_of(inference, id, mc_job_prediction(inference->job, i)));
        return bytes;
    case MC_FORM_WHOLE:
        return count * sizeof(int64_t);
    case MC_FORM_FLAG:
    case MC_FORM_SET:
        return count * mc_shape_count(shape);
    default:
        return count * mc_shape_count(shape) * sizeof(float);
    }
}

static void write_flags(mc_buffer *out, const char *flags, size_t count, bool binary) {
    if (binary)
        mc_buffer_append(out, flags, count);
    for (size_t i = 0; i < count && !binary; i++) {
        mc_buffer_puts(out, i ? "," : "");
        mc_buffer_puts(out, flags[i] ? "true" : "false");
    }
}

static void write_set(mc_buffer *out, const mc_inference *inference, const mc_prediction *prediction,
                      bool binary, mc_buffer *scratch) {
    size_t count, list_bytes = prediction->size * sizeof(uint32_t);
    char *room = mc_buffer_reserve(scratch, list_bytes + prediction->size);
    if (!room)
        return;
    const uint32_t *classes = mc_statistic_classes(&inference->context, prediction, scratch, &count);
    char *flags = memset(room + list_bytes, 0, prediction->size);
    for (size_t i = 0; i < count; i++)
        flags[classes[i]] = 1;
    write_flags(out, flags, prediction->size, binary);
}

/* One input's `count` entries of an output. */
static void write_entries(mc_buffer *out, const mc_inference *inference, mc_statistic_id id, size_t input,
                          size_t count, bool binary, mc_buffer *scratch) {
    const mc_prediction *prediction = mc_job_prediction(inference->job, input);
    switch (mc_statistics[id].form) {
    case MC_FORM_WHOLE: {
        uint64_t whole = mc_statistic_whole(id, &inference->context, prediction);
        if (binary)
            mc_buffer_append(out, &whole, sizeof whole);
        else
            mc_json_write_integer(out, whole);
        return;
    }
    case MC_FORM_LABEL: {
        const char *label = label_of(inference, id, prediction);
        uint32_t length = (uint32_t)strlen(label);
        if (binary) {
            mc_buffer_append(out, &length, sizeof length);
            mc_buffer_append(out, label, length);
        } else {
            mc_json_write_string(out, label);
        }
        return;
    }
    case MC_FORM_FLAG:
        write_flags(out, &(char){(char)mc_statistic_whole(id, &inference->context, prediction)}, 1, binary);
        return;
    case MC_FORM_SET:
        write_set(out, inference, prediction, binary, scratch);
        return;
    default: {
        const float *values = mc_statistic_floats(id, &inference->context, prediction, scratch);
        if (values && binary)
            mc_buffer_append(out, values, count * sizeof *values);
        else if (values)
            mc_json_write_floats(out, values, count);
    }
    }
}

static void write_opening(mc_buffer *out, const mc_inference *inference) {
    mc_buffer_puts(out, "{\"model_name\":");
    mc_json_write_string(out, inference->served->name);
    mc_buffer_puts(out, ",\"model_version\":");
    mc_json_write_string(out, inference->served->info->version);
    if (inference->oip.id.size) {
        mc_buffer_puts(out, ",\"id\":");
        mc_buffer_append(out, inference->oip.id.data, inference->oip.id.size);
    }
    mc_buffer_puts(out, ",\"parameters\":{");
    mc_answer_write_sampling(out, &inference->context);
    mc_buffer_puts(out, "},\"outputs\":[");
}

static void write_output_opening(mc_buffer *out, const mc_inference *inference, mc_statistic_id id,
                                 const mc_shape *shape, bool binary) {
    mc_buffer_puts(out, "{\"name\":\"");
    mc_buffer_puts(out, mc_statistics[id].name);
    mc_buffer_puts(out, "\",\"datatype\":\"");
    mc_buffer_puts(out, datatype(id));
    mc_buffer_puts(out, "\",\"shape\":[");
    mc_json_write_integer(out, inference->request.count);
    for (int axis = 0; axis < shape->rank; axis++) {
        mc_buffer_puts(out, ",");
        mc_json_write_integer(out, (uint64_t)shape->dims[axis]);
    }
    mc_buffer_puts(out, binary ? "],\"parameters\":{\"binary_data_size\":" : "],\"data\":[");
    if (binary)
        mc_json_write_integer(out, binary_size(inference, id, shape));
}

/* The items of one output, in JSON or in the binary data, for the inputs from `first` to before `end`. */
static void write_column(const mc_inference *inference, size_t column, size_t first, size_t end,
                         mc_segment *segment, mc_buffer *scratch) {
    const mc_oip_request *oip = &inference->oip;
    mc_buffer *out = &segment->bytes;
    bool in_json = column < oip->output_count;
    size_t output = in_json ? column : column - oip->output_count, size_before = out->size;
    mc_statistic_id id = oip->outputs[output].statistic;
    bool binary = oip->outputs[output].binary;
    mc_shape shape = shape_of(inference, id);

    if (in_json && first == 0)
        write_output_opening(out, inference, id, &shape, binary);
    for (size_t input = first; input < end && in_json != binary; input++) {
        if (input && in_json)
            mc_buffer_puts(out, ",");
        write_entries(out, inference, id, input, mc_shape_count(&shape), binary, scratch);
    }
    if (!in_json) {
        segment->binary_bytes += out->size - size_before;
    } else if (end == inference->request.count) {
        mc_buffer_puts(out, binary ? "}}" : "]}");
        mc_buffer_puts(out, output + 1 < oip->output_count ? "," : "]}");
    }
}

static void write_answer(const mc_inference *inference, size_t first, size_t end, mc_segment *segment) {
    size_t count = inference->request.count;
    mc_buffer scratch = {0};
    if (first == 0)
        write_opening(&segment->bytes, inference);
    for (size_t column = first / count; column * count < end; column++) {
        size_t start = column * count;
        write_column(inference, column, first > start ? first - start : 0, mc_size_min(end - start, count),
                     segment, &scratch);
    }
    segment->bytes.failed |= scratch.failed;
    mc_buffer_free(&scratch);
}

const mc_protocol mc_oip_protocol = {.open = mc_oip_open, .prepare = prepare, .write = write_answer};

static json_t *describe_tensor(const char *name, const char *type, const mc_shape *shape) {
    _Static_assert(MC_OPEN == -1, "the protocol's mark for a size that varies");
    json_t *sizes = json_pack("[i]", -1);
    for (int axis = 0; axis < shape->rank; axis++)
        mc_json_push(&sizes, json_integer(shape->dims[axis]));
    return json_pack("{ssssso}", "name", name, "datatype", type, "shape", sizes);
}

json_t *mc_oip_metadata(const mc_served *served) {
    const mc_model_info *info = served->info;
    mc_statistic_set offered = mc_statistics_offered(info, served->loaded.calibration);
    json_t *outputs = json_array();
    for (mc_statistic_id id = 0; id < MC_STATISTIC_COUNT; id++) {
        mc_shape shape = mc_statistic_shape(
            id, info->task, info->output_size ? (int64_t)info->output_size : MC_OPEN, MC_OPEN);
        if (mc_statistic_in(offered, id))
            mc_json_push(&outputs, describe_tensor(mc_statistics[id].name, datatype(id), &shape));
    }
    return json_pack(
        "{sos[s]sss[o]so}", "name", mc_json_text(served->name), "versions", info->version, "platform",
        "mcdrop", "inputs",
        describe_tensor(MC_OIP_INPUT_NAME, info->token_count ? "INT64" : "FP32", &info->input_shape),
        "outputs", outputs);
}
