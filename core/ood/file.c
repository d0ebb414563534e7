/* A detector as JSON, within a calibration file or a trained model. docs/out-of-distribution.md describes it.
 */
#include <float.h>
#include <math.h>
#include <string.h>

#include "core/json/print.h"
#include "core/ood/contents.h"

static const char *const fitted_in_names[] = {"calibration", "training"};

/* A centroid's numbers are stored as whole multiples of this, which is far finer than its members' spread. */
#define CENTROID_STEP 1e-4F

static void write_list(mc_buffer *out, const char *key, const float *values, size_t count) {
    mc_buffer_printf(out, ",\"%s\":[", key);
    mc_json_write_floats(out, values, count);
    mc_buffer_puts(out, "]");
}

static void write_centroids(mc_buffer *out, const mc_detector *detector, size_t hidden) {
    size_t size = detector->observer->hidden_sizes[hidden];
    for (size_t centroid = 0; centroid < detector->centroid_counts[hidden]; centroid++) {
        const float *values = detector->centroids[hidden] + centroid * mc_padded_size(size);
        mc_buffer_puts(out, centroid ? ",[" : "[");
        for (size_t i = 0; i < size; i++)
            mc_buffer_printf(out, "%s%ld", i ? "," : "", lroundf(values[i] / CENTROID_STEP));
        mc_buffer_puts(out, "]");
    }
}

void mc_detector_write(const mc_detector *detector, mc_buffer *out) {
    const mc_observer *observer = detector->observer;
    mc_buffer_printf(out, "{\"fitted_in\":\"%s\"", fitted_in_names[detector->fitted_in]);
    write_list(out, "scales", detector->scales, observer->scale_count * MC_SCALE_FLOATS);
    write_list(out, "columns", detector->columns, observer->column_count * MC_SUMMARY_FLOATS);
    write_list(out, "medians", detector->medians, MC_CHECK_COUNT);
    write_list(out, "spreads", detector->spreads, MC_CHECK_COUNT);
    write_list(out, "scores", detector->scores, detector->rows);
    mc_buffer_puts(out, ",\"centroids\":[");
    for (size_t hidden = 0; hidden < observer->hidden_count; hidden++) {
        mc_buffer_puts(out, hidden ? ",[" : "[");
        write_centroids(out, detector, hidden);
        mc_buffer_puts(out, "]");
    }
    mc_buffer_puts(out, "]}");
}

static bool read_list(const json_t *list, float *values, size_t count) {
    if (!json_is_array(list) || json_array_size(list) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(list, i);
        values[i] = (float)json_number_value(item);
        if (!json_is_number(item) || !isfinite(values[i]))
            return false;
    }
    return true;
}

static bool read_centroids(const json_t *list, mc_detector *detector, size_t hidden) {
    size_t size = detector->observer->hidden_sizes[hidden], count = json_array_size(list);
    if (count == 0 || count > MC_MAX_CENTROIDS)
        return false;
    detector->centroid_counts[hidden] = count;
    for (size_t i = 0; i < count; i++) {
        float *centroid = detector->centroids[hidden] + i * mc_padded_size(size);
        if (!read_list(json_array_get(list, i), centroid, size))
            return false;
        mc_direction_of(centroid, size, centroid);
    }
    return true;
}

/* Returns the key that is wrong, or NULL. */
static const char *read_contents(const json_t *object, mc_detector *detector) {
    const mc_observer *observer = detector->observer;
    const struct {
        const char *key;
        float *values;
        size_t count;
    } lists[] = {
        {"scales", detector->scales, observer->scale_count * MC_SCALE_FLOATS},
        {"columns", detector->columns, observer->column_count * MC_SUMMARY_FLOATS},
        {"medians", detector->medians, MC_CHECK_COUNT},
        {"spreads", detector->spreads, MC_CHECK_COUNT},
        {"scores", detector->scores, detector->rows},
    };
    for (size_t i = 0; i < MC_COUNT(lists); i++)
        if (!read_list(json_object_get(object, lists[i].key), lists[i].values, lists[i].count))
            return lists[i].key;
    for (size_t i = 0; i < MC_CHECK_COUNT; i++)
        if (detector->spreads[i] < FLT_EPSILON)
            return "spreads";
    for (size_t i = 1; i < detector->rows; i++)
        if (detector->scores[i] < detector->scores[i - 1])
            return "scores";
    const json_t *centroids = json_object_get(object, "centroids");
    if (json_array_size(centroids) != observer->hidden_count)
        return "centroids";
    for (size_t hidden = 0; hidden < observer->hidden_count; hidden++)
        if (!read_centroids(json_array_get(centroids, hidden), detector, hidden))
            return "centroids";
    const char *fitted_in = json_string_value(json_object_get(object, "fitted_in"));
    for (detector->fitted_in = 0; fitted_in && detector->fitted_in < MC_COUNT(fitted_in_names);
         detector->fitted_in++)
        if (strcmp(fitted_in, fitted_in_names[detector->fitted_in]) == 0)
            return NULL;
    return "fitted_in";
}

mc_status mc_detector_read(const json_t *object, const mc_observer *observer, mc_detector **detector,
                           mc_error *error) {
    size_t rows = json_array_size(json_object_get(object, "scores"));
    *detector = mc_detector_new(observer, rows);
    if (!*detector)
        return mc_fail_memory(error);
    const char *wrong = rows ? read_contents(object, *detector) : "scores";
    if (!wrong)
        return MC_OK;
    mc_detector_free(*detector);
    *detector = NULL;
    return mc_fail(error, MC_INVALID,
                   "its out-of-distribution check is damaged, or is for other inputs: \"%s\" does not fit",
                   wrong);
}
