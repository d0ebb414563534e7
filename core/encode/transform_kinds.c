/* The steps themselves. Each computes what scikit-learn's transformer of that kind does. */
#include <float.h>
#include <math.h>

#include "core/base/sizes.h"
#include "core/encode/transform.h"

/* ---- One number from one */

static mc_status read_scale(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(mc_entry_each(entry, "offset", step->in_width, 0, &step->offset, error));
    MC_TRY(mc_entry_each(entry, "scale", step->in_width, 1, &step->scale, error));
    for (size_t i = 0; i < step->scale.count; i++)
        if (step->scale.values[i] == 0)
            return mc_fail(error, MC_INVALID, "\"scale\" must not be 0");
    return MC_OK;
}

static double scale(const mc_transform *step, size_t index, double x) {
    return (x - mc_each_at(&step->offset, index)) / mc_each_at(&step->scale, index);
}

static mc_status read_clip(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(mc_entry_each(entry, "min", step->in_width, -INFINITY, &step->min, error));
    return mc_entry_each(entry, "max", step->in_width, INFINITY, &step->max, error);
}

static double clip(const mc_transform *step, size_t index, double x) {
    return fmin(fmax(x, mc_each_at(&step->min, index)), mc_each_at(&step->max, index));
}

#define PLAIN_FUNCTION(function)                                                                             \
    static double map_##function(const mc_transform *step, size_t index, double x) {                         \
        (void)step, (void)index;                                                                             \
        return function(x);                                                                                  \
    }
PLAIN_FUNCTION(log)
PLAIN_FUNCTION(log1p)
PLAIN_FUNCTION(sqrt)

static mc_status read_lambda(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(mc_entry_require(entry, "lambda", error));
    return mc_entry_each(entry, "lambda", step->in_width, 0, &step->lambda, error);
}

/* (x^lambda - 1) / lambda, from log x. */
static double power_transform(double log_x, double lambda) {
    return fabs(lambda) < DBL_EPSILON ? log_x : expm1(lambda * log_x) / lambda;
}

static double box_cox(const mc_transform *step, size_t index, double x) {
    return x > 0 ? power_transform(log(x), mc_each_at(&step->lambda, index)) : NAN;
}

static double yeo_johnson(const mc_transform *step, size_t index, double x) {
    double lambda = mc_each_at(&step->lambda, index);
    return x >= 0 ? power_transform(log1p(x), lambda) : -power_transform(log1p(-x), 2 - lambda);
}

static mc_status read_value(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(mc_entry_require(entry, "value", error));
    return mc_entry_each(entry, "value", step->in_width, 0, &step->value, error);
}

static double threshold(const mc_transform *step, size_t index, double x) {
    return x > mc_each_at(&step->value, index);
}

/* ---- Bins and quantiles */

static mc_status read_ascending(json_t *entry, const char *key, mc_numbers *list, mc_error *error) {
    MC_TRY(mc_entry_list(entry, key, list, error));
    for (size_t i = 1; i < list->count; i++)
        if (list->values[i] < list->values[i - 1])
            return mc_fail(error, MC_INVALID, "\"%s\" must be in ascending order", key);
    return MC_OK;
}

/* How many of the ascending numbers are at most x. */
static size_t count_up_to(const mc_numbers *list, double x) {
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->values[middle] <= x)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static mc_status read_bins(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(read_ascending(entry, "edges", &step->edges, error));
    MC_TRY(mc_entry_flag(entry, "float32", &step->float32, error));
    for (size_t i = 0; step->float32 && i < step->edges.count; i++)
        step->edges.values[i] = (float)step->edges.values[i];
    return MC_OK;
}

static double bins(const mc_transform *step, size_t index, double x) {
    (void)index;
    return (double)count_up_to(&step->edges, step->float32 ? (float)x : x);
}

static mc_status read_quantile(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(read_ascending(entry, "quantiles", &step->quantiles, error));
    MC_TRY(read_ascending(entry, "references", &step->references, error));
    if (step->quantiles.count == 0 || step->quantiles.count != step->references.count)
        return mc_fail(error, MC_INVALID, "\"quantiles\" and \"references\" must have one length, above 0");
    return mc_entry_flag(entry, "normal", &step->normal, error);
}

/* The z below which a standard normal variable falls with this probability, by Newton's method. The
 * distribution function is convex below 0, so the steps from 0 never overshoot. */
static double normal_quantile(double probability) {
    double tail = fmin(probability, 1 - probability), z = 0, change = 1;
    while (change > 1e-12) {
        double density = exp(-z * z / 2) / sqrt(2 * M_PI);
        change = (erfc(-z * M_SQRT1_2) / 2 - tail) / density;
        z -= change;
    }
    return probability > 0.5 ? -z : z;
}

static double quantile(const mc_transform *step, size_t index, double x) {
    (void)index;
    const double bound = 1e-7; /* scikit-learn's BOUNDS_THRESHOLD */
    const double *at = step->quantiles.values, *share = step->references.values;
    double margin = step->normal ? bound : 0, result;
    size_t last = step->quantiles.count - 1, above = count_up_to(&step->quantiles, x);
    if (x <= at[0] || x - margin < at[0]) {
        result = 0;
    } else if (x >= at[last] || x + margin > at[last]) {
        result = 1;
    } else if (at[above - 1] == x) { /* the middle of a run of equal quantiles */
        result = (share[count_up_to(&step->quantiles, nextafter(x, -INFINITY))] + share[above - 1]) / 2;
    } else {
        double along = (x - at[above - 1]) / (at[above] - at[above - 1]);
        result = share[above - 1] + along * (share[above] - share[above - 1]);
    }
    return step->normal ? normal_quantile(fmin(fmax(result, bound), 1 - bound)) : result;
}

/* ---- Missing values */

static mc_status read_missing(mc_transform *step, json_t *entry, mc_error *error) {
    step->fills_missing = true;
    step->missing = NAN;
    return mc_entry_number(entry, "missing", &step->missing, error);
}

static mc_status read_impute(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(read_missing(step, entry, error));
    return read_value(step, entry, error);
}

static mc_status is_missing(const mc_transform *step, const double *in, double *out, mc_error *error) {
    (void)error;
    for (size_t i = 0; i < step->in_width; i++)
        out[i] = isnan(in[i]) || in[i] == step->missing;
    return MC_OK;
}

static mc_status impute(const mc_transform *step, const double *in, double *out, mc_error *error) {
    MC_TRY(is_missing(step, in, out, error));
    for (size_t i = 0; i < step->in_width; i++)
        out[i] = out[i] ? mc_each_at(&step->value, i) : in[i];
    return MC_OK;
}

/* ---- Categories and dates */

static mc_status read_lookup(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(mc_category_codes_read(&step->lookup, entry, error));
    step->fills_missing = !isnan(step->lookup.missing);
    return MC_OK;
}

static mc_status lookup(const mc_transform *step, const mc_scalar *value, double *out, mc_error *error) {
    return mc_category_code(&step->lookup, value, out, error);
}

static mc_status read_one_hot(mc_transform *step, json_t *entry, mc_error *error) {
    size_t size = 0;
    MC_TRY(mc_entry_require(entry, "size", error));
    MC_TRY(mc_entry_size(entry, "size", MC_MAX_ROW_WIDTH, &size, error));
    step->out_width = mc_size_mul(step->in_width, size);
    return MC_OK;
}

static mc_status one_hot(const mc_transform *step, const double *in, double *out, mc_error *error) {
    size_t size = step->out_width / step->in_width;
    for (size_t i = 0; i < step->in_width; i++, out += size) {
        double x = in[i], rest = isnan(x) ? x : 0;
        if (!isnan(x) && (x < -1 || x >= (double)size || x != floor(x)))
            return mc_fail(error, MC_INVALID, "%.9g is not a whole number from 0 to %zu", x, size - 1);
        for (size_t j = 0; j < size; j++)
            out[j] = rest;
        if (x >= 0)
            out[(size_t)x] = 1;
    }
    return MC_OK;
}

static mc_status read_date(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(mc_entry_require(entry, "part", error));
    return mc_entry_choice(entry, "part", "days|year|month|day|weekday|day_of_year|hour", &step->choice,
                           error);
}

static mc_status date(const mc_transform *step, const mc_scalar *value, double *out, mc_error *error) {
    mc_date parsed;
    *out = NAN;
    if (value->kind == MC_SCALAR_MISSING)
        return MC_OK;
    if (value->kind != MC_SCALAR_TEXT || !mc_date_parse(value->text, value->length, &parsed))
        return mc_fail(error, MC_INVALID, "%s is not an ISO date, such as 2024-02-29 or 2024-02-29T13:45:00",
                       mc_scalar_format(value).text);
    *out = parsed.parts[step->choice];
    return MC_OK;
}

static mc_status read_cycle(mc_transform *step, json_t *entry, mc_error *error) {
    step->out_width = 2 * step->in_width;
    MC_TRY(mc_entry_number(entry, "period", &step->period, error));
    return step->period > 0 ? MC_OK : mc_fail(error, MC_INVALID, "\"period\" must be above 0");
}

static mc_status cycle(const mc_transform *step, const double *in, double *out, mc_error *error) {
    (void)error;
    for (size_t i = 0; i < step->in_width; i++)
        sincos(2 * M_PI * in[i] / step->period, &out[2 * i], &out[2 * i + 1]);
    return MC_OK;
}

/* ---- Steps that mix a row's numbers */

static mc_status read_linear(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(mc_entry_matrix(entry, "weights", step->in_width, &step->weights, error));
    step->out_width = step->weights.count / step->in_width;
    return mc_entry_each(entry, "bias", step->out_width, 0, &step->bias, error);
}

static mc_status linear(const mc_transform *step, const double *in, double *out, mc_error *error) {
    (void)error;
    const double *weights = step->weights.values; /* [out_width][in_width] */
    for (size_t j = 0; j < step->out_width; j++, weights += step->in_width) {
        double sum = mc_each_at(&step->bias, j);
        for (size_t i = 0; i < step->in_width; i++)
            sum += weights[i] * in[i];
        out[j] = sum;
    }
    return MC_OK;
}

static mc_status read_products(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(mc_entry_matrix(entry, "powers", step->in_width, &step->powers, error));
    step->out_width = step->powers.count / step->in_width;
    return MC_OK;
}

static mc_status products(const mc_transform *step, const double *in, double *out, mc_error *error) {
    (void)error;
    const double *powers = step->powers.values; /* [out_width][in_width] */
    for (size_t j = 0; j < step->out_width; j++, powers += step->in_width) {
        out[j] = 1;
        for (size_t i = 0; i < step->in_width; i++)
            if (powers[i] != 0)
                out[j] *= pow(in[i], powers[i]);
    }
    return MC_OK;
}

enum { NORM_L1, NORM_L2, NORM_MAX };

static mc_status read_normalize(mc_transform *step, json_t *entry, mc_error *error) {
    MC_TRY(mc_entry_require(entry, "norm", error));
    return mc_entry_choice(entry, "norm", "l1|l2|max", &step->choice, error);
}

static mc_status normalize(const mc_transform *step, const double *in, double *out, mc_error *error) {
    (void)error;
    double norm = 0;
    for (size_t i = 0; i < step->in_width; i++) {
        if (step->choice == NORM_L1)
            norm += fabs(in[i]);
        else if (step->choice == NORM_L2)
            norm = hypot(norm, in[i]);
        else
            norm = fmax(norm, fabs(in[i]));
    }
    if (norm < 10 * DBL_EPSILON) /* scikit-learn leaves such a row as it is */
        norm = 1;
    for (size_t i = 0; i < step->in_width; i++)
        out[i] = in[i] / norm;
    return MC_OK;
}

const mc_transform_kind mc_transform_kinds[] = {
    {"scale", "op|offset|scale", read_scale, .map = scale, .origin = MC_ORIGIN_NUMBER},
    {"clip", "op|min|max", read_clip, .map = clip, .origin = MC_ORIGIN_NUMBER},
    {"log", "op", .map = map_log, .origin = MC_ORIGIN_DERIVED},
    {"log1p", "op", .map = map_log1p, .origin = MC_ORIGIN_DERIVED},
    {"sqrt", "op", .map = map_sqrt, .origin = MC_ORIGIN_DERIVED},
    {"box_cox", "op|lambda", read_lambda, .map = box_cox, .origin = MC_ORIGIN_DERIVED},
    {"yeo_johnson", "op|lambda", read_lambda, .map = yeo_johnson, .origin = MC_ORIGIN_DERIVED},
    {"threshold", "op|value", read_value, .map = threshold, .origin = MC_ORIGIN_CODE},
    {"bins", "op|edges|float32", read_bins, .map = bins, .origin = MC_ORIGIN_CODE},
    {"quantile", "op|quantiles|references|normal", read_quantile, .map = quantile,
     .origin = MC_ORIGIN_DERIVED},
    {"impute", "op|value|missing", read_impute, .apply = impute, .origin = MC_ORIGIN_NUMBER},
    {"is_missing", "op|missing", read_missing, .apply = is_missing, .origin = MC_ORIGIN_CODE},
    {"lookup", "op|categories|codes|unknown|missing|buckets", read_lookup, .convert = lookup,
     .origin = MC_ORIGIN_CODE},
    {"one_hot", "op|size", read_one_hot, .apply = one_hot, .origin = MC_ORIGIN_CODE},
    {"date", "op|part", read_date, .convert = date, .origin = MC_ORIGIN_CODE},
    {"cycle", "op|period", read_cycle, .apply = cycle, .origin = MC_ORIGIN_DERIVED},
    {"linear", "op|weights|bias", read_linear, .apply = linear, .origin = MC_ORIGIN_DERIVED, .mixes = true},
    {"products", "op|powers", read_products, .apply = products, .origin = MC_ORIGIN_DERIVED, .mixes = true},
    {"normalize", "op|norm", read_normalize, .apply = normalize, .origin = MC_ORIGIN_DERIVED, .mixes = true},
    {0},
};
