#include "core/formats/onnx/numbers.h"

#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/tensor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FLOAT64_ADVICE "mcdrop computes in float32; centre and scale the data before the model"

static bool is_float64(mc_onnx_value x) {
    return x.type == MC_ONNX_REAL && x.element == MC_ONNX_FLOAT64;
}

mc_onnx_value mc_onnx_perturb(mc_graph *graph, mc_onnx_value x) {
    if (is_float64(x) && !x.perturbed && !mc_graph_data(graph, x.id) && !mc_graph_is_size_tensor(graph, x.id))
        x.perturbed = mc_graph_round(graph, x.id, MC_PERTURB);
    return x;
}

mc_value mc_onnx_require_stable(mc_graph *graph, mc_value result, mc_onnx_value x) {
    const float tolerance = 1e-3F; /* ten times what we allow, as the perturbation is ten times the error */
    if (!x.perturbed)
        return result;
    mc_value moved =
        mc_graph_with_scalar(graph, MC_EQUAL, mc_graph_binary(graph, MC_EQUAL, x.id, x.perturbed), 0);
    mc_value scale = mc_graph_with_scalar(graph, MC_MAXIMUM, mc_graph_apply(graph, MC_ABS, x.id), 1);
    mc_value change =
        mc_graph_binary(graph, MC_DIVIDE, mc_graph_binary(graph, MC_SUBTRACT, x.id, x.perturbed), scale);
    change = mc_graph_binary(graph, MC_GATE, change, moved); /* an infinity that stays has not changed */
    return mc_graph_require_range(graph, result, change, -tolerance, tolerance,
                                  "that is how far rounding this float64 input moves the model's values, "
                                  "and " FLOAT64_ADVICE);
}

/* Adding such a constant leaves no digits for the fraction, whatever the input. */
static void refuse_large_offsets(const mc_onnx_node *node) {
    if (node->row->translate != mc_onnx_op_arithmetic ||
        (node->row->variant != MC_ADD && node->row->variant != MC_SUBTRACT))
        return;
    const float mask_value = 1e30F; /* from here on a constant stands for infinity */
    for (size_t i = 0; i < node->proto->n_input; i++) {
        const float *data =
            is_float64(node->inputs[i]) ? mc_graph_data(node->graph, node->inputs[i].id) : NULL;
        mc_shape shape = mc_graph_shape(node->graph, node->inputs[i].id);
        for (size_t j = 0; data && j < mc_shape_count(&shape); j++)
            if (fabsf(data[j]) >= MC_ONNX_MAX_EXACT && fabsf(data[j]) < mask_value)
                mc_graph_fail(node->graph, MC_UNSUPPORTED,
                              "an offset of %g needs float64, and " FLOAT64_ADVICE, data[j]);
    }
}

static bool holds_integers(mc_onnx_value x) {
    return x.id && x.type == MC_ONNX_INTEGER;
}

/* x with 0 for minus infinity. */
static mc_value without_lowest(mc_graph *graph, mc_value x) {
    mc_value is_lowest = mc_graph_with_scalar(graph, MC_EQUAL, x, -INFINITY);
    return mc_graph_binary(graph, MC_GATE, x, mc_graph_with_scalar(graph, MC_EQUAL, is_lowest, 0));
}

mc_onnx_value mc_onnx_truncate(mc_graph *graph, mc_value x, mc_onnx_value target) {
    mc_integer_type type = mc_onnx_integer_type(target.element);
    if (!type.is_signed || type.bits < 32 || mc_graph_is_size_tensor(graph, x))
        return mc_onnx_like(target, mc_graph_to_integer(graph, x, type));
    mc_value checked = mc_graph_to_integer(graph, without_lowest(graph, x), type);
    mc_value whole = mc_graph_apply(graph, MC_TRUNCATE, x);
    /* This passes any value. It only makes the result wait for the check. */
    target = mc_onnx_like(target, mc_graph_require_range(graph, whole, checked, -INFINITY, INFINITY, ""));
    target.may_be_lowest = true;
    return target;
}

static mc_onnx_value add_to_lowest(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    for (int i = 0; i < 2; i++)
        node->inputs[i].id =
            mc_graph_require_exact(graph, node->inputs[i].id, without_lowest(graph, node->inputs[i].id));
    mc_onnx_value sum = node->row->translate(node);
    sum.id = mc_graph_require_exact(graph, sum.id, without_lowest(graph, sum.id));
    sum.may_be_lowest = true;
    return sum;
}

static mc_onnx_value translate_integers(mc_onnx_node *node) {
    if (strcmp(node->row->name, "Add") == 0 &&
        (node->inputs[0].may_be_lowest || node->inputs[1].may_be_lowest))
        return add_to_lowest(node);
    mc_onnx_integers_rule rule = node->row->integers;
    if (rule == MC_ONNX_REALS_ONLY && node->inputs[0].type == MC_ONNX_INTEGER)
        return mc_onnx_fail(node, MC_UNSUPPORTED, "%s is not supported on integers; cast them to float first",
                            node->row->name);
    for (size_t i = 0; i < node->proto->n_input; i++) {
        mc_onnx_value *x = &node->inputs[i];
        bool needs_exact =
            rule == MC_ONNX_CALCULATES || (rule == MC_ONNX_COMPARES && !mc_graph_data(node->graph, x->id));
        if (needs_exact && holds_integers(*x))
            x->id = mc_graph_require_exact(node->graph, x->id, x->id);
    }
    mc_onnx_value y = node->row->translate(node);
    if (rule == MC_ONNX_CALCULATES && holds_integers(y))
        y.id = mc_graph_wrap_integer(node->graph, y.id, mc_onnx_integer_type(y.element));
    return y;
}

/* Gives each computed output its perturbed copy. */
static void translate_twice(mc_onnx_node *node) {
    size_t inputs = node->proto->n_input, outputs = node->proto->n_output;
    mc_onnx_node twin = *node;
    twin.inputs = calloc(inputs + outputs + 1, sizeof *twin.inputs);
    if (!twin.inputs) {
        mc_graph_fail(node->graph, MC_NO_MEMORY, "out of memory");
        return;
    }
    twin.outputs = twin.inputs + inputs;
    for (size_t i = 0; i < inputs; i++) {
        twin.inputs[i] = node->inputs[i];
        if (node->inputs[i].perturbed)
            twin.inputs[i].id = node->inputs[i].perturbed;
    }
    node->outputs[0] = translate_integers(node);
    twin.outputs[0] = translate_integers(&twin);
    for (size_t i = 0; i < outputs && !mc_graph_is_size_tensor(node->graph, node->outputs[i].id); i++)
        node->outputs[i].perturbed =
            mc_graph_data(node->graph, node->outputs[i].id) ? MC_NO_VALUE : twin.outputs[i].id;
    free(twin.inputs);
}

/* Whether the node draws or applies random numbers, or leaves float64 for a narrower real type. */
static bool ends_perturbation(const mc_onnx_node *node) {
    mc_onnx_translation *translate = node->row->translate;
    if (translate == mc_onnx_op_cast) {
        mc_onnx_value target = mc_onnx_cast_target(node);
        return target.type == MC_ONNX_REAL && !is_float64(target);
    }
    return translate == mc_onnx_op_dropout || translate == mc_onnx_op_random ||
           translate == mc_onnx_op_bernoulli || mc_onnx_reads_noise(node) || node->lost_dropout_rate > 0;
}

mc_onnx_value mc_onnx_translate_typed(mc_onnx_node *node) {
    refuse_large_offsets(node);
    bool ends = ends_perturbation(node), perturbed = false;
    for (size_t i = 0; i < node->proto->n_input; i++) {
        mc_onnx_value *x = &node->inputs[i];
        if (ends && x->perturbed) {
            if (x->origin.unscaled)
                x->origin.unscaled = mc_onnx_require_stable(node->graph, x->origin.unscaled, *x);
            x->id = mc_onnx_require_stable(node->graph, x->id, *x);
            x->perturbed = MC_NO_VALUE;
        }
        perturbed |= x->perturbed != MC_NO_VALUE;
    }
    if (mc_onnx_reads_noise(node))
        return mc_onnx_follow_noise(node);
    if (!perturbed)
        return translate_integers(node);
    translate_twice(node);
    return node->outputs[0];
}
