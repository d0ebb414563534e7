#include "core/spec/spec.h"

#include <stdlib.h>
#include <string.h>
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

mc_noise_form mc_noise_form_from_name(const char *name) {
    static const char *const names[] = {
        [MC_NOISE_LOG_VARIANCE] = "log_variance", [MC_NOISE_VARIANCE] = "variance", [MC_NOISE_STD] = "std"};
    for (mc_noise_form form = MC_NOISE_LOG_VARIANCE; name && form <= MC_NOISE_STD; form++)
        if (strcasecmp(name, names[form]) == 0)
            return form;
    return MC_NOISE_NONE;
}

mc_assignment mc_assignment_split(const char *entry) {
    const char *equals = strrchr(entry, '=');
    if (!equals)
        return (mc_assignment){.value = entry};
    return (mc_assignment){entry, equals + 1, (int)(equals - entry)};
}

static bool same_key(mc_assignment a, mc_assignment b) {
    if (!a.key || !b.key)
        return a.key == b.key;
    return a.key_length == b.key_length && memcmp(a.key, b.key, (size_t)a.key_length) == 0;
}

size_t mc_assignments_find(const mc_names *entries, const char *key) {
    mc_assignment wanted = {.key = key, .key_length = key ? (int)strlen(key) : 0};
    size_t index = 0;
    while (index < entries->count && !same_key(mc_assignment_split(entries->items[index]), wanted))
        index++;
    return index;
}

const char *mc_assignments_get(const mc_names *entries, const char *key) {
    size_t index = mc_assignments_find(entries, key);
    return index < entries->count ? mc_assignment_split(entries->items[index]).value : NULL;
}

mc_task mc_spec_task(const mc_model_spec *spec, const char *output) {
    const char *name = mc_assignments_get(&spec->tasks, output);
    if (!name)
        name = mc_assignments_get(&spec->tasks, NULL);
    return name ? mc_task_from_name(name) : MC_TASK_UNKNOWN;
}

static bool is_pair(mc_assignment entry) {
    return entry.key_length > 0 && *entry.value;
}

static bool is_rate(mc_assignment entry) {
    char *end;
    float rate = strtof(entry.value, &end);
    return is_pair(entry) && !*end && rate >= 0 && rate < 1;
}

static bool is_task(mc_assignment entry) {
    return (!entry.key || is_pair(entry)) && mc_task_from_name(entry.value) != MC_TASK_UNKNOWN;
}

/* `usage` says what an entry must be. */
static mc_status check_entries(const mc_names *entries, bool (*is_right)(mc_assignment), const char *usage,
                               mc_error *error) {
    for (size_t i = 0; i < entries->count; i++) {
        mc_assignment entry = mc_assignment_split(entries->items[i]);
        if (!is_right(entry))
            return mc_fail(error, MC_INVALID, "%s, not '%s'", usage, entries->items[i]);
        for (size_t earlier = 0; earlier < i; earlier++) {
            mc_assignment other = mc_assignment_split(entries->items[earlier]);
            if (same_key(other, entry) && strcasecmp(other.value, entry.value) != 0)
                return mc_fail(error, MC_INVALID, "%s, and only one of '%s' and '%s'", usage,
                               entries->items[earlier], entries->items[i]);
        }
    }
    return MC_OK;
}

mc_status mc_spec_check(const mc_model_spec *spec, mc_error *error) {
    MC_TRY(check_entries(&spec->layers, is_pair, "{@layer} takes CUSTOM=BUILTIN, as in MCDropout=Dropout",
                         error));
    MC_TRY(check_entries(&spec->dropouts, is_rate,
                         "{@dropout} takes NAME=RATE with a rate from 0 to below 1, as in relu_1=0.25",
                         error));
    MC_TRY(check_entries(&spec->tasks, is_task,
                         "{@task} takes classification, multilabel or regression, or OUTPUT=TASK", error));
    return check_entries(&spec->output_classes, is_pair, "{@output-classes} takes OUTPUT=FILE", error);
}
