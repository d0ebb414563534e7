/* A dense layer with large weights, on a sequence that all samples share and each thins. */
#pragma once

#include "core/ops/op.h"

/* No less than the `sparse` kernel needs. */
size_t mc_sequence_scratch_bytes(size_t depth);
/* Whether the call is of that kind, with a low rate, and subtraction would lose no accuracy. */
bool mc_sequence_should_subtract(const mc_call *call);
/* Computes the whole call. */
void mc_sequence_subtract(const mc_call *call);
