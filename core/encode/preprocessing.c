#include "core/encode/preprocessing.h"

#include <stdlib.h>

#include "core/encode/recipe.h"

void mc_recipe_free(mc_recipe *recipe) {
    json_decref(recipe->entry);
    free((void *)recipe->origin.columns);
    free(recipe->port_name);
    free(recipe->feature_name);
    mc_row_transform_free(&recipe->table.transform);
    free(recipe->table.sources);
    mc_tokenizer_free(recipe->text.tokenizer);
    free(recipe->text.mask_name);
    free(recipe->text.type_name);
}

void mc_preprocessing_free(mc_preprocessing *preprocessing) {
    for (size_t i = 0; i < preprocessing->count; i++)
        mc_recipe_free(&preprocessing->recipes[i]);
    free(preprocessing->recipes);
    json_decref(preprocessing->targets);
    *preprocessing = (mc_preprocessing){0};
}

static mc_status copy_name(const char *name, char **copy, mc_error *error) {
    *copy = name ? strdup(name) : NULL;
    return name && !*copy ? mc_fail_memory(error) : MC_OK;
}

mc_status mc_recipe_add(mc_preprocessing *preprocessing, const mc_recipe_kind *kind, const char *port,
                        const char *feature, mc_recipe **recipe, mc_error *error) {
    if (preprocessing->count == 2 * (size_t)MC_MAX_INPUT_PORTS)
        return mc_fail(error, MC_TOO_LARGE, "there are more entries than a model may have inputs");
    mc_recipe *recipes = reallocarray(preprocessing->recipes, preprocessing->count + 1, sizeof *recipes);
    if (!recipes)
        return mc_fail_memory(error);
    preprocessing->recipes = recipes;
    *recipe = &recipes[preprocessing->count++];
    **recipe = (mc_recipe){.kind = kind};
    MC_TRY(copy_name(port, &(*recipe)->port_name, error));
    return copy_name(feature, &(*recipe)->feature_name, error);
}

static mc_status add_entry(mc_preprocessing *preprocessing, json_t *entry, mc_error *error) {
    const mc_recipe_kind *kind = &mc_recipe_tensor;
    const char *keys = "port|feature|columns|text|image", *port = NULL, *feature = NULL;
    if (mc_entry_get(entry, "columns")) {
        kind = &mc_recipe_table;
        keys = "port|feature|columns|steps|features|columns_first|pool";
    } else if (mc_entry_get(entry, "text")) {
        kind = &mc_recipe_text;
        keys = "port|feature|text";
    } else if (mc_entry_get(entry, "image")) {
        kind = &mc_recipe_image;
        keys = "port|feature|image";
    }
    mc_recipe *recipe;
    MC_TRY(mc_entry_check(entry, keys, error));
    MC_TRY(mc_entry_text(entry, "port", &port, error));
    MC_TRY(mc_entry_text(entry, "feature", &feature, error));
    MC_TRY(mc_recipe_add(preprocessing, kind, port, feature, &recipe, error));
    recipe->entry = json_incref(entry);
    return MC_OK;
}

mc_status mc_preprocessing_add(mc_preprocessing *preprocessing, json_t *entry, mc_error *error) {
    mc_status status = entry ? add_entry(preprocessing, entry, error) : mc_fail_memory(error);
    json_decref(entry);
    return status;
}

mc_status mc_preprocessing_read(mc_preprocessing *preprocessing, json_t *document, mc_error *error) {
    json_t *inputs = mc_entry_get(document, "inputs"), *targets = mc_entry_get(document, "targets");
    if ((inputs && !json_is_array(inputs)) || (targets && !json_is_array(targets)))
        return mc_fail(error, MC_INVALID, "\"inputs\" and \"targets\" must be lists");
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        mc_status status = add_entry(preprocessing, json_array_get(inputs, i), error);
        if (status != MC_OK)
            return mc_fail(error, status, "inputs[%zu]: %s", i, error->message);
    }
    if (json_array_size(targets) == 0)
        return MC_OK;
    if (preprocessing->targets)
        return mc_fail(error, MC_INVALID, "\"targets\" is given, but the model's file has its own");
    preprocessing->targets = json_deep_copy(targets);
    return preprocessing->targets ? MC_OK : mc_fail_memory(error);
}

mc_status mc_preprocessing_add_text(mc_preprocessing *preprocessing, const mc_text_input *text,
                                    mc_error *error) {
    mc_recipe *recipe;
    mc_status status =
        mc_recipe_add(preprocessing, &mc_recipe_text, text->port, text->feature, &recipe, error);
    if (status != MC_OK) {
        mc_tokenizer_free(text->tokenizer);
        return status;
    }
    recipe->text = (mc_text_recipe){.tokenizer = text->tokenizer,
                                    .mode = text->mode,
                                    .max_tokens = text->max_tokens,
                                    .always_truncate = text->always_truncate,
                                    .padding = text->padding};
    MC_TRY(copy_name(text->mask_port, &recipe->text.mask_name, error));
    return copy_name(text->type_port, &recipe->text.type_name, error);
}

mc_status mc_preprocessing_add_image(mc_preprocessing *preprocessing, const char *port,
                                     const mc_image_options *options, mc_error *error) {
    mc_recipe *recipe;
    MC_TRY(mc_recipe_add(preprocessing, &mc_recipe_image, port, NULL, &recipe, error));
    recipe->image = (mc_image_recipe){*options, .is_method_stated = true};
    return MC_OK;
}

mc_status mc_preprocessing_add_pixels(mc_preprocessing *preprocessing, const char *port, mc_error *error) {
    mc_recipe *recipe;
    MC_TRY(mc_recipe_add(preprocessing, &mc_recipe_image, port, NULL, &recipe, error));
    recipe->image.is_hint = true;
    return mc_pixel_scale_parse("0-255", &recipe->image.options.scale, error);
}
