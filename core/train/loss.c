#include "core/train/loss.h"

#include <math.h>

#include "core/base/floats.h"

/* Gradients of well-learnt rows would otherwise shrink into slow denormal numbers on their way back. */
static float flush(float gradient) {
    return fabsf(gradient) < 1e-10F ? 0 : gradient;
}

static double softmax_loss(float *y, size_t size, size_t truth, float weight) {
    float largest = y[mc_floats_argmax(y, size)], lag = largest - y[truth], total = 0;
    for (size_t i = 0; i < size; i++)
        total += y[i] = expf(y[i] - largest);
    for (size_t i = 0; i < size; i++)
        y[i] = flush(weight * (y[i] / total - (float)(i == truth)));
    return logf(total) + lag;
}

static double sigmoid_loss(float *y, size_t size, const float *truth, float weight) {
    double loss = 0;
    for (size_t i = 0; i < size; i++) {
        loss += fmaxf(y[i], 0) - y[i] * truth[i] + log1pf(expf(-fabsf(y[i])));
        y[i] = flush(weight * (1 / (1 + expf(-y[i])) - truth[i]));
    }
    return loss;
}

static double squared_loss(float *y, size_t size, const float *truth, float weight) {
    double loss = 0;
    for (size_t i = 0; i < size; i++) {
        float miss = y[i] - truth[i];
        loss += (double)miss * miss;
        y[i] = flush(2 * weight * miss);
    }
    return loss;
}

double mc_loss_and_gradient(mc_network_layer *last, const mc_targets *targets, const size_t *rows,
                            size_t count) {
    size_t size = targets->size;
    float weight = 1 / (float)(targets->task == MC_TASK_CLASSIFICATION ? count : count * size);
    double loss = 0;
    for (size_t i = 0; i < count; i++) {
        float *y = last->y + i * last->stride;
        if (targets->task == MC_TASK_CLASSIFICATION)
            loss += softmax_loss(y, size, targets->classes[rows[i]], weight);
        else if (targets->task == MC_TASK_MULTILABEL)
            loss += sigmoid_loss(y, size, targets->values + rows[i] * size, weight);
        else
            loss += squared_loss(y, size, targets->values + rows[i] * size, weight);
    }
    return loss * weight;
}
