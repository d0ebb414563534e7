/* All text here is mcdrop's own, so nothing needs escaping. Colours come from the page's style, by class. */
#include "cli/report/charts.h"

#include <math.h>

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
    largest = largest > 1e-30 && isfinite(largest) ? largest : 1;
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

static void end_chart(const chart *plot, const mc_caption *series, const bool *drawn, size_t count) {
    mc_buffer_puts(plot->out, "</svg>\n<p class='legend'>");
    for (size_t i = 0; i < count; i++)
        if (drawn[i])
            mc_buffer_printf(plot->out, "<span class='%s'>%s</span> ", series[i].key, series[i].title);
    mc_buffer_puts(plot->out, "</p></figure>\n");
}

/* A point with a weight gets a dot. */
static void draw_curve(const chart *plot, const char *key, const mc_curve *curve) {
    double total = 0;
    for (size_t i = 0; i < curve->count; i++)
        total += curve->points[i].weight;
    mc_buffer_printf(plot->out, "<g class='%s'><polyline points='", key);
    for (size_t i = 0; i < curve->count; i++)
        if (total == 0 || curve->points[i].weight >= FEWEST_ROWS_ON_LINE)
            mc_buffer_printf(plot->out, "%.1f,%.1f ", x_of(plot, curve->points[i].x),
                             y_of(plot, curve->points[i].y));
    mc_buffer_puts(plot->out, "'/>");
    for (size_t i = 0; total > 0 && i < curve->count; i++)
        mc_buffer_printf(plot->out,
                         "<circle cx='%.1f' cy='%.1f' r='%.1f'><title>%.0f answers</title></circle>",
                         x_of(plot, curve->points[i].x), y_of(plot, curve->points[i].y),
                         1.5 + 7 * sqrt(curve->points[i].weight / total), curve->points[i].weight);
    mc_buffer_puts(plot->out, "</g>\n");
}

static void draw_diagonal(const chart *plot) {
    mc_buffer_printf(plot->out, "<path class='ideal' d='M%d %dL%d %d'/>", LEFT, BOTTOM, RIGHT, TOP);
}

/* Draws the curve of each kind of answer that has one, and ends the chart. */
static void draw_curves(const chart *plot, const mc_curve *curves) {
    bool drawn[MC_ANSWER_KINDS];
    for (mc_answer_kind kind = 0; kind < MC_ANSWER_KINDS; kind++) {
        drawn[kind] = curves[kind].count > 0;
        if (drawn[kind])
            draw_curve(plot, mc_answer_captions[kind].key, &curves[kind]);
    }
    end_chart(plot, mc_answer_captions, drawn, MC_ANSWER_KINDS);
}

static void chart_reliability(const mc_scores *scores, mc_buffer *out) {
    chart plot = {out, axis_to("Probability given to the answer", 1, true),
                  axis_to("Share of answers that were right", 1, true)};
    begin_chart(
        &plot, "Reliability diagram",
        "Above the diagonal the model is underconfident, and below it overconfident. A larger dot holds more "
        "answers.");
    draw_diagonal(&plot);
    draw_curves(&plot, scores->reliability);
}

static void chart_intervals(const mc_scores *scores, mc_buffer *out) {
    chart plot = {out, axis_to("Share that an interval should hold", 1, true),
                  axis_to("Share that it held", 1, true)};
    begin_chart(&plot, "Reliability diagram",
                "Normal intervals from the spread alone, and those of a calibration. Below the diagonal they "
                "are too narrow.");
    draw_diagonal(&plot);
    mc_curve curves[MC_ANSWER_KINDS] = {{0}};
    for (mc_answer_kind kind = 0; kind < MC_ANSWER_KINDS; kind++) {
        const mc_answer_scores *answer = &scores->answers[kind];
        for (size_t i = 0;
             answer->has_intervals && i < MC_NORMAL_LEVELS && !isnan(answer->intervals[i].coverage); i++) {
            curves[kind].points[i].x = answer->intervals[i].nominal;
            curves[kind].points[i].y = answer->intervals[i].coverage;
            curves[kind].count++;
        }
    }
    draw_curves(&plot, curves);
}

static void chart_risk(const mc_scores *scores, mc_buffer *out) {
    double largest = 0;
    for (mc_answer_kind kind = 0; kind < MC_ANSWER_KINDS; kind++)
        for (size_t i = 0; i < scores->risk_coverage[kind].count; i++)
            largest = fmax(largest, scores->risk_coverage[kind].points[i].y);
    bool is_share = scores->answers[MC_MONTE_CARLO].kept_metric == MC_ACCURACY;
    chart plot = {out, axis_to("Share of answers kept, surest first", 1, true),
                  axis_to(is_share ? "Error of those kept" : "RMSE of those kept", largest, is_share)};
    begin_chart(&plot, "Risk-coverage curve",
                "What setting the most uncertain answers aside gains. Lower is better.");
    draw_curves(&plot, scores->risk_coverage);
}

void mc_chart_curves(const mc_scores *scores, mc_buffer *out) {
    if (scores->reliability[MC_MONTE_CARLO].count)
        chart_reliability(scores, out);
    if (scores->answers[MC_MONTE_CARLO].has_intervals)
        chart_intervals(scores, out);
    if (scores->risk_coverage[MC_MONTE_CARLO].count)
        chart_risk(scores, out);
}

static double share_in_bin(const double *bins, size_t index) {
    double total = 0;
    for (size_t i = 0; i < MC_HISTOGRAM_BINS; i++)
        total += bins[i];
    return bins[index] / fmax(total, 1);
}

static void chart_histogram(const mc_scores *scores, mc_measure measure, mc_buffer *out) {
    const mc_measure_scores *shown = &scores->measures[measure];
    double high = shown->high > 0 ? shown->high : 1, tallest = 0;
    for (mc_subset subset = 0; subset < MC_SUBSET_COUNT; subset++)
        for (size_t i = 0; i < MC_HISTOGRAM_BINS; i++)
            tallest = fmax(tallest, share_in_bin(shown->histogram[subset], i));
    chart plot = {out, axis_to(mc_measure_name(measure), high, false),
                  axis_to("Share of the group", tallest, true)};
    begin_chart(&plot, mc_measure_name(measure), "");
    for (mc_subset subset = 0; subset < MC_SUBSET_COUNT; subset++) {
        if (!scores->has_subset[subset])
            continue;
        mc_buffer_printf(out, "<path class='bars %s' d='M%d %d", mc_subset_captions[subset].key, LEFT,
                         BOTTOM);
        for (size_t i = 0; i < MC_HISTOGRAM_BINS; i++)
            mc_buffer_printf(out, "V%.1fH%.1f", y_of(&plot, share_in_bin(shown->histogram[subset], i)),
                             x_of(&plot, high * (double)(i + 1) / MC_HISTOGRAM_BINS));
        mc_buffer_printf(out, "V%d'/>\n", BOTTOM);
    }
    end_chart(&plot, mc_subset_captions, scores->has_subset, MC_SUBSET_COUNT);
}

void mc_chart_histograms(const mc_scores *scores, mc_buffer *out) {
    static const mc_measure shown[] = {MC_PREDICTIVE_ENTROPY, MC_MUTUAL_INFORMATION, MC_DETERMINISTIC_ENTROPY,
                                       MC_STD, MC_TOTAL_STD};
    for (size_t i = 0; i < MC_COUNT(shown); i++)
        if (scores->measures[shown[i]].present)
            chart_histogram(scores, shown[i], out);
}
