/* A port: one named, typed tensor that a model takes or gives. */
#pragma once

#include "core/base/error.h"
#include "core/base/shape.h"

/* The type that the model's file declares. Every value is held and computed as a 32-bit float. */
typedef enum {
    MC_FLOAT32,
    MC_BOOL,
    MC_INT8,
    MC_UINT8,
    MC_INT16,
    MC_UINT16,
    MC_INT32,
    MC_UINT32,
    MC_INT64,
    MC_UINT64,
} mc_dtype;

/* "float32", "bool", "int64" and so on. */
const char *mc_dtype_name(mc_dtype type);

/* Names the size of dynamic axes that must agree, such as the length of the ids and of their mask. It is a
 * position, from 1, in mc_signature.symbols; 0 for an axis that is fixed or stands alone. */
typedef uint16_t mc_symbol;

typedef struct {
    char *name;
    mc_dtype type;
    mc_shape shape; /* without the batch axis */
    mc_symbol symbols[MC_MAX_RANK];
    size_t token_count; /* when it holds ids, the size of the smallest table that they index; else 0 */
} mc_port;

/* MC_INVALID for a value that the port's type can't hold, or that a float can't hold exactly. */
mc_status mc_port_check_values(const mc_port *port, const float *values, size_t count, mc_error *error);
