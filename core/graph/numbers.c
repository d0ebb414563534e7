#include "core/graph/numbers.h"

#include <math.h>

mc_value mc_graph_require_exact(mc_graph *graph, mc_value x, mc_value checked) {
    const float largest = MC_EXACT_INTEGER_LIMIT - 1;
    return mc_graph_require_range(graph, x, checked, -largest, largest,
                                  "mcdrop computes in float32, where integers are exact only below 16777216 "
                                  "(2^24); do this arithmetic before the model, and send its result");
}

mc_value mc_graph_wrap_integer(mc_graph *graph, mc_value x, mc_integer_type type) {
    x = mc_graph_require_exact(graph, x, x);
    float span = ldexpf(1, type.bits);
    if (span > MC_EXACT_INTEGER_LIMIT && type.is_signed)
        return x;
    mc_value wrapped = mc_graph_modulo(graph, x, mc_graph_scalar(graph, span));
    if (!type.is_signed)
        return mc_graph_require_exact(graph, wrapped, wrapped);
    mc_value is_upper_half = mc_graph_binary(graph, MC_LESS, mc_graph_scalar(graph, span / 2 - 1), wrapped);
    return mc_graph_binary(graph, MC_SUBTRACT, wrapped,
                           mc_graph_with_scalar(graph, MC_MULTIPLY, is_upper_half, span));
}

mc_value mc_graph_to_integer(mc_graph *graph, mc_value x, mc_integer_type type) {
    float end = ldexpf(1, type.is_signed ? type.bits - 1 : type.bits);
    x = mc_graph_activation(graph, x, (mc_activation){.kind = MC_TRUNCATE});
    return mc_graph_require_range(graph, x, x, type.is_signed ? -end : 0, nextafterf(end, 0),
                                  "a number is cast to an integer type that can't hold it");
}

mc_value mc_graph_modulo(mc_graph *graph, mc_value a, mc_value b) {
    mc_value remainder = mc_graph_binary(graph, MC_REMAINDER, a, b);
    mc_value signs_differ =
        mc_graph_with_scalar(graph, MC_LESS, mc_graph_binary(graph, MC_MULTIPLY, remainder, b), 0);
    return mc_graph_binary(graph, MC_ADD, remainder, mc_graph_binary(graph, MC_GATE, b, signs_differ));
}
