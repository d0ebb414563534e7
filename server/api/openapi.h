/* The body of /openapi.json: server/api/openapi.json, with the schemas that depend on the model filled in. */
#pragma once

#include <jansson.h>

#include "server/api/registry.h"

/* A new reference, or NULL without memory. */
json_t *mc_openapi(const mc_registry *registry, bool needs_key);
