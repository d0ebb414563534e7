#include "core/train/nadam.h"

#include <math.h>
#include <stdlib.h>

static const double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;

mc_status mc_nadam_init(mc_nadam *nadam, mc_network *network, mc_error *error) {
    *nadam = (mc_nadam){.network = network,
                        .means = mc_train_zeros(network->weight_count),
                        .squares = mc_train_zeros(network->weight_count),
                        .momentum_product = 1};
    return nadam->means && nadam->squares ? MC_OK : mc_fail_memory(error);
}

void mc_nadam_free(mc_nadam *nadam) {
    free(nadam->means);
    free(nadam->squares);
}

static double momentum_at(double step) {
    return beta1 * (1 - 0.5 * pow(0.96, 0.004 * step));
}

void mc_nadam_begin_step(mc_nadam *nadam, double learning_rate, double weight_decay) {
    nadam->steps++;
    double now = momentum_at(nadam->steps), next = momentum_at(nadam->steps + 1);
    nadam->momentum_product = fmax(nadam->momentum_product * now, 1e-30);
    nadam->step = (mc_nadam_step){
        .beta1 = (float)beta1,
        .beta2 = (float)beta2,
        .epsilon = (float)epsilon,
        .gradient_factor = (float)(learning_rate * (1 - now) / (1 - nadam->momentum_product)),
        .mean_factor = (float)(learning_rate * next / (1 - nadam->momentum_product * next)),
        .square_factor = (float)(1 / sqrt(1 - pow(beta2, nadam->steps))),
        .decay_factor = (float)(1 - learning_rate * weight_decay),
    };
}

void mc_nadam_update(void *nadam, size_t first, const float *gradients, size_t count) {
    mc_nadam *self = nadam;
    self->network->kernels->nadam(&self->step, gradients, count, self->network->weights + first,
                                  self->means + first, self->squares + first);
}
