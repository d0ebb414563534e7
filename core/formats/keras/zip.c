#include "core/formats/keras/zip.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <zip.h>

#include "core/base/sizes.h"
#include "core/formats/keras/hdf5/parent.h"
#include "core/formats/sniff.h"

#define UNPACK "this is a zip archive with a model file inside; unpack it, and give that file"
#define PYTORCH                                                                                              \
    "this is a PyTorch .pt file, which can't be read without running code from it; load it in PyTorch, "     \
    "and " MC_ADVICE_EXPORT_TORCH

/* The ends of the names that tell other kinds of zip apart. */
static const struct {
    const char *suffix, *message;
} other_kinds[] = {
    {"data.pkl", PYTORCH},
    {"archive_format", PYTORCH},
    {"saved_model.pb", "this is a zipped TensorFlow SavedModel; load its folder with Keras 2 "
                       "(tf.keras.models.load_model), then " MC_ADVICE_SAVE_KERAS},
    {"model.weights.npz",
     "this .keras file keeps its weights in NumPy's format; load it in Keras, then " MC_ADVICE_SAVE_KERAS},
    {"model.weights.h5",
     "this zip archive holds weights without an architecture (config.json); " MC_ADVICE_SAVE_KERAS},
    {"config.json",
     "this zip archive holds an architecture without weights (model.weights.h5); " MC_ADVICE_SAVE_KERAS},
    {".keras", UNPACK},
    {".h5", UNPACK},
    {".onnx", UNPACK},
    {".npy", "this is an archive of NumPy arrays (.npz), with no architecture; " MC_ADVICE_SAVE_KERAS},
};

/* Where a member's bytes go: into `text`, or if that is NULL, into `image`. */
typedef struct {
    mc_buffer *text;
    int image;
    size_t max_bytes;
} destination;

/* libzip's own code for a failed allocation is often lost on the way out. */
static mc_status fail_damaged(mc_error *error, const char *reason) {
    if (errno == ENOMEM)
        return mc_fail_memory(error);
    return mc_fail(error, MC_INVALID,
                   "the zip archive is truncated or damaged (%s); copy or save the model again", reason);
}

static bool has_ending(const char *name, const char *ending) {
    return strlen(name) >= strlen(ending) && !strcmp(name + strlen(name) - strlen(ending), ending);
}

static mc_status refuse_other_kind(zip_t *zip, mc_error *error) {
    zip_uint64_t count = (zip_uint64_t)zip_get_num_entries(zip, 0);
    for (size_t kind = 0; kind < MC_COUNT(other_kinds); kind++)
        for (zip_uint64_t i = 0; i < count; i++) {
            const char *name = zip_get_name(zip, i, ZIP_FL_ENC_RAW);
            if (name && has_ending(name, other_kinds[kind].suffix))
                return mc_fail(error, MC_UNSUPPORTED, "%s", other_kinds[kind].message);
        }
    return mc_fail(error, MC_UNSUPPORTED,
                   "this is a zip archive, but it holds no Keras model; from Keras, " MC_ADVICE_SAVE_KERAS);
}

/* Reads to the very end, where libzip verifies the checksum. */
static mc_status copy_member(zip_file_t *member, size_t size, destination to, mc_error *error) {
    char chunk[1 << 16];
    for (;;) {
        zip_int64_t count = zip_fread(member, chunk, sizeof chunk);
        if (count < 0)
            return fail_damaged(error, zip_file_strerror(member));
        if ((size_t)count > size)
            return fail_damaged(error, "a member is longer than it says");
        if (count == 0)
            return to.text && to.text->failed ? mc_fail_memory(error) : MC_OK;
        size -= (size_t)count;
        if (to.text)
            mc_buffer_append(to.text, chunk, (size_t)count);
        else
            MC_TRY(mc_hdf5_image_append(to.image, chunk, (size_t)count, error));
    }
}

static mc_status extract_at(zip_t *zip, zip_uint64_t index, destination to, mc_error *error) {
    zip_stat_t about;
    if (zip_stat_index(zip, index, 0, &about) != 0)
        return fail_damaged(error, zip_strerror(zip));
    if (about.size > to.max_bytes)
        return mc_fail(error, MC_TOO_LARGE,
                       "%.200s would unpack to %ju bytes; the limit for a file of this size is %zu",
                       about.name, (uintmax_t)about.size, to.max_bytes);
    zip_file_t *member = zip_fopen_index(zip, index, 0);
    if (!member)
        return fail_damaged(error, zip_strerror(zip));
    mc_status status = copy_member(member, about.size, to, error);
    zip_fclose(member);
    return status;
}

/* Members are found in any folder, since a file that was unpacked and zipped again often has one. */
static mc_status extract(zip_t *zip, const char *name, destination to, mc_error *error) {
    zip_int64_t index = zip_name_locate(zip, name, ZIP_FL_NODIR);
    if (index < 0)
        return mc_fail(error, MC_INVALID, "the .keras file has no %s; " MC_ADVICE_SAVE_KERAS, name);
    return extract_at(zip, (zip_uint64_t)index, to, error);
}

/* Adds each vocabulary under its path within "assets", which is that of its layer's weights. A
 * TextVectorization has a second copy in its "_lookup_layer". */
static mc_status extract_vocabularies(zip_t *zip, size_t room, mc_keras_archive *archive, mc_error *error) {
    archive->has_assets = true;
    zip_uint64_t count = (zip_uint64_t)zip_get_num_entries(zip, 0);
    for (zip_uint64_t i = 0; i < count; i++) {
        const char *name = zip_get_name(zip, i, ZIP_FL_ENC_RAW),
                   *assets = name ? strstr(name, "assets/") : NULL;
        if (!assets || !has_ending(name, "vocabulary.txt") || strstr(assets, "_lookup_layer"))
            continue;
        if (!mc_keras_archive_add(archive, NULL, assets + strlen("assets/"), MC_SHAPE(0)))
            return mc_fail_memory(error);
        mc_buffer *text = &archive->arrays[archive->array_count - 1].text;
        MC_TRY(extract_at(zip, i, (destination){text, .max_bytes = room}, error));
        room -= text->size;
    }
    return MC_OK;
}

static mc_status extract_version(zip_t *zip, mc_buffer *version, mc_error *error) {
    mc_buffer text = {0};
    mc_status status = extract(zip, "metadata.json", (destination){&text, .max_bytes = 1 << 16}, error);
    json_t *metadata = json_loadb(text.data, text.size, 0, NULL);
    const char *found = json_string_value(json_object_get(metadata, "keras_version"));
    if (found)
        mc_buffer_puts(version, found);
    json_decref(metadata);
    mc_buffer_free(&text);
    return version->failed ? mc_fail_memory(error) : status;
}

static mc_status extract_all(zip_t *zip, size_t file_bytes, mc_keras_archive *archive, int image,
                             mc_error *error) {
    if (zip_name_locate(zip, "config.json", ZIP_FL_NODIR) < 0 ||
        zip_name_locate(zip, "model.weights.h5", ZIP_FL_NODIR) < 0)
        return refuse_other_kind(zip, error);
    MC_TRY(extract_version(zip, &archive->version, error));
    MC_TRY(extract(zip, "config.json",
                   (destination){&archive->config, .max_bytes = mc_keras_config_limit(file_bytes)}, error));
    MC_TRY(extract_vocabularies(zip, mc_keras_config_limit(file_bytes), archive, error));
    return extract(zip, "model.weights.h5", (destination){NULL, image, mc_keras_data_limit(file_bytes)},
                   error);
}

mc_status mc_keras_unzip(const mc_buffer *file, mc_keras_archive *archive, int image, mc_error *error) {
    zip_error_t reason;
    zip_error_init(&reason);
    errno = 0;
    zip_source_t *source = zip_source_buffer_create(file->data, file->size, 0, &reason);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_RDONLY, &reason) : NULL;
    mc_status status;
    if (zip) {
        status = extract_all(zip, file->size, archive, image, error);
        zip_discard(zip);
    } else {
        bool cut_short = zip_error_code_zip(&reason) == ZIP_ER_NOZIP;
        status = fail_damaged(error, cut_short ? "its end is missing" : zip_error_strerror(&reason));
        zip_source_free(source);
    }
    zip_error_fini(&reason);
    return status;
}
