/* The number types of a model file, in a graph that computes in float32: each result is the one that the
 * type gives, or else it is refused. A constant fails the load, and any other tensor fails the request. */
#pragma once

#include "core/graph/graph.h"

/* x itself, provided that all the values of `checked` lie from `low` to `high`. `reason` is the error
 * message otherwise, and must be a string literal. */
mc_value mc_graph_require_range(mc_graph *graph, mc_value x, mc_value checked, float low, float high,
                                const char *reason);

/* A float32 holds every integer of a smaller magnitude than this. */
enum { MC_EXACT_INTEGER_LIMIT = 1 << 24 };

typedef struct {
    int bits;
    bool is_signed;
} mc_integer_type;

/* x itself, provided that the integers of `checked` are exact. Integer arithmetic needs this of its operands,
 * and passes its result through mc_graph_wrap_integer. */
mc_value mc_graph_require_exact(mc_graph *graph, mc_value x, mc_value checked);
/* Exact integers as `type` holds them: past its range they wrap around. */
mc_value mc_graph_wrap_integer(mc_graph *graph, mc_value x, mc_integer_type type);
/* Drops the fraction of real numbers. One that `type` can't hold is refused, as CPUs disagree on it. */
mc_value mc_graph_to_integer(mc_graph *graph, mc_value x, mc_integer_type type);

/* Python's a % b, which has the sign of b. MC_REMAINDER is C's. Both are exact. */
mc_value mc_graph_modulo(mc_graph *graph, mc_value a, mc_value b);

typedef enum {
    MC_ROUND_TO_INTEGER, /* these three round a tie to even */
    MC_ROUND_TO_FLOAT16,
    MC_ROUND_TO_BFLOAT16,
    /* Moves each value by about ten times the error that rounding it to float32 can have caused, up or down
     * by its position. What is computed from the result shows whether that error matters. Multiples of 1/16
     * below 65536 are taken to be exact, and stay. */
    MC_PERTURB,
} mc_rounding;
mc_value mc_graph_round(mc_graph *graph, mc_value x, mc_rounding kind);
