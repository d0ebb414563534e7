/* Memory planning by liveness: a tensor takes over the slot of one that has had its last reader. */
#include "core/plan/slots.h"

#include <assert.h>
#include <stdlib.h>

#include "core/base/sizes.h"

typedef struct {
    mc_value owner;       /* of a value's memory: itself, or what it is a reshape of */
    mc_value last_reader; /* of an owner; the graph's count if it must outlive its phase */
    mc_value next_free;   /* of a slot on a free list */
    size_t size;          /* of a slot, with dynamic axes counted as 1 */
} record;

static void find_lifetimes(const mc_plan *plan, record *records) {
    const mc_graph *graph = plan->graph;
    for (mc_value value = 1; value < graph->count; value++) {
        const mc_node *node = &graph->nodes[value];
        records[value].owner = node->op == &mc_op_reshape ? records[node->inputs[0]].owner : value;
        for (int i = 0; i < MC_MAX_INPUTS; i++) {
            assert(node->inputs[i] < value); /* the graph is sorted */
            mc_value owner = records[node->inputs[i]].owner;
            /* Every block of samples reads the prefix again. */
            if (plan->steps[owner].phase != plan->steps[value].phase)
                records[owner].last_reader = graph->count;
            else if (records[owner].last_reader < value)
                records[owner].last_reader = value;
        }
    }
    for (size_t i = 0; i < graph->signature.outputs.count; i++)
        records[records[graph->outputs[i]].owner].last_reader = graph->count;
}

static bool can_overwrite_input(const mc_graph *graph, const record *records, mc_value value) {
    const mc_node *node = &graph->nodes[value];
    mc_value second = node->inputs[1];
    if (!node->op->in_place || records[records[node->inputs[0]].owner].last_reader != value ||
        !mc_shape_equal(&node->shape, &graph->nodes[node->inputs[0]].shape))
        return false;
    if (!second || second == node->inputs[0])
        return true;
    /* Two dynamic axes may yet turn out to broadcast, and so may another view of the same memory. */
    return !mc_shape_is_dynamic(&graph->nodes[second].shape) &&
           records[second].owner != records[node->inputs[0]].owner;
}

/* Takes the free slot nearest in size, or else makes `value` a new one. */
static mc_value take_slot(record *records, mc_value *free_list, mc_value value, size_t size) {
    mc_value *best = NULL;
    size_t best_gap = SIZE_MAX;
    for (mc_value *link = free_list; *link; link = &records[*link].next_free) {
        size_t gap = mc_size_max(size, records[*link].size) - mc_size_min(size, records[*link].size);
        if (gap < best_gap) {
            best = link;
            best_gap = gap;
        }
    }
    mc_value slot = best ? *best : value;
    if (best)
        *best = records[slot].next_free;
    records[slot].size = mc_size_max(records[slot].size, size);
    return slot;
}

mc_status mc_assign_slots(mc_plan *plan) {
    const mc_graph *graph = plan->graph;
    record *records = calloc((size_t)graph->count, sizeof *records);
    if (!records)
        return mc_fail_memory(graph->error);
    find_lifetimes(plan, records);
    mc_value free_lists[MC_PHASE_SAMPLED + 1] = {0};
    for (mc_value value = 1; value < graph->count; value++) {
        const mc_node *node = &graph->nodes[value];
        mc_step *step = &plan->steps[value];
        if (step->phase == MC_PHASE_CONSTANT)
            continue;
        mc_value *free_list = &free_lists[step->phase];
        if (node->op == &mc_op_reshape || can_overwrite_input(graph, records, value))
            step->slot = plan->steps[node->inputs[0]].slot;
        else
            step->slot = take_slot(records, free_list, value, mc_shape_count(&node->shape));
        for (int i = 0; i < MC_MAX_INPUTS; i++) {
            mc_value owner = records[node->inputs[i]].owner, slot = plan->steps[owner].slot;
            if (records[owner].last_reader != value || slot == step->slot)
                continue;
            records[owner].last_reader = MC_NO_VALUE; /* a node may read it twice */
            records[slot].next_free = *free_list;
            *free_list = slot;
        }
    }
    free(records);
    return MC_OK;
}
