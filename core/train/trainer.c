#include "core/train/trainer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/shuffle.h"
#include "core/base/sizes.h"
#include "core/formats/onnx/onnx.h"
#include "core/train/loss.h"
#include "core/train/nadam.h"
#include "core/train/scaling.h"

enum { FEWEST_EPOCHS = 15, MOST_EPOCHS = 500, WANTED_UPDATES = 5000, STEPS_A_CALL = 16 };
static const double cooling_share = 1.0 / 3; /* the last part of the run, when the learning rate falls to 0 */

struct mc_trainer {
    mc_training training;
    const float *inputs;
    mc_shape shape;
    mc_targets scaled_targets; /* for a regression; the trainer owns its values */
    const mc_targets *targets;
    float *batch; /* [batch_size][shape]: the scaled inputs of one step */
    mc_scaling input_scaling, output_scaling;
    mc_network network;
    mc_nadam nadam;
    size_t *order, rows_done; /* in this epoch */
    double loss_sum;
    uint64_t random;
};

size_t mc_default_epochs(size_t rows, size_t batch_size) {
    size_t epochs = mc_ceil_div(WANTED_UPDATES, mc_ceil_div(rows, batch_size));
    return mc_size_min(mc_size_max(epochs, FEWEST_EPOCHS), MOST_EPOCHS);
}

static mc_status scale_targets(mc_trainer *trainer, mc_error *error) {
    const mc_targets *targets = trainer->targets;
    MC_TRY(mc_scaling_fit(&trainer->output_scaling, targets->values, targets->rows, targets->size, false,
                          error));
    trainer->scaled_targets = *targets;
    float *scaled = trainer->scaled_targets.values = calloc(targets->rows * targets->size, sizeof *scaled);
    if (!scaled)
        return mc_fail_memory(error);
    for (size_t at = 0; at < targets->rows * targets->size; at += targets->size)
        mc_scaling_apply(&trainer->output_scaling, targets->values + at, targets->size, scaled + at);
    trainer->targets = &trainer->scaled_targets;
    return MC_OK;
}

static mc_status prepare(mc_trainer *trainer, const float *inputs, const mc_targets *targets,
                         mc_error *error) {
    mc_training *training = &trainer->training;
    training->batch_size = mc_size_min(training->batch_size, targets->rows);
    mc_network_design design = {.widths = {mc_shape_count(&trainer->shape)},
                                .layer_count = training->hidden_count + 1,
                                .input_rate = training->input_rate,
                                .rate = training->rate,
                                .batch_size = training->batch_size,
                                .threads = training->threads};
    memcpy(design.widths + 1, training->hidden, training->hidden_count * sizeof *training->hidden);
    design.widths[design.layer_count] = targets->size;
    MC_TRY(mc_network_init(&trainer->network, &design, &trainer->random, error));
    MC_TRY(mc_nadam_init(&trainer->nadam, &trainer->network, error));
    MC_TRY(mc_scaling_fit(&trainer->input_scaling, inputs, targets->rows, design.widths[0], training->images,
                          error));
    if (targets->task == MC_TASK_REGRESSION)
        MC_TRY(scale_targets(trainer, error));
    trainer->batch = calloc(training->batch_size * design.widths[0], sizeof *trainer->batch);
    trainer->order = calloc(targets->rows, sizeof *trainer->order);
    return trainer->order && trainer->batch ? MC_OK : mc_fail_memory(error);
}

mc_status mc_trainer_new(const mc_training *training, const float *inputs, const mc_shape *shape,
                         const mc_targets *targets, mc_trainer **trainer, mc_error *error) {
    *trainer = malloc(sizeof **trainer);
    if (!*trainer)
        return mc_fail_memory(error);
    **trainer = (mc_trainer){.training = *training,
                             .inputs = inputs,
                             .shape = *shape,
                             .targets = targets,
                             .random = training->seed};
    mc_status status = prepare(*trainer, inputs, targets, error);
    if (status != MC_OK) {
        mc_trainer_free(*trainer);
        *trainer = NULL;
    }
    return status;
}

void mc_trainer_free(mc_trainer *trainer) {
    if (!trainer)
        return;
    mc_scaling_free(&trainer->input_scaling);
    mc_scaling_free(&trainer->output_scaling);
    mc_network_free(&trainer->network);
    mc_nadam_free(&trainer->nadam);
    free(trainer->order);
    free(trainer->batch);
    free(trainer->scaled_targets.values);
    free(trainer);
}

static bool weights_are_finite(const mc_network *network) {
    bool finite = true;
    for (size_t i = 0; i < network->weight_count; i++)
        finite &= isfinite(network->weights[i]) != 0;
    return finite;
}

static void take_step(mc_trainer *trainer) {
    const mc_training *training = &trainer->training;
    const size_t *batch = trainer->order + trainer->rows_done;
    size_t rows = trainer->targets->rows,
           count = mc_size_min(training->batch_size, rows - trainer->rows_done);
    size_t width = mc_shape_count(&trainer->shape);
    for (size_t i = 0; i < count; i++)
        mc_scaling_apply(&trainer->input_scaling, trainer->inputs + batch[i] * width, width,
                         trainer->batch + i * width);
    mc_network_layer *last = mc_network_forward(&trainer->network, trainer->batch, NULL, count);
    trainer->loss_sum += mc_loss_and_gradient(last, trainer->targets, batch, count) * (double)count;
    trainer->rows_done += count;

    double all_steps = (double)training->epochs * (double)mc_ceil_div(rows, training->batch_size);
    double warmth = fmin((1 - trainer->nadam.steps / all_steps) / cooling_share, 1);
    mc_nadam_begin_step(&trainer->nadam, training->learning_rate * warmth, training->weight_decay);
    mc_network_backward(&trainer->network, mc_nadam_update, &trainer->nadam);
}

mc_status mc_trainer_advance(mc_trainer *trainer, double *share, double *loss, mc_error *error) {
    size_t rows = trainer->targets->rows;
    if (trainer->rows_done % rows == 0) {
        mc_shuffle(trainer->order, rows, &trainer->random);
        trainer->rows_done = 0;
        trainer->loss_sum = 0;
    }
    for (int step = 0; step < STEPS_A_CALL && trainer->rows_done < rows; step++)
        take_step(trainer);
    *share = (double)trainer->rows_done / (double)rows;
    *loss = trainer->loss_sum / (double)trainer->rows_done;
    if (!isfinite(*loss) || (trainer->rows_done == rows && !weights_are_finite(&trainer->network)))
        return mc_fail(error, MC_NOT_FINITE, "training diverged: lower {@learning-rate}");
    return MC_OK;
}

mc_status mc_trainer_write(const mc_trainer *trainer, const mc_dense_metadata *metadata, mc_buffer *file,
                           mc_error *error) {
    const mc_network *network = &trainer->network;
    const mc_targets *targets = trainer->targets;
    float *unpadded = calloc(network->weight_count + targets->size, sizeof *unpadded), *next = unpadded;
    if (!unpadded)
        return mc_fail_memory(error);
    mc_dense_layer layers[MC_COUNT(network->layers)];
    for (size_t i = 0; i < network->layer_count; i++) {
        const mc_network_layer *layer = &network->layers[i];
        layers[i] = (mc_dense_layer){layer->inputs, layer->outputs, next,
                                     next + layer->inputs * layer->outputs, layer->rate};
        for (size_t row = 0; row <= layer->inputs; row++, next += layer->outputs)
            memcpy(next, layer->weights + row * layer->stride, layer->outputs * sizeof *next);
    }
    const float *output_scales = trainer->output_scaling.scales;
    for (size_t i = 0; output_scales && i < targets->size; i++)
        next[i] = 1 / output_scales[i];

    mc_dense_network description = {.task = targets->task,
                                    .input_shape = trainer->shape,
                                    .input_offset = trainer->input_scaling.offsets,
                                    .input_scale = trainer->input_scaling.scales,
                                    .output_scale = output_scales ? next : NULL,
                                    .output_offset = trainer->output_scaling.offsets,
                                    .layers = layers,
                                    .layer_count = network->layer_count,
                                    .metadata = *metadata};
    mc_status status = mc_onnx_write(&description, file, error);
    free(unpadded);
    return status;
}
