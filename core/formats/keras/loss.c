#include "core/formats/keras/loss.h"

#include <math.h>
#include <stdio.h>

#include "core/base/sizes.h"
#include "core/formats/keras/base/json.h"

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

/* There is one loss for all the outputs, or one for each, in a list or by name. */
static json_t *find_loss(json_t *given, const mc_keras_port *output, size_t count) {
    if (json_is_array(given))
        return json_array_size(given) == count ? json_array_get(given, output->position) : NULL;
    if (!json_is_object(given) || json_object_get(given, "class_name"))
        return given;
    if (count == 1 && json_object_size(given) == 1)
        return json_object_iter_value(json_object_iter(given));
    return json_object_get(given, output->name);
}

mc_saved_loss mc_keras_read_loss(const json_t *compiled, const mc_keras_port *output, size_t count) {
    json_t *loss = find_loss(json_object_get(compiled, "loss"), output, count);
    const json_t *config = json_object_get(loss, "config");
    /* A function has its name in place of a config. */
    const char *name =
        mc_keras_json_text(loss, "config", mc_keras_json_text(loss, "class_name", json_string_value(loss)));
    mc_saved_loss saved = {.from_logits = json_is_true(json_object_get(config, "from_logits"))};
    if (!name)
        return saved;
    snprintf(saved.name, sizeof saved.name, "%s", name);
    for (size_t i = 0; i < MC_COUNT(losses); i++)
        if (mc_keras_among(mc_keras_snake_case(name).text, losses[i].names))
            saved.kind = losses[i].loss;
    double axis = json_real_value(json_object_get(config, "axis"));
    if (saved.kind == MC_LOSS_CATEGORICAL && axis != -1 && fabs(axis) <= MC_MAX_RANK)
        saved.class_axis = (int)axis;
    return saved;
}
