#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "cli/batch/inputs.h"
#include "cli/batch/labelled.h"
#include "cli/batch/output.h"
#include "cli/batch/progress.h"
#include "cli/commands.h"
#include "config/load.h"
#include "core/base/sizes.h"
#include "core/data/fingerprint.h"
#include "core/data/lookup.h"
#include "core/model/classes.h"
#include "core/request/request.h"
#include "core/train/leaks.h"
#include "core/train/scaling.h"
#include "core/train/task.h"
#include "core/train/trainer.h"

enum { MAX_WIDTH = 1000000, LOGGED_EPOCHS = 20, LISTED_COLUMNS = 100 };

typedef struct {
    mc_training training;
    mc_output output;
    mc_labelled data;
    mc_rows rows;
    mc_names classes;
    mc_targets targets;
    mc_trainer *trainer;
    mc_buffer hashes, fingerprint, file;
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

/* The model will store the names, and its columns are later found by them. */
static mc_status check_names(const mc_names *names, const char *kind, mc_error *error) {
    mc_lookup lookup;
    mc_status status = mc_lookup_init(&lookup, names, error);
    for (size_t i = 0; i < names->count && status == MC_OK; i++) {
        json_t *text = json_string(names->items[i]);
        if (!text)
            status = mc_fail(error, MC_INVALID, "the name of %s %zu is not UTF-8; save the file as UTF-8",
                             kind, i + 1);
        else if (mc_lookup_find_exact(&lookup, names->items[i]) != i)
            status = mc_fail(error, MC_INVALID, "more than one %s is named \"%s\"", kind, names->items[i]);
        json_decref(text);
    }
    mc_lookup_free(&lookup);
    return status;
}

static mc_status read_data(training_run *run, const mc_settings *settings, mc_error *error) {
    if (settings->classes)
        MC_TRY(mc_classes_read(settings->classes, settings->encoding, &run->classes, error));
    MC_TRY(mc_labelled_open(&run->data, settings, NULL, NULL, error));
    MC_TRY(mc_reader_read_all(run->data.reader, &run->rows, run->data.labels, error));
    MC_TRY(mc_labelled_align(&run->data, run->rows.inputs.count, &run->rows.ids, error));

    mc_model_spec spec = mc_settings_spec(settings);
    mc_task given = mc_spec_task(&spec, NULL), task = given ? given : MC_TASK_CLASSIFICATION;
    const char *reason = given ? "as --task says" : "as --classes is given";
    bool inferred = !given && (!settings->classes || run->data.labels->width > 1);
    if (inferred)
        MC_TRY(mc_task_of_labels(run->data.labels, &task, &reason, error));
    MC_TRY(mc_task_targets(run->data.labels, task, &run->classes, &run->targets, error));
    MC_TRY(check_names(&run->classes, "class", error));
    const mc_reader_info *file = mc_reader_describe(run->data.reader);
    MC_TRY(check_names(&run->data.labels->columns, "column of labels", error));
    MC_TRY(check_names(&file->features, "input column", error));
    MC_TRY(
        mc_check_leaks(&run->rows, file, &run->data.labels->columns, &run->targets, &settings->keep, error));
    fprintf(stderr, "task: %s with %zu %s, %s%s%s\n", mc_task_name(task), run->targets.size,
            task == MC_TASK_CLASSIFICATION ? "classes"
            : run->targets.size == 1       ? "output"
                                           : "outputs",
            inferred ? "as " : "", reason, inferred ? " (--task overrides this)" : "");
    return MC_OK;
}

static void plan(mc_training *training, const mc_settings *settings, const mc_rows *rows,
                 const mc_reader_info *file) {
    training->rate = (float)settings->rate;
    training->input_rate =
        (float)(mc_setting_given(settings, input_rate) ? settings->input_rate : settings->rate);
    training->images =
        strcmp(settings->scaling, "auto") == 0
            ? mc_looks_like_images((const float *)rows->inputs.values.data, rows->inputs.count, &file->shape)
            : strcmp(settings->scaling, "image") == 0;
    training->batch_size = settings->batch_size;
    training->epochs =
        settings->epochs ? settings->epochs : mc_default_epochs(rows->inputs.count, settings->batch_size);
    training->threads = settings->threads;
    training->learning_rate = settings->learning_rate;
    training->weight_decay = settings->weight_decay;
    mc_fresh fresh = mc_fresh_start();
    training->seed = mc_request_seed(&settings->parameters, &fresh);
    fprintf(stderr, "data: %zu rows of shape %s, %s\n", rows->inputs.count,
            mc_shape_format(&file->shape).text,
            training->images ? "scaled as images" : "each column standardised");
    mc_print_names(stderr, "features: ", &file->features, LISTED_COLUMNS);
    mc_print_names(stderr, "left out as ids (--keep trains on one): ", &file->left_out, LISTED_COLUMNS);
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

static mc_status train(training_run *run, const mc_settings *settings, mc_error *error) {
    MC_TRY(mc_output_open(&run->output, settings->out, settings, error));
    MC_TRY(read_data(run, settings, error));
    const mc_reader_info *file = mc_reader_describe(run->data.reader);
    plan(&run->training, settings, &run->rows, file);
    mc_fingerprint_hash_rows(&run->rows, &run->hashes); /* before the trainer scales them */
    mc_fingerprint_write(&run->hashes, &run->fingerprint);
    if (run->fingerprint.failed)
        return mc_fail_memory(error);
    MC_TRY(mc_trainer_new(&run->training, (float *)run->rows.inputs.values.data, &file->shape, &run->targets,
                          &run->trainer, error));
    MC_TRY(run_epochs(run, error));
    mc_dense_metadata metadata = {
        .name = settings->name,
        .classes = &run->classes,
        .features = &file->features,
        .targets = run->targets.task == MC_TASK_REGRESSION ? &run->data.labels->columns : NULL,
        .training_rows = run->fingerprint.data};
    MC_TRY(mc_trainer_write(run->trainer, &metadata, &run->file, error));
    return mc_output_write(&run->output, &run->file, error);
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
    mc_error error;
    mc_status status = mc_output_close(&run.output, train(&run, settings, &error), &error);
    if (status == MC_OK)
        fprintf(stderr, "wrote %s\n", settings->out);
    mc_buffer_free(&run.file);
    mc_buffer_free(&run.hashes);
    mc_buffer_free(&run.fingerprint);
    mc_trainer_free(run.trainer);
    mc_targets_free(&run.targets);
    mc_names_free(&run.classes);
    mc_rows_free(&run.rows);
    mc_labelled_close(&run.data);
    return mc_exit_status(status, &error);
}
