#include "core/heads/head.h"

#include <assert.h>

/* The first that suits an output is its head. */
static const mc_head *const heads[] = {
    &mc_head_binary, &mc_head_softmax, &mc_head_multilabel, &mc_head_gaussian, &mc_head_regression,
};

const mc_head *mc_head_choose(const mc_output_facts *output) {
    for (size_t i = 0; i < MC_COUNT(heads); i++)
        if (heads[i]->task == output->task && (!heads[i]->suits || heads[i]->suits(output)))
            return heads[i];
    assert(!"every task has a head that takes any output");
    return NULL;
}

mc_layout mc_head_layout(const mc_head *head, const mc_shape *tensor) {
    assert(!mc_shape_is_open(tensor));
    size_t width = head->width ? head->width : (size_t)tensor->dims[tensor->rank - 1];
    return (mc_layout){.link = head->link,
                       .positions = mc_shape_count(tensor) / width,
                       .width = width,
                       .entries = head->link == MC_LINK_BINARY ? 2 : width};
}

mc_shape mc_head_shape(const mc_head *head, const mc_shape *tensor) {
    mc_shape shape = mc_shape_without(tensor, 0);
    return head->shape ? head->shape(&shape) : shape;
}

void mc_prediction_place(mc_prediction *prediction, const mc_head *head, const mc_shape *tensor, size_t draws,
                         mc_arena *arena) {
    *prediction = (mc_prediction){
        .head = head, .layout = mc_head_layout(head, tensor), .shape = mc_head_shape(head, tensor)};
    size_t size = prediction->size = mc_shape_count(&prediction->shape);
    prediction->mean = MC_ARENA_NEW(arena, float, size);
    prediction->std = MC_ARENA_NEW(arena, float, size);
    prediction->deterministic = MC_ARENA_NEW(arena, float, size);
    if (draws)
        prediction->draws = MC_ARENA_NEW(arena, float, mc_size_mul(draws, size));
    if (head->allocate)
        head->allocate(prediction, arena);
}

bool mc_prediction_finish(mc_prediction *prediction, const mc_accumulator *accumulator) {
    size_t entries = mc_prediction_entries(prediction);
    prediction->samples = (uint32_t)*accumulator->samples;
    prediction->standard_error = mc_accumulator_standard_error(accumulator, entries);
    if (!mc_accumulator_moments(accumulator, entries, prediction->mean, prediction->std))
        return false;
    return !prediction->head->finish || prediction->head->finish(accumulator, prediction);
}
