#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/batch/inputs.h"
#include "cli/batch/output.h"
#include "cli/batch/ranking.h"
#include "cli/batch/stream.h"
#include "cli/commands.h"
#include "core/answer/answer.h"
#include "core/scoring/measures.h"

typedef struct {
    mc_stream stream;
    mc_answer_context answers;
    mc_buffer header; /* the same on every line */
    mc_output output;
    mc_measure measure;
    mc_ranking ranking;
} prediction_run;

static void write_answer(const prediction_run *run, const mc_prediction *prediction, mc_buffer *out) {
    mc_buffer_append(out, run->header.data, run->header.size);
    mc_buffer_puts(out, ",");
    mc_answer_write_prediction(out, &run->answers, prediction);
    mc_buffer_puts(out, "}\n");
}

static void write_answers(void *run, mc_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        mc_buffer_puts(&batch->text, "{");
        write_answer(run, mc_job_prediction(batch->job, i), &batch->text);
    }
}

static mc_status print_answers(void *run, const mc_batch *batch, mc_error *error) {
    return mc_output_write(&((prediction_run *)run)->output, &batch->text, error);
}

static mc_status rank_answers(void *context, const mc_batch *batch, mc_error *error) {
    prediction_run *run = context;
    mc_task task = mc_model_describe(run->stream.model)->task;
    bool has_lines = strcmp(mc_reader_describe(run->stream.reader)->unit, "line") == 0;
    for (size_t i = 0; i < batch->count; i++) {
        const mc_prediction *prediction = mc_job_prediction(batch->job, i);
        mc_buffer *text;
        MC_TRY(mc_ranking_offer(&run->ranking, mc_measure_value(run->measure, task, prediction),
                                batch->first + i, &text, error));
        if (!text)
            continue;
        mc_buffer_printf(text, "{\"row\":%zu,", batch->first + i);
        if (has_lines)
            mc_buffer_printf(text, "\"line\":%zu,", batch->places[i]);
        write_answer(run, prediction, text);
    }
    return MC_OK;
}

static mc_status choose_measure(const mc_settings *settings, mc_task task, mc_measure *chosen,
                                mc_error *error) {
    const char *name = settings->by
                           ? settings->by
                           : mc_measure_name(task == MC_TASK_REGRESSION ? MC_STD : MC_MUTUAL_INFORMATION);
    mc_error_set(error, MC_INVALID,
                 "--by %.40s is not a measure for %s with --samples %u; the measures are:", name,
                 mc_task_name(task), (unsigned)settings->samples);
    for (*chosen = 0; *chosen < MC_MEASURE_COUNT; ++*chosen) {
        if (!mc_measure_applies(*chosen, task, (uint32_t)settings->samples))
            continue;
        if (strcmp(name, mc_measure_name(*chosen)) == 0)
            return MC_OK;
        mc_error_set(error, MC_INVALID, "%s %s", error->message, mc_measure_name(*chosen));
    }
    return MC_INVALID;
}

static mc_status predict(prediction_run *run, const char *path, const mc_settings *settings,
                         const mc_loaded *loaded, mc_error *error) {
    mc_stream *stream = &run->stream;
    *stream = mc_stream_for(settings, loaded);
    run->answers = (mc_answer_context){.model = loaded->model, .request = &stream->request};
    MC_TRY(mc_calibration_promise(loaded->calibration, settings->coverage, settings->max_error,
                                  &run->answers.promises, error));
    mc_answer_write_header(&run->header, &run->answers);
    if (run->header.failed)
        return mc_fail_memory(error);
    MC_TRY(mc_open_data(path, MC_READ_INPUTS, settings, mc_model_describe(loaded->model), &stream->reader,
                        error));
    MC_TRY(mc_output_open(&run->output, settings->out, settings, error));

    stream->prepare = settings->top ? NULL : write_answers;
    stream->deliver = settings->top ? rank_answers : print_answers;
    stream->context = run;
    stream->progress.wanted &= settings->top || !isatty(fileno(run->output.stream));
    MC_TRY(mc_stream_run(stream, error));
    const mc_ranked *top = mc_ranking_sort(&run->ranking);
    for (size_t i = 0; i < run->ranking.count; i++)
        MC_TRY(mc_output_write(&run->output, &top[i].text, error));
    return MC_OK;
}

static const char *check_usage(const mc_settings *settings) {
    struct stat input;
    if (!settings->file && !settings->data && (fstat(STDIN_FILENO, &input) != 0 || S_ISCHR(input.st_mode)))
        return "a data file is needed, or - for standard input";
    if (settings->by && !settings->top)
        return "--by ranks the rows for --top, so give --top N too";
    return mc_check_reading(settings);
}

int mc_command_predict(const mc_settings *settings) {
    if (check_usage(settings))
        return mc_usage_error("%s", check_usage(settings));
    mc_error error;
    mc_loaded loaded;
    if (mc_command_load(settings, &loaded, &error) != MC_OK)
        return mc_exit_status(error.status, &error);
    prediction_run run = {.ranking = {.limit = settings->top}};
    if (settings->top &&
        choose_measure(settings, mc_model_describe(loaded.model)->task, &run.measure, &error) != MC_OK) {
        mc_loaded_free(&loaded);
        return mc_usage_error("%s", error.message);
    }
    const char *path = settings->file ? settings->file : settings->data ? settings->data : "-";
    mc_status status = predict(&run, path, settings, &loaded, &error);
    status = mc_output_close(&run.output, status, &error);
    mc_reader_close(run.stream.reader);
    mc_ranking_free(&run.ranking);
    mc_buffer_free(&run.header);
    mc_loaded_free(&loaded);
    return mc_exit_status(status, &error);
}
