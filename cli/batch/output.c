#include "cli/batch/output.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/model_folder.h"
#include "core/base/sizes.h"
#include "core/spec/spec.h"

static char temporary[PATH_MAX];

static void remove_and_end(int number) {
    unlink(temporary);
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_on_signals(void) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ};
    for (size_t i = 0; i < MC_COUNT(numbers); i++)
        if (signal(numbers[i], remove_and_end) == SIG_IGN) /* as under nohup */
            signal(numbers[i], SIG_IGN);
}

static mc_status fail(const mc_output *output, mc_error *error) {
    return mc_fail(error, MC_IO, "can't write %s: %s", output->path, strerror(errno));
}

static bool is_same_file(const struct stat *file, const char *path) {
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool is_input(const struct stat *file, const mc_settings *settings) {
    const char *inputs[] = {settings->data,    settings->labels,      settings->ood,   settings->model,
                            settings->classes, settings->calibration, settings->config};
    bool found = false;
    for (size_t i = 0; i < MC_COUNT(inputs); i++)
        found |= is_same_file(file, inputs[i]);
    for (size_t i = 0; i < settings->files.count; i++)
        found |= is_same_file(file, settings->files.items[i]);
    for (size_t i = 0; i < settings->ensemble.count; i++)
        found |= is_same_file(file, settings->ensemble.items[i]);
    for (size_t i = 0; i < settings->output_labels.count; i++)
        found |= is_same_file(file, mc_assignment_split(settings->output_labels.items[i]).value);
    return found;
}

static mode_t mode_of_new_files(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static mc_status open_temporary(mc_output *output, const struct stat *old, mc_error *error) {
    output->destination = old ? realpath(output->path, NULL) : strdup(output->path); /* a link is kept */
    if (!output->destination)
        return fail(output, error);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", output->destination);
    int descriptor = mkstemp(temporary);
    if (descriptor < 0)
        return fail(output, error);
    remove_on_signals();
    fchmod(descriptor, old ? old->st_mode & 0777 : mode_of_new_files());
    output->stream = fdopen(descriptor, "wb");
    if (output->stream)
        return MC_OK;
    close(descriptor);
    unlink(temporary);
    return mc_fail_memory(error);
}

mc_status mc_output_open(mc_output *output, const char *path, const mc_settings *settings, mc_error *error) {
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        *output = (mc_output){.path = "to standard output", .stream = stdout};
        return MC_OK;
    }
    *output = (mc_output){.path = path};
    struct stat old;
    if (stat(path, &old) != 0)
        return open_temporary(output, NULL, error);
    if (!S_ISREG(old.st_mode))
        return (output->stream = fopen(path, "wb")) ? MC_OK : fail(output, error);
    if (is_input(&old, settings) || mc_model_folder_needs(settings, &old))
        return mc_fail(error, MC_INVALID, "%s is one of the inputs; write to another file", path);
    return open_temporary(output, &old, error);
}

mc_status mc_output_write(mc_output *output, const mc_buffer *bytes, mc_error *error) {
    if (bytes->failed)
        return mc_fail_memory(error);
    if (bytes->size &&
        (fwrite(bytes->data, 1, bytes->size, output->stream) != bytes->size || fflush(output->stream) != 0))
        return fail(output, error);
    return MC_OK;
}

mc_status mc_output_close(mc_output *output, mc_status status, mc_error *error) {
    if (output->stream && output->stream != stdout) {
        if (status == MC_OK && output->destination && fsync(fileno(output->stream)) != 0)
            status = fail(output, error);
        if (fclose(output->stream) != 0 && status == MC_OK)
            status = fail(output, error);
        if (status == MC_OK && output->destination && rename(temporary, output->destination) != 0)
            status = fail(output, error);
        if (status != MC_OK && output->destination)
            unlink(temporary);
    }
    free(output->destination);
    *output = (mc_output){0};
    return status;
}
