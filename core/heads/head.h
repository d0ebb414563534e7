/* A head turns the samples of one of a network's outputs into an answer. Each kind is one file here and one
 * row of the table in head.c. Heads hold no state, so all of this is thread-safe. */
#pragma once

#include "core/heads/ending.h"
#include "core/heads/field.h"
#include "core/heads/tolerance.h"
#include "core/spec/spec.h"

/* What is known of an output when its head is chosen. */
typedef struct {
    mc_task task;
    mc_ending ending;
    mc_noise_form noise_form;
    mc_value noise; /* with a noise form: what the network predicts for it, in the shape of the output */
} mc_output_facts;

enum { MC_MAX_HEAD_FIELDS = 16 };

struct mc_head {
    mc_task task;
    mc_link link;
    size_t width; /* of a position in the connected tensor; 0 for its whole last axis */

    /* Whether it is the head for an output of its task. NULL takes what the rows before it leave. */
    bool (*suits)(const mc_output_facts *output);
    /* Adds to the graph the tensor that the link reads: a batch axis, then the positions one after another.
     */
    mc_value (*connect)(mc_graph *graph, const mc_output_facts *output);
    /* The shape of the mean, from that tensor's without its batch axis. NULL if they are the same. */
    mc_shape (*shape)(const mc_shape *tensor);

    /* In the order of an answer, up to a NULL. A prediction has an array for each. */
    const mc_field *const *fields;
    /* Fills those beyond `mean`, `std` and `deterministic`, or is NULL. Returns false for a result that is
     * not finite. */
    bool (*finish)(const mc_accumulator *accumulator, mc_prediction *prediction);
    /* The chance that some entry of the mean is further than the tolerance from its limit. */
    double (*miss_chance)(const mc_accumulator *accumulator, mc_tolerance tolerance);
};

const mc_head *mc_head_choose(const mc_output_facts *output);

/* Whether its predictions have a field of this name. */
bool mc_head_has_field(const mc_head *head, const char *name);

/* These take the shape of the connected tensor, with its batch axis, where an ensemble has its members. */
mc_output_layout mc_head_layout(const mc_head *head, const mc_shape *tensor);
mc_shape mc_head_shape(const mc_head *head, const mc_shape *tensor);
/* A prediction with its arrays in the arena, and room for `draws` samples. */
void mc_prediction_place(mc_prediction *prediction, const mc_head *head, const mc_shape *tensor, size_t draws,
                         mc_arena *arena);

/* A copy with only those slices along the first axis of its shape whose `keep` is true, such as the tokens
 * that are not padding. It may have no positions. */
void mc_prediction_select(const mc_prediction *all, const bool *keep, mc_prediction *kept, mc_arena *arena);

/* How many of each position's entries are in the mean. */
static inline size_t mc_prediction_entries(const mc_prediction *prediction) {
    return prediction->size / prediction->layout.positions;
}

/* Sets all that comes from the samples. Returns false for a result that is not finite. */
bool mc_prediction_finish(mc_prediction *prediction, const mc_accumulator *accumulator);
