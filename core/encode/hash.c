/* Tells whether two encoders do the same. The hash is never stored, so it may change with any release. */
#include <stdlib.h>
#include <xxhash.h>

#include "core/encode/recipe.h"

static uint64_t hash_text(const char *text, uint64_t seed) {
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static uint64_t hash_image(const mc_image_options *options, uint64_t hash) {
    const mc_pixel_scale *scale = &options->scale;
    const size_t sizes[] = {options->channels,         options->channels_first,
                            options->resize_to.height, options->resize_to.width,
                            options->shorter_side,     options->method,
                            options->crop.height,      options->crop.width,
                            options->crop_rounding,    scale->bgr};
    hash = XXH3_64bits_withSeed(sizes, sizeof sizes, hash);
    hash = XXH3_64bits_withSeed(&scale->factor, sizeof scale->factor, hash);
    hash = XXH3_64bits_withSeed(scale->mean, options->channels * sizeof(double), hash);
    return XXH3_64bits_withSeed(scale->std, options->channels * sizeof(double), hash);
}

static uint64_t hash_tokens(const mc_text_recipe *text, uint64_t hash) {
    const mc_sequence_padding *padding = &text->padding;
    const uint64_t facts[] = {mc_tokenizer_hash(text->tokenizer),
                              text->mode,
                              text->max_tokens,
                              text->always_truncate,
                              padding->length,
                              padding->pad_post,
                              padding->truncate_post,
                              (uint64_t)(int64_t)padding->value};
    return XXH3_64bits_withSeed(facts, sizeof facts, hash);
}

static mc_status hash_columns(const mc_recipe *recipe, uint64_t *hash, mc_error *error) {
    json_t *entry = json_copy(recipe->entry);
    json_object_del(entry, "port");
    char *text = entry ? json_dumps(entry, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    json_decref(entry);
    if (!text)
        return mc_fail_memory(error);
    *hash = hash_text(text, *hash);
    free(text);
    return MC_OK;
}

mc_status mc_recipe_hash(const mc_recipe *recipe, const mc_encoder *encoder, uint64_t *hash,
                         mc_error *error) {
    const mc_ports *ports = &encoder->signature->inputs;
    size_t port = (size_t)(recipe->port - ports->items);
    *hash = XXH3_64bits(&port, sizeof port);
    if (recipe->kind == &mc_recipe_table)
        return hash_columns(recipe, hash, error);
    /* Keras numbers an unnamed input anew in each model, and a lone input needs no name. */
    if (ports->count > 1)
        *hash = hash_text(encoder->features.items[recipe->feature].name, *hash);
    if (recipe->kind == &mc_recipe_text)
        *hash = hash_tokens(&recipe->text, *hash);
    if (recipe->kind == &mc_recipe_image)
        *hash = hash_image(&recipe->image.options, *hash);
    return MC_OK;
}

uint64_t mc_encoder_hash(const mc_encoder *encoder) {
    return encoder->hash;
}
