#include "server/reload.h"

#include <malloc.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "config/model_list.h"
#include "config/spelling.h"
#include "core/base/sizes.h"
#include "core/json/print.h"
#include "server/http/loop.h"

enum { FIRST_LOAD_ATTEMPTS = 5 };

/* Gives the loops a registry of the sources as they are now. One that has not been tried yet is left out. */
static mc_status publish(mc_reloader *reloader, mc_error *error) {
    mc_service *service = reloader->service;
    const mc_registered **models = calloc(reloader->count + 1, sizeof(const mc_registered *));
    if (!models)
        return mc_fail_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < reloader->count; i++)
        if (reloader->sources[i]->model.served || reloader->sources[i]->model.error)
            models[count++] = &reloader->sources[i]->model;
    mc_registry *registry;
    mc_status status = mc_registry_new(models, count, service->settings->models,
                                       service->access.key_digests.size, &registry, error);
    free(models);
    reloader->is_unpublished = status != MC_OK;
    MC_TRY(status);
    pthread_mutex_lock(&service->registry_lock);
    mc_registry *old = atomic_exchange(&service->registry, registry);
    pthread_mutex_unlock(&service->registry_lock);
    mc_loops_wake(service);
    mc_registry_release(old);
    malloc_trim(0);
    return MC_OK;
}

/* `error` is NULL for a success. */
static void log_model(const mc_service *service, const char *event, const mc_registered *model,
                      const mc_error *error) {
    mc_log_event(service->log, error ? MC_LOG_ERROR : MC_LOG_INFO, event,
                 json_pack("{soss*so*}", "model", mc_json_text(model->name), "model_version",
                           model->served ? model->served->info->version : NULL, "error",
                           error ? mc_json_text(mc_spell_as_flags(error->message).text) : NULL));
}

/* If it fails, the model that was there goes on serving. */
static mc_status load(const mc_reloader *reloader, mc_model_source *source, bool is_asked, mc_error *error) {
    mc_registered *model = &source->model;
    mc_status status = mc_model_source_load(source, is_asked, error);
    free(model->error);
    model->error = status == MC_OK ? NULL : strdup(mc_spell_as_flags(error->message).text);
    MC_TRY(status);
    if (model->served->info->notice[0])
        mc_log_event(reloader->service->log, MC_LOG_WARNING, "untested_format",
                     json_pack("{soso}", "model", mc_json_text(model->served->name), "notice",
                               mc_json_text(model->served->info->notice)));
    if (source->path)
        return MC_OK;
    /* The only model takes its name from its file, which may change. */
    char *name = strdup(model->served->name);
    if (!name)
        return mc_fail_memory(error);
    free(model->name);
    model->name = name;
    return MC_OK;
}

static mc_status insert_source(mc_reloader *reloader, size_t index, const char *name, mc_error *error) {
    mc_model_source **sources =
        reallocarray(reloader->sources, reloader->count + 1, sizeof(mc_model_source *));
    reloader->sources = sources ? sources : reloader->sources;
    mc_model_source *source = sources ? mc_model_source_new(reloader->service->settings, name) : NULL;
    if (!source)
        return mc_fail_memory(error);
    memmove(sources + index + 1, sources + index, (reloader->count++ - index) * sizeof(mc_model_source *));
    sources[index] = source;
    return MC_OK;
}

/* A model that is being replaced may be absent for a moment, so unless asked it must be missed twice. Returns
 * whether it was removed. */
static bool miss_source(mc_reloader *reloader, size_t index, bool is_asked) {
    mc_model_source **sources = reloader->sources, *source = sources[index];
    if (!is_asked && !source->was_missed) {
        source->was_missed = true;
        return false;
    }
    memmove(sources + index, sources + index + 1, (--reloader->count - index) * sizeof(mc_model_source *));
    mc_error ignored; /* it is tried again at the next look */
    publish(reloader, &ignored);
    log_model(reloader->service, "removed", &source->model, NULL);
    mc_model_source_free(source);
    return true;
}

/* Makes the sources those of the lists. Both are in the order of their names. */
static mc_status follow_list(mc_reloader *reloader, const mc_names *names, const mc_names *paths,
                             bool is_asked, mc_error *error) {
    for (size_t index = 0, listed = 0; index < reloader->count || listed < names->count;) {
        int order = index == reloader->count ? 1 : -1;
        if (index < reloader->count && listed < names->count)
            order = strcmp(reloader->sources[index]->model.name, names->items[listed]);
        if (order < 0) {
            index += !miss_source(reloader, index, is_asked);
            continue;
        }
        if (order > 0)
            MC_TRY(insert_source(reloader, index, names->items[listed], error));
        size_t end = listed + 1;
        while (end < names->count && strcmp(names->items[end], names->items[listed]) == 0)
            end++;
        mc_model_source *source = reloader->sources[index++];
        source->was_missed = false;
        if (!mc_model_source_move(source, paths->items[listed],
                                  end > listed + 1 ? paths->items[end - 1] : NULL))
            return mc_fail_memory(error);
        listed = end;
    }
    return MC_OK;
}

static mc_status scan_folder(mc_reloader *reloader, bool is_asked, mc_error *error) {
    mc_names names = {0}, paths = {0};
    mc_status status = mc_models_list(reloader->service->settings->models, &names, &paths, error);
    if (status == MC_OK)
        status = follow_list(reloader, &names, &paths, is_asked, error);
    mc_names_free(&names);
    mc_names_free(&paths);
    return status;
}

/* A rollout may replace the files just as the server starts, and there is no old model to fall back on. */
static mc_status load_first(const mc_reloader *reloader, mc_model_source *source, mc_error *error) {
    for (int attempt = 1;; attempt++) {
        mc_status status = load(reloader, source, true, error);
        if (status == MC_OK || attempt == FIRST_LOAD_ATTEMPTS || !mc_model_source_has_changed(source))
            return status;
    }
}

static mc_status load_folder(mc_reloader *reloader, mc_error *error) {
    const mc_settings *settings = reloader->service->settings;
    MC_TRY(scan_folder(reloader, true, error));
    bool has_model = false;
    for (size_t i = 0; i < reloader->count; i++) {
        bool failed = load_first(reloader, reloader->sources[i], error) != MC_OK;
        log_model(reloader->service, failed ? "load_failed" : "loaded", &reloader->sources[i]->model,
                  failed ? error : NULL);
        has_model |= !failed;
    }
    if (has_model || settings->watch)
        return MC_OK;
    if (reloader->count)
        return mc_fail(error, error->status, "no model in %s loads; the last: %s", settings->models,
                       error->message);
    return mc_fail(error, MC_INVALID,
                   "%s has no .onnx, .keras or .h5 file, and no folder with mcdrop.json or config.json",
                   settings->models);
}

mc_status mc_reloader_load_first(mc_reloader *reloader, mc_error *error) {
    if (reloader->service->settings->models) {
        MC_TRY(load_folder(reloader, error));
    } else {
        MC_TRY(insert_source(reloader, 0, NULL, error));
        MC_TRY(load_first(reloader, reloader->sources[0], error));
    }
    return publish(reloader, error);
}

static void reload(mc_reloader *reloader, mc_model_source *source, bool is_asked) {
    mc_registered *model = &source->model;
    bool is_new = !model->served;
    mc_error error, publishing;
    bool failed = load(reloader, source, is_asked, &error) != MC_OK;
    model->failed_reloads += failed;
    model->reloads += !failed && !is_new;
    if (publish(reloader, &publishing) != MC_OK) {
        failed = true;
        error = publishing;
    }
    static const char *const events[2][2] = {{"reloaded", "reload_failed"}, {"loaded", "load_failed"}};
    log_model(reloader->service, events[is_new][failed], model, failed ? &error : NULL);
}

/* Reloads every model if that `is_asked`, and else those whose files have changed and settled. */
static void look(mc_reloader *reloader, bool is_asked) {
    const mc_service *service = reloader->service;
    mc_error error;
    bool is_unreadable = service->settings->models && scan_folder(reloader, is_asked, &error) != MC_OK;
    if (is_unreadable && (is_asked || !reloader->was_unreadable))
        mc_log_event(service->log, MC_LOG_ERROR, "reload_failed",
                     json_pack("{so}", "error", mc_json_text(error.message)));
    reloader->was_unreadable = is_unreadable;
    for (size_t i = 0; !is_unreadable && i < reloader->count && service->phase == MC_SERVING; i++) {
        mc_model_source *source = reloader->sources[i];
        if (!source->was_missed && (is_asked || mc_model_source_has_settled(source)))
            reload(reloader, source, is_asked);
    }
    if (reloader->is_unpublished)
        publish(reloader, &error);
}

static void *run_thread(void *argument) {
    mc_reloader *reloader = argument;
    const mc_service *service = reloader->service;
    pthread_setname_np(pthread_self(), "mcdrop-reload");
    int timeout_ms = service->settings->watch ? (int)ceil(1000 * service->settings->watch_interval_s) : -1;
    struct pollfd sources[] = {{.fd = reloader->hangups, .events = POLLIN},
                               {.fd = service->ended, .events = POLLIN}};
    for (;;) {
        int ready = poll(sources, MC_COUNT(sources), timeout_ms);
        struct signalfd_siginfo hangup;
        if (service->phase != MC_SERVING)
            return NULL;
        if (ready == 0)
            look(reloader, false);
        else if (ready > 0 && read(reloader->hangups, &hangup, sizeof hangup) > 0)
            look(reloader, true);
    }
}

mc_status mc_reloader_start(mc_reloader *reloader, mc_error *error) {
    int failure = pthread_create(&reloader->thread, NULL, run_thread, reloader);
    reloader->has_thread = !failure;
    return failure ? mc_fail(error, MC_IO, "can't start a thread: %s", strerror(failure)) : MC_OK;
}

bool mc_reloader_stop(mc_reloader *reloader) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (reloader->has_thread && pthread_timedjoin_np(reloader->thread, NULL, &deadline) != 0)
        return false;
    for (size_t i = 0; i < reloader->count; i++)
        mc_model_source_free(reloader->sources[i]);
    free(reloader->sources);
    return true;
}
