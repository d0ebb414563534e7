#include "core/formats/keras/weights.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/formats/keras/base/call.h"
#include "core/formats/keras/layers/tree.h"

static bool has_architecture_apart(const mc_keras_layer *layer) {
    return layer->reader->import->spec->architecture != NULL;
}

static mc_status fail_mismatch(const mc_keras_layer *layer, const char *amount) {
    const char *reason = "its config calls for. The file is damaged, or the class is not Keras's own";
    if (layer->custom)
        reason = "the layer named by {@layer} has, so it computes something else";
    else if (has_architecture_apart(layer))
        reason = "{@architecture} calls for, so the two are not from one model";
    return mc_fail(layer->reader->import->error, MC_INVALID,
                   "layer '%s' (%.80s): the file has %s weights for it than %s", layer->label, layer->type,
                   amount, reason);
}

static size_t count_weights(const mc_keras_layer *layer) {
    if (layer->same_as)
        return 0;
    size_t count = (size_t)layer->slot_count;
    for (const mc_keras_layer *child = layer->first_child; child; child = child->next_sibling)
        count += count_weights(child);
    return count;
}

/* A layer that two nested models share is in both configs, but its weights are stored once. Nothing marks it
 * as shared, and two copies of a model have equal configs too. So this is tried only when weights are short.
 */
static void link_shared_layers(mc_keras_layer *layer, json_t *seen) {
    for (mc_keras_layer *child = layer->first_child; child; child = child->next_sibling) {
        const char *address = child->listed ? json_string_value(json_object_get(seen, child->name)) : NULL;
        mc_keras_layer *earlier = NULL;
        if (address)
            memcpy(&earlier, address, sizeof earlier);
        if (earlier && earlier->class == child->class && json_equal(earlier->config, child->config)) {
            child->same_as = earlier;
            continue;
        }
        link_shared_layers(child, seen);
        if (child->listed && !earlier)
            json_object_set_new(seen, child->name, json_stringn_nocheck((const char *)&child, sizeof child));
    }
}

static void share_layers(mc_keras_layer *model) {
    json_t *seen = json_object();
    link_shared_layers(model, seen);
    json_decref(seen);
}

/* ---- An .h5 file lists the weights of each outermost layer: first all that are trained, then the rest. */

typedef struct {
    mc_keras_array *next;
    bool in_order;
} listing;

static void take(mc_keras_slot *slot, listing *list) {
    slot->array = list->next++;
    const char *last_part = strrchr(slot->array->name, '/');
    if (last_part && strstr(last_part, "moving_") && !strstr(slot->name, "moving_"))
        list->in_order = false;
}

static void take_own(mc_keras_layer *layer, bool trainable, listing *list) {
    for (int i = 0; i < layer->slot_count; i++)
        if (layer->slots[i].trainable == trainable)
            take(&layer->slots[i], list);
}

static bool is_frozen(mc_keras_layer *layer) {
    return !mc_keras_flag(layer, "trainable", true);
}

/* Keras 2 asks each layer in turn. A frozen one has no trainable weights, and lists them before its others.
 */
static void take_like_keras2(mc_keras_layer *layer, bool trainable, listing *list) {
    if (layer->same_as || (trainable && is_frozen(layer)))
        return;
    for (int pass = trainable || is_frozen(layer); pass >= (int)trainable; pass--) {
        take_own(layer, pass, list);
        for (mc_keras_layer *child = layer->first_child; child; child = child->next_sibling)
            take_like_keras2(child, pass, list);
    }
}

typedef enum { ALL, TRAINED, UNTRAINED } selection;

/* Keras 3 filters one flat list by each variable's own flag. */
static void take_like_keras3(mc_keras_layer *layer, selection wanted, listing *list) {
    if (layer->same_as)
        return;
    for (int i = 0; i < layer->slot_count; i++)
        if (wanted == ALL || (wanted == TRAINED) == (layer->slots[i].trainable && !is_frozen(layer)))
            take(&layer->slots[i], list);
    for (mc_keras_layer *child = layer->first_child; child; child = child->next_sibling)
        take_like_keras3(child, wanted, list);
}

static mc_status refuse_lora(const mc_keras_layer *layer, const mc_keras_array *arrays, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strstr(arrays[i].name, "lora_kernel_") || strstr(arrays[i].name, "lora_embeddings_"))
            return mc_fail(
                layer->reader->import->error, MC_UNSUPPORTED,
                "layer '%s' (%.80s): an .h5 file keeps LoRA weights apart, which is not supported; "
                "save the model as .keras, which merges them into the layer's own",
                layer->label, layer->type);
    return MC_OK;
}

static mc_status bind_list(mc_keras_layer *layer, mc_keras_array *arrays, size_t count) {
    MC_TRY(refuse_lora(layer, arrays, count));
    if (count_weights(layer) > count)
        share_layers(layer);
    if (count_weights(layer) != count)
        return fail_mismatch(layer, count_weights(layer) > count ? "fewer" : "more");
    if (count == 0)
        return MC_OK;
    listing list = {arrays, true};
    if (layer->reader->version < MC_KERAS(3, 0)) {
        take_like_keras2(layer, true, &list);
        take_like_keras2(layer, false, &list);
    } else if (is_frozen(layer)) {
        take_like_keras3(layer, ALL, &list);
    } else {
        take_like_keras3(layer, TRAINED, &list);
        take_like_keras3(layer, UNTRAINED, &list);
    }
    if (!list.in_order)
        return mc_fail(
            layer->reader->import->error, MC_INVALID,
            "layer '%s': its weights are not in the order that its `trainable` flags imply; load the model "
            "in Keras, set model.trainable = True, and save it again",
            layer->label);
    return MC_OK;
}

/* `index` has the position of each owner's first array. A file of weights only is matched in order, as
 * load_weights() does, since a model that is built again gets other names. */
static mc_status bind_lists(mc_keras_layer *model, const json_t *index) {
    const mc_keras_archive *archive = model->reader->archive;
    size_t next = 0;
    for (mc_keras_layer *layer = model->first_child; layer; layer = layer->next_sibling) {
        const json_t *position = has_architecture_apart(model) ? NULL : json_object_get(index, layer->name);
        /* An old Sequential has no name in the config, so its list is known only as the next. */
        bool in_order = has_architecture_apart(model) || json_is_array(layer->config);
        bool listed = position || (in_order && count_weights(layer) > 0);
        size_t first = position ? (size_t)json_integer_value(position) : next;
        for (next = first; listed && next < archive->array_count;) {
            if (strcmp(archive->arrays[next].owner, archive->arrays[first].owner) != 0)
                break;
            next++;
        }
        MC_TRY(bind_list(layer, next > first ? &archive->arrays[first] : NULL, next - first));
    }
    return has_architecture_apart(model) && next < archive->array_count ? fail_mismatch(model, "more")
                                                                        : MC_OK;
}

/* ---- A zip has a folder for each layer, named after its class and numbered, with its weights in vars/. */

enum { MAX_PATH_PARTS = 2 * MC_KERAS_MAX_DEPTH + 4, MAX_PATH_BYTES = 1024 };

typedef struct {
    char text[2 * MAX_PATH_BYTES];
} path;

static path join(const path *parent, const char *name, size_t length) {
    path joined;
    snprintf(joined.text, sizeof joined.text, "%.*s/%.*s", MAX_PATH_BYTES, parent->text, (int)length, name);
    return joined;
}

/* Spells a path one way: with slashes, with no underscore before an attribute's name, and from "/layers". */
static path normalize(const char *name) {
    static const char old_list[] = "layer_checkpoint_dependencies";
    path normal = {""};
    while (*name) {
        name += strspn(name, "/\\_");
        size_t length = strcspn(name, "/\\");
        bool old = length == strlen(old_list) && !strncmp(name, old_list, length);
        normal = old ? join(&normal, "layers", strlen("layers")) : join(&normal, name, length);
        name += length;
    }
    return normal;
}

static mc_keras_array *find_array(const mc_keras_layer *layer, const json_t *index, const path *folder,
                                  const char *name) {
    const json_t *position = json_object_get(index, join(folder, name, strlen(name)).text);
    return json_is_integer(position) ? &layer->reader->archive->arrays[json_integer_value(position)] : NULL;
}

static mc_keras_array *find_variable(const mc_keras_layer *layer, const json_t *index, const path *folder,
                                     int number) {
    char name[32];
    snprintf(name, sizeof name, "vars/%d", number);
    return find_array(layer, index, folder, name);
}

static mc_status bind_path(mc_keras_layer *layer, mc_keras_slot *slot, const json_t *index,
                           const path *folder) {
    slot->array = find_array(layer, index, folder, slot->name);
    if (slot->array)
        return MC_OK;
    return mc_fail(
        layer->reader->import->error, MC_INVALID,
        "layer '%s' (%.80s): the file lacks its %s. Call adapt(), or give the layer its vocabulary as a "
        "list, and save the model again",
        layer->label, layer->type, slot->name);
}

static mc_status bind_variables(mc_keras_layer *layer, const json_t *index, const path *folder) {
    int number = 0;
    for (int i = 0; i < layer->slot_count; i++) {
        if (layer->slots[i].is_path) {
            MC_TRY(bind_path(layer, &layer->slots[i], index, folder));
            continue;
        }
        const char *name = layer->slots[i].name, *slash = strchr(name, '/');
        size_t length = slash ? (size_t)(slash - name) : 0;
        path own = slash ? join(folder, name, length) : *folder;
        layer->slots[i].array = find_variable(layer, index, &own, number++);
        if (!layer->slots[i].array)
            return fail_mismatch(layer, "fewer");
        if (i + 1 < layer->slot_count && !strncmp(name, layer->slots[i + 1].name, length))
            continue;
        if (find_variable(layer, index, &own, number))
            return fail_mismatch(layer, "more");
        number = 0;
    }
    return MC_OK;
}

/* The next folder of the layer's class that holds weights. Versions differ in the numbers that they skip, but
 * none skips more than two for each layer. `counters` has the next number of each class. */
static path next_folder(const mc_keras_layer *layer, const json_t *index, const path *list,
                        json_t *counters) {
    const char *type = mc_keras_without_package(layer->type);
    if (strcmp(type, "GroupQueryAttention") == 0)
        type = "GroupedQueryAttention"; /* a config may have the public name, but the folder has the class's
                                           own */
    mc_keras_name class = mc_keras_snake_case(type);
    const char *base = class.text + strspn(class.text, "_");
    json_int_t number = json_integer_value(json_object_get(counters, base));
    path folder;
    do {
        char name[300];
        int length = number ? snprintf(name, sizeof name, "%s_%lld", base, number)
                            : snprintf(name, sizeof name, "%s", base);
        folder = join(list, name, (size_t)length);
    } while (++number <= 2 * (json_int_t)layer->reader->layer_count && !json_object_get(index, folder.text) &&
             mc_keras_spend(layer->reader, 1));
    json_object_set_new_nocheck(counters, base, json_integer(number));
    return folder;
}

static mc_status bind_folder(mc_keras_layer *layer, const json_t *index, const path *folder);

static mc_status bind_child(mc_keras_layer *child, const json_t *index, const path *parent,
                            json_t *counters) {
    bool has_weights = count_weights(child) > 0;
    if (child->same_as || (!has_weights && !child->custom))
        return MC_OK;
    path folder = join(parent, child->folder, strlen(child->folder));
    if (child->listed)
        folder = next_folder(child, index, &folder, counters);
    if (!has_weights)
        return json_object_get(index, folder.text) ? fail_mismatch(child, "more") : MC_OK;
    return bind_folder(child, index, &folder);
}

static mc_status bind_folder(mc_keras_layer *layer, const json_t *index, const path *folder) {
    MC_TRY(bind_variables(layer, index, folder));
    json_t *counters = json_object();
    mc_status status = counters ? MC_OK : mc_fail_memory(layer->reader->import->error);
    for (mc_keras_layer *child = layer->first_child; child && status == MC_OK; child = child->next_sibling)
        status = bind_child(child, index, folder, counters);
    json_decref(counters);
    return status;
}

/* The arrays of the layers, without the copies that a TextVectorization keeps in its "_lookup_layer". */
static size_t count_stored(const mc_keras_archive *archive) {
    size_t count = 0;
    for (size_t i = 0; i < archive->array_count; i++) {
        path normal = normalize(archive->arrays[i].name);
        count +=
            !strncmp(normal.text, "/layers/", strlen("/layers/")) && !strstr(normal.text, "/lookup_layer/");
    }
    return count;
}

/* `index` has the position of each array under its path, and an entry for each folder above it. */
static mc_status bind_folders(mc_keras_layer *model, const json_t *index) {
    const path root = {""};
    mc_status status = bind_folder(model, index, &root);
    if (status == MC_OK && has_architecture_apart(model) &&
        count_stored(model->reader->archive) > count_weights(model))
        return fail_mismatch(model, "more");
    if (status != MC_INVALID)
        return status;
    /* Sharing must account for every array, or it has taken a copy for the same layer. */
    share_layers(model);
    if (count_weights(model) != count_stored(model->reader->archive))
        return status;
    status = bind_folder(model, index, &root);
    if (status == MC_OK)
        *model->reader->import->error = (mc_error){0};
    return status;
}

static bool index_path(json_t *index, const char *name, size_t position) {
    size_t parts = 1;
    for (const char *letter = name; *letter; letter++)
        parts += *letter == '/' || *letter == '\\';
    if (parts > MAX_PATH_PARTS || strlen(name) > MAX_PATH_BYTES)
        return true; /* no layer could ask for it */
    path normal = normalize(name);
    bool added = json_object_set_new_nocheck(index, normal.text, json_integer((json_int_t)position)) == 0;
    for (char *slash; added && (slash = strrchr(normal.text, '/'));) {
        *slash = '\0';
        if (json_object_get(index, normal.text))
            break;
        added = json_object_set_new_nocheck(index, normal.text, json_true()) == 0;
    }
    return added;
}

mc_status mc_keras_bind_weights(mc_keras_layer *model) {
    const mc_keras_archive *archive = model->reader->archive;
    json_t *index = json_object();
    bool indexed = index != NULL;
    for (size_t i = archive->array_count; indexed && i-- > 0;)
        indexed = archive->by_path ? index_path(index, archive->arrays[i].name, i)
                                   : json_object_set_new_nocheck(index, archive->arrays[i].owner,
                                                                 json_integer((json_int_t)i)) == 0;
    mc_status status = !indexed           ? mc_fail_memory(model->reader->import->error)
                       : archive->by_path ? bind_folders(model, index)
                                          : bind_lists(model, index);
    json_decref(index);
    return status;
}
