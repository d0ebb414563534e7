#include "server/api/registry.h"

#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/json/print.h"
#include "server/api/openapi.h"

#define VERSIONS "/versions/"

enum { MAX_LISTED_NAMES = 50 };

void mc_registered_clear(mc_registered *model) {
    free(model->name);
    free(model->error);
    mc_served_release(model->served);
    mc_model_counts_release(model->counts);
}

static bool copy(const mc_registered *from, mc_registered *to) {
    *to = *from;
    to->name = strdup(from->name);
    to->error = from->error ? strdup(from->error) : NULL;
    to->served = from->served ? mc_served_hold(from->served) : NULL;
    to->counts = mc_model_counts_hold(from->counts);
    return to->name && (to->error || !from->error);
}

static bool write_lists(mc_registry *registry) {
    json_t *served = json_array(), *failed = json_array(), *names = json_array();
    for (const mc_registered *model = registry->models; model < registry->models + registry->count; model++) {
        if (model->error)
            mc_json_push(&failed, json_pack("{soso}", "name", mc_json_text(model->name), "error",
                                            mc_json_text(model->error)));
        if (!model->served)
            continue;
        const mc_model_info *info = model->served->info;
        mc_json_push(&served, json_pack("{sossss}", "name", mc_json_text(model->name), "version",
                                        info->version, "task", mc_task_name(info->outputs[0].task)));
        mc_json_push(&names, mc_json_text(model->name));
    }
    bool written =
        mc_write_document(&registry->list, json_pack("{soso}", "models", served, "failed", failed));
    return mc_write_document(&registry->v1_list, json_pack("{so}", "models", names)) && written;
}

static bool fill(mc_registry *registry, const mc_registered *const *models, size_t count, bool needs_key) {
    registry->models = calloc(count + 1, sizeof *registry->models);
    if (!registry->models)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!copy(models[i], &registry->models[registry->count++]))
            return false;
        registry->served_count += models[i]->served != NULL;
    }
    /* A model that is broken for now must not make /predict stand for another. */
    if (count == 1 && registry->served_count == 1)
        registry->only = registry->models;
    return write_lists(registry) && mc_write_document(&registry->openapi, mc_openapi(registry, needs_key));
}

mc_status mc_registry_new(const mc_registered *const *models, size_t count, bool is_folder, bool needs_key,
                          mc_registry **result, mc_error *error) {
    mc_registry *registry = aligned_alloc(_Alignof(mc_registry), sizeof *registry);
    if (!registry)
        return mc_fail_memory(error);
    *registry = (mc_registry){.is_folder = is_folder, .holders = 1};
    if (!fill(registry, models, count, needs_key)) {
        mc_registry_release(registry);
        return mc_fail_memory(error);
    }
    *result = registry;
    return MC_OK;
}

mc_registry *mc_registry_hold(mc_registry *registry) {
    registry->holders++;
    return registry;
}

void mc_registry_release(mc_registry *registry) {
    if (!registry || --registry->holders)
        return;
    for (size_t i = 0; i < registry->count; i++)
        mc_registered_clear(&registry->models[i]);
    free(registry->models);
    mc_buffer_free(&registry->list);
    mc_buffer_free(&registry->v1_list);
    mc_buffer_free(&registry->openapi);
    free(registry);
}

/* Moves past `word` if the name starts with it. */
static bool skip(mc_path_name *name, const char *word) {
    size_t length = strlen(word);
    if (name->length < length || memcmp(name->text, word, length) != 0)
        return false;
    *name = (mc_path_name){name->text + length, name->length - length};
    return true;
}

static bool is_named(const mc_registered *model, mc_path_name name) {
    if (!skip(&name, model->name))
        return false;
    if (model->served && skip(&name, VERSIONS) && !skip(&name, model->served->info->version))
        return false;
    return name.length == 0;
}

static void list_in_problem(const mc_registry *registry, mc_problem *problem) {
    size_t listed = 0;
    for (const mc_registered *model = registry->models; model < registry->models + registry->count; model++)
        if (model->served && listed++ < MAX_LISTED_NAMES)
            mc_problem_set(problem, MC_PROBLEM_NOT_FOUND, "%s%s '%s' (version %s)",
                           mc_problem_message(problem), listed == 1 ? "; this server has" : ",", model->name,
                           model->served->info->version);
    if (listed == 0 || listed > MAX_LISTED_NAMES)
        mc_problem_set(problem, MC_PROBLEM_NOT_FOUND, "%s; /models lists them all",
                       mc_problem_message(problem));
}

const mc_registered *mc_registry_find(const mc_registry *registry, mc_path_name name, mc_problem *problem) {
    if (!name.text && registry->only)
        return registry->only;
    for (size_t i = 0; name.text && i < registry->count; i++) {
        const mc_registered *model = &registry->models[i];
        if (!is_named(model, name))
            continue;
        if (model->served)
            return model;
        mc_problem_set(problem, MC_PROBLEM_NOT_FOUND, "the model '%s' failed to load: %s", model->name,
                       model->error);
        return NULL;
    }
    if (name.text)
        mc_problem_set(problem, MC_PROBLEM_NOT_FOUND, "there is no model '%.*s'",
                       (int)mc_size_min(name.length, 100), name.text);
    else
        mc_problem_set(problem, MC_PROBLEM_NOT_FOUND,
                       "name a model, as in /models/NAME or /models/NAME/predict");
    list_in_problem(registry, problem);
    return NULL;
}
