/* Functions that a model applies outside any layer: keras.ops in Keras 3, and TensorFlow's in Keras 2. One
 * table serves both. operation_call.c matches a call's arguments and types to a row of it. */
#pragma once

#include "core/formats/keras/base/call.h"

enum { MC_KERAS_MAX_PARAMETERS = 4 };

/* A call with its arguments in the order of the operation's parameters. One not given is NULL. */
typedef struct {
    mc_keras_call *call;
    const char *name;
    int variant;
    mc_value x; /* the first argument */
    json_t *values[MC_KERAS_MAX_PARAMETERS];
    mc_keras_dtype operand_dtype;
} mc_keras_bound;

typedef struct {
    const char *names;
    const char *parameters[MC_KERAS_MAX_PARAMETERS]; /* each with all the names that it goes by */
    mc_value (*translate)(const mc_keras_bound *op);
    int variant;
} mc_keras_operation;

/* By the function's name in snake case, or NULL. */
const mc_keras_operation *mc_keras_find_operation(const char *name);
/* Whether it has no parameter but its one or two operands. */
bool mc_keras_is_elementwise(const mc_keras_operation *operation);
