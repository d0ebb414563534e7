/* Fits a dense dropout network and writes it as ONNX. The same data, options and seed give the same bytes on
 * the same kind of CPU, whatever the threads. Not thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/shape.h"
#include "core/data/targets.h"
#include "core/formats/onnx/onnx.h"
#include "core/train/network.h"

typedef struct {
    size_t hidden[MC_MAX_HIDDEN_LAYERS], hidden_count;
    float input_rate, rate;
    bool images; /* see mc_scaling_fit */
    size_t epochs, batch_size, threads;
    double learning_rate, weight_decay;
    uint64_t seed;
} mc_training;

typedef struct mc_trainer mc_trainer;

/* 15, or for small data as many as make several thousand updates. */
size_t mc_default_epochs(size_t rows, size_t batch_size);

/* Borrows `inputs`, [targets->rows][shape], and `targets`. */
mc_status mc_trainer_new(const mc_training *training, const float *inputs, const mc_shape *shape,
                         const mc_targets *targets, mc_trainer **trainer, mc_error *error);
void mc_trainer_free(mc_trainer *trainer);

/* Trains on the next few batches. `share` gets how much of the epoch is done; once that is 1, `loss` has the
 * epoch's mean (with dropout on, and regression targets scaled) and the next call starts another epoch. */
mc_status mc_trainer_advance(mc_trainer *trainer, double *share, double *loss, mc_error *error);

/* Appends the model. */
mc_status mc_trainer_write(const mc_trainer *trainer, const mc_dense_metadata *metadata, mc_buffer *file,
                           mc_error *error);
