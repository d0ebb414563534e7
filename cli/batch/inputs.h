/* Opens the data files that the settings name. */
#pragma once

#include "config/settings.h"
#include "core/data/reader.h"
#include "core/model/model.h"

/* Each returns NULL, or why the settings are wrong usage. */
const char *mc_check_reading(const mc_settings *settings);
/* The same, for a command that needs --data and its labels. */
const char *mc_check_labelled(const mc_settings *settings);

/* `model` is NULL for training. */
mc_status mc_open_data(const char *path, mc_read_role role, const mc_settings *settings,
                       const mc_model_info *model, mc_reader **reader, mc_error *error);

/* Counts the lines that were not rows, if any, on standard error. */
void mc_report_skipped(const mc_reader *reader);

/* The rows of --data, with the labels of --labels or --target. Start from {0}. */
typedef struct {
    mc_reader *reader, *label_reader; /* the second is NULL without --labels */
    mc_labels labels;
} mc_labelled;

/* Reads a separate file of labels at once. Then read the data with `labels` as the place for its own, and
 * call mc_labelled_align. Close it even after a failure. */
mc_status mc_labelled_open(mc_labelled *data, const mc_settings *settings, const mc_model_info *model,
                           mc_error *error);
/* Joins the labels to the rows by id if both files have ids, and otherwise pairs them in order. */
mc_status mc_labelled_align(mc_labelled *data, size_t rows, const mc_ids *ids, mc_error *error);
void mc_labelled_close(mc_labelled *data);
