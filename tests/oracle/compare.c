#include "tests/oracle/compare.h"

#include <float.h>
#include <stdlib.h>

#include "core/passes/passes.h"
#include "tests/oracle/formulas.h"
#include "tests/oracle/interpreter.h"

enum { MAX_INPUTS = 7, MAX_VALUES = 12 * 1024 };

typedef struct {
    test_network built, laid_out; /* the same network before and after its layout pass */
    test_random random;
    mc_request request;
    uint32_t balanced_group;
    mc_shape shapes[MAX_INPUTS];
    size_t starts[MAX_INPUTS + 1];
    float values[MAX_INPUTS * MAX_VALUES];
} trial;

/* Dense or mostly zeros, and now and then with a few values that dwarf the rest. */
static void make_input(test_random *random, bool tokens, float *values, size_t count) {
    static const double densities[] = {1, 1, 0.5, 0.15, 0.02};
    double density = RANDOM_ITEM(random, densities);
    for (size_t i = 0; i < count; i++)
        values[i] = tokens                           ? (float)random_between(random, 0, NETWORK_TOKENS - 1)
                    : random_chance(random, density) ? (float)(2 * random_signed(random))
                                                     : 0;
    if (!tokens && random_chance(random, 0.25))
        for (int64_t left = random_between(random, 1, 3); left > 0; left--)
            values[random_between(random, 0, (int64_t)count - 1)] = (float)(1e7 * random_signed(random));
}

static void make_request(trial *own, const mc_model_info *info) {
    static const uint32_t sample_counts[] = {1, 2, 3, 5, 8, 13, 30, 100, 100, 129, 300};
    own->request = (mc_request){.values = own->values, .shapes = own->shapes, .draws = true};
    own->request.count =
        random_chance(&own->random, 0.5) ? 1 : (size_t)random_between(&own->random, 2, MAX_INPUTS);
    own->request.samples = RANDOM_ITEM(&own->random, sample_counts);
    own->request.seed = own->random.state;
    own->request.masks_per_input = random_chance(&own->random, 0.2);
    for (size_t i = 0; i < own->request.count; i++) {
        mc_shape *shape = &own->shapes[i];
        *shape = info->signature->inputs.items->shape;
        for (int axis = 0; axis < shape->rank; axis++)
            if (shape->dims[axis] == MC_DYNAMIC)
                shape->dims[axis] = random_between(&own->random, 1, shape->rank > 3 ? 4 : 7);
        if (i > 0 && random_chance(&own->random, 0.5))
            *shape = own->shapes[i - 1];
        make_input(&own->random, info->signature->inputs.items->token_count, own->values + own->starts[i],
                   mc_shape_count(shape));
        own->starts[i + 1] = own->starts[i] + mc_shape_count(shape);
    }
}

static oracle_tensor interpret(const trial *own, size_t input, oracle_pass pass) {
    /* Masks follow the layout. Without them, the layout pass is on trial too. */
    const mc_graph *graph = pass.dropping ? own->laid_out.graph : own->built.graph;
    mc_shape shape = {own->shapes[input].rank + 1, {1}};
    for (int axis = 1; axis < shape.rank; axis++)
        shape.dims[axis] = own->shapes[input].dims[axis - 1];
    return oracle_run(graph, own->values + own->starts[input], shape, pass);
}

/* Whether the deterministic answer is beyond a float's range. */
static bool overflows(const trial *own, size_t input) {
    oracle_tensor want = interpret(own, input, (oracle_pass){0});
    bool found = false;
    for (size_t i = 0; want.values && i < mc_shape_count(&want.shape); i++)
        found |= fabs(want.values[i]) > FLT_MAX;
    free(want.values);
    return found;
}

static mc_status compare_pass(trial *own, size_t input, oracle_pass pass, const float *got, size_t size,
                              mc_error *error) {
    oracle_tensor want = interpret(own, input, pass);
    mc_status status = MC_OK;
    if (!want.values || mc_shape_count(&want.shape) != size)
        status = mc_fail(error, MC_INVALID, "the answer has %zu values, and not the shape %s", size,
                         mc_shape_format(&want.shape).text);
    double allowed = 1e-30, worst = 0;
    for (size_t i = 0; status == MC_OK && i < size; i++) {
        allowed = fmax(allowed, 1e-6 * fabs(want.values[i]));
        worst = isnan(got[i] - want.values[i]) ? INFINITY : fmax(worst, fabs(got[i] - want.values[i]));
    }
    pass.rounding = &own->random;
    for (int tries = 0; status == MC_OK && worst > allowed && tries < 4; tries++) {
        oracle_tensor disturbed = interpret(own, input, pass);
        for (size_t i = 0; i < size; i++)
            allowed = fmax(allowed, 16 * fabs(disturbed.values[i] - want.values[i]));
        free(disturbed.values);
    }
    free(want.values);
    if (status == MC_OK && worst > allowed)
        status = mc_fail(error, MC_INVALID, "input %zu, %s %u of %u: off by %g where rounding allows %g",
                         input, pass.dropping ? "sample" : "deterministic pass", pass.sample,
                         own->request.samples, worst, allowed);
    return status;
}

static mc_status compare_job(trial *own, const mc_job *job, mc_error *error) {
    size_t failed_input = 0;
    mc_status status = mc_job_status(job, &failed_input, error);
    if (status != MC_OK)
        return status == MC_NOT_FINITE && overflows(own, failed_input) ? MC_OK : status;
    const mc_request *request = &own->request;
    for (size_t input = 0; input < request->count; input++) {
        const mc_prediction *answer = mc_job_prediction(job, input);
        MC_TRY(compare_pass(own, input, (oracle_pass){0}, answer->deterministic, answer->size, error));
        oracle_pass pass = {true, request->seed, request->samples - 1, NULL, own->balanced_group};
        if (request->masks_per_input)
            pass.seed = mc_input_seed(pass.seed, own->values + own->starts[input],
                                      own->starts[input + 1] - own->starts[input]);
        for (size_t left = request->count > 1 ? 2 : 5; left > 0; left--) {
            MC_TRY(compare_pass(own, input, pass, answer->draws + pass.sample * answer->size, answer->size,
                                error));
            pass.sample = (uint32_t)random_between(&own->random, 0, request->samples - 1);
        }
    }
    return MC_OK;
}

static mc_value start(test_network *network, network_family family, uint64_t seed) {
    network_start(network, MC_TASK_REGRESSION, seed * 8 + family);
    mc_graph_set_output(network->graph, network_random(network, family));
    return network->graph->outputs[0];
}

mc_status oracle_check_network(network_family family, uint64_t seed, const mc_kernels *kernels,
                               mc_error *error) {
    trial *own = calloc(1, sizeof *own);
    test_network served;
    start(&own->built, family, seed);
    start(&own->laid_out, family, seed);
    mc_pass_layout(own->laid_out.graph);
    mc_model *model = network_finish(&served, start(&served, family, seed), kernels);
    mc_status status = model ? MC_OK : mc_fail(error, MC_INVALID, "%s", served.error.message);
    if (model) {
        own->random = served.random;
        make_request(own, mc_model_describe(model));
        own->request.sampling = seed % 3 ? MC_BALANCED : MC_INDEPENDENT;
        own->balanced_group = seed % 3 ? model->plan.group_size : 0;
        mc_estimate estimate;
        status = mc_job_estimate(model, &own->request, &estimate, error);
        mc_job *job = network_run(model, &own->request, 1);
        status = job ? compare_job(own, job, error) : status;
        mc_job_free(job);
    }
    mc_model_free(model);
    mc_import_free(&own->built.import);
    mc_import_free(&own->laid_out.import);
    free(own);
    if (status != MC_OK)
        mc_error_set(error, status, "%s kernels, family %d, seed %llu: %s", kernels->name, family,
                     (unsigned long long)seed, error->message);
    return status;
}

static bool is_near(mc_activation activation, float x, float got) {
    double want = oracle_activate(activation, x);
    if (isnan(x) || isnan(want))
        return isnan(got);
    if (fabs(want) > FLT_MAX)
        return got == (float)copysign(INFINITY, want);
    /* These are a factor from 0 to 1 whose error is absolute, not relative. */
    mc_activation_kind kind = activation.kind;
    bool gated = kind == MC_GELU || kind == MC_GELU_TANH || kind == MC_HARD_SILU;
    double floor = gated ? 2e-7 * fmin(fabsf(x), 6) : kind == MC_HARD_SIGMOID ? 1e-7 : 0;
    /* Without fused multiply-adds, their exponential is that of a value one rounding away from x. */
    double share = 1e-6 + (x < 0 && (kind == MC_SIGMOID || kind == MC_SILU) ? FLT_EPSILON / 2 * -x : 0);
    return fabs(got - want) <= share * fabs(want) + floor + 2 * FLT_MIN * fmax(1, fabsf(x));
}

mc_status oracle_check_activations(const mc_kernels *kernels, mc_error *error) {
    enum { COUNT = 4003 };
    static const float edges[] = {0, NAN, 88, -88, 88.7F, 89, -87.5F, FLT_MAX, -FLT_MAX, FLT_MIN};
    float x[COUNT + MC_SLACK] = {0}, y[COUNT];
    test_random random = {1};
    for (size_t i = 0; i < COUNT; i++) {
        double spread = i % 2 ? 12 : exp(random_signed(&random) * (i % 4 ? 5 : 80));
        x[i] = i < MC_COUNT(edges) ? edges[i] : (float)(spread * random_signed(&random));
    }
    for (mc_activation_kind kind = 0; kind < MC_ACTIVATION_COUNT; kind++) {
        mc_activation activation = {kind, 0.25F, 1.5F};
        kernels->activate(activation, x, COUNT, y);
        for (size_t i = 0; i < COUNT; i++)
            if (!is_near(activation, x[i], y[i]))
                return mc_fail(error, MC_INVALID, "%s kernels: activation %d of %.9g is %.9g, not %.9g",
                               kernels->name, kind, x[i], y[i], oracle_activate(activation, x[i]));
    }
    return MC_OK;
}
