/* The schema of one input. */
#include <float.h>

#include "server/api/schema.h"

static json_t *value_schema(const mc_port *port) {
    if (port->token_count)
        return mc_schema_integer(0, (json_int_t)port->token_count - 1);
    if (port->type != MC_FLOAT32)
        return mc_schema_of("integer");
    return json_pack("{sssfsf}", "type", "number", "minimum", -(double)FLT_MAX, "maximum", (double)FLT_MAX);
}

json_t *mc_schema_input(const mc_served *served) {
    const mc_port *port = &served->info->signature->inputs.items[0];
    const mc_shape *shape = &port->shape;
    json_t *forms = json_pack("[o]", mc_schema_nest(value_schema(port), shape, served->limits->max_steps));
    if (shape->rank > 1 && !mc_shape_is_dynamic(shape))
        mc_json_push(&forms,
                     mc_schema_nest(value_schema(port), &MC_SHAPE((int64_t)mc_shape_count(shape)), 0));
    return mc_schema_described(json_pack("{so}", "anyOf", forms),
                               "One input. Axes of size 1 may also be added or left out.");
}
