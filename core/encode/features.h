/* The keys of a record, and how to find their values. Start from {0}. Once it is filled, any number of
 * threads may use it. */
#pragma once

#include "core/base/string_table.h"
#include "core/encode/encoder.h"

enum { MC_MAX_FEATURES = 1 << 20 };

typedef struct {
    mc_feature *items; /* it owns their names */
    size_t count;
    mc_string_table index;
} mc_features;

/* Finds the feature with this name, or adds a copy. An optional feature takes the kind of a later use. */
mc_status mc_features_add(mc_features *features, mc_feature feature, size_t *position, mc_error *error);
/* Its position, or MC_NOT_FOUND. */
size_t mc_features_find(const mc_features *features, const char *name, size_t length);
void mc_features_free(mc_features *features);

/* Splits a JSON object into fields[features->count]. Other keys are ignored, and an absent one is
 * MC_RAW_ABSENT. `spare` is scratch. */
mc_status mc_features_split(const mc_features *features, const mc_raw *object, mc_raw *fields,
                            mc_buffer *spare, mc_error *error);
/* Finds one member of a JSON object, or gives MC_RAW_ABSENT. */
mc_status mc_object_get(const mc_raw *object, const char *name, mc_raw *member, mc_buffer *spare,
                        mc_error *error);
/* Names the features that are absent and not optional, if there are any. */
mc_status mc_features_require(const mc_features *features, const mc_raw *fields, mc_error *error);

/* "'age', 'city' and 3 more", for messages. */
typedef struct {
    char text[1024];
} mc_feature_list;
mc_feature_list mc_features_list(const mc_features *features);
mc_feature_list mc_encoder_list(const mc_encoder *encoder);

/* Puts the feature's name before the error's message, and yields `status`. */
mc_status mc_feature_blame(const char *name, mc_status status, mc_error *error);
