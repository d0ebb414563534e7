#include "server/reload.h"

#include <dirent.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/base/sizes.h"
#include "core/json/print.h"
#include "server/http/loop.h"

enum { FIRST_LOAD_ATTEMPTS = 5 };

/* Adds a file, if there is one, to `hash`. stat follows links, so it sees Kubernetes swap a volume's
 * contents. */
static uint64_t stamp_if(mode_t type, const char *path, uint64_t hash) {
    struct stat about;
    if (!path || stat(path, &about) != 0 || (about.st_mode & S_IFMT) != type)
        return hash;
    const uint64_t facts[] = {about.st_dev, about.st_ino, about.st_size, about.st_ctim.tv_sec,
                              about.st_ctim.tv_nsec};
    return XXH3_64bits_withSeed(facts, sizeof facts, hash);
}

static uint64_t stamp(const char *path, uint64_t hash) {
    return stamp_if(S_IFREG, path, hash);
}

/* The sum over a folder's files and subfolders, in whatever order they are listed. A load that failed may have
 * lacked any of them. */
static uint64_t stamp_folder(const char *path) {
    uint64_t sum = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return sum;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char member[PATH_MAX];
        snprintf(member, sizeof member, "%s/%s", path, entry->d_name);
        if (entry->d_name[0] != '.') /* which also leaves out what rsync and editors are still writing */
            sum += stamp(member, 0) + stamp_if(S_IFDIR, member, 0);
    }
    closedir(folder);
    return sum;
}

/* `served` may be NULL. */
static uint64_t stamp_all(const mc_settings *settings, const mc_served *served) {
    const char *named[] = {settings->classes, settings->calibration, settings->architecture,
                           settings->features, settings->tokenizer};
    uint64_t hash = settings->model ? stamp_folder(settings->model) : 0;
    for (size_t i = 0; i < MC_COUNT(named); i++)
        hash = stamp(named[i], hash);
    for (size_t i = 0; i < settings->output_classes.count; i++)
        hash = stamp(mc_assignment_split(settings->output_classes.items[i]).value, hash);
    for (size_t i = 0; served && i < served->loaded.folder_files.count; i++) {
        const char *member = served->loaded.folder_files.items[i];
        hash = stamp(member, hash + stamp_folder(member));
    }
    if (!settings->model)
        return hash;
    /* PyTorch's exporter puts the weights here, so the next model may need it even if this one does not. */
    char usual_weights[PATH_MAX];
    snprintf(usual_weights, sizeof usual_weights, "%s.data", settings->model);
    hash = stamp(usual_weights, stamp(settings->model, hash));
    for (size_t i = 0; served && i < served->info->weight_files.count; i++)
        hash = stamp(served->info->weight_files.items[i], hash);
    return hash;
}

/* In the order of mc_reloader.stamps. */
static const char *model_file(const mc_served *served, size_t index) {
    const mc_names *weights = &served->info->weight_files;
    return index < weights->count ? weights->items[index] : served->info->path;
}

/* Nothing in an ONNX file ties it to its external weights, so a new graph loads with old weights as readily
 * as with its own. What can be seen is that some of the model's files are those that are being served. */
static mc_status refuse_mixture(const mc_reloader *reloader, const mc_served *candidate,
                                const uint64_t *stamps, mc_error *error) {
    const mc_served *served = reloader->service->served;
    if (served->info->file_hash == candidate->info->file_hash)
        return MC_OK;
    for (size_t i = 0; i <= candidate->info->weight_files.count; i++)
        for (size_t old = 0; old <= served->info->weight_files.count; old++)
            if (stamps[i] && stamps[i] == reloader->stamps[old])
                return mc_fail(
                    error, MC_INVALID,
                    "%s has not changed with the model's other files; replace it too, or send SIGHUP "
                    "if they belong together",
                    model_file(candidate, i));
    return MC_OK;
}

static void replace_served(mc_service *service, mc_served *served) {
    if (served->info->notice[0])
        mc_log_event(service->log, MC_LOG_WARNING, "untested_format",
                     json_pack("{so}", "notice", mc_json_text(served->info->notice)));
    pthread_mutex_lock(&service->served_lock);
    mc_served *old = atomic_exchange(&service->served, served);
    pthread_mutex_unlock(&service->served_lock);
    mc_loops_wake(service);
    mc_served_release(old);
    malloc_trim(0);
}

static bool changed_since_attempt(const mc_reloader *reloader) {
    return stamp_all(reloader->service->settings, reloader->service->served) != reloader->attempted;
}

/* `is_asked` is false when only the files' change prompts it, with nobody to say that the change is complete.
 */
static mc_status load(mc_reloader *reloader, bool is_asked, mc_error *error) {
    const mc_settings *settings = reloader->service->settings;
    reloader->attempted = reloader->seen = stamp_all(settings, reloader->service->served);
    mc_served *candidate;
    MC_TRY(mc_served_load(settings, &candidate, error));

    size_t file_count = candidate->info->weight_files.count + 1;
    uint64_t *stamps = calloc(file_count, sizeof *stamps), together = stamp_all(settings, candidate);
    for (size_t i = 0; stamps && i < file_count; i++)
        stamps[i] = stamp(model_file(candidate, i), 0);
    mc_status status = MC_OK;
    if (!stamps)
        status = mc_fail_memory(error);
    else if (changed_since_attempt(reloader))
        status = mc_fail(error, MC_IO, "the model's files changed while they were being read");
    else if (!is_asked)
        status = refuse_mixture(reloader, candidate, stamps, error);
    if (status != MC_OK) {
        free(stamps);
        mc_served_release(candidate);
        return status;
    }
    free(reloader->stamps);
    reloader->stamps = stamps;
    reloader->attempted = reloader->seen = together;
    replace_served(reloader->service, candidate);
    return MC_OK;
}

/* A rollout may replace the files just as the server starts, and there is no old model to fall back on. */
mc_status mc_reloader_load_first(mc_reloader *reloader, mc_error *error) {
    for (int attempt = 1;; attempt++) {
        mc_status status = load(reloader, true, error);
        if (status == MC_OK || attempt == FIRST_LOAD_ATTEMPTS || !changed_since_attempt(reloader))
            return status;
    }
}

/* If it fails, the old model goes on serving. */
static void reload(mc_reloader *reloader, bool is_asked) {
    mc_service *service = reloader->service;
    mc_error error;
    bool failed = load(reloader, is_asked, &error) != MC_OK;
    service->last_reload_failed = failed;
    service->failed_reloads += failed;
    service->reloads += !failed;
    const mc_served *served = service->served;
    json_t *fields = json_pack("{sossso*}", "model", mc_json_text(served->name), "model_version",
                               served->info->version, "error", failed ? mc_json_text(error.message) : NULL);
    mc_log_event(service->log, failed ? MC_LOG_ERROR : MC_LOG_INFO, failed ? "reload_failed" : "reloaded",
                 fields);
}

/* Reloads once the files have changed, and then stayed the same from one look to the next. */
static void watch(mc_reloader *reloader) {
    uint64_t before = reloader->seen;
    reloader->seen = stamp_all(reloader->service->settings, reloader->service->served);
    if (reloader->seen == before && reloader->seen != reloader->attempted)
        reload(reloader, false);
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
            watch(reloader);
        else if (ready > 0 && read(reloader->hangups, &hangup, sizeof hangup) > 0)
            reload(reloader, true);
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
    free(reloader->stamps);
    return true;
}
