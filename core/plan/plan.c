#include "core/plan/plan.h"

#include <stdlib.h>

#include "core/base/blas.h"
#include "core/kernels/weights.h"
#include "core/passes/passes.h"
#include "core/plan/binding.h"
#include "core/plan/masks.h"
#include "core/plan/slots.h"

/* An output that no dropout reaches, beside others that it does, is copied for each sample, so that every
 * output has a row a sample. */
static void repeat_constant_outputs(mc_graph *graph) {
    for (size_t i = 0; i < graph->signature.outputs.count - graph->hidden_count; i++) {
        if (graph->nodes[graph->outputs[i]].sampled)
            continue;
        graph->label = graph->signature.outputs.items[i].name;
        graph->outputs[i] = mc_graph_binary(graph, MC_MULTIPLY, graph->outputs[i], mc_graph_scalar(graph, 1));
    }
}

static void describe_steps(mc_plan *plan) {
    const mc_graph *graph = plan->graph;
    for (mc_value value = 1; value < graph->count; value++) {
        const mc_node *node = &graph->nodes[value];
        mc_step *step = &plan->steps[value];
        if (node->op != &mc_op_constant)
            step->phase = node->sampled ? MC_PHASE_SAMPLED : MC_PHASE_PREFIX;
        step->runs = node->op->run != NULL;
        step->has_masks = node->dropout.rate > 0;
        step->constant = mc_graph_data(graph, value);
    }
    for (size_t i = 0; i < graph->signature.outputs.count - graph->hidden_count; i++) {
        plan->steps[graph->outputs[i]].phase = MC_PHASE_SAMPLED;
        plan->steps[graph->outputs[i]].is_answered = true;
    }
    for (mc_value value = graph->count - 1; value > 0; value--)
        for (int i = 0; i < MC_MAX_INPUTS; i++)
            plan->steps[graph->nodes[value].inputs[i]].is_answered |= plan->steps[value].is_answered;
}

static bool packs_alike(const mc_node *a, const mc_node *b) {
    return a->op == b->op && a->op != &mc_op_recurrent && a->op != &mc_op_expand_depthwise &&
           a->inputs[MC_LINEAR_SCALE] == b->inputs[MC_LINEAR_SCALE];
}

/* `packed_for` has the last node that packed each constant. A constant goes once its last reader has packed
 * it, so that only one layer is ever in memory twice. */
static mc_status pack_weights(mc_plan *plan, mc_value *packed_for) {
    mc_graph *graph = plan->graph;
    size_t packed_bytes = 0;
    for (mc_value value = 1; value < graph->count; value++) {
        const mc_node *node = &graph->nodes[value];
        if (node->op->uses_blas)
            MC_TRY(mc_blas_load(graph->error));
        if (!node->op->pack)
            continue;
        mc_step *step = &plan->steps[value];
        mc_node *constant = &graph->nodes[node->inputs[1]];
        mc_value *earlier = &packed_for[node->inputs[1]];
        if (packs_alike(node, &graph->nodes[*earlier])) {
            step->weights = plan->steps[*earlier].weights;
        } else {
            packed_bytes += mc_shape_count(&constant->shape) * sizeof(float);
            if (packed_bytes > ((size_t)64 << 20) + 16 * graph->given_bytes)
                return mc_fail(graph->error, MC_TOO_LARGE, "the model reuses its weights too many times");
            step->weights = calloc(MC_MAX_MATRICES, sizeof *step->weights);
            step->owns_weights = step->weights != NULL;
            if (!step->weights)
                return mc_fail_memory(graph->error);
            if (node->op->pack(graph, node, plan->kernels, step->weights, graph->error) != MC_OK)
                return mc_error_at_layer(graph->error, node->label);
            if (node->op == &mc_op_conv)
                plan->transformed_floats += step->weights[1].depth * step->weights[1].columns;
            *earlier = value;
        }
        if (--constant->uses == 0)
            mc_node_release(constant);
    }
    return MC_OK;
}

mc_status mc_plan_init(mc_plan *plan, mc_graph *graph, const mc_kernels *kernels) {
    *plan = (mc_plan){.graph = graph, .kernels = kernels};
    mc_pass_transformer(graph);
    mc_pass_fuse(graph);
    mc_pass_epilogues(graph);
    repeat_constant_outputs(graph);
    mc_pass_share(graph);
    MC_TRY(graph->status);
    plan->group_size = mc_balanced_group_size(graph);
    plan->steps = calloc((size_t)graph->count, sizeof *plan->steps);
    mc_value *packed_for = calloc((size_t)graph->count, sizeof *packed_for);
    mc_status status =
        plan->steps && packed_for ? pack_weights(plan, packed_for) : mc_fail_memory(graph->error);
    free(packed_for);
    MC_TRY(status);
    describe_steps(plan);
    MC_TRY(mc_assign_slots(plan));
    if (mc_ports_are_dynamic(&graph->signature.inputs))
        return MC_OK;
    plan->fixed = malloc(mc_binding_bytes(plan));
    return plan->fixed ? mc_bind(plan, NULL, plan->fixed, graph->error) : mc_fail_memory(graph->error);
}

void mc_plan_free(mc_plan *plan) {
    for (mc_value value = 1; plan->steps && value < plan->graph->count; value++) {
        if (!plan->steps[value].owns_weights)
            continue;
        for (int i = 0; i < MC_MAX_MATRICES; i++)
            mc_weights_free(&plan->steps[value].weights[i]);
        free(plan->steps[value].weights);
    }
    free(plan->steps);
    free(plan->fixed);
    mc_graph_free(plan->graph);
}

const char *mc_plan_operation(const mc_node *node) {
    if (node->op == &mc_op_conv && node->as.filter.upsamples)
        return "upsampling and convolution";
    return node->op == &mc_op_conv && node->as.filter.pooled ? "convolution and pool" : node->op->name;
}

const char *mc_plan_method(const mc_plan *plan, mc_value value) {
    const mc_node *node = &plan->graph->nodes[value];
    bool sampled = plan->steps[value].phase == MC_PHASE_SAMPLED;
    if (mc_is_product(node) && !node->as.filter.upsamples && !node->inputs[MC_LINEAR_GATE]) {
        if (node->inputs[MC_LINEAR_FULL])
            return "each sample: subtracts or looks up what its mask changes";
        return sampled ? "each sample: skips zeros, or one stacked product" : "once: skips zeros";
    }
    if (node->op->pack && node->op != &mc_op_depthwise)
        return sampled ? "each sample: stacked into one product" : "once: packed product";
    if (node->op->uses_blas)
        return sampled ? "each sample: OpenBLAS" : "once: OpenBLAS";
    return sampled ? "each sample" : "once";
}
