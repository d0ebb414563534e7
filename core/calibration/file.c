/* The calibration file. docs/calibration.md describes the format. */
#include <float.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/base/file.h"
#include "core/base/sizes.h"
#include "core/calibration/contents.h"
#include "core/json/guard.h"
#include "core/json/print.h"

static const char format_name[] = "mcdrop-calibration";
static const char *const sampling_names[] = {[MC_BALANCED] = "balanced", [MC_INDEPENDENT] = "independent"};
enum { NEWEST_VERSION = 2, MAX_FILE_BYTES = 512 << 20, MAX_SAMPLES = 1000000000 };

typedef struct {
    const char *key;
    size_t offset; /* of its mc_floats */
    float least, most;
    bool ascending, optional;
} list_field;

#define LIST(member) .offset = offsetof(mc_output_calibration, member)

static const list_field list_fields[] = {
    {"temperatures", LIST(temperatures), .least = 1e-6F, .most = 1e6F},
    {"scales", LIST(scales), .least = FLT_MIN, .most = FLT_MAX},
    {"floors", LIST(floors), .least = FLT_MIN, .most = FLT_MAX},
    {"scores", LIST(scores), .most = FLT_MAX, .ascending = true},
    {"class_scores", LIST(class_scores), .most = FLT_MAX, .optional = true},
    {"class_ends", LIST(class_ends), .most = MC_MAX_CALIBRATION_ROWS, .ascending = true, .optional = true},
    {"error_ranks", LIST(error_ranks), .least = 1, .most = MC_MAX_CALIBRATION_ROWS, .ascending = true},
    {"error_doubts", LIST(error_uncertainties), .most = 1, .ascending = true},
    {0},
};

static mc_floats *list_of(const mc_output_calibration *output, const list_field *field) {
    return (mc_floats *)((char *)output + field->offset);
}

/* Writes members of an object, each on a line that begins with `indent`. */
static void write_output(const mc_output_calibration *output, const char *indent, mc_buffer *file) {
    mc_buffer_printf(file, "%s\"task\": \"%s\",\n%s\"rows\": %zu", indent, mc_task_name(output->form.task),
                     indent, output->rows);
    if (output->form.is_map)
        mc_buffer_printf(file, ",\n%s\"scores_per_row\": %zu", indent, output->scores_per_row);
    for (const list_field *field = list_fields; field->key; field++) {
        const mc_floats *list = list_of(output, field);
        if (field->optional && list->count == 0)
            continue;
        mc_buffer_printf(file, ",\n%s\"%s\": [", indent, field->key);
        for (size_t i = 0; i < list->count; i++)
            mc_buffer_printf(file, "%s%.9g", i ? ", " : "", list->values[i]);
        mc_buffer_puts(file, "]");
    }
}

mc_status mc_calibration_write(const mc_calibration *calibration, const char *model_hash, mc_buffer *file,
                               mc_error *error) {
    mc_buffer_printf(file,
                     "{\n  \"format\": \"%s\",\n  \"version\": %d,\n  \"model_hash\": \"%s\",\n"
                     "  \"samples\": %" PRIu32 ",\n  \"sampling\": \"%s\",\n",
                     format_name, NEWEST_VERSION, model_hash, calibration->samples,
                     sampling_names[calibration->sampling]);
    if (calibration->output_count == 1) {
        write_output(&calibration->outputs[0], "  ", file);
    } else {
        mc_buffer_puts(file, "  \"outputs\": [");
        for (size_t i = 0; i < calibration->output_count; i++) {
            mc_buffer_printf(file, "%s{\n    \"name\": ", i ? ", " : "");
            mc_json_write_string(file, calibration->outputs[i].form.name);
            mc_buffer_puts(file, ",\n");
            write_output(&calibration->outputs[i], "    ", file);
            mc_buffer_puts(file, "\n  }");
        }
        mc_buffer_puts(file, "]");
    }
    if (calibration->detector) {
        mc_buffer_puts(file, ",\n  \"detector\": ");
        mc_detector_write(calibration->detector, file);
    }
    mc_buffer_puts(file, "\n}\n");
    return file->failed ? mc_fail_memory(error) : MC_OK;
}

static mc_status read_list(const json_t *root, const list_field *field, mc_floats *list, mc_error *error) {
    const json_t *array = json_object_get(root, field->key);
    if (!json_is_array(array) && (array || !field->optional))
        return mc_fail(error, MC_INVALID, "the calibration is damaged: it has no list \"%s\"", field->key);
    MC_TRY(mc_floats_new(list, json_array_size(array), error));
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

static mc_status read_output(json_t *object, mc_output_calibration *output, mc_error *error) {
    const char *task;
    json_int_t rows, scores_per_row = 0;
    json_error_t problem;
    if (json_unpack_ex(object, &problem, 0, "{s:s, s:I, s?I}", "task", &task, "rows", &rows, "scores_per_row",
                       &scores_per_row) != 0)
        return mc_fail(error, MC_INVALID, "the calibration is damaged: %s", problem.text);
    if (rows < 1 || rows > MC_MAX_CALIBRATION_ROWS || scores_per_row < 0 ||
        scores_per_row > MC_MAX_CALIBRATION_ROWS)
        return mc_fail(error, MC_INVALID,
                       "the calibration is damaged: rows or scores_per_row is out of range");
    output->rows = (size_t)rows;
    output->scores_per_row = scores_per_row ? (size_t)scores_per_row : 1;
    /* Without scores_per_row, each value was calibrated as a target or label of its own. */
    mc_output_form *form = &output->form;
    if (scores_per_row == 0 && form->is_map && form->positions && form->truth_width == form->width)
        *form = mc_output_form_flatten(*form);
    if (mc_task_from_name(task) != form->task || form->is_map != (scores_per_row > 0))
        return mc_fail(error, MC_INVALID, "the calibration is damaged: it is for another kind of output");
    for (const list_field *field = list_fields; field->key; field++)
        MC_TRY(read_list(object, field, list_of(output, field), error));
    if (!mc_method_of(output)->is_complete(output) ||
        output->scores.count != mc_conformal_rows(output) * output->scores_per_row)
        return mc_fail(error, MC_INVALID, "the calibration is damaged: its lists have the wrong lengths");
    return MC_OK;
}

static mc_status read_sampling(const json_t *root, json_int_t version, mc_calibration *calibration,
                               mc_error *error) {
    const char *name =
        version == 1 ? sampling_names[MC_INDEPENDENT] : json_string_value(json_object_get(root, "sampling"));
    for (size_t i = 0; name && i < MC_COUNT(sampling_names); i++)
        if (strcmp(name, sampling_names[i]) == 0) {
            calibration->sampling = (mc_sampling)i;
            return MC_OK;
        }
    return mc_fail(error, MC_INVALID, "the calibration is damaged: it has no known \"sampling\"");
}

static mc_status read_fields(json_t *root, const char *model_hash, const mc_observer *observer,
                             mc_calibration *calibration, mc_error *error) {
    const char *format, *hash;
    json_int_t version, samples;
    if (json_unpack(root, "{s:s, s:I}", "format", &format, "version", &version) != 0 ||
        strcmp(format, format_name) != 0)
        return mc_fail(error, MC_INVALID, "not a calibration file; make one with `mcdrop calibrate`");
    if (version < 1 || version > NEWEST_VERSION)
        return mc_fail(error, MC_UNSUPPORTED,
                       "the calibration has format version %lld, and this mcdrop reads versions 1 to %d",
                       version, NEWEST_VERSION);
    json_error_t problem;
    if (json_unpack_ex(root, &problem, 0, "{s:s, s:I}", "model_hash", &hash, "samples", &samples) != 0)
        return mc_fail(error, MC_INVALID, "the calibration is damaged: %s", problem.text);
    if (strcmp(hash, model_hash) != 0)
        return mc_fail(error, MC_INVALID,
                       "the calibration was made for another model (version %.12s, not %.12s): "
                       "run `mcdrop calibrate` with this model and its settings",
                       hash, model_hash);
    json_t *outputs = json_object_get(root, "outputs");
    size_t output_count = outputs ? json_array_size(outputs) : 1;
    if (samples == 0 && output_count == 0 && json_object_get(root, "detector"))
        calibration->output_count = 0; /* it was made without labels */
    else if (samples < 1 || samples > MAX_SAMPLES || output_count != calibration->output_count)
        return mc_fail(error, MC_INVALID,
                       "the calibration is damaged: it has the wrong number of samples or outputs");
    calibration->samples = (uint32_t)samples;
    MC_TRY(read_sampling(root, version, calibration, error));
    for (size_t i = 0; i < output_count; i++)
        MC_TRY(read_output(outputs ? json_array_get(outputs, i) : root, &calibration->outputs[i], error));
    const json_t *detector = json_object_get(root, "detector");
    return detector && observer ? mc_detector_read(detector, observer, &calibration->detector, error) : MC_OK;
}

mc_status mc_calibration_parse(const char *text, size_t size, const char *model_hash,
                               const mc_observer *observer, const mc_output_form *outputs,
                               size_t output_count, mc_calibration **calibration, mc_error *error) {
    *calibration = NULL;
    size_t mark = size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t problem;
    mc_json_guard_begin();
    json_t *root = json_loadb(size ? text + mark : "", size - mark, JSON_REJECT_DUPLICATES, &problem);
    mc_calibration *result = mc_calibration_new(output_count);
    for (size_t i = 0; result && i < output_count; i++)
        result->outputs[i].form = outputs[i];
    mc_status status;
    if (!root)
        status =
            mc_fail(error, MC_INVALID, "not a calibration file: line %d: %s", problem.line, problem.text);
    else
        status = result ? read_fields(root, model_hash, observer, result, error) : mc_fail_memory(error);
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
    const mc_model_info *info = mc_model_describe(model);
    mc_output_form outputs[MC_MAX_OUTPUTS];
    size_t output_count = info->output_count;
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = mc_output_form_of(info, i);
    mc_buffer file = {0};
    mc_status status = mc_file_read(path, MAX_FILE_BYTES, &file, error);
    if (status == MC_OK) {
        status = mc_calibration_parse(file.data, file.size, info->hash, info->observer, outputs, output_count,
                                      calibration, error);
        if (status != MC_OK)
            mc_error_set(error, status, "%s: %s", path, error->message);
    }
    mc_buffer_free(&file);
    return status;
}
