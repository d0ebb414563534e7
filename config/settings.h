/* What the user asked for, by flag, MCD_ variable or JSON file, in that order of precedence. Each field has
 * one row in config/table.c. Once read, the settings never change, so threads may share them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "config/server.h"
#include "core/base/names.h"
#include "core/request/parameters.h"

/* Bits, so that a row can name several commands. */
typedef enum {
    MC_SERVE = 1 << 0,
    MC_INSPECT = 1 << 1,
    MC_PREDICT = 1 << 2,
    MC_EVALUATE = 1 << 3,
    MC_CALIBRATE = 1 << 4,
    MC_TRAIN = 1 << 5,
    MC_HEALTH = 1 << 6,
} mc_command_id;

enum { MC_MOST_TRAINED_MEMBERS = 16 };
enum { MC_MAX_SETTINGS = 128 };

/* A setting that was not given has its row's default, or else is 0 or NULL. Numbers are within their row's
 * range, and a choice is one of its row's words, in lower case. */
typedef struct {
    mc_command_id command;
    char *config;

    /* The model. */
    char *model, *architecture, *classes, *calibration, *name;
    char *aleatoric, *sites;
    char *features, *tokenizer, *pixels, *resize;
    uint64_t class_axis;
    char *encoding; /* of --classes and of data files */
    mc_names ensemble, layers, dropouts, tasks, outputs, output_classes;

    /* Sampling. */
    uint64_t threads; /* never 0 */
    mc_parameters parameters;

    /* Data files. */
    mc_names files; /* the operands of `predict` */
    char *data, *labels, *target, *id, *ood;
    char *separator, *decimal, *header;
    mc_names ignore, keep, output_labels, output_targets;
    double ignore_label;

    /* Results. */
    bool json;
    char *report, *out;
    uint64_t top;
    char *by;

    /* Training. */
    char *hidden, *scaling;
    double rate, input_rate, learning_rate, weight_decay;
    uint64_t epochs, batch_size, members;

    /* The service. */
    char *models;
    mc_address address;
    mc_route_aliases routes;
    mc_access_settings access;
    mc_request_limits limits;
    mc_capacity capacity;
    mc_timeouts timeouts;
    bool watch;
    double watch_interval_s;
    mc_log_settings log;

    bool given[MC_MAX_SETTINGS]; /* by row; see mc_setting_given */
} mc_settings;

/* Reads the arguments that follow the command's name, the environment and the file of --config. A failure is
 * wrong usage. Free the settings even then. */
mc_status mc_settings_read(mc_command_id command, int argument_count, char *const *arguments,
                           mc_settings *settings, mc_error *error);
void mc_settings_free(mc_settings *settings);

/* Whether the user gave it, in any of the three ways: mc_setting_given(settings, epochs). */
#define mc_setting_given(settings, field) mc_setting_given_at(settings, offsetof(mc_settings, field))
bool mc_setting_given_at(const mc_settings *settings, size_t offset);
