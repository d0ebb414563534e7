#include "core/formats/keras/loss.h"

#include <stdio.h>

#include "core/base/sizes.h"
#include "core/formats/keras/json.h"

/* In snake case, functions and classes share their names. Hinge losses and divergences are left out: their
 * outputs are neither logits nor values as a rule. */
static const struct {
    mc_loss loss;
    const char *names;
} losses[] = {
    {MC_LOSS_CATEGORICAL,
     "categorical_crossentropy sparse_categorical_crossentropy categorical_focal_crossentropy"},
    {MC_LOSS_BINARY, "binary_crossentropy binary_focal_crossentropy bce"},
    {MC_LOSS_REGRESSION, "mean_squared_error mse mean_absolute_error mae mean_absolute_percentage_error mape "
                         "mean_squared_logarithmic_error msle huber huber_loss log_cosh logcosh poisson"},
};

/* A loss may be given for each output, in a list or by name. */
static json_t *only_loss(json_t *loss) {
    if (json_object_size(loss) == 1 && !json_object_get(loss, "class_name"))
        return json_object_iter_value(json_object_iter(loss));
    return mc_keras_json_count(loss) == 1 ? mc_keras_json_item(loss, 0) : NULL;
}

void mc_keras_read_loss(const json_t *compiled, mc_import *import) {
    json_t *loss = only_loss(json_object_get(compiled, "loss"));
    /* A function has its name in place of a config. */
    const char *name =
        mc_keras_json_text(loss, "config", mc_keras_json_text(loss, "class_name", json_string_value(loss)));
    if (!name)
        return;
    mc_saved_loss *saved = &import->losses[0];
    snprintf(saved->name, sizeof saved->name, "%s", name);
    saved->from_logits = json_is_true(json_object_get(json_object_get(loss, "config"), "from_logits"));
    for (size_t i = 0; i < MC_COUNT(losses); i++)
        if (mc_keras_among(mc_keras_snake_case(name).text, losses[i].names))
            saved->kind = losses[i].loss;
}
