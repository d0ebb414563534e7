#include "core/plan/binding.h"

#include <assert.h>

#include "core/base/memory.h"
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
    call->share = (mc_share){0};
    call->mask_units = bound->mask_units;
}

/* Whether `shape` is `pattern` with its dynamic axes given sizes. */
static bool is_instance(const mc_shape *shape, const mc_shape *pattern) {
    bool fits = shape->rank == pattern->rank;
    for (int axis = 0; fits && axis < shape->rank; axis++)
        fits = shape->dims[axis] > 0 &&
               (pattern->dims[axis] == MC_DYNAMIC || pattern->dims[axis] == shape->dims[axis]);
    return fits;
}

static mc_status find_shape(const mc_graph *graph, mc_binding *binding, mc_value value,
                            const mc_shape *shapes, mc_error *error) {
    const mc_node *node = &graph->nodes[value];
    mc_shape *shape = &binding->values[value].shape;
    *shape = node->shape;
    if (!shapes || node->op == &mc_op_constant)
        return MC_OK;
    if (node->op == &mc_op_input) {
        *shape = mc_shape_with(&shapes[node->as.port], 0, 1);
        MC_TRY(mc_shape_check(shape, error));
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

mc_shape mc_bound_mask_shape(const mc_binding *binding, const mc_node *node) {
    const mc_shape *inputs[MC_MAX_INPUTS];
    for (int i = 0; i < MC_MAX_INPUTS; i++)
        inputs[i] = &binding->values[node->inputs[i]].shape;
    if (node->op->dropped)
        return node->op->dropped(node, inputs);
    return mc_mask_shape(&node->dropout, inputs[0]);
}

mc_shape mc_dynamic_mask_shape(const mc_graph *graph, const mc_node *node) {
    if (node->op->dropped)
        return node->op->dropped(node, NULL);
    return mc_mask_shape(&node->dropout, &graph->nodes[node->inputs[0]].shape);
}

/* Clears the binding's values, and gives each its shape. */
static mc_status find_shapes(const mc_graph *graph, const mc_shape *shapes, mc_binding *binding,
                             mc_error *error) {
    binding->values[MC_NO_VALUE] = (mc_bound){0};
    for (mc_value value = 1; value < graph->count; value++) {
        binding->values[value] = (mc_bound){0};
        if (find_shape(graph, binding, value, shapes, error) != MC_OK)
            return mc_error_at_layer(error, graph->nodes[value].label);
    }
    return MC_OK;
}

static void add_mask(const mc_node *node, mc_binding *binding, mc_bound *bound) {
    mc_shape mask = mc_bound_mask_shape(binding, node);
    bound->mask_units = mc_shape_count(&mask);
    bound->mask_words = mc_mask_words(&node->dropout, bound->mask_units);
    bound->mask_offset = binding->needs.mask_words;
    bound->mask_index = binding->needs.mask_count++;
    binding->needs.mask_words += bound->mask_words;
    enum { CYCLES_A_WORD = 12 };
    binding->needs.sample_cycles += CYCLES_A_WORD * (double)bound->mask_words;
}

static void add_work(const mc_plan *plan, mc_binding *binding, mc_value value) {
    mc_call call;
    mc_call_init(&call, plan, binding, value);
    size_t touched = mc_size_max(call.size, mc_shape_count(call.in[0].shape));
    mc_step_cost work =
        call.node->op->measure ? call.node->op->measure(&call) : (mc_step_cost){0.5 * (double)touched, 0};
    binding->values[value].cost = work;
    mc_needs *needs = &binding->needs;
    needs->scratch_bytes = mc_size_max(needs->scratch_bytes, work.scratch_bytes);
    if (plan->steps[value].phase != MC_PHASE_SAMPLED) {
        needs->prefix_cycles += 2 * work.cycles; /* one row at a time waits for its weights */
        return;
    }
    needs->sample_cycles += work.cycles;
    if (mc_is_product(call.node) && call.node->inputs[MC_LINEAR_FULL])
        needs->thinned_cycles += work.cycles;
    if (call.weights)
        needs->weight_floats += call.weights->depth * call.weights->columns;
}

static mc_status refuse_shapes(const mc_ports *ports, const mc_shape *shapes, mc_error *error) {
    if (ports->count == 1)
        return mc_fail(error, error->status, "the model can't take an input of shape %s: %s",
                       mc_shape_format(shapes).text, error->message);
    mc_error_set(error, error->status, "%s. The dynamic shapes are:", error->message);
    for (size_t i = 0; i < ports->count; i++)
        if (mc_shape_is_dynamic(&ports->items[i].shape))
            mc_error_set(error, error->status, "%s '%s' %s", error->message, ports->items[i].name,
                         mc_shape_format(&shapes[i]).text);
    return mc_fail(error, error->status, "the model can't take these inputs: %s", error->message);
}

/* Pools halve a size and upsampling doubles it, so the sizes that fit a U-Net's skips are multiples of a
 * power of two. Adds the least such shape to the message, if there is one. */
static void suggest_shape(const mc_graph *graph, mc_shape refused, mc_binding *binding, mc_error *error) {
    enum { LARGEST_MULTIPLE = 256 };
    const mc_shape *pattern = &graph->signature.inputs.items[0].shape;
    for (size_t multiple = 2; multiple <= LARGEST_MULTIPLE; multiple *= 2) {
        mc_shape rounded = refused;
        for (int axis = 0; axis < rounded.rank; axis++)
            if (pattern->dims[axis] == MC_DYNAMIC)
                rounded.dims[axis] = (int64_t)mc_round_up((size_t)refused.dims[axis], multiple);
        mc_error ignored;
        if (find_shapes(graph, &rounded, binding, &ignored) == MC_OK) {
            mc_error_set(error, error->status, "%s; it can take %s", error->message,
                         mc_shape_format(&rounded).text);
            return;
        }
    }
}

mc_status mc_bind(const mc_plan *plan, const mc_shape *shapes, mc_binding *binding, mc_error *error) {
    const mc_graph *graph = plan->graph;
    if (shapes)
        MC_TRY(mc_signature_check_shapes(&graph->signature, shapes, error));
    if (find_shapes(graph, shapes, binding, error) != MC_OK) {
        assert(shapes); /* fixed shapes were checked as the graph was built */
        if (error->status == MC_INVALID && graph->signature.inputs.count == 1)
            suggest_shape(graph, shapes[0], binding, error);
        return refuse_shapes(&graph->signature.inputs, shapes, error);
    }
    binding->needs = (mc_needs){.group_size = plan->group_size};
    for (mc_value value = 1; value < graph->count; value++) {
        const mc_node *node = &graph->nodes[value];
        mc_bound *bound = &binding->values[value];
        bound->size = mc_shape_count(&bound->shape);
        mc_bound *slot = &binding->values[plan->steps[value].slot];
        slot->capacity = mc_size_max(slot->capacity, mc_round_up(bound->size, MC_CACHE_LINE / sizeof(float)));
        if (node->dropout.rate > 0)
            add_mask(node, binding, bound);
        if (node->op->run)
            add_work(plan, binding, value);
    }
    for (mc_value value = 1; value < graph->count; value++) {
        bool sampled = plan->steps[value].phase == MC_PHASE_SAMPLED;
        size_t *floats = sampled ? &binding->needs.sampled_floats : &binding->needs.prefix_floats;
        binding->values[value].offset = *floats;
        *floats += binding->values[value].capacity;
    }
    for (size_t i = 0; i < graph->signature.inputs.count; i++)
        binding->needs.input_floats += binding->values[graph->inputs[i]].size;
    return MC_OK;
}
