#include "server/api/schema.h"

json_t *mc_schema_of(const char *type) {
    return json_pack("{ss}", "type", type);
}

json_t *mc_schema_reference(const char *name) {
    return json_pack("{ss+}", "$ref", "#/components/schemas/", name);
}

json_t *mc_schema_described(json_t *schema, const char *text) {
    mc_json_put(&schema, "description", json_string(text));
    return schema;
}

json_t *mc_schema_integer(json_int_t least, json_int_t most) {
    return json_pack("{sssIsI}", "type", "integer", "minimum", least, "maximum", most);
}

json_t *mc_schema_list(json_t *item, size_t least, size_t most) {
    return json_pack("{sssosIso*}", "type", "array", "items", item, "minItems", (json_int_t)least, "maxItems",
                     most ? json_integer((json_int_t)most) : NULL);
}

json_t *mc_schema_nest(json_t *item, const mc_shape *shape, size_t max_steps) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t size = shape->dims[axis];
        item = size == MC_DYNAMIC ? mc_schema_list(item, 1, max_steps)
                                  : mc_schema_list(item, (size_t)size, (size_t)size);
    }
    return item;
}

json_t *mc_schema_object(void) {
    return json_pack("{sss{}s[]sb}", "type", "object", "properties", "required", "additionalProperties",
                     false);
}

void mc_schema_add(json_t **object, const char *name, json_t *schema, bool required) {
    if (json_object_set_new(json_object_get(*object, "properties"), name, schema) != 0 ||
        (required && json_array_append_new(json_object_get(*object, "required"), json_string(name)) != 0)) {
        json_decref(*object);
        *object = NULL;
    }
}
