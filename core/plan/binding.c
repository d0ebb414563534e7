#include "core/plan/binding.h"

#include "core/base/sizes.h"
#include "core/plan/masks.h"

size_t mc_binding_bytes(const mc_plan *plan) {
    return sizeof(mc_binding) + (size_t)plan->graph->count * sizeof(mc_bound);
}

void mc_call_init(mc_call *call, const mc_plan *plan, const mc_binding *binding, mc_value value) {
    const mc_bound *bound = &binding->values[value];
    call->node = &plan->graph->nodes[value];
    call->kernels = plan->kernels;
    call->weights = plan->steps[value].weights;
    for (int i = 0; i < MC_MAX_INPUTS; i++)
        call->in[i] = (mc_operand){.shape = &binding->values[call->node->inputs[i]].shape};
    call->shape = &bound->shape;
    call->size = bound->size;
    call->masks = NULL;
    call->mask_units = bound->mask_units;
}

/* Whether `shape` is `pattern` with its open axes given sizes. */
static bool is_instance(const mc_shape *shape, const mc_shape *pattern) {
    bool fits = shape->rank == pattern->rank;
    for (int axis = 0; fits && axis < shape->rank; axis++)
        fits = shape->dims[axis] > 0 &&
               (pattern->dims[axis] == MC_OPEN || pattern->dims[axis] == shape->dims[axis]);
    return fits;
}

static mc_status find_shape(const mc_graph *graph, mc_binding *binding, mc_value value, const mc_shape *input,
                            mc_error *error) {
    const mc_node *node = &graph->nodes[value];
    mc_shape *shape = &binding->values[value].shape;
    *shape = node->shape;
    if (!input || node->op == &mc_op_constant)
        return MC_OK;
    if (value == graph->input) {
        shape->rank = input->rank < MC_MAX_RANK ? input->rank + 1 : 0;
        for (int axis = 1; axis < shape->rank; axis++)
            shape->dims[axis] = input->dims[axis - 1];
    } else {
        const mc_shape *inputs[MC_MAX_INPUTS];
        for (int i = 0; i < MC_MAX_INPUTS; i++)
            inputs[i] = node->inputs[i] ? &binding->values[node->inputs[i]].shape : NULL;
        MC_TRY(mc_node_infer(node, inputs, shape, error));
    }
    if (!is_instance(shape, &node->shape))
        return mc_fail(error, MC_INVALID, "it would have the shape %s, and needs %s",
                       mc_shape_format(shape).text, mc_shape_format(&node->shape).text);
    return MC_OK;
}

static void add_mask(const mc_node *node, mc_binding *binding, mc_bound *bound) {
    mc_shape mask = mc_mask_shape(&node->dropout, &binding->values[node->inputs[0]].shape);
    bound->mask_units = mc_shape_count(&mask);
    bound->mask_words = mc_mask_words(&node->dropout, bound->mask_units);
    bound->mask_offset = binding->needs.mask_words;
    bound->mask_index = binding->needs.mask_count++;
    binding->needs.mask_words += bound->mask_words;
    binding->needs.sample_cycles += 12 * (double)bound->mask_words;
}

static void add_work(const mc_plan *plan, mc_binding *binding, mc_value value) {
    mc_call call;
    mc_call_init(&call, plan, binding, value);
    size_t touched = mc_size_max(call.size, mc_shape_count(call.in[0].shape));
    mc_work work =
        call.node->op->measure ? call.node->op->measure(&call) : (mc_work){0.5 * (double)touched, 0};
    mc_needs *needs = &binding->needs;
    needs->scratch_bytes = mc_size_max(needs->scratch_bytes, work.scratch_bytes);
    if (plan->steps[value].phase == MC_PHASE_SAMPLED)
        needs->sample_cycles += work.cycles;
    else /* one row at a time waits for its weights */
        needs->prefix_cycles += 2 * work.cycles;
}

mc_status mc_bind(const mc_plan *plan, const mc_shape *input, mc_binding *binding, mc_error *error) {
    const mc_graph *graph = plan->graph;
    binding->needs = (mc_needs){0};
    binding->values[MC_NO_VALUE] = (mc_bound){0};
    for (mc_value value = 1; value < graph->count; value++) {
        const mc_node *node = &graph->nodes[value];
        mc_bound *bound = &binding->values[value];
        *bound = (mc_bound){0};
        if (find_shape(graph, binding, value, input, error) != MC_OK) {
            mc_error_at_layer(error, node->label);
            mc_error_set(error, error->status, "the model can't take an input of shape %s: %s",
                         mc_shape_format(input).text, error->message);
            return error->status;
        }
        bound->size = mc_shape_count(&bound->shape);
        mc_bound *slot = &binding->values[plan->steps[value].slot];
        slot->room = mc_size_max(slot->room, mc_round_up(bound->size, 16));
        if (node->dropout.rate > 0)
            add_mask(node, binding, bound);
        if (node->op->run)
            add_work(plan, binding, value);
    }
    for (mc_value value = 1; value < graph->count; value++) {
        bool sampled = plan->steps[value].phase == MC_PHASE_SAMPLED;
        size_t *floats = sampled ? &binding->needs.sampled_floats : &binding->needs.prefix_floats;
        binding->values[value].offset = *floats;
        *floats += binding->values[value].room;
    }
    binding->needs.output_floats = binding->values[graph->output].size;
    return MC_OK;
}
