/* The inside of an encoder. A recipe fills a port from features: each kind is one file, with an
 * mc_recipe_kind. */
#pragma once

#include "core/encode/build.h"
#include "core/encode/columns.h"

typedef struct mc_recipe mc_recipe;

/* The buffers of mc_encoded.scratch. */
enum { MC_SCRATCH_FIELDS, MC_SCRATCH_CELLS, MC_SCRATCH_ROW, MC_SCRATCH_STRING, MC_SCRATCH_BYTES };

/* One input on its way through the recipes. */
typedef struct {
    const mc_encoder *encoder;
    const mc_encode_options *options;
    const mc_raw *fields; /* for each of the encoder's features */
    const mc_raw *rows;   /* in their place: a list or tensor, for a model whose only recipe has columns */
    mc_encoded *out;
    mc_error *error;
} mc_encoding_call;

typedef struct {
    /* Checks the recipe against its port, and adds its features to the encoder. */
    mc_status (*bind)(mc_recipe *recipe, mc_encoder *encoder, const mc_encoder_settings *settings,
                      mc_error *error);
    /* The cost for an input of this many bytes, or values. Only an image recipe is given the call's fields.
     */
    mc_status (*probe)(const mc_recipe *recipe, const mc_encoding_call *call, size_t input_size,
                       mc_encode_cost *cost);
    /* Appends a tensor for each of its ports, in their order here. */
    mc_status (*encode)(const mc_recipe *recipe, const mc_encoding_call *call);
    /* Adds what it knows to the objects of `features`, a list with one for each of the encoder's. */
    bool (*describe)(const mc_recipe *recipe, json_t *features);
} mc_recipe_kind;

extern const mc_recipe_kind mc_recipe_tensor, mc_recipe_table, mc_recipe_text, mc_recipe_image;

typedef enum { MC_POOL_ROWS_SUM, MC_POOL_ROWS_MAX, MC_POOL_ROWS_NONE } mc_row_pooling;

typedef struct {
    mc_row_transform transform;
    size_t *sources; /* for each of the transform's features, the encoder's; NULL if one key holds the rows */
    int64_t rows;    /* MC_DYNAMIC for any number */
    size_t rows_a_step; /* of the port's dynamic axis */
    mc_row_pooling pooling;
    bool columns_first;
} mc_table_recipe;

typedef struct {
    mc_tokenizer *tokenizer;
    mc_text_mode mode;
    size_t max_tokens; /* or 0 */
    bool always_truncate, is_padding_stated;
    mc_sequence_padding padding; /* its length is 0 for a text that runs at its own */
    char *mask_name, *type_name;
    const mc_port *mask, *types; /* or NULL */
    size_t pair_feature;         /* or MC_NOT_FOUND */
} mc_text_recipe;

typedef struct {
    mc_image_options options; /* `scale.factor` is 0 until it is stated */
    bool is_method_stated;
    bool is_hint; /* it only states the scale, and gives way to any other recipe for its port */
} mc_image_recipe;

struct mc_recipe {
    const mc_recipe_kind *kind;
    json_t *entry;                  /* of "inputs", which `bind` reads; NULL from a reader's typed call */
    char *port_name, *feature_name; /* NULL for the default */
    const mc_port *port;
    size_t feature;
    mc_port_origin origin; /* it owns the columns */
    mc_table_recipe table;
    mc_text_recipe text;
    mc_image_recipe image;
};

struct mc_encoder {
    mc_encoder_info info;
    const mc_signature *signature;
    mc_features features;
    mc_recipe *recipes;
    size_t recipe_count;
    size_t *places;      /* for each port, the position of its tensor among those that the recipes append */
    bool needs_ordering; /* some port's place is not its own */
    uint64_t hash;
    bool takes_images;
    size_t only_feature; /* the one that is not optional, or MC_NOT_FOUND */
    mc_shape row_shape;  /* what info.tensor_shape may point to */
};

/* A new recipe at the end of the list. The names may be NULL. */
mc_status mc_recipe_add(mc_preprocessing *preprocessing, const mc_recipe_kind *kind, const char *port,
                        const char *feature, mc_recipe **recipe, mc_error *error);
void mc_recipe_free(mc_recipe *recipe);
/* These are for a recipe that is bound. The first sets its origin. */
mc_status mc_recipe_trace(mc_recipe *recipe, const mc_encoder *encoder, mc_error *error);
mc_status mc_recipe_hash(const mc_recipe *recipe, const mc_encoder *encoder, uint64_t *hash, mc_error *error);

/* ---- For `bind` */

/* Adds the recipe's one feature, under its stated name or else `usual_name`. */
mc_status mc_recipe_add_feature(mc_recipe *recipe, mc_encoder *encoder, const char *usual_name,
                                mc_feature_kind kind, mc_error *error);
/* The port that a text's ids go to when none is stated, or NULL. */
const mc_port *mc_text_port(const mc_ports *ports);
/* Whether its shape is that of an image with a channel axis, or with `grey`, of one without. */
bool mc_port_is_image(const mc_port *port, bool grey);
/* Whether an image recipe would bind as it stands. */
bool mc_image_fits(const mc_recipe *recipe, const mc_encoder_settings *settings);

/* ---- For `encode` */

/* Empties a scratch buffer, and gives room for this many items in it, or NULL. */
void *mc_call_scratch(const mc_encoding_call *call, int which, size_t count, size_t item_bytes);
/* Room for the next tensor, or NULL. */
float *mc_call_reserve(const mc_encoding_call *call, size_t count);
/* Checks and keeps the tensor that was written there. */
mc_status mc_call_commit(const mc_encoding_call *call, const mc_port *port, const mc_shape *shape);
/* Marks the call's error as one of shape, and yields MC_INVALID. */
#define mc_call_fail_shape(call, ...)                                                                        \
    ((call)->out->wrong_shape = true, mc_fail((call)->error, MC_INVALID, __VA_ARGS__))

/* The port's shape with `size` in its dynamic axis, if it has one. */
mc_shape mc_port_shape_with(const mc_port *port, size_t size);
int mc_port_dynamic_axes(const mc_port *port);

/* Appends a value that is the port's tensor as it is. */
mc_status mc_tensor_encode(const mc_port *port, const mc_raw *value, const mc_encoding_call *call);
/* The most values that such a tensor has. */
size_t mc_tensor_most_values(const mc_port *port, size_t input_size);
/* Whether it is binary, or a JSON list that begins with a number. */
bool mc_raw_is_tensor(const mc_raw *value);

/* ---- For `describe` */

/* Sets a key of the object at `feature`, and takes over the value. False without memory. */
static inline bool mc_feature_set(json_t *features, size_t feature, const char *key, json_t *value) {
    return json_object_set_new(json_array_get(features, feature), key, value) == 0;
}
/* A list with {"name", "kind"} for each, or NULL. */
json_t *mc_features_json(const mc_features *features);
