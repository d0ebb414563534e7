/* Gives every port one recipe, and binds the recipes to the signature. */
#include "core/encode/build.h"

#include <stdlib.h>

#include "core/base/index.h"
#include "core/base/sizes.h"
#include "core/encode/recipe.h"
#include "core/json/print.h"

typedef struct {
    mc_preprocessing *list;
    const mc_ports *ports;
    const mc_encoder_settings *settings;
    mc_error *error;
} draft;

/* The first recipe for this port (or NULL for any) that is of this kind (or NULL for any). */
static mc_recipe *find_recipe(const draft *plan, const mc_port *port, const mc_recipe_kind *kind) {
    for (size_t i = 0; i < plan->list->count; i++) {
        mc_recipe *recipe = &plan->list->recipes[i];
        if ((!port || recipe->port == port) && (!kind || recipe->kind == kind))
            return recipe;
    }
    return NULL;
}

static mc_status find_port(const draft *plan, mc_recipe *recipe) {
    const mc_ports *ports = plan->ports;
    if (recipe->port_name) {
        size_t index = mc_ports_find(ports, recipe->port_name);
        if (index == ports->count)
            return mc_fail(plan->error, MC_INVALID, "the network has no input named '%.200s'; it has %s",
                           recipe->port_name, mc_ports_list(ports).text);
        recipe->port = &ports->items[index];
    } else if (ports->count == 1) {
        recipe->port = ports->items;
    } else if (recipe->kind == &mc_recipe_text) {
        recipe->port = mc_text_port(ports);
    }
    if (!recipe->port)
        return mc_fail(plan->error, MC_INVALID,
                       "the network has the inputs %s; say which takes the %s with \"port\", in a model "
                       "folder's mcdrop.json",
                       mc_ports_list(ports).text, recipe->kind == &mc_recipe_text ? "token ids" : "features");
    return MC_OK;
}

/* Adds a recipe, and takes over its entry, which may be NULL. */
static mc_status add(const draft *plan, const mc_recipe_kind *kind, const mc_port *port, json_t *entry) {
    mc_recipe *recipe;
    mc_status status = mc_recipe_add(plan->list, kind, NULL, NULL, &recipe, plan->error);
    if (status != MC_OK) {
        json_decref(entry);
        return status;
    }
    recipe->entry = entry;
    recipe->port = port;
    return port ? MC_OK : find_port(plan, recipe);
}

/* Another recipe for the port of recipes[index]: a later one, or for a hint, any. */
static mc_recipe *rival_of(const mc_preprocessing *list, size_t index) {
    const mc_recipe *recipe = &list->recipes[index];
    for (size_t i = recipe->image.is_hint ? 0 : index; i < list->count; i++)
        if (i != index && list->recipes[i].port == recipe->port)
            return &list->recipes[i];
    return NULL;
}

/* A folder may say more about an image than the model's file does, and then keeps what it leaves unsaid. A
 * hint that is of no use is dropped, so that it never makes a model fail to load. */
static void merge_images(const draft *plan) {
    mc_preprocessing *list = plan->list;
    for (size_t i = list->count; i-- > 0;) {
        mc_recipe *recipe = &list->recipes[i];
        if (recipe->kind != &mc_recipe_image)
            continue;
        mc_recipe *rival = rival_of(list, i);
        bool is_refined = rival && rival->kind == &mc_recipe_image;
        bool is_useless = recipe->image.is_hint && (rival || !mc_image_fits(recipe, plan->settings));
        if (is_refined && rival->entry)
            rival->image = (mc_image_recipe){recipe->image.options, recipe->image.is_method_stated, false};
        if (is_refined || is_useless) {
            mc_recipe_free(recipe);
            memmove(recipe, recipe + 1, (--list->count - i) * sizeof *recipe);
        }
    }
}

/* `pixels` makes images of the ports that look like one. */
static mc_status add_images(const draft *plan) {
    const mc_encoder_settings *settings = plan->settings;
    for (int grey = 0; grey < 2 && settings->pixels; grey++) {
        if (grey && find_recipe(plan, NULL, &mc_recipe_image))
            break;
        for (const mc_port *port = plan->ports->items; port < plan->ports->items + plan->ports->count; port++)
            if (mc_port_is_image(port, grey) && !find_recipe(plan, port, NULL))
                MC_TRY(add(plan, &mc_recipe_image, port, NULL));
    }
    if (find_recipe(plan, NULL, &mc_recipe_image))
        return MC_OK;
    if (settings->pixels)
        return mc_fail(
            plan->error, MC_INVALID,
            "{@pixels} needs an input in the shape of an image, with 1, 3 or 4 channels, and '%s' is "
            "%s. For a flattened image, give its \"size\" in a model folder",
            plan->ports->items[0].name, mc_shape_format(&plan->ports->items[0].shape).text);
    return settings->resize ? mc_fail(plan->error, MC_INVALID, "{@resize} needs {@pixels}") : MC_OK;
}

static mc_status add_columns(const draft *plan, const mc_names *names) {
    json_t *entry = json_pack("{so}", "columns", mc_json_names(names));
    return entry ? add(plan, &mc_recipe_table, plan->ports->items, entry) : mc_fail_memory(plan->error);
}

static mc_status add_features(const draft *plan) {
    const mc_names *names = plan->settings->features;
    if (plan->ports->count > 1)
        return mc_fail(plan->error, MC_INVALID, "{@features} is for a model with one input, and this has %s",
                       mc_ports_list(plan->ports).text);
    mc_recipe *table = find_recipe(plan, NULL, &mc_recipe_table);
    if (!table)
        return add_columns(plan, names);
    json_t *entry = json_copy(table->entry);
    mc_json_put(&entry, "features", mc_json_names(names));
    json_decref(table->entry);
    table->entry = entry;
    return entry ? MC_OK : mc_fail_memory(plan->error);
}

/* A file's own names can't serve as keys if one of them is there twice. */
static mc_status add_own_features(const draft *plan) {
    const mc_names *names = plan->settings->own_features;
    mc_string_table seen = {0};
    mc_status status = MC_OK;
    for (size_t i = 0; i < names->count && status == MC_OK; i++)
        status = mc_string_table_put(&seen, names->items[i], strlen(names->items[i]), 0, plan->error);
    if (status == MC_OK && seen.count == names->count)
        status = add_columns(plan, names);
    mc_string_table_free(&seen);
    return status;
}

static mc_status apply_settings(const draft *plan) {
    const mc_encoder_settings *settings = plan->settings;
    for (size_t i = 0; i < plan->list->count; i++)
        MC_TRY(find_port(plan, &plan->list->recipes[i]));
    if (settings->features)
        MC_TRY(add_features(plan));
    if (settings->tokenizer.data && !find_recipe(plan, NULL, &mc_recipe_text))
        MC_TRY(add(plan, &mc_recipe_text, NULL, NULL));
    merge_images(plan);
    MC_TRY(add_images(plan));
    if (plan->list->count == 0 && plan->ports->count == 1 && settings->own_features)
        return add_own_features(plan);
    return MC_OK;
}

/* Binds a recipe, and gives its ports the next places. */
static mc_status bind(mc_encoder *encoder, const draft *plan, mc_recipe *recipe, size_t *placed) {
    mc_error *error = plan->error;
    mc_status status = recipe->kind->bind(recipe, encoder, plan->settings, error);
    if (status != MC_OK)
        return mc_fail(error, status, "input '%.200s': %s", recipe->port->name, error->message);
    uint64_t hash;
    MC_TRY(mc_recipe_trace(recipe, encoder, error));
    MC_TRY(mc_recipe_hash(recipe, encoder, &hash, error));
    encoder->hash += hash;
    const mc_port *filled[] = {recipe->port, recipe->text.mask, recipe->text.types};
    for (size_t i = 0; i < MC_COUNT(filled); i++) {
        if (!filled[i])
            continue;
        size_t port = (size_t)(filled[i] - plan->ports->items);
        if (encoder->places[port] != MC_NOT_FOUND)
            return mc_fail(error, MC_INVALID,
                           "the input '%.200s' is filled in two ways; the model's own preprocessing, the "
                           "\"inputs\" of its folder, {@features} and {@tokenizer} must not overlap",
                           filled[i]->name);
        encoder->needs_ordering |= port != *placed;
        encoder->places[port] = (*placed)++;
    }
    return MC_OK;
}

static mc_status bind_all(mc_encoder *encoder, const draft *plan) {
    const mc_ports *ports = plan->ports;
    size_t placed = 0;
    encoder->places = calloc(ports->count, sizeof *encoder->places);
    if (!encoder->places)
        return mc_fail_memory(plan->error);
    for (size_t port = 0; port < ports->count; port++)
        encoder->places[port] = MC_NOT_FOUND;
    for (size_t i = 0; i < plan->list->count; i++)
        MC_TRY(bind(encoder, plan, &plan->list->recipes[i], &placed));
    for (size_t port = 0; port < ports->count; port++) {
        if (encoder->places[port] != MC_NOT_FOUND)
            continue;
        MC_TRY(add(plan, &mc_recipe_tensor, &ports->items[port], NULL));
        MC_TRY(bind(encoder, plan, &plan->list->recipes[plan->list->count - 1], &placed));
    }
    return MC_OK;
}

static bool takes_only_numbers(const mc_row_transform *transform) {
    for (size_t i = 0; i < transform->features.count; i++) {
        const mc_category_codes *categories = transform->facts[i].categories;
        if (transform->features.items[i].kind == MC_FEATURE_DATE || (categories && categories->texts.count))
            return false;
    }
    return true;
}

/* Says what a bare tensor means to a model with one port. */
static void describe_tensor(mc_encoder *encoder) {
    mc_encoder_info *info = &encoder->info;
    const mc_recipe *only = encoder->recipes;
    const mc_table_recipe *table = &only->table;
    bool is_table = only->kind == &mc_recipe_table;
    if (is_table && table->sources)
        info->window = table->rows;
    info->tensor_is_direct = !is_table || (table->transform.is_identity && !table->columns_first &&
                                           table->pooling == MC_POOL_ROWS_NONE);
    int64_t width = (int64_t)table->transform.features.count;
    encoder->row_shape = table->rows == 1 ? MC_SHAPE(width) : MC_SHAPE(table->rows, width);
    if (info->tensor_is_direct)
        info->tensor_shape = &only->port->shape;
    else if (takes_only_numbers(&table->transform))
        info->tensor_shape = &encoder->row_shape;
}

static void describe(mc_encoder *encoder) {
    const mc_features *features = &encoder->features;
    encoder->info = (mc_encoder_info){features->items, features->count, .window = 1};
    for (size_t i = 0; i < encoder->recipe_count; i++)
        encoder->info.crops |= encoder->recipes[i].image.options.crop.height != 0;
    size_t required = 0;
    for (size_t i = 0; i < features->count; i++)
        if (!features->items[i].optional)
            encoder->only_feature = required++ ? MC_NOT_FOUND : i;
    if (encoder->signature->inputs.count == 1)
        describe_tensor(encoder);
}

mc_status mc_encoder_new(mc_preprocessing *preprocessing, const mc_signature *signature,
                         const mc_encoder_settings *settings, mc_encoder **encoder, mc_error *error) {
    static const mc_encoder_settings defaults = {0};
    const draft plan = {preprocessing, &signature->inputs, settings ? settings : &defaults, error};
    mc_encoder *built = calloc(1, sizeof *built);
    if (!built)
        return mc_fail_memory(error);
    built->signature = signature;
    mc_status status = apply_settings(&plan);
    if (status == MC_OK)
        status = bind_all(built, &plan);
    built->recipes = preprocessing->recipes;
    built->recipe_count = preprocessing->count;
    *preprocessing = (mc_preprocessing){.targets = preprocessing->targets};
    if (status != MC_OK) {
        mc_encoder_free(built);
        return status;
    }
    describe(built);
    *encoder = built;
    return MC_OK;
}

void mc_encoder_free(mc_encoder *encoder) {
    if (!encoder)
        return;
    mc_preprocessing_free(&(mc_preprocessing){encoder->recipes, encoder->recipe_count, NULL});
    mc_features_free(&encoder->features);
    free(encoder->places);
    free(encoder);
}
