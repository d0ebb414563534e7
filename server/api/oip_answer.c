/* Writes the answers of the Open Inference Protocol. Each field is an output whose first axis is the batch.
 * The items of an answer go output by output: first all the JSON, then all binary data. */
#include <string.h>

#include "core/base/sizes.h"
#include "core/json/print.h"
#include "server/api/oip.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "binary tensors are written as they lie in memory");

/* An output's JSON, apart from its data and its name, and what JSON may need for one byte of a name. */
enum { OUTPUT_BYTES = 128 + MC_MAX_RANK * MC_INTEGER_DIGITS, ESCAPE_BYTES = 6 };

const char *mc_oip_datatype(mc_field_type type) {
    static const char *const names[] = {
        [MC_FIELD_FLOAT] = "FP32",  [MC_FIELD_COUNT] = "INT64", [MC_FIELD_CLASS] = "INT64",
        [MC_FIELD_LABEL] = "BYTES", [MC_FIELD_FLAG] = "BOOL",   [MC_FIELD_SET] = "BOOL",
        [MC_FIELD_TEXT] = "BYTES",
    };
    return names[type];
}

static mc_field_set bit_of(const mc_answer_field *field) {
    return (mc_field_set)1 << field->slot;
}

/* The fields that /predict would give. A tensor has no null, so what one sample can't give is left out. */
static void choose_usual_outputs(mc_inference *inference) {
    const mc_served *served = inference->served;
    for (size_t i = 0; i < served->field_names.count; i++) {
        const mc_answer_field *field = &served->fields[i];
        bool is_null = field->field->is_spread && inference->request.samples == 1;
        if ((inference->context.chosen[field->output] & bit_of(field)) && !is_null)
            mc_buffer_append(&inference->oip.outputs, &(mc_oip_output){.field = i}, sizeof(mc_oip_output));
    }
}

static mc_status check_output(const mc_inference *inference, size_t index, mc_error *error) {
    const mc_answer_field *field = &inference->served->fields[index];
    const mc_request *request = &inference->request;
    MC_TRY(mc_field_check(&inference->context, field, error));
    if (field->field->is_spread && request->samples == 1)
        return mc_fail(error, MC_INVALID, "the output '%s' needs at least 2 samples",
                       inference->served->field_names.items[index]);
    if (field->field->extent == MC_BY_SAMPLE && request->tolerance > 0)
        return mc_fail(error, MC_INVALID,
                       "draws with tolerance would be a ragged tensor; use /predict for both");
    return MC_OK;
}

static mc_status prepare(mc_inference *inference) {
    mc_oip_request *oip = &inference->oip;
    if (oip->outputs.size == 0)
        choose_usual_outputs(inference);
    else if (inference->parameters.values.given[MC_PARAMETER_FIELDS])
        return mc_refuse(&inference->problem, MC_PROBLEM_INVALID_PARAMETER,
                         "outputs and the parameter fields both choose what to answer; give one");
    if (oip->outputs.failed)
        return mc_refuse_memory(&inference->problem);
    if (oip->outputs.size == 0)
        return mc_refuse(&inference->problem, MC_PROBLEM_INVALID_PARAMETER,
                         "those fields need at least 2 samples");

    mc_field_set *chosen = inference->context.chosen;
    memset(chosen, 0, inference->served->info->output_count * sizeof *chosen);
    inference->frame_bytes += oip->id.size;
    for (size_t i = 0; i < mc_oip_output_count(oip); i++) {
        mc_oip_output *output = &mc_oip_outputs(oip)[i];
        const mc_answer_field *field = &inference->served->fields[output->field];
        mc_error error;
        MC_TRY(mc_problem_adopt(&inference->problem, check_output(inference, output->field, &error), &error,
                                MC_PROBLEM_INVALID_PARAMETER));
        chosen[field->output] |= bit_of(field);
        if (!output->form_given)
            output->binary = oip->binary_by_default;
        oip->has_binary_output |= output->binary;
        inference->frame_bytes +=
            OUTPUT_BYTES + ESCAPE_BYTES * strlen(inference->served->field_names.items[output->field]);
    }
    inference->may_compress &= !oip->has_binary_output; /* floats hardly shrink */
    inference->items_per_input = mc_oip_output_count(oip) * (oip->has_binary_output ? 2 : 1);
    return MC_OK;
}

typedef struct {
    mc_buffer values, selected;
    mc_prediction kept[MC_MAX_OUTPUTS];
} workspace;

static void clear_workspace(workspace *work) {
    work->values = work->selected = (mc_buffer){0};
}

/* Returns false if it has ever lacked memory. */
static bool free_workspace(workspace *work) {
    bool failed = work->values.failed || work->selected.failed;
    mc_buffer_free(&work->values);
    mc_buffer_free(&work->selected);
    return !failed;
}

/* An input's predictions, without the positions of special tokens. NULL without memory. */
static const mc_prediction *predictions_of(const mc_inference *inference, size_t input, workspace *work) {
    const mc_prediction *all = mc_job_prediction(inference->job, input);
    mc_input_text text = mc_batch_text(&inference->inputs.batch, input);
    if (!text.token_count)
        return all;
    work->selected.failed |=
        !mc_tokens_select(inference->served->info, &text, all, work->kept, &work->selected);
    return work->selected.failed ? NULL : work->kept;
}

/* The first input whose answer has another shape than that of input 0, or else 0. */
static size_t find_ragged(const mc_inference *inference, workspace *work) {
    mc_shape shapes[MC_MAX_OUTPUTS];
    for (size_t input = 0; input < inference->request.count; input++) {
        const mc_prediction *predictions = predictions_of(inference, input, work);
        for (size_t i = 0; predictions && i < mc_oip_output_count(&inference->oip); i++) {
            const mc_answer_field *field =
                &inference->served->fields[mc_oip_outputs(&inference->oip)[i].field];
            if (field->group == MC_GROUP_SUMMARY || field->field->extent == MC_SCALAR)
                continue;
            if (input == 0)
                shapes[field->output] = predictions[field->output].shape;
            else if (!mc_shape_equal(&shapes[field->output], &predictions[field->output].shape))
                return input;
        }
        if (!predictions)
            break;
    }
    return 0;
}

static mc_status check_rectangular(mc_inference *inference) {
    const mc_batch *batch = &inference->inputs.batch;
    if (batch->count == 1 || (!batch->shapes.size && !batch->tokens.size))
        return MC_OK;
    workspace work;
    clear_workspace(&work);
    size_t ragged = find_ragged(inference, &work);
    if (!free_workspace(&work))
        return mc_refuse_memory(&inference->problem);
    if (ragged)
        return mc_refuse(
            &inference->problem, MC_PROBLEM_WRONG_SHAPE,
            "the answers to inputs 0 and %zu differ in size, which would be a ragged tensor; send "
            "them apart, or to /predict",
            ragged);
    return MC_OK;
}

/* One output, as it is being written. */
typedef struct {
    const mc_inference *inference;
    const mc_answer_field *field;
    const mc_names *labels;
    bool binary;
    mc_shape shape; /* for one input; every input of a request has the same */
    size_t count;   /* of elements in that */
    workspace *work;
} column;

static const void *values_of(const column *own, size_t input) {
    const mc_prediction *predictions = predictions_of(own->inference, input, own->work);
    return predictions
               ? mc_field_values(own->field, &own->inference->context, predictions, &own->work->values)
               : NULL;
}

static size_t binary_size(const column *own) {
    static const size_t element_bytes[] = {
        [MC_FIELD_FLOAT] = sizeof(float),   [MC_FIELD_COUNT] = sizeof(int64_t),
        [MC_FIELD_CLASS] = sizeof(int64_t), [MC_FIELD_LABEL] = sizeof(uint32_t),
        [MC_FIELD_FLAG] = sizeof(bool),     [MC_FIELD_SET] = sizeof(bool),
        [MC_FIELD_TEXT] = sizeof(uint32_t),
    };
    mc_field_type type = own->field->field->type;
    size_t inputs = own->inference->request.count, bytes = inputs * own->count * element_bytes[type];
    for (size_t input = 0; type == MC_FIELD_LABEL && input < inputs; input++) {
        const uint32_t *classes = values_of(own, input);
        for (size_t i = 0; classes && i < own->count; i++)
            bytes += strlen(own->labels->items[classes[i]]);
    }
    for (size_t input = 0; type == MC_FIELD_TEXT && input < inputs; input++) {
        const char *text = values_of(own, input);
        bytes += text ? strlen(text) : 0;
    }
    return bytes;
}

static void write_string(mc_buffer *out, const char *text) {
    mc_buffer_append(out, &(uint32_t){(uint32_t)strlen(text)}, sizeof(uint32_t));
    mc_buffer_puts(out, text);
}

static void write_binary(mc_buffer *out, const column *own, const void *values) {
    mc_field_type type = own->field->field->type;
    if (type == MC_FIELD_FLOAT || type == MC_FIELD_FLAG || type == MC_FIELD_SET) {
        mc_buffer_append(out, values, own->count * (type == MC_FIELD_FLOAT ? sizeof(float) : sizeof(bool)));
        return;
    }
    if (type == MC_FIELD_TEXT) {
        write_string(out, values);
        return;
    }
    for (const uint32_t *whole = values, *end = whole + own->count; whole < end; whole++) {
        if (type == MC_FIELD_LABEL) {
            write_string(out, own->labels->items[*whole]);
        } else {
            mc_buffer_append(out, &(int64_t){*whole}, sizeof(int64_t));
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
    if (inference->context.truncate) {
        bool truncated = false;
        for (size_t i = 0; i < inference->request.count; i++)
            truncated |= mc_batch_text(&inference->inputs.batch, i).truncated;
        mc_buffer_puts(out, truncated ? ",\"truncated\":true" : ",\"truncated\":false");
    }
    mc_buffer_puts(out, "},\"outputs\":[");
}

static void write_output_opening(mc_buffer *out, const column *own, const char *name) {
    mc_buffer_puts(out, "{\"name\":");
    mc_json_write_string(out, name);
    mc_buffer_puts(out, ",\"datatype\":\"");
    mc_buffer_puts(out, mc_oip_datatype(own->field->field->type));
    mc_buffer_puts(out, "\",\"shape\":[");
    mc_json_write_integer(out, own->inference->request.count);
    for (int axis = 0; axis < own->shape.rank; axis++) {
        mc_buffer_puts(out, ",");
        mc_json_write_integer(out, (uint64_t)own->shape.dims[axis]);
    }
    mc_buffer_puts(out, own->binary ? "],\"parameters\":{\"binary_data_size\":" : "],\"data\":[");
    if (own->binary)
        mc_json_write_integer(out, binary_size(own));
}

static column column_of(const mc_inference *inference, const mc_oip_output *output, workspace *work) {
    const mc_answer_field *field = &inference->served->fields[output->field];
    const mc_prediction *first = predictions_of(inference, 0, work);
    if (!first)
        return (column){inference, field, .work = work};
    first += field->output;
    mc_shape shape =
        mc_field_shape(field, first->head, &first->shape, first->samples, inference->context.top_k);
    const mc_names *labels = &inference->served->info->outputs[field->output].classes;
    return (column){inference, field, labels, output->binary, shape, mc_shape_count(&shape), work};
}

/* The items of one output, in JSON or in the binary data, for the inputs from `first` to before `end`. */
static void write_column(const mc_inference *inference, size_t index, size_t first, size_t end,
                         mc_segment *segment, workspace *work) {
    size_t outputs = mc_oip_output_count(&inference->oip), size_before = segment->bytes.size;
    const mc_oip_output *output = &mc_oip_outputs(&inference->oip)[index % outputs];
    const column own = column_of(inference, output, work);
    mc_buffer *out = &segment->bytes;
    bool in_json = index < outputs;

    if (in_json && first == 0)
        write_output_opening(out, &own, inference->served->field_names.items[output->field]);
    for (size_t input = first; input < end && in_json != own.binary && own.count; input++) {
        const void *values = values_of(&own, input);
        if (!values)
            return;
        mc_buffer_append(out, ",", in_json && input > 0);
        if (in_json)
            mc_answer_write_elements(out, own.field->field->type, values, own.count, own.labels);
        else
            write_binary(out, &own, values);
    }
    if (!in_json) {
        segment->binary_bytes += out->size - size_before;
    } else if (end == inference->request.count) {
        mc_buffer_puts(out, own.binary ? "}}" : "]}");
        mc_buffer_puts(out, index + 1 < outputs ? "," : "]}");
    }
}

static void write_answer(const mc_inference *inference, size_t first, size_t end, mc_segment *segment) {
    size_t count = inference->request.count;
    workspace work;
    clear_workspace(&work);
    if (first == 0)
        write_opening(&segment->bytes, inference);
    for (size_t index = first / count; index * count < end; index++) {
        size_t start = index * count;
        write_column(inference, index, first > start ? first - start : 0, mc_size_min(end - start, count),
                     segment, &work);
    }
    segment->bytes.failed |= !free_workspace(&work);
}

const mc_protocol mc_oip_protocol = {
    .open = mc_oip_open, .prepare = prepare, .check = check_rectangular, .write = write_answer};
