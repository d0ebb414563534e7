/* Reads the input as a data file in each role, gives its labels a meaning, and parses it as .npy in memory.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/sizes.h"
#include "core/data/npy.h"
#include "core/data/reader.h"
#include "core/train/table.h"
#include "core/train/task.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void use_labels(mc_labels *labels) {
    mc_error error;
    mc_task task = MC_TASK_CLASSIFICATION;
    const char *reason;
    mc_labels_align(labels, labels->rows > 2 ? labels->rows - 1 : labels->width, true, &error);
    mc_task_of_labels(labels, &task, &reason, &error);
    mc_names classes = {0};
    mc_targets targets = {0};
    mc_task_targets(labels, task, &classes, &targets, &error);
    mc_targets_free(&targets);
    mc_names_free(&classes);
}

static void use_table(const mc_rows *rows, const mc_reader_info *file) {
    mc_names none = {0}, problems = {0};
    mc_survey survey = {.rows = rows, .file = file, .keep = &none, .problems = &problems};
    mc_train_inputs inputs = {0};
    mc_batch encoded = {0};
    mc_error error;
    if (mc_survey_run(&survey, &none, NULL, &error) == MC_OK && problems.count == 0 && survey.words)
        mc_survey_encode(&survey, &inputs, &encoded, &error);
    mc_batch_free(&encoded);
    mc_train_inputs_free(&inputs);
    mc_survey_free(&survey);
    mc_names_free(&problems);
}

/* They are made once, and last. */
static const mc_encoder *encoder_for(size_t index, mc_shape shape, const char *entry) {
    static mc_train_inputs made[3];
    mc_error error;
    if (!made[index].encoder &&
        mc_train_inputs_set(&made[index], shape, json_loads(entry, 0, NULL), &error) != MC_OK)
        abort();
    return made[index].encoder;
}

static void read_file(const char *path, const mc_read_options *options) {
    mc_reader *reader;
    mc_error error;
    if (mc_reader_open(path, options, &reader, &error) != MC_OK)
        return;
    mc_rows rows = {0};
    mc_labels labels = {0};
    mc_status status = MC_OK;
    bool ended = false;
    for (int row = 0; row < 200 && !ended && status == MC_OK; row++)
        status = mc_reader_next(reader, &rows, &labels, &ended, &error);
    if (status == MC_OK && !options->encoder && rows.inputs.count &&
        mc_reader_describe(reader)->shape.rank == 1)
        use_table(&rows, mc_reader_describe(reader));
    for (size_t i = 0; options->encoder && i < rows.inputs.values.size / sizeof(float); i++)
        if (!isfinite(((const float *)rows.inputs.values.data)[i]))
            abort();
    if (status == MC_OK && labels.rows)
        use_labels(&labels);
    mc_labels_free(&labels);
    mc_rows_free(&rows);
    mc_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mc_npy_header header;
    mc_error error;
    if (mc_npy_parse(data, size, &header, &error) == MC_OK) {
        float *values = calloc(mc_shape_count(&header.shape) + 1, sizeof *values);
        mc_npy_values(data, &header, values, &error);
        free(values);
    }

    int descriptor = memfd_create("data", 0);
    if (descriptor < 0 || write(descriptor, data, size) != (ssize_t)size)
        abort();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    const mc_read_options roles[] = {
        {.role = MC_READ_INPUTS},
        {.role = MC_READ_INPUTS,
         .target = "y",
         .encoder = encoder_for(0, MC_SHAPE(2), "{\"columns\": [\"b\", \"a\"]}")},
        {.role = MC_READ_LABELLED,
         .encoder = encoder_for(1, MC_SHAPE(2),
                                "{\"columns\": [\"b\", {\"feature\": \"a\", \"steps\": [{\"op\": \"lookup\", "
                                "\"categories\": [\"x\"], \"unknown\": 1}]}]}")},
        {.role = MC_READ_INPUTS,
         .encoder = encoder_for(2, MC_SHAPE(MC_DYNAMIC, 2), "{\"feature\": \"x\"}"),
         .header = MC_HEADER_YES,
         .decimal = ','},
        {.role = MC_READ_LABELLED, .target = "y,last"},
        {.role = MC_READ_LABELS},
    };
    for (size_t i = 0; i < MC_COUNT(roles); i++)
        read_file(path, &roles[i]);
    close(descriptor);
    return 0;
}
