/* The part of `inspect` that tells what a model takes. */
#pragma once

#include "core/encode/encoder.h"

/* Prints a line for each key of a record. A model that takes only a plain tensor gets none. */
mc_status mc_print_features(const mc_encoder *encoder, mc_error *error);
