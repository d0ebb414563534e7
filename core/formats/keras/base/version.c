#include "core/formats/keras/base/version.h"

#include <stdlib.h>
#include <string.h>

enum { NEWEST_TESTED = MC_KERAS(3, 16) };

/* "2.2.4-tf", "3.15.1". */
static mc_status parse_version(mc_keras_reader *reader, const char *text) {
    char *end;
    unsigned long major = strtoul(text, &end, 10), minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
    if (major < 2 || major > 3 || minor > 999)
        return mc_fail(
            reader->import->error, MC_UNSUPPORTED,
            "the file was written by Keras %.20s, and mcdrop reads those of Keras 2 and 3; load it in one "
            "of them and save it again",
            text);
    reader->oldest_version = reader->version = (int)MC_KERAS(major, minor);
    reader->tf_keras = major == 2 && (minor >= 4 || strstr(text, "-tf"));
    if (reader->version > NEWEST_TESTED)
        mc_import_note_untested(reader->import, "Keras", text, "3.16");
    return MC_OK;
}

/* What changed in the form of Keras 3's configs. */
typedef struct {
    bool policy_object;   /* since 3.4 */
    bool input_ragged;    /* since 3.9 */
    bool input_optional;  /* since 3.13 */
    size_t dropout_calls; /* up to 3.15 each has a `training` argument, which is false by default */
    size_t dropout_calls_with_training, dropout_calls_with_false;
} traits;

static void note_dropout_calls(traits *found, const json_t *calls) {
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *training =
            json_object_get(json_object_get(json_array_get(calls, i), "kwargs"), "training");
        found->dropout_calls++;
        found->dropout_calls_with_training += training != NULL;
        found->dropout_calls_with_false += json_is_false(training);
    }
}

static void note_traits(traits *found, const json_t *entry) {
    const json_t *config = json_object_get(entry, "config"), *layers = json_object_get(config, "layers");
    const char *type = mc_keras_json_text(entry, "class_name", "");
    found->policy_object |= json_is_object(json_object_get(config, "dtype"));
    if (!strcmp(type, "InputLayer")) {
        found->input_ragged |= json_object_get(config, "ragged") != NULL;
        found->input_optional |= json_object_get(config, "optional") != NULL;
    }
    if (!strcmp(type, "Dropout"))
        note_dropout_calls(found, json_object_get(entry, "inbound_nodes"));
    for (size_t i = 0; i < json_array_size(layers); i++)
        note_traits(found, json_array_get(layers, i));
}

static void set_range(mc_keras_reader *reader, int oldest_minor, int newest_minor) {
    reader->oldest_version = MC_KERAS(3, oldest_minor);
    reader->version = MC_KERAS(3, newest_minor);
}

static void infer_range(mc_keras_reader *reader, const json_t *document) {
    traits found = {0};
    note_traits(&found, document);
    if (!found.policy_object)
        set_range(reader, 0, 3);
    else if (!found.input_ragged)
        set_range(reader, 4, 8);
    else if (!found.input_optional)
        set_range(reader, 9, 12);
    else if (found.dropout_calls_with_training < found.dropout_calls)
        set_range(reader, 16, 16);
    else if (found.dropout_calls > 0 && found.dropout_calls_with_false == found.dropout_calls)
        set_range(reader, 13, 15); /* nobody adds dropout to turn all of it off */
    else
        set_range(reader, 13, 16);
}

mc_status mc_keras_read_version(mc_keras_reader *reader, json_t *document) {
    const mc_buffer *saved = &reader->archive->version;
    bool is_apart = reader->import->spec->architecture != NULL;
    const char *own = mc_keras_json_text(document, "keras_version", NULL);
    if (is_apart && own)
        return parse_version(reader, own);
    if (saved->size)
        return parse_version(reader, saved->data);
    if (!is_apart)
        return mc_fail(reader->import->error, MC_INVALID,
                       "the file does not say which Keras wrote it; save the model again");
    if (!json_object_get(document, "module"))
        return mc_fail(reader->import->error, MC_INVALID,
                       "the architecture does not say which Keras wrote it; add a key such as "
                       "\"keras_version\": \"2.15.0\" to its JSON");
    infer_range(reader, document);
    return MC_OK;
}

bool mc_keras_since(mc_keras_layer *layer, int version) {
    const mc_keras_reader *reader = layer->reader;
    if (reader->oldest_version < version && version <= reader->version)
        mc_keras_refuse(
            layer,
            "it behaves differently since Keras 3.%d, and the architecture does not say which Keras "
            "wrote it. Add that to its JSON, as in \"keras_version\": \"3.%d.0\"",
            version - MC_KERAS(3, 0), reader->version - MC_KERAS(3, 0));
    return reader->version >= version;
}
