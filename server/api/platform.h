/* What the platforms' protocol has beside mc_platform_protocol. */
#pragma once

#include <jansson.h>

#include "server/api/inference.h"

/* Chooses between JSON and JSON Lines, once the content type is set. `accept` may be NULL. */
mc_status mc_platform_negotiate(mc_inference *inference, const char *accept);

/* The whole answer in TensorFlow Serving's columnar form: {"outputs": {KEY: [VALUE, ...], ...}}. */
void mc_platform_write_columns(const mc_inference *inference, mc_buffer *out);

/* TensorFlow Serving's documents: new references, or NULL without memory. */
json_t *mc_platform_status(const mc_served *served);
json_t *mc_platform_metadata(const mc_served *served);
