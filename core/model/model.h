/* A loaded model. It never changes, so any number of threads may share it. */
#pragma once

#include "core/base/names.h"
#include "core/encode/encoder.h"
#include "core/formats/import.h"
#include "core/heads/head.h"
#include "core/ood/detector.h"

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

/* One of the model's outputs, as it is answered. */
typedef struct {
    const char *name;
    const mc_head *head; /* NULL, with an unknown task, in a model that is only described */
    mc_task task;
    mc_shape shape;     /* of its mean: no batch axis, and any classes last; may be dynamic */
    size_t size;        /* the values in that shape; 0 if it is dynamic */
    size_t class_count; /* the classes or labels of a position: 2 for one logit, and 0 for a regression */
    mc_names classes;   /* none, or class_count of them */
    mc_names targets;   /* none, or for a regression `size` of them */
} mc_output_info;

/* Names come from the user's files, and need not be valid UTF-8. */
typedef struct {
    const char *name;
    const char *format; /* "ONNX" or "Keras" */
    char version[13];   /* a prefix of `hash` */
    char hash[17];      /* of the file's bytes and the spec, in hexadecimal */
    uint64_t file_hash; /* of the network's own files alone */
    const char *path;   /* of the first of those, or of their folder; NULL for a model in memory */
    const mc_signature *signature;
    const mc_encoder *encoder;
    const mc_observer *observer;   /* NULL unless the spec asked for one, or there is a detector */
    const mc_detector *detector;   /* the model's own, or NULL */
    const mc_output_info *outputs; /* in the order of the signature's */
    size_t output_count;
    size_t member_count; /* 1 unless it is an ensemble */

    mc_names features;     /* none, or one for each value of the only input */
    char *training_rows;   /* NULL, or as in core/data/fingerprint.h */
    mc_names weight_files; /* the paths of other files that were read, each once */
    size_t parameter_count;
    size_t weight_bytes; /* in memory, where convolutions may keep a second form of theirs */
    const mc_layer *layers;
    size_t layer_count;
    const mc_site *sites;
    size_t site_count;
    const mc_step_info *steps;
    size_t step_count;
    const char *instruction_set;  /* of the kernels */
    const char *refusal;          /* NULL, except under mc_model_spec.describe_only */
    char notice[MC_NOTICE_BYTES]; /* that the file is newer than any we tested; empty for none */
} mc_model_info;

/* The model is named by its metadata or else after the file. */
mc_status mc_model_load(const char *path, const mc_model_spec *spec, mc_model **model, mc_error *error);
/* The same for a file in memory, which is copied; `name` stands in for the file's. */
mc_status mc_model_load_bytes(const void *bytes, size_t size, const char *name, const mc_model_spec *spec,
                              mc_model **model, mc_error *error);
void mc_model_free(mc_model *model);

const mc_model_info *mc_model_describe(const mc_model *model);
