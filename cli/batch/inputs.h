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
mc_read_options mc_read_options_for(const mc_settings *settings, mc_read_role role, const mc_model *model);

/* Counts the lines that were not rows, if any, on standard error. */
void mc_report_skipped(const mc_reader *reader);
