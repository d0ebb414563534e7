#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/batch/detector.h"
#include "cli/batch/inputs.h"
#include "cli/batch/output.h"
#include "cli/batch/progress.h"
#include "cli/batch/training_data.h"
#include "cli/commands.h"
#include "core/base/folder.h"
#include "core/base/sizes.h"
#include "core/data/fingerprint.h"
#include "core/data/listing.h"
#include "core/json/print.h"
#include "core/request/request.h"
#include "core/train/trainer.h"

enum { MAX_WIDTH = 1000000, LOGGED_EPOCHS = 20 };

typedef struct {
    mc_training training;
    mc_training_data data;
    mc_trainer *trainer;
    mc_buffer hashes, fingerprint, detector, manifest;
    mc_buffer files[MC_MOST_TRAINED_MEMBERS];
} training_run;

static bool parse_hidden(const char *text, mc_training *training) {
    if (strcmp(text, "none") == 0)
        return true;
    for (;;) {
        char *end;
        text += strspn(text, " ");
        size_t width = strtoul(text, &end, 10);
        if (!isdigit((unsigned char)*text) || width < 1 || width > MAX_WIDTH ||
            training->hidden_count == MC_MAX_HIDDEN_LAYERS)
            return false;
        training->hidden[training->hidden_count++] = width;
        if (*end != ',')
            return *end == '\0';
        text = end + 1;
    }
}

static void plan(mc_training *training, const mc_settings *settings, const mc_training_data *data) {
    training->rate = (float)settings->rate;
    training->input_rate =
        (float)(mc_setting_given(settings, input_rate) ? settings->input_rate : settings->rate);
    training->images = data->are_images;
    training->batch_size = settings->batch_size;
    training->epochs = settings->epochs ? settings->epochs
                                        : mc_default_epochs(data->rows.inputs.count, settings->batch_size);
    training->threads = settings->threads;
    training->learning_rate = settings->learning_rate;
    training->weight_decay = settings->weight_decay;
    mc_fresh fresh = mc_fresh_start();
    training->seed = mc_request_seed(&settings->parameters, &fresh);
    fprintf(stderr, "seed: %" PRIu64 "\n", training->seed);
}

static mc_status run_epochs(const training_run *run, mc_error *error) {
    size_t epochs = run->training.epochs, log_every = mc_ceil_div(epochs, LOGGED_EPOCHS);
    mc_progress progress = mc_progress_start();
    double start_s = mc_seconds();
    mc_status status = MC_OK;
    for (size_t epoch = 1; epoch <= epochs && status == MC_OK; epoch++) {
        double loss = 0;
        for (double share = 0; share < 1 && status == MC_OK;) {
            status = mc_trainer_advance(run->trainer, &share, &loss, error);
            if (mc_progress_due(&progress))
                mc_progress_show(&progress, "epoch %zu/%zu: %.0f%%", epoch, epochs, 100 * share);
        }
        if (status == MC_OK && (epoch % log_every == 0 || epoch == epochs)) {
            mc_progress_clear(&progress);
            fprintf(stderr, "epoch %zu/%zu: loss %.4f, %.2f s\n", epoch, epochs, loss,
                    mc_seconds() - start_s);
        }
    }
    mc_progress_clear(&progress);
    return status;
}

static mc_status train_member(training_run *run, const mc_settings *settings, size_t member,
                              mc_error *error) {
    const mc_training_data *data = &run->data;
    mc_training training = run->training;
    training.seed += member;
    mc_trainer_free(run->trainer);
    MC_TRY(mc_trainer_new(&training, (const float *)data->rows.inputs.values.data, &data->inputs.shape,
                          &data->targets, &run->trainer, error));
    MC_TRY(run_epochs(run, error));
    mc_dense_metadata metadata = {
        .name = settings->name,
        .classes = &data->classes,
        .features = data->inputs.has_columns ? NULL : &mc_reader_describe(data->files.reader)->features,
        .targets = data->targets.task == MC_TASK_REGRESSION ? &data->files.labels->columns : NULL,
        .preprocessing = data->inputs.preprocessing,
        .needs_preprocessing = data->inputs.has_columns,
        .training_rows = run->fingerprint.data};
    mc_buffer *file = &run->files[member];
    MC_TRY(mc_trainer_write(run->trainer, &metadata, file, error));
    if (member > 0)
        return MC_OK; /* an ensemble has its first member's detector */
    MC_TRY(mc_fit_training_detector(file, &data->rows.inputs, training.seed, &run->detector, error));
    metadata.detector = run->detector.size ? run->detector.data : NULL;
    file->size = 0;
    return mc_trainer_write(run->trainer, &metadata, file, error);
}

static mc_status train_members(training_run *run, const mc_settings *settings, mc_error *error) {
    MC_TRY(mc_training_data_read(&run->data, settings, error));
    plan(&run->training, settings, &run->data);
    mc_fingerprint_hash_rows(&run->data.rows, &run->hashes);
    mc_fingerprint_write(&run->hashes, &run->fingerprint);
    if (run->fingerprint.failed)
        return mc_fail_memory(error);
    for (size_t member = 0; member < settings->members; member++) {
        if (settings->members > 1)
            fprintf(stderr, "member %zu/%zu\n", member + 1, (size_t)settings->members);
        MC_TRY(train_member(run, settings, member, error));
    }
    return MC_OK;
}

static mc_status train_file(training_run *run, const mc_settings *settings, mc_error *error) {
    mc_output output;
    mc_status status = mc_output_open(&output, settings->out, settings, error);
    if (status == MC_OK)
        status = train_members(run, settings, error);
    if (status == MC_OK)
        status = mc_output_write(&output, &run->files[0], error);
    return mc_output_close(&output, status, error);
}

static mc_status write_in_folder(const mc_settings *settings, const char *name, const mc_buffer *bytes,
                                 mc_error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", settings->out, name);
    mc_output output;
    mc_status status = mc_output_open(&output, path, settings, error);
    if (status == MC_OK)
        status = mc_output_write(&output, bytes, error);
    return mc_output_close(&output, status, error);
}

/* Nothing is written until all the members are trained, and the file that lists them comes last. */
static mc_status write_folder(training_run *run, const mc_settings *settings, mc_error *error) {
    mc_buffer *list = &run->manifest;
    mc_buffer_puts(list, "{\"format\": \"mcdrop-model\", \"version\": 1, ");
    if (settings->name) {
        mc_buffer_puts(list, "\"name\": ");
        mc_json_write_string(list, settings->name);
        mc_buffer_puts(list, ", ");
    }
    for (size_t member = 0; member < settings->members; member++) {
        char name[40];
        snprintf(name, sizeof name, "member_%zu.onnx", member + 1);
        MC_TRY(write_in_folder(settings, name, &run->files[member], error));
        if (member == 0)
            mc_buffer_printf(list, "\"model\": \"%s\", \"ensemble\": [", name);
        else
            mc_buffer_printf(list, "%s\"%s\"", member > 1 ? ", " : "", name);
    }
    mc_buffer_puts(list, "]}\n");
    return write_in_folder(settings, "mcdrop.json", list, error);
}

static mc_status train_folder(training_run *run, const mc_settings *settings, mc_error *error) {
    bool is_new = mkdir(settings->out, 0777) == 0;
    if (!is_new && !mc_is_folder(settings->out))
        return mc_fail(error, MC_IO, "can't make the folder %s: %s", settings->out, strerror(errno));
    mc_status status = train_members(run, settings, error);
    if (status == MC_OK)
        return write_folder(run, settings, error);
    if (is_new)
        rmdir(settings->out);
    return status;
}

int mc_command_train(const mc_settings *settings) {
    training_run run = {0};
    if (mc_check_labelled(settings) || !settings->out)
        return mc_usage_error("%s",
                              mc_check_labelled(settings) ? mc_check_labelled(settings) : "--out is needed");
    if (!parse_hidden(settings->hidden, &run.training))
        return mc_usage_error(
            "--hidden takes up to %d widths from 1 to %d, such as 300,300, or none; not \"%s\"",
            MC_MAX_HIDDEN_LAYERS, MAX_WIDTH, settings->hidden);
    if (run.training.hidden_count == 0 && mc_setting_given(settings, input_rate) && settings->input_rate == 0)
        return mc_usage_error("--hidden none with --input-rate 0 would leave the model without dropout");
    static const char *const onnx[] = {"onnx", NULL};
    if (settings->members > 1 && (mc_has_extension(settings->out, onnx) || strcmp(settings->out, "-") == 0))
        return mc_usage_error("--members writes a model folder, so give --out a folder's name");
    mc_error error;
    mc_status status =
        settings->members > 1 ? train_folder(&run, settings, &error) : train_file(&run, settings, &error);
    if (status == MC_OK)
        fprintf(stderr, "wrote %s\n", settings->out);
    for (size_t member = 0; member < settings->members; member++)
        mc_buffer_free(&run.files[member]);
    mc_buffer_free(&run.detector);
    mc_buffer_free(&run.manifest);
    mc_buffer_free(&run.hashes);
    mc_buffer_free(&run.fingerprint);
    mc_trainer_free(run.trainer);
    mc_training_data_free(&run.data);
    return mc_exit_status(status, &error);
}
