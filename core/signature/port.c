#include "core/signature/port.h"

#include <math.h>

#include "core/base/sizes.h"

/* From 2^24 on, a float stands for several whole numbers, so the one that was sent is lost. */
#define EXACT_LIMIT (0x1p24F - 1)

static const struct {
    const char *name;
    float least, most;
} types[] = {
    [MC_FLOAT32] = {"float32", 0, 0},
    [MC_BOOL] = {"bool", 0, 1},
    [MC_INT8] = {"int8", INT8_MIN, INT8_MAX},
    [MC_UINT8] = {"uint8", 0, UINT8_MAX},
    [MC_INT16] = {"int16", INT16_MIN, INT16_MAX},
    [MC_UINT16] = {"uint16", 0, UINT16_MAX},
    [MC_INT32] = {"int32", -EXACT_LIMIT, EXACT_LIMIT},
    [MC_UINT32] = {"uint32", 0, EXACT_LIMIT},
    [MC_INT64] = {"int64", -EXACT_LIMIT, EXACT_LIMIT},
    [MC_UINT64] = {"uint64", 0, EXACT_LIMIT},
};

const char *mc_dtype_name(mc_dtype type) {
    return types[type].name;
}

mc_status mc_port_check_values(const mc_port *port, const float *values, size_t count, mc_error *error) {
    if (port->type == MC_FLOAT32)
        return MC_OK;
    float least = types[port->type].least, most = types[port->type].most;
    for (size_t i = 0; i < count; i++) {
        float value = values[i];
        if (value >= least && value <= most && value == (float)(int32_t)value)
            continue;
        bool is_inexact = most == EXACT_LIMIT && fabsf(value) > EXACT_LIMIT;
        return mc_fail(
            error, MC_INVALID,
            "'%s' is %s, and takes whole numbers from %.0f to %.0f%s, but has %.9g at position %zu",
            port->name, mc_dtype_name(port->type), least, most,
            is_inexact ? " (mcdrop computes in 32-bit floats)" : "", value, i);
    }
    return MC_OK;
}
