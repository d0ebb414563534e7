/* What a reader of a file format is given, and fills in. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/names.h"
#include "core/encode/preprocessing.h"
#include "core/graph/graph.h"
#include "core/spec/spec.h"

#define MC_MAX_MODEL_FILE_BYTES ((size_t)4 << 30)
enum { MC_NOTICE_BYTES = 320 };

typedef enum {
    MC_LOSS_UNKNOWN,     /* none saved, or a custom one */
    MC_LOSS_CATEGORICAL, /* one class of several */
    MC_LOSS_BINARY,      /* a yes or no for each output */
    MC_LOSS_REGRESSION,
} mc_loss;

/* The loss that an output was trained with. */
typedef struct {
    mc_loss kind;
    bool from_logits;
    int class_axis; /* as in the spec, if the loss names another than the last; or 0 */
    char name[64];
} mc_saved_loss;

/* A layer or node as the file has it. */
typedef struct {
    char *name, *type;
    mc_shape shape; /* of its output, batch axis included */
} mc_layer;

void mc_layers_free(mc_layer *layers, size_t count);

typedef struct {
    /* Given. */
    const mc_model_spec *spec;
    const char *path; /* NULL for a model in memory */
    mc_buffer file;   /* a reader frees it as soon as it can, to keep the peak of memory low */
    mc_graph *graph;  /* reports to `error` */
    mc_error *error;

    /* Filled in by the reader, where the file says. */
    char *name;   /* from malloc; only a name that a person chose, as in mcdrop's own metadata */
    mc_task task; /* from mcdrop's own metadata */
    mc_saved_loss losses[MC_MAX_OUTPUTS]; /* in the order of the graph's outputs */
    mc_names classes, targets;            /* of the first output */
    mc_names features;
    mc_preprocessing preprocessing;
    char *training_rows;   /* from malloc; see core/data/fingerprint.h */
    char *detector;        /* from malloc; the JSON of core/ood/detector.h */
    mc_names weight_files; /* the paths of other files that were read, each once */

    /* Set by whoever chose the reader. */
    const char *format;
    bool channels_first; /* the format's convention for images */

    /* Kept by the functions below. */
    mc_layer *layers;
    size_t layer_count;
    bool *dropouts_used; /* for each of spec->dropouts */
    uint64_t hash;
    char notice[MC_NOTICE_BYTES]; /* empty for none */
} mc_import;

/* Takes over `file`. Free the import with mc_import_free, even when this fails. */
mc_status mc_import_init(mc_import *import, const mc_model_spec *spec, const char *path, mc_buffer file,
                         mc_error *error);
void mc_import_free(mc_import *import);

/* Call with the output of each layer or node that is not a constant, and use what it returns. It lists the
 * layer for `inspect`, and unless the layer is a dropout site itself, adds the dropout that the spec asks for
 * under `name` or `alias` (or NULL). */
mc_value mc_import_layer(mc_import *import, const char *name, const char *alias, const char *type,
                         mc_value output);

/* The built-in class that the spec gives for `custom`, or NULL. */
const char *mc_import_builtin_for(const mc_import *import, const char *custom);

/* Adds bytes from outside `file` that decide the answers, such as external weights, to the version. */
void mc_import_hash(mc_import *import, const void *bytes, size_t size);

/* Notes, for `inspect` and the log, that the file is newer than any that mcdrop was tested with, as in
 * ("Keras", "3.17.0", "3.16"). */
void mc_import_note_untested(mc_import *import, const char *what, const char *version,
                             const char *newest_tested);
