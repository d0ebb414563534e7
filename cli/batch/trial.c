#include "cli/batch/trial.h"

#include <stdlib.h>

#include "core/data/fingerprint.h"
#include "core/scoring/stored.h"

void mc_trial_free(mc_trial *trial) {
    for (size_t output = 0; output < trial->data.output_count; output++)
        mc_buffer_free(&trial->kept[output]);
    mc_labelled_close(&trial->data);
    mc_ids_free(&trial->ids);
    mc_buffer_free(&trial->hashes);
    mc_buffer_free(&trial->truth);
    mc_buffer_free(&trial->selection.memory);
}

/* Whether the map has the image's own height and width. A network that trims its borders does not. */
static bool has_axes(const mc_shape *image, const mc_shape *positions) {
    mc_shape map = mc_shape_squeeze(positions);
    for (int axis = 0; map.rank == 2 && axis + 1 < image->rank; axis++)
        if (image->dims[axis] == map.dims[0] && image->dims[axis + 1] == map.dims[1])
            return true;
    return false;
}

static mc_status take_map(mc_trial *trial, const mc_mask *mask, mc_labelled_prediction labelled,
                          mc_error *error) {
    mc_mask_rules *rules = &trial->data.rules[labelled.output];
    mc_shape positions = mc_positions_shape(&rules->form, &labelled.prediction->shape);
    bool may_resize = trial->may_resize_masks && has_axes(&labelled.input_shape, &positions);
    MC_TRY(mc_mask_truth(rules, mask, &positions, may_resize, &trial->truth, error));
    labelled.truth = (const float *)trial->truth.data;
    return trial->take(trial->context, &labelled, error);
}

static mc_status keep_batch(void *context, const mc_scored_rows *batch, mc_error *error) {
    mc_trial *trial = context;
    const mc_batch *inputs = &batch->rows->inputs;
    const float *values = (const float *)inputs->values.data;
    trial->may_resize_masks = batch->has_images && !mc_encoder_describe(batch->model->encoder)->crops;
    const mc_mask *mask = (const mc_mask *)batch->masks.data;
    for (size_t i = 0; i < batch->count; i++, trial->rows++) {
        const mc_prediction *predictions;
        MC_TRY(mc_scored_predictions(batch, i, &trial->selection, &predictions, error));
        const mc_shape *shapes = mc_batch_shapes(inputs, i);
        mc_labelled_prediction labelled = {.row = trial->rows,
                                           .input = values,
                                           .input_shape = shapes ? shapes[0] : inputs->ports->items[0].shape};
        for (size_t output = 0; output < trial->data.output_count; output++) {
            labelled.output = output;
            labelled.prediction = &predictions[output];
            if (trial->data.rules[output].form.is_map) {
                MC_TRY(take_map(trial, mask++, labelled, error));
                continue;
            }
            trial->examples[output] = predictions[output];
            mc_prediction_store(&predictions[output], &trial->kept[output]);
            if (trial->kept[output].failed)
                return mc_fail_memory(error);
        }
        for (size_t port = 0; port < inputs->ports->count; port++)
            values += mc_shape_count(shapes ? &shapes[port] : &inputs->ports->items[port].shape);
        if (trial->observations)
            MC_TRY(mc_observations_add(trial->observations, predictions->observation, error));
        trial->samples_drawn += predictions->samples;
        mc_id id = mc_ids_get(&batch->rows->ids, i);
        MC_TRY(mc_ids_set(&trial->ids, trial->rows, (mc_text){id.text, id.text ? strlen(id.text) : 0},
                          id.is_json, error));
    }
    if (trial->wants_hashes)
        mc_fingerprint_hash_rows(batch->rows, &trial->hashes);
    return MC_OK;
}

static mc_prediction kept_prediction(const mc_trial *trial, size_t output, size_t row) {
    const mc_buffer *kept = &trial->kept[output];
    return mc_prediction_stored(&trial->examples[output], kept->data + row * (kept->size / trial->rows));
}

static mc_status check_origin(const mc_trial *trial, size_t output, const mc_targets *targets,
                              mc_error *error) {
    if (!targets->by_number)
        return MC_OK;
    uint32_t *predicted = calloc(trial->rows + 1, sizeof *predicted);
    if (!predicted)
        return mc_fail_memory(error);
    for (size_t row = 0; row < trial->rows; row++)
        predicted[row] = *kept_prediction(trial, output, row).predicted_class;
    mc_status status = mc_targets_check_origin(&trial->data.labels[output], targets, predicted, error);
    free(predicted);
    return status;
}

static mc_status take_vectors(mc_trial *trial, size_t output, mc_targets *targets, mc_error *error) {
    const mc_output_form *form = &trial->data.rules[output].form;
    MC_TRY(
        mc_targets_match(&trial->data.labels[output], form->task, form->width, form->names, targets, error));
    MC_TRY(check_origin(trial, output, targets, error));
    for (size_t row = 0; row < trial->rows; row++) {
        mc_prediction prediction = kept_prediction(trial, output, row);
        float true_class = targets->classes ? (float)targets->classes[row] : 0;
        mc_labelled_prediction labelled = {.output = output,
                                           .row = row,
                                           .prediction = &prediction,
                                           .truth = targets->classes ? &true_class
                                                                     : targets->values + row * form->width};
        MC_TRY(trial->take(trial->context, &labelled, error));
    }
    mc_buffer_free(&trial->kept[output]);
    return MC_OK;
}

mc_status mc_trial_run(mc_trial *trial, mc_stream stream, mc_error *error) {
    stream.reader = trial->data.reader;
    stream.labelled = &trial->data;
    stream.deliver = keep_batch;
    stream.context = trial;
    stream.request.observes = trial->observations != NULL;
    MC_TRY(mc_stream_run(&stream, error));
    MC_TRY(mc_labelled_align(&trial->data, trial->rows, &trial->ids, error));
    for (size_t output = 0; output < trial->data.output_count; output++) {
        const mc_output_form *form = &trial->data.rules[output].form;
        mc_targets targets = {0};
        mc_status status = form->is_map ? MC_OK : take_vectors(trial, output, &targets, error);
        mc_targets_free(&targets);
        if (status != MC_OK && trial->data.output_count > 1)
            mc_error_set(error, status, "the output '%s': %s", form->name, error->message);
        MC_TRY(status);
    }
    return MC_OK;
}
