/* The "columns" of mcdrop.json: how one row of features becomes one row of numbers. Once they are read, any
 * number of threads may use them. */
#pragma once

#include "core/encode/features.h"
#include "core/encode/transform.h"

/* A feature with its steps, or a group of columns with steps for them together. */
typedef struct mc_column_recipe {
    size_t feature;
    bool nullable; /* a step of its own, or of a group around it, fills in a missing value */
    struct mc_column_recipe *members;
    size_t member_count; /* 0 for a feature */
    mc_transform *steps;
    size_t step_count;
    size_t width; /* of its result */
    size_t room;  /* the doubles that it needs meanwhile */
} mc_column_recipe;

/* What is known of a feature from all of its uses. */
typedef struct {
    bool nullable;
    const mc_category_codes *categories; /* or NULL */
} mc_feature_facts;

/* Start from {0}. */
typedef struct {
    mc_features features;
    mc_feature_facts *facts; /* for each feature */
    mc_column_recipe root;
    size_t operations; /* about how many a row takes */
    bool is_identity;  /* the row is the features' numbers, in their order */
} mc_row_transform;

/* Reads "columns", "steps" and "features". Free the result even after a failure. */
mc_status mc_row_transform_read(mc_row_transform *transform, json_t *entry, mc_error *error);
void mc_row_transform_free(mc_row_transform *transform);

/* Feature i is cells[i * stride]. `row` has room for root.room doubles, and gets root.width of them, which
 * floats can hold. `spare` is scratch. */
mc_status mc_row_transform_apply(const mc_row_transform *transform, const mc_raw *cells, size_t stride,
                                 double *row, mc_buffer *spare, mc_error *error);
