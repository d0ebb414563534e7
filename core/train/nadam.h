/* Nadam (Dozat, 2016) with the momentum schedule and constants of PyTorch, and decoupled weight decay. */
#pragma once

#include "core/train/network.h"

typedef struct {
    mc_network *network; /* borrowed */
    float *means, *squares;
    double steps, momentum_product;
    mc_nadam_step step;
} mc_nadam;

/* Free it even after a failure. */
mc_status mc_nadam_init(mc_nadam *nadam, mc_network *network, mc_error *error);
void mc_nadam_free(mc_nadam *nadam);

void mc_nadam_begin_step(mc_nadam *nadam, double learning_rate, double weight_decay);
/* Updates `count` weights from `first` on. An mc_gradient_sink: threads may update separate ranges at once.
 */
void mc_nadam_update(void *nadam, size_t first, const float *gradients, size_t count);
