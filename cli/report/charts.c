/* All text here is mcdrop's own, so nothing needs escaping. Colours come from the page's style, by class. */
#include "cli/report/charts.h"

#include <math.h>

#include "cli/report/tables.h"
#include "core/base/sizes.h"

enum { WIDTH = 420, HEIGHT = 300, LEFT = 58, RIGHT = 404, TOP = 12, BOTTOM = 254 };
enum { FEWEST_ROWS_ON_LINE = 10 }; /* a bin with fewer is mostly chance, so its dot stands alone */

/* From 0 to `high`. */
typedef struct {
    const char *title;
    double high, step;
    bool percent;
} axis;

typedef struct {
    mc_buffer *out;
    axis x, y;
} chart;

/* Up to five steps of 1, 2 or 5 times a power of ten. */
static axis axis_to(const char *title, double largest, bool percent) {
    largest = largest > 1e-30 ? largest : 1;
    double unit = pow(10, floor(log10(largest / 5))), rough = largest / 5 / unit * (1 - 1e-9);
    double step = unit * (rough <= 1 ? 1 : rough <= 2 ? 2 : rough <= 5 ? 5 : 10);
    return (axis){title, ceil(largest / step * (1 - 1e-9)) * step, step, percent};
}

static double x_of(const chart *plot, double value) {
    return LEFT + (RIGHT - LEFT) * value / plot->x.high;
}

static double y_of(const chart *plot, double value) {
    return BOTTOM - (BOTTOM - TOP) * value / plot->y.high;
}

static void write_tick(const chart *plot, const axis *along, double value, double x, double y,
                       const char *anchor) {
    mc_buffer_printf(plot->out, "<text x='%.1f' y='%.1f' text-anchor='%s'>%.3g%s</text>", x, y, anchor,
                     along->percent ? 100 * value : value, along->percent ? "%" : "");
}

static void begin_chart(const chart *plot, const char *title, const char *note) {
    mc_buffer *out = plot->out;
    mc_buffer_printf(out,
                     "<figure><figcaption><h3>%s</h3>%s</figcaption>\n<svg viewBox='0 0 %d %d' role='img' "
                     "aria-label='%s'>",
                     title, note, WIDTH, HEIGHT, title);
    for (int i = 0; i <= lround(plot->y.high / plot->y.step); i++) {
        double value = i * plot->y.step, y = y_of(plot, value);
        mc_buffer_printf(out, "<path class='grid' d='M%d %.1fH%d'/>", LEFT, y, RIGHT);
        write_tick(plot, &plot->y, value, LEFT - 6, y + 4, "end");
    }
    for (int i = 0; i <= lround(plot->x.high / plot->x.step); i++)
        write_tick(plot, &plot->x, i * plot->x.step, x_of(plot, i * plot->x.step), BOTTOM + 17, "middle");
    mc_buffer_printf(out, "<text x='%d' y='%d' text-anchor='middle'>%s</text>", (LEFT + RIGHT) / 2,
                     HEIGHT - 8, plot->x.title);
    mc_buffer_printf(out, "<text transform='translate(12 %d) rotate(-90)' text-anchor='middle'>%s</text>\n",
                     (TOP + BOTTOM) / 2, plot->y.title);
}

/* `series` has a class and a title for each series drawn, and ends with an entry that has no key. */
static void end_chart(const chart *plot, const mc_series *series, const json_t *drawn) {
    mc_buffer_puts(plot->out, "</svg>\n<p class='legend'>");
    for (; series->key; series++)
        if (json_object_get(drawn, series->key))
            mc_buffer_printf(plot->out, "<span class='%s'>%s</span> ", series->key, series->title);
    mc_buffer_puts(plot->out, "</p></figure>\n");
}

static double number_at(const json_t *list, size_t index) {
    return json_number_value(json_array_get(list, index));
}

/* A point is [x, y], or [x, y, rows] for one that gets a dot. */
static void draw_curve(const chart *plot, const char *key, const json_t *points) {
    const json_t *point;
    size_t index;
    double rows = 0;
    json_array_foreach(points, index, point) {
        rows += number_at(point, 2);
    }
    mc_buffer_printf(plot->out, "<g class='%s'><polyline points='", key);
    json_array_foreach(points, index, point) {
        if (rows == 0 || number_at(point, 2) >= FEWEST_ROWS_ON_LINE)
            mc_buffer_printf(plot->out, "%.1f,%.1f ", x_of(plot, number_at(point, 0)),
                             y_of(plot, number_at(point, 1)));
    }
    mc_buffer_puts(plot->out, "'/>");
    for (index = 0; rows > 0 && (point = json_array_get(points, index)); index++)
        mc_buffer_printf(plot->out,
                         "<circle cx='%.1f' cy='%.1f' r='%.1f'><title>%.0f answers</title></circle>",
                         x_of(plot, number_at(point, 0)), y_of(plot, number_at(point, 1)),
                         1.5 + 7 * sqrt(number_at(point, 2) / rows), number_at(point, 2));
    mc_buffer_puts(plot->out, "</g>\n");
}

static void draw_diagonal(const chart *plot) {
    mc_buffer_printf(plot->out, "<path class='ideal' d='M%d %dL%d %d'/>", LEFT, BOTTOM, RIGHT, TOP);
}

/* The curve `name` of each kind of answer that has one, by kind. A new reference. */
static json_t *curves_of(json_t *result, const char *name, mc_buffer *out) {
    json_t *curves = json_object();
    for (const mc_series *kind = mc_answer_series; kind->key; kind++) {
        json_t *curve = json_object_get(json_object_get(result, kind->key), name);
        out->failed |= curve && json_object_set(curves, kind->key, curve) != 0;
    }
    return curves;
}

/* Ends the chart, and releases the curves. */
static void draw_curves(const chart *plot, json_t *curves) {
    const char *key;
    json_t *points;
    json_object_foreach(curves, key, points) draw_curve(plot, key, points);
    end_chart(plot, mc_answer_series, curves);
    json_decref(curves);
}

static void chart_reliability(json_t *result, mc_buffer *out) {
    chart plot = {out, axis_to("Probability given to the answer", 1, true),
                  axis_to("Share of answers that were right", 1, true)};
    begin_chart(
        &plot, "Reliability diagram",
        "Above the diagonal the model is underconfident, and below it overconfident. A larger dot holds more "
        "answers.");
    draw_diagonal(&plot);
    draw_curves(&plot, curves_of(result, "reliability", out));
}

static void chart_intervals(const json_t *intervals, mc_buffer *out) {
    chart plot = {out, axis_to("Share that a normal interval should hold", 1, true),
                  axis_to("Share that it held", 1, true)};
    begin_chart(&plot, "Reliability diagram",
                "Intervals from the samples&rsquo; std alone. Below the diagonal they are too narrow: use a "
                "calibration.");
    draw_diagonal(&plot);
    json_t *points = json_array(), *entry;
    size_t index;
    json_array_foreach(intervals, index, entry) {
        json_t *point =
            json_pack("[O, O]", json_object_get(entry, "nominal"), json_object_get(entry, "coverage"));
        out->failed |= json_array_append_new(points, point) != 0;
    }
    draw_curves(&plot, json_pack("{s:o}", "monte_carlo", points));
}

static void chart_risk(json_t *result, bool regression, mc_buffer *out) {
    json_t *curves = curves_of(result, "risk_coverage", out), *points;
    const char *key;
    double largest = 0;
    json_object_foreach(curves, key, points) {
        for (size_t i = 0; i < json_array_size(points); i++)
            largest = fmax(largest, number_at(json_array_get(points, i), 1));
    }
    chart plot = {out, axis_to("Share of answers kept, surest first", 1, true),
                  axis_to(regression ? "RMSE of those kept" : "Error of those kept", largest, !regression)};
    begin_chart(&plot, "Risk-coverage curve",
                "What setting the most uncertain answers aside gains. Lower is better.");
    draw_curves(&plot, curves);
}

void mc_chart_curves(json_t *result, mc_buffer *out) {
    const json_t *sampled = json_object_get(result, "monte_carlo"),
                 *intervals = json_object_get(sampled, "intervals");
    if (json_object_get(sampled, "reliability"))
        chart_reliability(result, out);
    if (intervals)
        chart_intervals(intervals, out);
    if (json_object_get(sampled, "risk_coverage"))
        chart_risk(result, intervals != NULL, out);
}

static double share_in_bin(const json_t *bins, size_t index) {
    double total = 0;
    for (size_t i = 0; i < json_array_size(bins); i++)
        total += number_at(bins, i);
    return number_at(bins, index) / fmax(total, 1);
}

static void chart_histogram(const char *measure, const json_t *histogram, mc_buffer *out) {
    static const mc_series groups[] = {{"data", "Data"},
                                       {"right", "Right answers"},
                                       {"wrong", "Wrong answers"},
                                       {"ood", "Out of distribution"},
                                       {0}};
    double high = json_number_value(json_object_get(histogram, "high")), tallest = 0;
    for (const mc_series *group = groups; group->key; group++)
        for (size_t i = 0; i < json_array_size(json_object_get(histogram, group->key)); i++)
            tallest = fmax(tallest, share_in_bin(json_object_get(histogram, group->key), i));
    chart plot = {out, axis_to(measure, high, false), axis_to("Share of the group", tallest, true)};
    begin_chart(&plot, measure, "");
    for (const mc_series *group = groups; group->key; group++) {
        const json_t *bins = json_object_get(histogram, group->key);
        size_t count = json_array_size(bins);
        if (count == 0)
            continue;
        mc_buffer_printf(out, "<path class='bars %s' d='M%d %d", group->key, LEFT, BOTTOM);
        for (size_t i = 0; i < count; i++)
            mc_buffer_printf(out, "V%.1fH%.1f", y_of(&plot, share_in_bin(bins, i)),
                             x_of(&plot, (high > 0 ? high : 1) * (double)(i + 1) / (double)count));
        mc_buffer_printf(out, "V%d'/>\n", BOTTOM);
    }
    end_chart(&plot, groups, histogram);
}

void mc_chart_histograms(json_t *result, mc_buffer *out) {
    static const char *const shown[] = {"predictive_entropy", "mutual_information", "deterministic_entropy",
                                        "std"};
    for (size_t i = 0; i < MC_COUNT(shown); i++) {
        const json_t *measure = json_object_get(json_object_get(result, "measures"), shown[i]);
        if (measure)
            chart_histogram(shown[i], json_object_get(measure, "histogram"), out);
    }
}
