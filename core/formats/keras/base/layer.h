/* A layer of a Keras model, its class, and how a class reads a layer's config and weights.
 *
 * Nothing here returns a status. A refusal is recorded in the reader, and the caller gets a harmless value
 * and carries on, so that one message can list all that is wrong. Not thread-safe. */
#pragma once

#include "core/formats/import.h"
#include "core/formats/keras/base/archive.h"
#include "core/formats/keras/base/dtype.h"
#include "core/formats/keras/base/json.h"
#include "core/formats/keras/base/schema.h"

enum {
    MC_KERAS_MAX_LAYERS = 20000,
    MC_KERAS_MAX_DEPTH = 24,   /* of models and wrappers inside each other */
    MC_KERAS_MAX_WEIGHTS = 10, /* of one layer, without its children's */
    MC_KERAS_MAX_INTEGER = 1 << 30,
};

/* A version of Keras, as a number that compares. */
#define MC_KERAS(major, minor) ((major)*1000 + (minor))

typedef struct mc_keras_layer mc_keras_layer;
typedef struct mc_keras_call mc_keras_call;

typedef struct {
    const char *names; /* separated by spaces */
    /* Optional. Sees the config alone: declares weights, adds children and refuses options. */
    void (*prepare)(mc_keras_layer *layer);
    /* Adds one call of the layer to the graph, and returns its first output. */
    mc_value (*translate)(mc_keras_call *call);
    int variant;     /* tells apart the classes that share functions */
    bool keeps_mask; /* the output has the input's mask, unless `translate` sets another */
} mc_keras_class;

/* The `training` argument of the innermost call that has one. */
typedef enum { MC_KERAS_TRAINING_UNSET, MC_KERAS_TRAINING_OFF, MC_KERAS_TRAINING_ON } mc_keras_training;

/* An input or an output of the outermost model. */
typedef struct {
    char name[200];  /* its key, if the model has a dict of them, or else its layer's name */
    size_t position; /* among the model's tensors in Keras's order, which sorts the keys of a dict */
    /* The rest is for an input: see inputs.h. */
    mc_shape shape; /* with a batch of one */
    mc_keras_dtype dtype;
    mc_value value; /* once the graph takes it as it is */
    int encodings;  /* the other ports that are made of it */
    bool has_pixel_scale;
} mc_keras_port;

typedef struct {
    mc_import *import;
    mc_graph *graph;
    mc_keras_archive *archive;
    int version, oldest_version; /* the same, unless the file tells only a range: see mc_keras_since */
    bool tf_keras; /* Keras 2 as part of TensorFlow, and not the separate package that ended with 2.3 */
    mc_keras_layer *newest; /* all layers are on this list, which owns them */
    size_t layer_count;
    json_t *refusals;    /* each message, with the layers that it is about */
    json_t *data_format; /* of the latest layer in the config that has one */
    size_t work;         /* see mc_keras_spend */
    bool translating;    /* from then on the first refusal fails the graph */
    bool past_dropout;   /* a call so far has added dropout */
    bool has_lookups;
    mc_keras_port *inputs;
    size_t input_count;
    /* What the enclosing calls ask of the layers inside. */
    mc_keras_training training;
    bool steps_in_batch;
} mc_keras_reader;

typedef struct {
    const char *name; /* "kernel", or "cell/kernel" for one that a zip keeps in the folder "cell" */
    bool trainable;
    bool is_path; /* the name is a path in the layer's folder, in place of a numbered variable */
    mc_keras_array *array;
} mc_keras_slot;

struct mc_keras_layer {
    mc_keras_reader *reader;
    const mc_keras_class *class;   /* NULL if it was refused */
    const mc_keras_schema *schema; /* NULL for an operation */
    mc_keras_dtype dtype;          /* that its policy computes in; of an InputLayer, the input's */
    const char *result_dtype;      /* as Keras 3 recorded it at a use of the layer's output, or NULL */
    json_t *entry, *config;        /* borrowed: {"class_name": ..., "config": ...} and that config */
    const char *name, *type;       /* as the file has them */
    char label[200];               /* the name, after those of the models around it */
    bool only_reshapes;            /* given one value, it returns that */
    bool custom;                   /* read as `class` because of `layer` */
    /* Where a zip keeps its weights, under its parent's. A listed child has a folder of its own in there. */
    const char *folder;
    bool listed;
    int depth;
    mc_keras_slot slots[MC_KERAS_MAX_WEIGHTS];
    int slot_count;
    mc_keras_layer *first_child, *last_child, *next_sibling, *older;
    mc_keras_layer *same_as; /* the first appearance of a layer that two models share */
};

/* Records "layer 'LABEL' (TYPE): message". Returns MC_NO_VALUE. */
mc_value mc_keras_refuse(mc_keras_layer *layer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Options. One that is missing gives `fallback`, as does a null that is not a flag. A wrong type is refused.
 */
bool mc_keras_flag(mc_keras_layer *layer, const char *key, bool fallback);
const char *mc_keras_text(mc_keras_layer *layer, const char *key, const char *fallback);
float mc_keras_real(mc_keras_layer *layer, const char *key, float fallback);
int64_t mc_keras_integer(mc_keras_layer *layer, const char *key, int64_t fallback);
/* A required size, of at least 1. */
int64_t mc_keras_size(mc_keras_layer *layer, const char *key);
/* `count` sizes, given as a list or as one for all. A `fallback` of 0 makes the option required. */
void mc_keras_sizes(mc_keras_layer *layer, const char *key, int count, int64_t fallback, int64_t *sizes);
/* The position of the option among `choices`, which end with NULL. The first is the default. */
int mc_keras_choice(mc_keras_layer *layer, const char *key, const char *const *choices);
bool mc_keras_channels_first(mc_keras_layer *layer);
/* Refuses the option if it is set to anything that Python finds true. */
void mc_keras_forbid(mc_keras_layer *layer, const char *key, const char *way_out);

/* The same for values from anywhere, which a refusal calls `what`. In a shape, null is MC_DYNAMIC. */
int64_t mc_keras_to_integer(mc_keras_layer *layer, const json_t *value, const char *what);
mc_shape mc_keras_to_shape(mc_keras_layer *layer, json_t *list, const char *what);

/* Declares the next weight, in the order in which Keras creates them. A statistic is never trained. */
void mc_keras_declare(mc_keras_layer *layer, const char *name);
void mc_keras_declare_statistic(mc_keras_layer *layer, const char *name);
/* Declares what a zip has at this path in the layer's folder, after any other weights. */
void mc_keras_declare_by_path(mc_keras_layer *layer, const char *path);
/* NULL if it was not declared. */
mc_keras_array *mc_keras_slot_array(const mc_keras_layer *layer, const char *name);
/* The weight, which must have this shape; MC_NO_VALUE if it was not declared. */
mc_value mc_keras_weight(mc_keras_layer *layer, const char *name, mc_shape shape);
