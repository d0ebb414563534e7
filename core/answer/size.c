/* Bounds the size of an answer before it is computed. */
#include "core/answer/answer.h"
#include "core/json/print.h"

enum {
    KEY_BYTES = 48,     /* a key with its punctuation, and that of its group */
    INTEGER_BYTES = 11, /* with its comma */
    ESCAPE_BYTES = 6,   /* that JSON may need for one byte of a name */
};

/* The field's elements over all the inputs. */
static size_t element_count(const mc_answer_context *context, const mc_estimate *estimate,
                            const mc_answer_field *field) {
    size_t size = estimate->outputs[field->output].size;
    size_t classes = mc_model_describe(context->model)->outputs[field->output].class_count;
    switch (field->group == MC_GROUP_SUMMARY ? MC_SCALAR : field->field->extent) {
    case MC_SCALAR:
        return context->request->count;
    case MC_BY_POSITION:
        return estimate->outputs[field->output].positions;
    case MC_BY_PAIR:
        return mc_size_mul(size, 2);
    case MC_BY_SAMPLE:
        return mc_size_mul(size, context->request->samples);
    case MC_BY_RANK:
        return size / classes * mc_size_min(classes, context->top_k);
    default:
        return size;
    }
}

static size_t field_bytes(const mc_answer_context *context, const mc_estimate *estimate,
                          const mc_answer_field *field, size_t label_bytes) {
    const mc_output_info *output = &mc_model_describe(context->model)->outputs[field->output];
    mc_field_type type = field->field->type;
    size_t elements = element_count(context, estimate, field);
    size_t each = type == MC_FIELD_FLOAT ? MC_JSON_FLOAT_BYTES : INTEGER_BYTES;
    if (type == MC_FIELD_LABEL || type == MC_FIELD_SET)
        each += label_bytes;
    if (type == MC_FIELD_TEXT)
        each += ESCAPE_BYTES * sizeof(mc_reason);
    if (field->group == MC_GROUP_TOP)
        each += strlen(field->field->name) + sizeof "{\"\":}";
    /* Each list along the last axis has at most two brackets for each axis. */
    mc_shape shape = mc_field_shape(field, output->head, &output->shape, MC_DYNAMIC, MC_DYNAMIC);
    size_t last = shape.rank && shape.dims[shape.rank - 1] > 0 ? mc_last_size(&shape) : 1;
    size_t brackets = mc_size_mul(elements / last, 2 * (size_t)shape.rank * (type == MC_FIELD_SET ? 2 : 1));
    return mc_size_add(mc_size_add(mc_size_mul(elements, each), brackets),
                       mc_size_mul(context->request->count, KEY_BYTES));
}

size_t mc_answer_bytes(const mc_answer_context *context, const mc_estimate *estimate, size_t label_bytes) {
    const mc_model_info *info = mc_model_describe(context->model);
    size_t bytes = 0;
    for (size_t output = 0; output < info->output_count; output++) {
        mc_answer_field fields[MC_MAX_FIELDS];
        size_t count = mc_fields_chosen(context, output, fields);
        size_t name_bytes = KEY_BYTES + ESCAPE_BYTES * strlen(info->outputs[output].name);
        bytes = mc_size_add(bytes, mc_size_mul(context->request->count, name_bytes));
        for (size_t i = 0; i < count; i++)
            bytes = mc_size_add(bytes, field_bytes(context, estimate, &fields[i], label_bytes));
    }
    return bytes;
}
