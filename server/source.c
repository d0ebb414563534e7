#include "server/source.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "core/base/sizes.h"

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

/* The sum over a folder's files and subfolders, in whatever order they are listed. A load that failed may
 * have lacked any of them. */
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
    for (size_t i = 0; i < settings->ensemble.count; i++)
        hash = stamp(settings->ensemble.items[i], hash + stamp_folder(settings->ensemble.items[i]));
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

/* In the order of mc_model_source.stamps. */
static const char *model_file(const mc_served *served, size_t index) {
    const mc_names *weights = &served->info->weight_files;
    return index < weights->count ? weights->items[index] : served->info->path;
}

/* Nothing in an ONNX file ties it to its external weights, so a new graph loads with old weights as readily
 * as with its own. What can be seen is that some of the model's files are those that are being served. */
static mc_status refuse_mixture(const mc_model_source *source, const mc_served *candidate,
                                const uint64_t *stamps, mc_error *error) {
    const mc_served *served = source->model.served;
    if (!served || served->info->file_hash == candidate->info->file_hash)
        return MC_OK;
    for (size_t i = 0; i <= candidate->info->weight_files.count; i++)
        for (size_t old = 0; old <= served->info->weight_files.count; old++)
            if (stamps[i] && stamps[i] == source->stamps[old])
                return mc_fail(
                    error, MC_INVALID,
                    "%s has not changed with the model's other files; replace it too, or send SIGHUP "
                    "if they belong together",
                    model_file(candidate, i));
    return MC_OK;
}

static uint64_t stamp_source(const mc_model_source *source, const mc_served *served) {
    return stamp_all(&source->settings, served) + (source->rival != NULL);
}

bool mc_model_source_has_changed(const mc_model_source *source) {
    return stamp_source(source, source->model.served) != source->attempted;
}

bool mc_model_source_has_settled(mc_model_source *source) {
    uint64_t before = source->seen;
    source->seen = stamp_source(source, source->model.served);
    return source->seen == before && source->seen != source->attempted;
}

mc_status mc_model_source_load(mc_model_source *source, bool is_asked, mc_error *error) {
    const mc_settings *settings = &source->settings;
    source->attempted = source->seen = stamp_source(source, source->model.served);
    if (source->rival)
        return mc_fail(error, MC_INVALID, "%s and %s have one name; rename or remove one", source->path,
                       source->rival);
    mc_served *candidate;
    MC_TRY(mc_served_load(settings, &candidate, error));

    size_t file_count = candidate->info->weight_files.count + 1;
    uint64_t *stamps = calloc(file_count, sizeof *stamps), together = stamp_source(source, candidate);
    for (size_t i = 0; stamps && i < file_count; i++)
        stamps[i] = stamp(model_file(candidate, i), 0);
    mc_status status = MC_OK;
    if (!stamps)
        status = mc_fail_memory(error);
    else if (mc_model_source_has_changed(source))
        status = mc_fail(error, MC_IO, "the model's files changed while they were being read");
    else if (!is_asked)
        status = refuse_mixture(source, candidate, stamps, error);
    if (status != MC_OK) {
        free(stamps);
        mc_served_release(candidate);
        return status;
    }
    free(source->stamps);
    source->stamps = stamps;
    source->attempted = source->seen = together;
    mc_served_release(source->model.served);
    source->model.served = candidate;
    return MC_OK;
}

bool mc_model_source_move(mc_model_source *source, const char *path, const char *rival) {
    char *path_copy = strdup(path), *rival_copy = rival ? strdup(rival) : NULL;
    if (!path_copy || (rival && !rival_copy)) {
        free(path_copy);
        free(rival_copy);
        return false;
    }
    free(source->path);
    free(source->rival);
    source->settings.model = source->path = path_copy;
    source->rival = rival_copy;
    return true;
}

mc_model_source *mc_model_source_new(const mc_settings *settings, const char *name) {
    mc_model_source *source = calloc(1, sizeof *source);
    if (!source)
        return NULL;
    source->settings = *settings;
    source->model.counts = mc_model_counts_new(2 * settings->threads);
    if (name)
        source->settings.name = source->model.name = strdup(name);
    if (source->model.counts && (!name || source->model.name))
        return source;
    mc_model_source_free(source);
    return NULL;
}

void mc_model_source_free(mc_model_source *source) {
    mc_registered_clear(&source->model);
    free(source->path);
    free(source->rival);
    free(source->stamps);
    free(source);
}
