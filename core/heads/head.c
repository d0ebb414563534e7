#include "core/heads/head.h"

#include <assert.h>
#include <string.h>

#include "core/heads/standard_error.h"

extern const mc_head mc_head_binary, mc_head_softmax, mc_head_multilabel, mc_head_gaussian,
    mc_head_regression;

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

bool mc_head_has_field(const mc_head *head, const char *name) {
    for (const mc_field *const *field = head->fields; *field; field++)
        if (strcmp((*field)->name, name) == 0)
            return true;
    return false;
}

mc_output_layout mc_head_layout(const mc_head *head, const mc_shape *tensor) {
    assert(!mc_shape_is_dynamic(tensor));
    size_t width = head->width ? head->width : (size_t)tensor->dims[tensor->rank - 1];
    return (mc_output_layout){.link = head->link,
                              .positions = mc_shape_span(tensor, 1, tensor->rank) / width,
                              .width = width,
                              .entries = head->link == MC_LINK_BINARY ? 2 : width};
}

mc_shape mc_head_shape(const mc_head *head, const mc_shape *tensor) {
    mc_shape shape = mc_shape_without(tensor, 0);
    return head->shape ? head->shape(&shape) : shape;
}

static size_t stored_count(const mc_field *field, const mc_prediction *prediction) {
    return field->extent == MC_BY_POSITION ? prediction->layout.positions : prediction->size;
}

/* A label has no array of its own, but its class's. Every element takes four bytes. */
static bool has_array(const mc_field *field) {
    return field->type != MC_FIELD_LABEL;
}

void mc_prediction_place(mc_prediction *prediction, const mc_head *head, const mc_shape *tensor, size_t draws,
                         mc_arena *arena) {
    *prediction = (mc_prediction){
        .head = head, .layout = mc_head_layout(head, tensor), .shape = mc_head_shape(head, tensor)};
    prediction->size = mc_shape_count(&prediction->shape);
    for (const mc_field *const *field = head->fields; *field; field++)
        if (has_array(*field))
            *mc_field_array(*field, prediction) =
                MC_ARENA_NEW(arena, uint32_t, stored_count(*field, prediction));
    if (draws)
        prediction->draws = MC_ARENA_NEW(arena, float, mc_size_mul(draws, prediction->size));
}

typedef struct {
    const bool *keep;
    size_t slices, kept;
    mc_arena *arena;
} selection;

/* Of `repeats` consecutive arrays of `count` elements each; NULL for NULL. */
static void *select_slices(const selection *own, const void *array, size_t count, size_t repeats) {
    size_t slice_bytes = count / own->slices * sizeof(uint32_t);
    char *copy =
        array ? mc_arena_take(own->arena, repeats * own->kept * slice_bytes, sizeof(uint32_t)) : NULL;
    for (size_t slice = 0, written = 0; copy && slice < repeats * own->slices; slice++)
        if (own->keep[slice % own->slices])
            memcpy(copy + written++ * slice_bytes, (const char *)array + slice * slice_bytes, slice_bytes);
    return copy;
}

void mc_prediction_select(const mc_prediction *all, const bool *keep, mc_prediction *kept, mc_arena *arena) {
    selection own = {keep, (size_t)all->shape.dims[0], 0, arena};
    assert(all->shape.rank > 0 && all->layout.positions % own.slices == 0);
    for (size_t slice = 0; slice < own.slices; slice++)
        own.kept += keep[slice];
    *kept = *all;
    kept->shape.dims[0] = (int64_t)own.kept;
    kept->size = all->size / own.slices * own.kept;
    kept->layout.positions = all->layout.positions / own.slices * own.kept;
    for (const mc_field *const *field = all->head->fields; *field; field++)
        if (has_array(*field))
            *mc_field_array(*field, kept) =
                select_slices(&own, *mc_field_array(*field, all), stored_count(*field, all), 1);
    kept->draws = select_slices(&own, all->draws, all->size, all->samples);
    kept->calibration_mean = select_slices(&own, all->calibration_mean, all->size, 1);
    kept->calibration_std = select_slices(&own, all->calibration_std, all->size, 1);
}

bool mc_prediction_finish(mc_prediction *prediction, const mc_accumulator *accumulator) {
    size_t entries = mc_prediction_entries(prediction);
    prediction->samples = (uint32_t)*accumulator->samples;
    prediction->standard_error = mc_standard_error(accumulator, entries);
    if (!mc_accumulator_moments(accumulator, entries, prediction->mean, prediction->std))
        return false;
    return !prediction->head->finish || prediction->head->finish(accumulator, prediction);
}
