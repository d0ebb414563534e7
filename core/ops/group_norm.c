/* Group norm and instance norm of [n, positions..., channels]. Like a product, it can absorb a scale, a bias
 * and an epilogue. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/ops/linear.h"

/* Of the values so far: their mean, and the sum of their squares about it. */
typedef struct {
    double count, mean, squares;
} moments;

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    int64_t channels = (int64_t)mc_last_size(in[0]), groups = node->as.filter.groups;
    if (in[0]->rank < 2 || groups < 1 || channels < 1 || channels % groups)
        return mc_fail(error, MC_INVALID, "%jd groups do not divide %jd channels", (intmax_t)groups,
                       (intmax_t)channels);
    return mc_linear_check_addend(in, out, error);
}

/* Scratch holds the moments of each group, and two floats for each channel. */
static mc_step_cost measure(const mc_call *call) {
    size_t channels = mc_last_size(call->shape);
    return (mc_step_cost){100 + (double)call->size,
                          channels * sizeof(moments) + (2 * channels + MC_SLACK) * sizeof(float)};
}

/* As Chan, Golub and LeVeque give it (1979). */
static void merge(moments *all, moments part) {
    double difference = part.mean - all->mean, share = part.count / (all->count + part.count);
    all->squares += part.squares + difference * difference * all->count * share;
    all->mean += difference * share;
    all->count += part.count;
}

/* x is [positions][channels]. Each chunk is read twice while it is in cache. */
static void find_moments(const mc_call *call, const float *x, size_t positions, moments *groups) {
    enum { CHUNK = 256 }; /* short enough for sums in float32 */
    size_t channels = mc_last_size(call->shape), width = channels / (size_t)call->node->as.filter.groups;
    float *means = (float *)(groups + channels), *squares = means + channels;
    memset(groups, 0, channels * sizeof *groups);
    for (size_t first = 0; first < positions; first += CHUNK) {
        size_t count = mc_size_min(CHUNK, positions - first);
        call->kernels->column_moments(x + first * channels, count, channels, means, squares);
        for (size_t c = 0, group = 0; c < channels; group++)
            for (size_t end = c + width; c < end; c++)
                merge(&groups[group], (moments){(double)count, means[c], squares[c]});
    }
}

static void normalize(const mc_call *call, const float *x, size_t positions, float *out) {
    const mc_node *node = call->node;
    size_t channels = mc_last_size(call->shape), width = channels / (size_t)node->as.filter.groups;
    assert(channels > 0 && width > 0);
    moments *groups = call->scratch;
    find_moments(call, x, positions, groups);

    float *means = (float *)(groups + channels), *factors = means + channels;
    const float *scales = call->in[MC_LINEAR_SCALE].data;
    for (size_t c = 0; c < channels; c++) {
        const moments *own = &groups[c / width];
        double variance = own->squares / own->count;
        /* A variance that overflowed would give zeros, which look like an answer. */
        double factor = variance < INFINITY ? 1 / sqrt(variance + node->as.filter.epsilon) : NAN;
        means[c] = (float)own->mean;
        factors[c] = (float)(scales ? factor * scales[c] : factor);
    }
    mc_channelwise affine = {factors, call->in[MC_LINEAR_BIAS].data, node->as.filter.low,
                             node->as.filter.high};
    size_t at_once = mc_ceil_div(MC_EPILOGUE_FLOATS, channels);
    for (size_t first = 0; first < positions; first += at_once) {
        size_t count = mc_size_min(at_once, positions - first), at = first * channels;
        call->kernels->normalize_columns(x + at, count, channels, means, &affine, out + at);
        mc_linear_epilogue(call, out + at, count * channels);
    }
}

static mc_status run(const mc_call *call) {
    size_t image = mc_shape_span(call->shape, 1, call->shape->rank);
    for (size_t at = 0; at < call->rows * call->size; at += image)
        normalize(call, call->in[MC_LINEAR_X].data + at, image / mc_last_size(call->shape), call->out + at);
    return MC_OK;
}

const mc_op mc_op_group_norm = {.name = "group norm", .infer = infer, .measure = measure, .run = run};

mc_value mc_graph_normalize_groups(mc_graph *graph, mc_value x, int64_t groups, float epsilon) {
    mc_node node = mc_linear_node(&mc_op_group_norm, x, MC_NO_VALUE);
    node.as.filter.groups = groups;
    node.as.filter.epsilon = epsilon;
    return mc_graph_add(graph, node);
}
