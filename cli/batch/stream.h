/* Samples a model on every row of a file, on all threads, in constant memory. */
#pragma once

#include "cli/batch/labelled.h"
#include "cli/batch/progress.h"
#include "config/load.h"
#include "core/data/reader.h"
#include "core/request/request.h"

/* Consecutive rows, and their answers. */
typedef struct {
    size_t first, count; /* rows count from 0 */
    const mc_rows *rows;
    mc_buffer masks; /* of labelled data: mc_mask[count][outputs that are maps] */
    const mc_model_info *model;
    bool has_images; /* as in mc_reader_info */
    const mc_job *job;
    mc_buffer text; /* empty at first; for `prepare` to leave something for `deliver` */
} mc_scored_rows;

/* Room for a text's predictions without its special tokens. Start from {0}, and free its memory. */
typedef struct {
    mc_prediction predictions[MC_MAX_OUTPUTS];
    mc_buffer memory;
} mc_selection;

/* A row's prediction for each output, with the positions that its answer has. They last until the next call.
 */
mc_status mc_scored_predictions(const mc_scored_rows *batch, size_t index, mc_selection *selection,
                                const mc_prediction **predictions, mc_error *error);

typedef struct {
    const mc_model *model;
    mc_request request; /* without inputs. Under seed_per_input, row i of the file takes seed + i */
    mc_answer_context answers;
    mc_reader *reader;
    mc_labelled *labelled; /* NULL, or the reader with its labels */
    size_t threads;
    mc_progress progress;

    /* `prepare` is optional, and runs on several threads at once. `deliver` gets one batch at a time, in
     * order. */
    void (*prepare)(void *context, mc_scored_rows *batch);
    mc_status (*deliver)(void *context, const mc_scored_rows *batch, mc_error *error);
    void *context;
} mc_stream;

/* A stream of the loaded model, with no reader yet. Fails as mc_request_build does. */
mc_status mc_stream_init(mc_stream *stream, const mc_loaded *loaded, const mc_parameters *parameters,
                         size_t threads, mc_error *error);

/* Stops at the file's first bad row. Rows before it may have been delivered, and none after it is. */
mc_status mc_stream_run(mc_stream *stream, mc_error *error);
