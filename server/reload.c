#include "server/reload.h"

#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "core/base/sizes.h"
#include "core/json/print.h"
#include "server/http/loop.h"

/* stat follows links, so it sees Kubernetes swap a volume's contents. */
static uint64_t fingerprint(const mc_settings *settings) {
    char weights[PATH_MAX]; /* where PyTorch's exporter puts them */
    snprintf(weights, sizeof weights, "%s.data", settings->model ? settings->model : "");
    const char *paths[] = {settings->model, settings->model ? weights : NULL, settings->calibration,
                           settings->classes};
    uint64_t hash = 0;
    for (size_t i = 0; i < MC_COUNT(paths); i++) {
        struct stat about;
        if (!paths[i] || stat(paths[i], &about) != 0 || !S_ISREG(about.st_mode))
            continue;
        const uint64_t facts[] = {about.st_dev, about.st_ino, about.st_size, about.st_ctim.tv_sec,
                                  about.st_ctim.tv_nsec};
        hash = XXH3_64bits_withSeed(facts, sizeof facts, hash);
    }
    return hash;
}

mc_status mc_reload_quietly(mc_service *service, mc_watch *watch, mc_error *error) {
    mc_served *served;
    watch->loaded = watch->seen = fingerprint(service->settings);
    MC_TRY(mc_served_load(service->settings, &served, error));
    if (fingerprint(service->settings) != watch->loaded) {
        mc_served_release(served);
        return mc_fail(error, MC_IO, "the model's files changed while they were being read");
    }
    if (served->info->notice[0])
        mc_log_event(&service->log, MC_LOG_WARNING, "untested_format",
                     json_pack("{so}", "notice", mc_json_text(served->info->notice)));
    pthread_mutex_lock(&service->served_lock);
    mc_served *old = atomic_exchange(&service->served, served);
    pthread_mutex_unlock(&service->served_lock);
    mc_loops_wake(service);
    mc_served_release(old);
    malloc_trim(0);
    return MC_OK;
}

void mc_reload(mc_service *service, mc_watch *watch) {
    mc_error error;
    bool failed = mc_reload_quietly(service, watch, &error) != MC_OK;
    service->last_reload_failed = failed;
    ++*(failed ? &service->failed_reloads : &service->reloads);
    const mc_served *served = service->served;
    json_t *fields = json_pack("{sossso*}", "model", mc_json_text(served->name), "model_version",
                               served->info->version, "error", failed ? mc_json_text(error.message) : NULL);
    mc_log_event(&service->log, failed ? MC_LOG_ERROR : MC_LOG_INFO, failed ? "reload_failed" : "reloaded",
                 fields);
}

void mc_reload_if_changed(mc_service *service, mc_watch *watch) {
    uint64_t before = watch->seen;
    watch->seen = fingerprint(service->settings);
    if (watch->seen == before && watch->seen != watch->loaded)
        mc_reload(service, watch);
}
