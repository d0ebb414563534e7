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
    for (size_t i = 0; i < rows.inputs.values.size / sizeof(float); i++)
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
         .shape = &MC_SHAPE(2),
         .features = &(mc_names){(char *[]){"b", "a"}, 2}},
        {.role = MC_READ_INPUTS, .shape = &MC_SHAPE(MC_DYNAMIC, 2), .header = MC_HEADER_YES, .decimal = ','},
        {.role = MC_READ_LABELLED, .target = "y,last"},
        {.role = MC_READ_LABELS},
    };
    for (size_t i = 0; i < MC_COUNT(roles); i++)
        read_file(path, &roles[i]);
    close(descriptor);
    return 0;
}
