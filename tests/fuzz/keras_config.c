/* Translates any Keras config. So that it gets past the weights, the config has two more keys: "version", and
 * "arrays", a list of [owner, name, shape] in which a zip has empty owners, and a vocabulary its text for a
 * shape. tests/fixtures/keras/make.py writes the seeds. Most mutations change one JSON value, since few
 * changes of bytes leave valid JSON. */
#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/formats/keras/translate.h"

enum { MAX_VALUES = 1 << 14, MAX_PLACES = 1 << 14 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static void add_array(mc_keras_archive *archive, json_t *description) {
    const char *owner, *name;
    json_t *sizes;
    if (json_unpack(description, "[sso]", &owner, &name, &sizes) != 0 || json_array_size(sizes) > MC_MAX_RANK)
        return;
    mc_shape shape = {.rank = (int)json_array_size(sizes)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = json_integer_value(json_array_get(sizes, (size_t)axis)) & INT32_MAX;
    size_t count = mc_shape_count(&shape);
    float *values = count <= MAX_VALUES ? mc_keras_archive_add(archive, owner, name, shape) : NULL;
    for (size_t i = 0; values && i < count; i++)
        values[i] = 0.5F;
    if (values && json_is_string(sizes))
        mc_buffer_puts(&archive->arrays[archive->array_count - 1].text, json_string_value(sizes));
    archive->by_path |= !*owner;
    archive->has_assets = archive->by_path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mc_keras_archive archive = {0};
    json_t *document = json_loadb((const char *)data, size, 0, NULL),
           *arrays = json_object_get(document, "arrays");
    const char *version = json_string_value(json_object_get(document, "version"));
    mc_buffer_puts(&archive.version, version ? version : "3.8.0");
    mc_buffer_append(&archive.config, data, size);
    for (size_t i = 0; i < json_array_size(arrays); i++)
        add_array(&archive, json_array_get(arrays, i));
    json_decref(document);

    char *layers[] = {"Custom=Dropout", "Other=Dense"};
    mc_model_spec options = {.layers = {layers, MC_COUNT(layers)}};
    mc_import import;
    mc_error error = {0};
    if (mc_import_init(&import, &options, NULL, (mc_buffer){0}, &error) == MC_OK &&
        mc_keras_translate(&archive, &import) != MC_OK && !error.message[0])
        abort();
    mc_import_free(&import);
    mc_keras_archive_free(&archive);
    return 0;
}

/* Where a value stands: under `key` in an object, or at `index` in an array. */
typedef struct {
    json_t *parent, *value;
    const char *key;
    size_t index;
} place;

static size_t list_places(json_t *parent, place *places, size_t count) {
    for (size_t i = 0; i < json_array_size(parent) && count < MAX_PLACES; i++) {
        places[count] = (place){parent, json_array_get(parent, i), NULL, i};
        count = list_places(places[count].value, places, count + 1);
    }
    for (void *member = json_object_iter(parent); member && count < MAX_PLACES;
         member = json_object_iter_next(parent, member)) {
        places[count] = (place){parent, json_object_iter_value(member), json_object_iter_key(member), 0};
        count = list_places(places[count].value, places, count + 1);
    }
    return count;
}

static size_t below(unsigned *seed, size_t limit) {
    return (size_t)rand_r(seed) % limit;
}

static json_t *new_value(const place *at, const place *other, unsigned *seed) {
    static const char *const literals[] = {"null",
                                           "true",
                                           "false",
                                           "[]",
                                           "{}",
                                           "[1]",
                                           "[0,0]",
                                           "[1,2,3,4,5,6,7,1]",
                                           "[null,null,null]",
                                           "[[[1]]]",
                                           "0.5",
                                           "1e300",
                                           "1073741824",
                                           "-1073741824",
                                           "65536"};
    static const char *const words[] = {"Dense",
                                        "Conv1D",
                                        "Conv2DTranspose",
                                        "SeparableConv2D",
                                        "MaxPooling1D",
                                        "Flatten",
                                        "Reshape",
                                        "Permute",
                                        "Dot",
                                        "Concatenate",
                                        "Multiply",
                                        "Maximum",
                                        "Masking",
                                        "Softmax",
                                        "PReLU",
                                        "GRU",
                                        "CuDNNLSTM",
                                        "RNN",
                                        "Bidirectional",
                                        "TimeDistributed",
                                        "Attention",
                                        "AdditiveAttention",
                                        "GroupNormalization",
                                        "UnitNormalization",
                                        "Resizing",
                                        "CenterCrop",
                                        "RepeatVector",
                                        "Cropping1D",
                                        "StringLookup",
                                        "IntegerLookup",
                                        "TextVectorization",
                                        "CategoryEncoding",
                                        "Discretization",
                                        "HashedCrossing",
                                        "string",
                                        "int64",
                                        "tf_idf",
                                        "one_hot",
                                        "Custom",
                                        "Other",
                                        "Split",
                                        "Stack",
                                        "Pad",
                                        "Where",
                                        "Squeeze",
                                        "GetItem",
                                        "BroadcastTo",
                                        "Swapaxes",
                                        "Shape",
                                        "Flip",
                                        "split",
                                        "stack",
                                        "reduce_any",
                                        "transpose",
                                        "channels_first",
                                        "causal",
                                        "glu",
                                        "2.2.4",
                                        "3.4.1",
                                        "3.16.0"};
    size_t choice = below(seed, 4);
    if (choice == 0)
        return json_deep_copy(other->value);
    if (choice == 1)
        return json_loads(literals[below(seed, MC_COUNT(literals))], JSON_DECODE_ANY, NULL);
    return json_is_string(at->value) ? json_string(words[below(seed, MC_COUNT(words))])
                                     : json_integer((json_int_t)below(seed, 14) - 4);
}

static void mutate(const place *at, const place *other, unsigned *seed) {
    json_t *value = new_value(at, other, seed);
    size_t choice = below(seed, 8);
    if (choice == 0 && at->key)
        json_object_set(at->parent, other->key ? other->key : "axis", value);
    else if (choice == 0)
        json_array_insert(at->parent, at->index, value);
    else if (choice == 1 && !at->key)
        json_array_remove(at->parent, at->index);
    else if (at->key)
        json_object_set(at->parent, at->key, value);
    else
        json_array_set(at->parent, at->index, value);
    json_decref(value);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    static place places[MAX_PLACES];
    json_t *document = below(&seed, 16) ? json_loadb((const char *)data, size, 0, NULL) : NULL;
    size_t count = list_places(document, places, 0), written = 0;
    if (count > 0) {
        const place *at = &places[below(&seed, count)];
        mutate(at, &places[below(&seed, count)], &seed);
        written = json_dumpb(document, (char *)data, max_size, JSON_COMPACT);
    }
    json_decref(document);
    return written > 0 && written <= max_size ? written : LLVMFuzzerMutate(data, size, max_size);
}
