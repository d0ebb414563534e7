/* The calibration file. docs/uncertainty.md describes the format. */
#include <float.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/base/file.h"
#include "core/calibration/contents.h"
#include "core/json/guard.h"

static const char format_name[] = "mcdrop-calibration";
enum { FORMAT_VERSION = 1, MAX_FILE_BYTES = 512 << 20, MAX_SAMPLES = 1000000000 };

typedef struct {
    const char *key;
    size_t offset; /* of its mc_floats */
    float least, most;
    bool ascending;
} list_field;

static const list_field list_fields[] = {
    {"temperatures", offsetof(mc_calibration, temperatures), 1e-6F, 1e6F, false},
    {"scales", offsetof(mc_calibration, scales), FLT_MIN, FLT_MAX, false},
    {"floors", offsetof(mc_calibration, floors), FLT_MIN, FLT_MAX, false},
    {"scores", offsetof(mc_calibration, scores), 0, FLT_MAX, true},
    {"error_ranks", offsetof(mc_calibration, error_ranks), 1, MC_MAX_CALIBRATION_ROWS, true},
    {"error_doubts", offsetof(mc_calibration, error_doubts), 0, 1, true},
    {0},
};

static mc_floats *list_of(const mc_calibration *calibration, const list_field *field) {
    return (mc_floats *)((char *)calibration + field->offset);
}

void mc_calibration_free(mc_calibration *calibration) {
    for (const list_field *field = list_fields; calibration && field->key; field++)
        free(list_of(calibration, field)->values);
    free(calibration);
}

const char *mc_calibration_version(const mc_calibration *calibration) {
    return calibration->version;
}

uint32_t mc_calibration_samples(const mc_calibration *calibration) {
    return calibration->samples;
}

mc_status mc_calibration_write(const mc_calibration *calibration, const mc_model_info *model, mc_buffer *file,
                               mc_error *error) {
    mc_buffer_printf(file,
                     "{\n  \"format\": \"%s\",\n  \"version\": %d,\n  \"model_hash\": \"%s\",\n"
                     "  \"task\": \"%s\",\n  \"samples\": %" PRIu32 ",\n  \"rows\": %zu",
                     format_name, FORMAT_VERSION, model->hash, mc_task_name(calibration->task),
                     calibration->samples, calibration->rows);
    for (const list_field *field = list_fields; field->key; field++) {
        const mc_floats *list = list_of(calibration, field);
        mc_buffer_printf(file, ",\n  \"%s\": [", field->key);
        for (size_t i = 0; i < list->count; i++)
            mc_buffer_printf(file, "%s%.9g", i ? ", " : "", list->values[i]);
        mc_buffer_puts(file, "]");
    }
    mc_buffer_puts(file, "\n}\n");
    return file->failed ? mc_fail_memory(error) : MC_OK;
}

static mc_status read_list(const json_t *root, const list_field *field, mc_floats *list, mc_error *error) {
    const json_t *array = json_object_get(root, field->key);
    if (!json_is_array(array))
        return mc_fail(error, MC_INVALID, "the calibration is damaged: it has no list \"%s\"", field->key);
    list->count = json_array_size(array);
    list->values = calloc(list->count + 1, sizeof *list->values);
    if (!list->values)
        return mc_fail_memory(error);
    for (size_t i = 0; i < list->count; i++) {
        const json_t *item = json_array_get(array, i);
        float value = (float)json_number_value(item);
        float least = field->ascending && i > 0 ? list->values[i - 1] : field->least;
        if (!json_is_number(item) || value < least || value > field->most)
            return mc_fail(error, MC_INVALID, "the calibration is damaged: %s[%zu] is out of range or order",
                           field->key, i);
        list->values[i] = value;
    }
    return MC_OK;
}

static bool lists_fit(const mc_calibration *calibration, size_t outputs) {
    mc_task task = calibration->task;
    size_t temperatures = task == MC_TASK_MULTILABEL ? outputs : task == MC_TASK_CLASSIFICATION;
    size_t spreads = task == MC_TASK_REGRESSION ? outputs : 0;
    return outputs > 0 && calibration->temperatures.count == temperatures &&
           calibration->scales.count == spreads && calibration->floors.count == spreads &&
           calibration->scores.count == mc_conformal_rows(task, calibration->rows) &&
           calibration->error_ranks.count == calibration->error_doubts.count &&
           calibration->error_ranks.count <= calibration->rows;
}

static mc_status read_fields(json_t *root, const mc_model_info *model, mc_calibration *calibration,
                             mc_error *error) {
    const char *format, *hash, *task;
    json_int_t version, samples, rows;
    if (json_unpack(root, "{s:s, s:I}", "format", &format, "version", &version) != 0 ||
        strcmp(format, format_name) != 0)
        return mc_fail(error, MC_INVALID, "not a calibration file; make one with `mcdrop calibrate`");
    if (version != FORMAT_VERSION)
        return mc_fail(error, MC_UNSUPPORTED,
                       "the calibration has format version %lld, and this mcdrop reads version %d", version,
                       FORMAT_VERSION);
    json_error_t problem;
    if (json_unpack_ex(root, &problem, 0, "{s:s, s:s, s:I, s:I}", "model_hash", &hash, "task", &task,
                       "samples", &samples, "rows", &rows) != 0)
        return mc_fail(error, MC_INVALID, "the calibration is damaged: %s", problem.text);
    if (strcmp(hash, model->hash) != 0 || mc_task_from_name(task) != model->task)
        return mc_fail(error, MC_INVALID,
                       "the calibration was made for another model (version %.12s, not %s): "
                       "run `mcdrop calibrate` with this model and these --task, --layer and --dropout",
                       hash, model->version);
    if (samples < 1 || samples > MAX_SAMPLES || rows < 1 || rows > MC_MAX_CALIBRATION_ROWS)
        return mc_fail(error, MC_INVALID, "the calibration is damaged: samples or rows is out of range");
    calibration->task = model->task;
    calibration->samples = (uint32_t)samples;
    calibration->rows = (size_t)rows;
    for (const list_field *field = list_fields; field->key; field++)
        MC_TRY(read_list(root, field, list_of(calibration, field), error));
    if (!lists_fit(calibration, model->output_size))
        return mc_fail(error, MC_INVALID, "the calibration is damaged: its lists have the wrong lengths");
    return MC_OK;
}

mc_status mc_calibration_parse(const char *text, size_t size, const mc_model_info *model,
                               mc_calibration **calibration, mc_error *error) {
    *calibration = NULL;
    size_t mark = size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t problem;
    mc_json_guard_begin();
    json_t *root = json_loadb(size ? text + mark : "", size - mark, JSON_REJECT_DUPLICATES, &problem);
    mc_calibration *result = calloc(1, sizeof *result);
    mc_status status;
    if (!root)
        status =
            mc_fail(error, MC_INVALID, "not a calibration file: line %d: %s", problem.line, problem.text);
    else
        status = result ? read_fields(root, model, result, error) : mc_fail_memory(error);
    status = mc_json_guard_end(status, error);
    json_decref(root);
    if (status != MC_OK) {
        mc_calibration_free(result);
        return status;
    }
    snprintf(result->version, sizeof result->version, "%012" PRIx64, XXH3_64bits(text, size) >> 16);
    *calibration = result;
    return MC_OK;
}

mc_status mc_calibration_load(const char *path, const mc_model *model, mc_calibration **calibration,
                              mc_error *error) {
    *calibration = NULL;
    mc_buffer file = {0};
    mc_status status = mc_file_read(path, MAX_FILE_BYTES, &file, error);
    if (status == MC_OK) {
        status = mc_calibration_parse(file.data, file.size, mc_model_describe(model), calibration, error);
        if (status != MC_OK)
            mc_error_set(error, status, "%s: %s", path, error->message);
    }
    mc_buffer_free(&file);
    return status;
}
