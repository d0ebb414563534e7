/* What a user may say about a model file, beyond what it holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { MC_TASK_UNKNOWN, MC_TASK_CLASSIFICATION, MC_TASK_MULTILABEL, MC_TASK_REGRESSION } mc_task;

/* "classification", "multilabel", "regression" or "unknown". */
const char *mc_task_name(mc_task task);
/* The reverse, in any letter case; MC_TASK_UNKNOWN for other text. */
mc_task mc_task_from_name(const char *name);

/* Borrowed for the length of the load. All of it is optional. */
typedef struct {
    mc_task task;
    const char *const *layers; /* each "CUSTOM=BUILTIN" */
    size_t layer_count;
    const char *const *dropouts; /* each "NODE=RATE" */
    size_t dropout_count;
    const char *classes_path;
    const char *encoding; /* of that file; NULL for UTF-8 */
    /* Loads a model that has no dropout or no known task, for `inspect`. mc_model_info.refusal says why it
     * can't be sampled. */
    bool describe_only;
} mc_load_options;
