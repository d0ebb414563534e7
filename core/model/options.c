#include "core/model/options.h"

#include <strings.h>

static const char *const task_names[] = {"unknown", "classification", "multilabel", "regression"};

const char *mc_task_name(mc_task task) {
    return task_names[task];
}

mc_task mc_task_from_name(const char *name) {
    for (mc_task task = MC_TASK_CLASSIFICATION; task <= MC_TASK_REGRESSION; task++)
        if (strcasecmp(name, task_names[task]) == 0)
            return task;
    return MC_TASK_UNKNOWN;
}
