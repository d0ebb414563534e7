#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/batch/inputs.h"
#include "cli/batch/output.h"
#include "cli/batch/ranking.h"
#include "cli/batch/stream.h"
#include "cli/batch/table.h"
#include "cli/commands.h"
#include "core/answer/tokens.h"
#include "core/base/sizes.h"
#include "core/data/listing.h"
#include "core/json/print.h"
#include "core/scoring/measures.h"

typedef struct {
    mc_stream stream;
    mc_buffer header;                             /* the same on every line */
    mc_label_group label_columns[MC_MAX_OUTPUTS]; /* named after the outputs, and left out */
    mc_output output;
    mc_table table; /* without a separator for JSON Lines */
    mc_buffer table_text;
    bool has_id_column, hides_ids, writes_lines;
    size_t ranked_output;
    mc_output_form ranked_form;
    mc_measure measure;
    mc_ranking ranking;
    mc_selection selection;
    size_t rows, flagged;
} prediction_run;

static void write_id(const prediction_run *run, mc_id id, mc_buffer *out) {
    if (run->hides_ids || (!id.text && !run->has_id_column))
        return;
    mc_buffer_puts(out, "\"id\":");
    if (id.text && !id.is_json)
        mc_json_write_string(out, id.text);
    else
        mc_buffer_puts(out, id.text ? id.text : "null");
    mc_buffer_puts(out, ",");
}

static void write_answer(const prediction_run *run, const mc_scored_rows *batch, size_t index,
                         mc_buffer *out) {
    mc_buffer_puts(out, "{\"row\":");
    mc_json_write_integer(out, batch->first + index);
    mc_buffer_puts(out, ",");
    if (run->writes_lines)
        mc_buffer_printf(out, "\"line\":%zu,", ((const size_t *)batch->rows->places.data)[index]);
    write_id(run, mc_ids_get(&batch->rows->ids, index), out);
    mc_buffer_append(out, run->header.data, run->header.size);
    mc_buffer_puts(out, ",");
    mc_input_text text = mc_batch_text(&batch->rows->inputs, index);
    mc_answer_write_input(out, &run->stream.answers, mc_job_prediction(batch->job, index), &text);
    mc_buffer_puts(out, "}\n");
}

static void write_answers(void *run, mc_scored_rows *batch) {
    for (size_t i = 0; i < batch->count; i++)
        write_answer(run, batch, i, &batch->text);
}

/* `answers` is JSON Lines. */
static mc_status print_lines(prediction_run *run, const mc_buffer *answers, mc_error *error) {
    if (!run->table.separator)
        return mc_output_write(&run->output, answers, error);
    run->table_text.size = 0;
    MC_TRY(mc_table_append(&run->table, answers, &run->table_text, error));
    return mc_output_write(&run->output, &run->table_text, error);
}

static void count_flagged(prediction_run *run, const mc_scored_rows *batch) {
    run->rows += batch->count;
    for (size_t i = 0; run->stream.request.detector && i < batch->count; i++)
        run->flagged += mc_job_prediction(batch->job, i)->verdict->is_flagged;
}

static mc_status print_answers(void *run, const mc_scored_rows *batch, mc_error *error) {
    count_flagged(run, batch);
    return print_lines(run, &batch->text, error);
}

static mc_status rank_answers(void *context, const mc_scored_rows *batch, mc_error *error) {
    prediction_run *run = context;
    count_flagged(run, batch);
    for (size_t i = 0; i < batch->count; i++) {
        const mc_prediction *predictions;
        MC_TRY(mc_scored_predictions(batch, i, &run->selection, &predictions, error));
        const mc_prediction *ranked = &predictions[run->ranked_output];
        double score = ranked->size ? mc_measure_mean(run->measure, &run->ranked_form, ranked) : 0;
        mc_buffer *text;
        MC_TRY(mc_ranking_offer(&run->ranking, score, batch->first + i, &text, error));
        if (text)
            write_answer(run, batch, i, text);
    }
    return MC_OK;
}

static bool has_extension(const char *path, const char *extension) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && strcasecmp(dot + 1, extension) == 0;
}

static void choose_form(prediction_run *run, const mc_settings *settings) {
    const mc_model_info *model = mc_model_describe(run->stream.model);
    const mc_reader_info *file = mc_reader_describe(run->stream.reader);
    run->has_id_column = file->id_column != NULL;
    run->hides_ids = file->ids_are_row_numbers;
    run->writes_lines = settings->top && strcmp(file->unit, "line") == 0;
    run->table = (mc_table){.model = model};
    if (has_extension(settings->out, "csv"))
        run->table.separator = ',';
    if (has_extension(settings->out, "tsv"))
        run->table.separator = '\t';
}

/* --by is MEASURE, for the first output, or OUTPUT=MEASURE. */
static mc_status choose_measure(prediction_run *run, const mc_settings *settings, const mc_model_info *model,
                                mc_error *error) {
    mc_assignment by = settings->by ? mc_assignment_split(settings->by) : (mc_assignment){0};
    if (by.key) {
        char name[256];
        snprintf(name, sizeof name, "%.*s", by.key_length, by.key);
        run->ranked_output = mc_ports_find(&model->signature->outputs, name);
        if (run->ranked_output == model->output_count)
            return mc_fail(error, MC_INVALID, "--by: the model has no output '%s'; it has %s", name,
                           mc_ports_list(&model->signature->outputs).text);
    }
    run->ranked_form = mc_output_form_of(model, run->ranked_output);
    const char *name = by.value ? by.value : mc_measure_name(mc_measure_for_novelty(&run->ranked_form));
    uint32_t samples = (uint32_t)settings->parameters.samples;
    mc_error_set(error, MC_INVALID,
                 "--by %.40s is not a measure for %s with --samples %u; the measures are:", name,
                 mc_task_name(run->ranked_form.task), samples);
    for (run->measure = 0; run->measure < MC_MEASURE_COUNT; run->measure++) {
        if (!mc_measure_applies(run->measure, &run->ranked_form, samples))
            continue;
        if (strcmp(name, mc_measure_name(run->measure)) == 0)
            return MC_OK;
        mc_error_set(error, MC_INVALID, "%s %s", error->message, mc_measure_name(run->measure));
    }
    return MC_INVALID;
}

static mc_status predict(prediction_run *run, const char *path, const mc_settings *settings,
                         const mc_loaded *loaded, mc_error *error) {
    mc_stream *stream = &run->stream;
    MC_TRY(mc_stream_init(stream, loaded, &settings->parameters, settings->threads, error));
    mc_answer_write_header(&run->header, &run->stream.answers);
    if (run->header.failed)
        return mc_fail_memory(error);
    mc_read_options options = mc_read_options_for(settings, MC_READ_INPUTS, loaded->model);
    if (settings->files.count > 1)
        options.image_files = &settings->files;
    const mc_model_info *model = mc_model_describe(loaded->model);
    if (model->output_count > 1 && !settings->target && options.features && options.features->count == 0) {
        for (size_t i = 0; i < model->output_count; i++)
            run->label_columns[i] =
                (mc_label_group){.output = model->outputs[i].name, .columns = model->outputs[i].name};
        options.groups = run->label_columns;
        options.group_count = model->output_count;
    }
    MC_TRY(mc_reader_open(path, &options, &stream->reader, error));
    MC_TRY(mc_output_open(&run->output, settings->out, settings, error));
    choose_form(run, settings);

    stream->prepare = settings->top ? NULL : write_answers;
    stream->deliver = settings->top ? rank_answers : print_answers;
    stream->context = run;
    stream->progress.wanted &= settings->top || !isatty(fileno(run->output.stream));
    MC_TRY(mc_stream_run(stream, error));
    const mc_ranked *top = mc_ranking_sort(&run->ranking);
    for (size_t i = 0; i < run->ranking.count; i++)
        MC_TRY(print_lines(run, &top[i].text, error));
    mc_report_skipped(stream->reader);
    if (run->flagged)
        fprintf(stderr, "mcdrop: %zu of %zu rows (%.1f%%) are out of distribution; about 1%% is usual\n",
                run->flagged, run->rows, 100 * (double)run->flagged / (double)run->rows);
    return MC_OK;
}

static const char *check_usage(const mc_settings *settings) {
    struct stat input;
    if (!settings->files.count && !settings->data &&
        (fstat(STDIN_FILENO, &input) != 0 || S_ISCHR(input.st_mode)))
        return "a data file is needed, or - for standard input";
    for (size_t i = 0; settings->files.count > 1 && i < settings->files.count; i++)
        if (!mc_names_an_image((mc_text){settings->files.items[i], strlen(settings->files.items[i])}))
            return "unexpected argument: predict takes one data file or folder, or several image files";
    if (settings->by && !settings->top)
        return "--by ranks the rows for --top, so give --top N too";
    static const char *const unwritten[] = {"xlsx", "xls", "parquet", "npy", "npz", "gz", "zip"};
    for (size_t i = 0; i < MC_COUNT(unwritten); i++)
        if (has_extension(settings->out, unwritten[i]))
            return "--out writes CSV (.csv), tab-separated text (.tsv) or JSON Lines (.jsonl), and no other "
                   "format";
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
    if (settings->top && choose_measure(&run, settings, mc_model_describe(loaded.model), &error) != MC_OK) {
        mc_loaded_free(&loaded);
        return mc_usage_error("%s", error.message);
    }
    const char *path = settings->data ? settings->data : "-";
    if (settings->files.count)
        path = settings->files.items[0];
    mc_status status = predict(&run, path, settings, &loaded, &error);
    status = mc_output_close(&run.output, status, &error);
    mc_reader_close(run.stream.reader);
    mc_ranking_free(&run.ranking);
    mc_table_free(&run.table);
    mc_buffer_free(&run.selection.memory);
    mc_buffer_free(&run.table_text);
    mc_buffer_free(&run.header);
    mc_loaded_free(&loaded);
    return mc_exit_status(status, &error);
}
