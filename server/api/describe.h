/* A model as JSON. Both return a new reference, or NULL without memory. */
#pragma once

#include <jansson.h>

#include "server/api/served.h"

/* What /model and `mcdrop inspect --json` share. */
json_t *mc_describe_model(const mc_loaded *loaded, const char *name);
/* The body of /model. */
json_t *mc_describe_served(const mc_served *served);
