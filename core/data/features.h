/* Gives a file's columns to the features of a model's encoder, for models that take more than numbers:
 * records, texts and images. Private to core/data. */
#pragma once

#include "core/data/columns.h"
#include "core/data/listing.h"

/* Whether a row is only the numbers of one tensor, which need no encoder. */
bool mc_takes_only_numbers(const mc_encoder_info *takes);
/* The names that a header should have: the features that a row needs, unless the model takes one plain
 * tensor. */
mc_status mc_feature_names(const mc_encoder *encoder, mc_names *names, mc_error *error);
/* The index of the one feature that a row needs, if it is of this kind; or MC_NOT_FOUND. */
size_t mc_only_feature(const mc_encoder *encoder, mc_feature_kind kind);

/* These two decide the columns that are inputs, if they are features. They then set columns->are_features,
 * and each slot is the index of a feature. The first goes by name. The second is for the columns that are
 * left once labels and ids are out. */
mc_status mc_features_match_names(mc_columns *columns, const mc_reader *reader, mc_error *error);
mc_status mc_features_match_rest(mc_columns *columns, const mc_reader *reader, mc_error *error);

/* Starts a record with no fields, as the row's input. */
void mc_record_start(mc_reader *reader, mc_row *row);
/* Sets a field to the contents of the image file that a cell names. */
mc_status mc_record_set_file(mc_reader *reader, size_t feature, mc_text name, mc_error *error);
