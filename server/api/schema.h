/* Builds JSON Schemas for the OpenAPI document. Each function takes over the new values that it is given, and
 * returns a new one, or NULL if one of them is NULL. */
#pragma once

#include "core/json/print.h"
#include "server/api/served.h"

json_t *mc_schema_of(const char *type);
json_t *mc_schema_reference(const char *name);
json_t *mc_schema_described(json_t *schema, const char *text);
json_t *mc_schema_integer(json_int_t least, json_int_t most);
/* `most` is 0 for no bound. */
json_t *mc_schema_list(json_t *item, size_t least, size_t most);
/* Lists nested as the shape, where a dynamic axis has up to `max_steps` items, or any number for 0. */
json_t *mc_schema_nest(json_t *item, const mc_shape *shape, size_t max_steps);

/* An object that has no other keys than those that are added to it. */
json_t *mc_schema_object(void);
void mc_schema_add(json_t **object, const char *name, json_t *schema, bool required);

/* What `input` may be. In schema_input.c. */
json_t *mc_schema_input(const mc_served *served);
/* Adds the keys of one input's prediction to an object. In schema_answer.c. */
void mc_schema_add_prediction(json_t **object, const mc_served *served);
