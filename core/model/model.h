/* A loaded model. It never changes, so any number of threads may share it. */
#pragma once

#include "core/base/names.h"
#include "core/formats/import.h"
#include "core/model/options.h"

typedef struct mc_model mc_model;

typedef struct {
    const char *name; /* of its layer */
    const char *kind; /* "dropout", "shared dropout", "alpha dropout" or "gaussian dropout" */
    float rate;
    mc_shape shape; /* of one sample's mask, batch axis included */
} mc_site;

/* A step of the plan. */
typedef struct {
    const char *layer, *operation;
    const char *method; /* how it runs, in words */
    mc_shape shape;     /* of its output, batch axis included */
} mc_step_info;

/* Names come from the user's files, and need not be valid UTF-8. */
typedef struct {
    const char *name;
    const char *format; /* "ONNX" or "Keras" */
    char version[13];   /* a prefix of `hash` */
    char hash[17];      /* of the file's bytes, the task, --layer and --dropout, in hexadecimal */
    mc_task task;
    mc_shape input_shape;  /* without the batch axis; may have MC_OPEN */
    size_t output_size;    /* entries of an answer: 2 for one sigmoid or logit; 0 if it follows the input */
    size_t token_count;    /* when the input is ids, the size of their smallest table; else 0 */
    mc_names classes;      /* none, or output_size of them */
    mc_names features;     /* none, or one for each input value */
    mc_names targets;      /* none, or for a regression output_size of them */
    char *training_rows;   /* NULL, or as in core/data/fingerprint.h */
    mc_names weight_files; /* the paths of the files beside it that hold its weights */
    size_t parameter_count;
    const mc_layer *layers;
    size_t layer_count;
    const mc_site *sites;
    size_t site_count;
    const mc_step_info *steps;
    size_t step_count;
    const char *instruction_set;  /* of the kernels */
    const char *refusal;          /* NULL, except under mc_load_options.describe_only */
    char notice[MC_NOTICE_BYTES]; /* that the file is newer than any we tested; empty for none */
} mc_model_info;

/* The model is named by its metadata or else after the file. */
mc_status mc_model_load(const char *path, const mc_load_options *options, mc_model **model, mc_error *error);
/* The same for a file in memory, which is copied; `name` stands in for the file's. */
mc_status mc_model_load_bytes(const void *bytes, size_t size, const char *name,
                              const mc_load_options *options, mc_model **model, mc_error *error);
void mc_model_free(mc_model *model);

const mc_model_info *mc_model_describe(const mc_model *model);
