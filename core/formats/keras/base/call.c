#include "core/formats/keras/base/call.h"

#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/formats/keras/base/arguments.h"
#include "core/formats/keras/base/inputs.h"
#include "core/formats/keras/base/version.h"
#include "core/graph/numbers.h"

enum { MAX_WORK = 20 << 20, WORK_PER_CALL = 200 };

/* Where the fields of a packed tensor begin, in bits. Its value comes first. */
enum { MASK_AT = 20, DTYPE_AT = 40, SOURCE_AT = 45, RANK_AT = 55, FIELDS_END = 60 };
_Static_assert(MC_MAX_NODES < 1 << MASK_AT, "a value fits its bits");
_Static_assert(MC_MAX_INPUT_PORTS < 1 << (RANK_AT - SOURCE_AT), "a source fits its bits");

bool mc_keras_spend(mc_keras_reader *reader, size_t steps) {
    reader->work = mc_size_add(reader->work, steps);
    if (reader->work > MAX_WORK)
        mc_graph_fail(reader->graph, MC_TOO_LARGE,
                      "the model makes too many calls of layers; the limit is about %d",
                      MAX_WORK / WORK_PER_CALL);
    return mc_graph_status(reader->graph) == MC_OK;
}

static json_int_t to_bits(mc_keras_tensor tensor) {
    return tensor.value | (json_int_t)tensor.mask << MASK_AT | (json_int_t)tensor.dtype << DTYPE_AT |
           (json_int_t)tensor.source << SOURCE_AT | (json_int_t)tensor.raw_rank << RANK_AT;
}

static int field(json_int_t bits, int start, int end) {
    return (int)(bits >> start & ((1 << (end - start)) - 1));
}

static mc_keras_tensor from_bits(json_int_t bits) {
    return (mc_keras_tensor){.value = field(bits, 0, MASK_AT),
                             .mask = field(bits, MASK_AT, DTYPE_AT),
                             .dtype = (mc_keras_dtype)field(bits, DTYPE_AT, SOURCE_AT),
                             .source = field(bits, SOURCE_AT, RANK_AT),
                             .raw_rank = field(bits, RANK_AT, FIELDS_END)};
}

json_t *mc_keras_pack(mc_keras_tensor tensor) {
    return json_integer(to_bits(tensor));
}

/* Returns the end of what it wrote, or NULL if the lists are ragged or hold anything but numbers. */
static float *flatten(const json_t *value, const mc_shape *shape, int axis, float *values) {
    if (axis == shape->rank) {
        *values = json_is_true(value) ? 1 : (float)json_real_value(value);
        return json_is_real(value) || json_is_boolean(value) ? values + 1 : NULL;
    }
    if (json_array_size(value) != (size_t)shape->dims[axis])
        return NULL;
    for (size_t i = 0; values && i < json_array_size(value); i++)
        values = flatten(json_array_get(value, i), shape, axis + 1, values);
    return values;
}

static mc_value to_constant(mc_keras_layer *layer, const json_t *value) {
    mc_shape shape = {0};
    for (const json_t *list = value; json_is_array(list) && shape.rank < MC_MAX_RANK;
         list = json_array_get(list, 0))
        shape.dims[shape.rank++] = (int64_t)json_array_size(list);
    size_t count = mc_shape_count(&shape);
    if (!mc_keras_spend(layer->reader, count))
        return MC_NO_VALUE;
    float *values = calloc(count + 1, sizeof *values);
    if (!values)
        return mc_graph_fail(layer->reader->graph, MC_NO_MEMORY, "out of memory");
    if (flatten(value, &shape, 0, values))
        return mc_graph_adopt(layer->reader->graph, shape, values);
    free(values);
    return mc_keras_refuse(layer, "found something else where a tensor or numbers should be");
}

mc_keras_tensor mc_keras_unpack_raw(mc_keras_layer *layer, const json_t *value) {
    if (!value || json_is_null(value) || json_is_integer(value))
        return from_bits(json_integer_value(value));
    return (mc_keras_tensor){.value = to_constant(layer, value)};
}

mc_keras_tensor mc_keras_unpack(mc_keras_layer *layer, const json_t *value) {
    mc_keras_tensor tensor = mc_keras_unpack_raw(layer, value);
    if (mc_keras_is_raw(tensor))
        tensor.value = mc_keras_raw_value(layer, tensor);
    return tensor;
}

void mc_keras_unmask(json_t *tensor) {
    mc_keras_tensor unmasked = from_bits(json_integer_value(tensor));
    unmasked.mask = MC_NO_VALUE;
    json_integer_set(tensor, to_bits(unmasked));
}

json_t *mc_keras_argument(const mc_keras_call *call, const char *name) {
    return mc_keras_json_get(call->keywords, name);
}

static void append_output(mc_keras_call *call, json_t *output) {
    if (json_array_append_new(call->outputs, output) != 0)
        mc_graph_fail(call->graph, MC_NO_MEMORY, "out of memory");
}

void mc_keras_add_output(mc_keras_call *call, mc_keras_tensor tensor) {
    tensor.dtype = call->output_dtype;
    append_output(call, mc_keras_pack(tensor));
}

mc_value mc_keras_forward(mc_keras_call *call, mc_keras_tensor output) {
    call->output_mask = output.mask;
    call->output_dtype = output.dtype;
    call->output_source = output.source;
    call->output_raw_rank = output.raw_rank;
    return output.value;
}

mc_value mc_keras_forward_outputs(mc_keras_call *call, json_t *outputs) {
    mc_keras_tensor first = mc_keras_unpack_raw(call->layer, json_array_get(outputs, 0));
    for (size_t i = 1; i < json_array_size(outputs); i++)
        append_output(call, json_incref(json_array_get(outputs, i)));
    json_decref(outputs);
    return mc_keras_forward(call, first);
}

/* Whether the layer, or one inside it, may act otherwise than it would with dropout alone turned on. */
static bool training_matters(mc_keras_layer *layer, bool training) {
    if (layer->first_child)
        return true;
    if (training)
        return layer->schema->differs_in_training;
    return mc_keras_flag(layer, "rate", false) || mc_keras_flag(layer, "dropout", false) ||
           mc_keras_flag(layer, "recurrent_dropout", false);
}

/* Keras 3 before 3.16 writes training=False on calls that never asked for it, and fit() and predict()
 * overwrite whatever a call says. In the other versions it is the author's choice, and the innermost one
 * counts. */
static void apply_training_argument(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    const json_t *given = mc_keras_argument(call, "training");
    if (!layer->schema)
        return;
    if (call->version >= MC_KERAS(3, 0)) {
        bool matters = given && training_matters(layer, mc_keras_json_truth(given));
        if (matters ? !mc_keras_since(layer, MC_KERAS(3, 16)) : call->version < MC_KERAS(3, 16))
            return;
    }
    if (given && !json_is_boolean(given) && !json_is_real(given))
        mc_keras_refuse(layer, "its `training` argument must be True, False or None");
    if (given)
        layer->reader->training = mc_keras_json_truth(given) ? MC_KERAS_TRAINING_ON : MC_KERAS_TRAINING_OFF;
    bool frozen = layer->slot_count > 0 && !mc_keras_flag(layer, "trainable", true);
    if (layer->reader->training == MC_KERAS_TRAINING_ON && layer->schema->differs_in_training && !frozen)
        mc_keras_refuse(layer,
                        "it is called with training=True, so that its result is random or depends on the "
                        "rest of the batch. Build the model without that argument, copy the weights with "
                        "set_weights(), and save again; mcdrop turns dropout on by itself");
}

/* A layer casts floats to the dtype of its policy, and leaves integers as they are. */
static void choose_output_dtype(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    mc_keras_dtype given = call->inputs[0].dtype;
    for (size_t i = 1; i < call->input_count; i++)
        given = mc_keras_promote(given, call->inputs[i].dtype);
    bool keeps = layer->schema && layer->schema->integers != MC_KERAS_TO_FLOAT && !mc_keras_is_float(given);
    call->output_dtype = keeps ? given : layer->dtype;
    if (keeps && layer->schema->integers == MC_KERAS_AVERAGES_INTEGERS)
        mc_keras_refuse(layer, "an average of integers is not supported; put Rescaling(1.0) before it");
}

/* Repeats a float64 step on inputs that are off by a little more than float32 makes them, and requires the
 * same result. Such steps matter where raw inputs are centered. After dropout its noise is far larger. */
static mc_value check_float64(const mc_keras_call *call, mc_value output) {
    if (call->output_dtype != MC_KERAS_FLOAT64 || call->layer->first_child ||
        call->layer->reader->past_dropout || !call->x || output == call->x)
        return output;
    mc_keras_call *again = malloc(sizeof *again); /* too large for each level of a deep stack */
    if (!again)
        return mc_graph_fail(call->graph, MC_NO_MEMORY, "out of memory");
    *again = *call;
    again->outputs = json_array();
    mc_keras_bind_arguments(again, call->keywords);
    again->x = again->inputs[0].value = mc_graph_round(call->graph, again->x, MC_PERTURB);
    mc_value perturbed = call->layer->class->translate(again);
    json_decref(again->outputs);
    json_decref(again->keywords);
    free(again);
    return mc_keras_require_stable(call->graph, output, perturbed);
}

/* `stand_in` is what the layer made of the constant that it was given in place of the string. */
static mc_value keep_string_raw(mc_keras_call *call, mc_value stand_in) {
    mc_shape shape = mc_graph_shape(call->graph, stand_in);
    if (shape.rank == 0 || mc_shape_count(&shape) != 1)
        return mc_keras_refuse(call->layer, "it drops the string that it is given, or its batch axis");
    return mc_keras_forward(call, (mc_keras_tensor){.dtype = MC_KERAS_STRING,
                                                    .source = call->inputs[0].source,
                                                    .raw_rank = shape.rank});
}

static mc_value translate(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    choose_output_dtype(call);
    call->output_mask = layer->class->keeps_mask ? call->passed_mask : MC_NO_VALUE;
    if (layer->schema && layer->schema->keeps_levels)
        call->output_source = call->inputs[0].source;
    mc_keras_training outer = layer->reader->training;
    apply_training_argument(call);
    mc_value output = check_float64(call, layer->class->translate(call));
    layer->reader->training = outer;
    if (layer->only_reshapes && call->inputs[0].dtype == MC_KERAS_STRING)
        return keep_string_raw(call, output);

    /* Keras 3 before 3.4 looks for a mask on the list of inputs itself, which has none. */
    bool is_early_keras3 = call->version >= MC_KERAS(3, 0) && call->version < MC_KERAS(3, 4);
    if (is_early_keras3 && json_is_array(call->first) && !layer->first_child)
        call->output_mask = MC_NO_VALUE;
    if (layer->schema && layer->schema->integers == MC_KERAS_COMPUTES_INTEGERS &&
        !mc_keras_is_float(call->output_dtype))
        output = mc_keras_require_fit(call->graph, output, call->output_dtype);
    return output;
}

json_t *mc_keras_run(mc_keras_layer *layer, json_t *arguments, json_t *keywords) {
    mc_keras_reader *reader = layer->reader;
    if (!mc_keras_spend(reader, WORK_PER_CALL))
        return NULL;
    mc_keras_call call = {.layer = layer->same_as ? layer->same_as : layer,
                          .graph = reader->graph,
                          .version = reader->version,
                          .arguments = arguments,
                          .outputs = json_array()};
    mc_graph_label(call.graph, layer->label);
    mc_keras_bind_arguments(&call, keywords);
    mc_value output = translate(&call);
    json_decref(call.keywords);

    mc_graph_label(call.graph, layer->label);
    if (!output && !call.output_source)
        mc_keras_refuse(layer, "it is called without its input");
    else if (output && layer->listed && !mc_graph_data(call.graph, output))
        output = mc_import_layer(reader->import, layer->label, layer->name, layer->type, output);
    json_t *first = mc_keras_pack((mc_keras_tensor){output, call.output_mask, call.output_dtype,
                                                    call.output_source, call.output_raw_rank});
    if (json_array_insert_new(call.outputs, 0, first) != 0)
        mc_graph_fail(call.graph, MC_NO_MEMORY, "out of memory");
    if (mc_graph_status(call.graph) == MC_OK)
        return call.outputs;
    json_decref(call.outputs);
    return NULL;
}

mc_keras_tensor mc_keras_apply(mc_keras_layer *layer, mc_keras_tensor input) {
    json_t *arguments = json_pack("[o]", mc_keras_pack(input));
    json_t *outputs = mc_keras_run(layer, arguments, NULL);
    if (json_array_size(outputs) > 1)
        mc_keras_refuse(layer, "it has %zu outputs where one is needed", json_array_size(outputs));
    mc_keras_tensor output = mc_keras_unpack_raw(layer, json_array_get(outputs, 0));
    json_decref(outputs);
    json_decref(arguments);
    return output;
}
