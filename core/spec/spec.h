/* A model's spec: what a user may say about a model file, beyond what the file holds. */
#pragma once

#include <jansson.h>

#include "core/base/folder.h"
#include "core/base/names.h"

typedef enum { MC_TASK_UNKNOWN, MC_TASK_CLASSIFICATION, MC_TASK_MULTILABEL, MC_TASK_REGRESSION } mc_task;

/* "classification", "multilabel", "regression" or "unknown". */
const char *mc_task_name(mc_task task);
/* The reverse, in any letter case; MC_TASK_UNKNOWN for other text. */
mc_task mc_task_from_name(const char *name);

/* How a regression states the noise that it predicts. */
typedef enum { MC_NOISE_NONE, MC_NOISE_LOG_VARIANCE, MC_NOISE_VARIANCE, MC_NOISE_STD } mc_noise_form;

/* Of "log_variance", "variance" or "std"; MC_NOISE_NONE for NULL or other text. */
mc_noise_form mc_noise_form_from_name(const char *name);

/* All of it is optional, and borrowed for the length of the load. */
typedef struct {
    /* Reading the file. */
    const char *architecture; /* the path of the JSON that belongs to a Keras file of weights only */
    mc_names layers;          /* each "CUSTOM=BUILTIN" */

    const char *name; /* in place of the one in the file, or of the file */

    /* Inputs. */
    const char *features, *tokenizer; /* the paths of their files */
    const char *pixels, *resize;      /* as core/image names them */
    bool takes_levels;                /* a fact that the file leaves out: its input is pixels from 0 to 255 */
    json_t *preprocessing;            /* an object with the "inputs" and "targets" of a model folder */
    mc_folder *folder;                /* that folder */

    /* Sampling. */
    mc_names dropouts; /* each "NAME=RATE" */
    bool last_sites_only;
    bool is_member; /* of an ensemble: it needs no dropout, and can't be sampled alone */

    /* Outputs. */
    mc_names outputs; /* those to answer with, in this order; none for all */
    mc_names tasks;   /* each "TASK", for every output, or "OUTPUT=TASK" */
    mc_noise_form noise_form;
    int class_axis;          /* counted with the batch axis, or from the end; 0 to find it in the graph */
    const char *classes;     /* the path of a file of class names */
    mc_names output_classes; /* each "OUTPUT=PATH" */
    const char *encoding;    /* of those files; NULL for UTF-8 */

    /* Noticing inputs that are out of distribution. */
    bool observes;        /* give the model an observer, for a calibration's detector or to fit one */
    const char *detector; /* the JSON of a detector that the file leaves out */

    /* Loads a model that has no dropout or no known task, for `inspect`. mc_model_info.refusal says why it
     * can't be sampled. */
    bool describe_only;
} mc_model_spec;

/* Checks the form of each entry of the lists. The rest of this file is for a spec that has passed. */
mc_status mc_spec_check(const mc_model_spec *spec, mc_error *error);

/* An entry "KEY=VALUE". The key may hold '=' itself, and is not terminated. */
typedef struct {
    const char *key, *value; /* the key is NULL when there is no '=' */
    int key_length;
} mc_assignment;
mc_assignment mc_assignment_split(const char *entry);

/* The index of the first entry with this key, which may be NULL, or else the count. */
size_t mc_assignments_find(const mc_names *entries, const char *key);
/* The value of that entry, or NULL. */
const char *mc_assignments_get(const mc_names *entries, const char *key);

/* The task given for this output, or else for all; `output` may be NULL. */
mc_task mc_spec_task(const mc_model_spec *spec, const char *output);
