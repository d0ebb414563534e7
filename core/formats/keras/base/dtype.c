#include "core/formats/keras/base/dtype.h"

#include <math.h>

#include "core/base/sizes.h"
#include "core/graph/numbers.h"

static const struct {
    const char *names;
    mc_integer_type integer;
    mc_dtype port_type;
} dtypes[] = {
    /* "_infer" is the policy of TensorFlow 1's layers, which take the type of their input. */
    [MC_KERAS_FLOAT32] = {.names = "float32 float _infer"},
    [MC_KERAS_FLOAT16] = {.names = "float16 mixed_float16"},
    [MC_KERAS_BFLOAT16] = {.names = "bfloat16 mixed_bfloat16"},
    [MC_KERAS_FLOAT64] = {.names = "float64 double"},
    [MC_KERAS_BOOL] = {"bool", {1, false}, MC_BOOL},
    [MC_KERAS_UINT8] = {"uint8", {8, false}, MC_UINT8},
    [MC_KERAS_INT8] = {"int8", {8, true}, MC_INT8},
    [MC_KERAS_UINT16] = {"uint16", {16, false}, MC_UINT16},
    [MC_KERAS_INT16] = {"int16", {16, true}, MC_INT16},
    [MC_KERAS_UINT32] = {"uint32", {32, false}, MC_UINT32},
    [MC_KERAS_INT32] = {"int32 int", {32, true}, MC_INT32},
    [MC_KERAS_UINT64] = {"uint64", {64, false}, MC_UINT64},
    [MC_KERAS_INT64] = {"int64", {64, true}, MC_INT64},
    [MC_KERAS_STRING] = {.names = NULL},
};

const char *mc_keras_dtype_name(const json_t *dtype) {
    if (json_is_string(dtype))
        return json_string_value(dtype);
    const json_t *config = json_object_get(dtype, "config");
    return json_is_string(config) ? json_string_value(config) : mc_keras_json_text(config, "name", NULL);
}

bool mc_keras_parse_dtype(const char *name, mc_keras_dtype *dtype) {
    for (size_t i = 0; name && i < MC_COUNT(dtypes); i++)
        if (mc_keras_among(name, dtypes[i].names)) {
            *dtype = (mc_keras_dtype)i;
            return true;
        }
    return false;
}

bool mc_keras_parse_input_dtype(const char *name, mc_keras_dtype *dtype) {
    if (!name || !mc_keras_among(name, "string object"))
        return mc_keras_parse_dtype(name, dtype);
    *dtype = MC_KERAS_STRING;
    return true;
}

mc_dtype mc_keras_port_type(mc_keras_dtype dtype) {
    return dtypes[dtype].port_type;
}

mc_keras_dtype mc_keras_promote(mc_keras_dtype a, mc_keras_dtype b) {
    if (mc_keras_is_float(a) != mc_keras_is_float(b))
        return mc_keras_is_float(a) ? a : b;
    if (mc_keras_is_float(a) && a != b && a != MC_KERAS_FLOAT64 && b != MC_KERAS_FLOAT64)
        return MC_KERAS_FLOAT32;
    return a > b ? a : b;
}

static mc_value absolute(mc_graph *graph, mc_value x) {
    return mc_graph_activation(graph, x, (mc_activation){.kind = MC_ABS});
}

static bool holds_all_of(mc_integer_type wide, mc_integer_type narrow) {
    return wide.is_signed == narrow.is_signed ? wide.bits >= narrow.bits
                                              : wide.is_signed && wide.bits > narrow.bits;
}

mc_value mc_keras_cast(mc_graph *graph, mc_value x, mc_keras_dtype from, mc_keras_dtype to) {
    if (from == to || to == MC_KERAS_FLOAT32 || to == MC_KERAS_FLOAT64)
        return x;
    if (mc_keras_is_float(to))
        return mc_graph_round(graph, x, to == MC_KERAS_FLOAT16 ? MC_ROUND_TO_FLOAT16 : MC_ROUND_TO_BFLOAT16);
    if (to == MC_KERAS_BOOL)
        return mc_graph_with_scalar(graph, MC_EQUAL, mc_graph_with_scalar(graph, MC_EQUAL, x, 0), 0);
    if (mc_keras_is_float(from))
        return mc_graph_to_integer(graph, x, dtypes[to].integer);
    if (holds_all_of(dtypes[to].integer, dtypes[from].integer))
        return x;
    return mc_graph_wrap_integer(graph, x, dtypes[to].integer);
}

mc_value mc_keras_require_fit(mc_graph *graph, mc_value y, mc_keras_dtype dtype) {
    mc_integer_type type = dtypes[dtype].integer;
    float end = ldexpf(1, type.is_signed ? type.bits - 1 : type.bits);
    y = mc_graph_require_range(graph, y, y, type.is_signed ? -end : 0, end - 1,
                               "its integer arithmetic overflows; cast the operands to float32 in the model");
    return mc_graph_require_exact(graph, y, y);
}

mc_value mc_keras_require_stable(mc_graph *graph, mc_value y, mc_value perturbed) {
    const float tolerance = 1e-3F; /* for a perturbation of ten rounding errors */
    mc_value change = mc_graph_binary(graph, MC_SUBTRACT, perturbed, y);
    mc_value scale = mc_graph_with_scalar(graph, MC_ADD, absolute(graph, y), 1);
    return mc_graph_require_range(
        graph, y, mc_graph_binary(graph, MC_DIVIDE, change, scale), -tolerance, tolerance,
        "for this input it needs float64, and mcdrop computes in float32; center and "
        "scale the input before the model");
}

mc_value mc_keras_require_truth(mc_graph *graph, mc_value mask, mc_keras_dtype dtype) {
    if (!mask || dtype == MC_KERAS_BOOL)
        return mask;
    mc_value zero_for_truth =
        mc_graph_binary(graph, MC_MULTIPLY, mask, mc_graph_with_scalar(graph, MC_SUBTRACT, mask, 1));
    return mc_graph_require_range(
        graph, mask, zero_for_truth, 0, 0,
        "its mask has other values than 0 and 1; cast the mask to bool in the model");
}
