/* Says in words why an input was flagged. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/ood/contents.h"

typedef struct {
    char text[32];
} number_text;

/* "40,000", "0.0123" or "1.5e+20": about as many digits as a float holds, without its rounding error. */
static number_text format_number(double value) {
    number_text plain, grouped = {""};
    if (fabs(value) < 1e4 || fabs(value) >= 1e12) {
        snprintf(plain.text, sizeof plain.text, "%.5g", value);
        return plain;
    }
    int length = snprintf(plain.text, sizeof plain.text, "%.0f", value), written = 0;
    for (int i = 0; i < length; i++) {
        if (i > (value < 0) && (length - i) % 3 == 0)
            grouped.text[written++] = ',';
        grouped.text[written++] = plain.text[i];
    }
    return grouped;
}

static void name_column(const mc_observer *observer, const mc_observed_column *column, char *name,
                        size_t size) {
    const mc_ports *ports = &observer->signature->inputs;
    if (column->origin.name)
        snprintf(name, size, "%.160s%s", column->origin.name,
                 column->origin.kind == MC_ORIGIN_DERIVED ? ", as transformed," : "");
    else if (ports->count > 1)
        snprintf(name, size, "column %zu of %.160s", column->index, ports->items[column->port].name);
    else
        snprintf(name, size, "column %zu", column->index);
}

mc_reason mc_verdict_reason(const mc_detector *detector, const mc_verdict *verdict) {
    const mc_observer *observer = detector->observer;
    const char *fitted_in = detector->fitted_in == MC_FITTED_IN_TRAINING ? "training" : "calibration";
    mc_reason reason;
    if (verdict->check < MC_CHECK_SCALE) {
        snprintf(reason.text, sizeof reason.text,
                 "the network's hidden features are unlike those that %s saw", fitted_in);
        return reason;
    }
    if (verdict->check == MC_CHECK_SCALE) {
        const mc_ports *ports = &observer->signature->inputs;
        const float *seen = detector->scales + (size_t)verdict->index * MC_SCALE_FLOATS;
        snprintf(reason.text, sizeof reason.text,
                 "the scale of %.160s (its root mean square) is %.3g; %s mostly saw %.3g to %.3g",
                 ports->count > 1 ? ports->items[observer->scale_ports[verdict->index]].name : "the input",
                 verdict->value < -43 ? 0 : expf(verdict->value), /* what stands for the log of 0 */
                 fitted_in, expf(seen[MC_SCALE_LOW]), expf(seen[MC_SCALE_HIGH]));
        return reason;
    }
    char name[200];
    name_column(observer, &observer->columns[verdict->index], name, sizeof name);
    const float *seen = detector->columns + (size_t)verdict->index * MC_SUMMARY_FLOATS;
    double low = seen[MC_COLUMN_LOW], high = seen[MC_COLUMN_HIGH];
    bool is_in_gap = verdict->check == MC_CHECK_MAGNITUDE && (low == 0 || high == 0);
    if (is_in_gap && low == 0)
        low = seen[MC_COLUMN_SMALLEST];
    else if (is_in_gap)
        high = -seen[MC_COLUMN_SMALLEST];
    snprintf(reason.text, sizeof reason.text, "%s is %s; %s saw %s%s to %s", name,
             format_number(verdict->value).text, fitted_in, is_in_gap ? "0, or " : "",
             format_number(low).text, format_number(high).text);
    return reason;
}
