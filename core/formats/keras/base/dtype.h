/* The types of Keras's tensors. The graph holds them all as float32, so where a type would give another
 * result, the graph gets a step that either gives that result or refuses the request. */
#pragma once

#include "core/formats/keras/base/json.h"
#include "core/graph/graph.h"

/* Those that are not floats are in the order in which arithmetic promotes them. */
typedef enum {
    MC_KERAS_FLOAT32,
    MC_KERAS_FLOAT16,
    MC_KERAS_BFLOAT16,
    MC_KERAS_FLOAT64,
    MC_KERAS_BOOL,
    MC_KERAS_UINT8,
    MC_KERAS_INT8,
    MC_KERAS_UINT16,
    MC_KERAS_INT16,
    MC_KERAS_UINT32,
    MC_KERAS_INT32,
    MC_KERAS_UINT64,
    MC_KERAS_INT64,
    MC_KERAS_STRING, /* only of a model's input: see inputs.h */
} mc_keras_dtype;

static inline bool mc_keras_is_float(mc_keras_dtype dtype) {
    return dtype < MC_KERAS_BOOL;
}

/* The name in a dtype or a dtype policy, which is text or an object. NULL if it has none. */
const char *mc_keras_dtype_name(const json_t *dtype);
/* Of a policy such as "mixed_float16", the type that it computes in. False for an unknown name. */
bool mc_keras_parse_dtype(const char *name, mc_keras_dtype *dtype);
/* The same for the dtype of an input, which may also be of strings. */
bool mc_keras_parse_input_dtype(const char *name, mc_keras_dtype *dtype);
/* The type of a port that takes such a tensor. */
mc_dtype mc_keras_port_type(mc_keras_dtype dtype);
/* The type of a result that is computed from these two. */
mc_keras_dtype mc_keras_promote(mc_keras_dtype a, mc_keras_dtype b);

mc_value mc_keras_cast(mc_graph *graph, mc_value x, mc_keras_dtype from, mc_keras_dtype to);
/* The result of integer arithmetic, provided that it is exact and has not overflowed its type. */
mc_value mc_keras_require_fit(mc_graph *graph, mc_value y, mc_keras_dtype dtype);
/* The result of a float64 step, provided that it is close to `perturbed`, the result for slightly other
 * inputs.
 */
mc_value mc_keras_require_stable(mc_graph *graph, mc_value y, mc_value perturbed);
/* The mask, provided that it holds only 0 and 1. */
mc_value mc_keras_require_truth(mc_graph *graph, mc_value mask, mc_keras_dtype dtype);
