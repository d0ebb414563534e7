#include "core/formats/sniff.h"

#include <stdbool.h>
#include <string.h>

#include "core/base/sizes.h"

#define FORMATS "mcdrop reads .onnx, .keras and .h5 files"
#define EITHER_WAY "From Keras, " MC_ADVICE_SAVE_KERAS "; from PyTorch, " MC_ADVICE_EXPORT_TORCH
#define UNPACK "; unpack it, and give the .onnx, .keras or .h5 file inside"
#define PICKLE                                                                                               \
    "this is a Python pickle (such as an old .pt, .pth, .pkl or .joblib file), which can't be read without " \
    "running code from it. " EITHER_WAY

typedef struct {
    const unsigned char *bytes;
    size_t size;
} content;

static const struct {
    size_t offset;
    const char *signature, *message;
} refusals[] = {
    {0, MC_LFS_SIGNATURE, MC_ADVICE_LFS},
    {0, "\x80\x02", PICKLE},
    {0, "\x80\x03", PICKLE},
    {0, "\x80\x04", PICKLE},
    {0, "\x80\x05", PICKLE},
    {4, "TFL3",
     "this is a TensorFlow Lite model, and its converter removes dropout; from Keras, " MC_ADVICE_SAVE_KERAS},
    /* Schema version 1, then a meta graph. ONNX has its IR version there, which is 3 or more. */
    {0, "\x08\x01\x12",
     "this is the protobuf of a TensorFlow SavedModel; load its folder with Keras 2 "
     "(tf.keras.models.load_model), "
     "then " MC_ADVICE_SAVE_KERAS},
    {0, "\x1f\x8b", "this file is compressed with gzip" UNPACK},
    {0, "BZh", "this file is compressed with bzip2" UNPACK},
    {0, "\xfd\x37zXZ", "this file is compressed with xz" UNPACK},
    {0, "\x28\xb5\x2f\xfd", "this file is compressed with zstd" UNPACK},
    {0, "\x93NUMPY", "this is a NumPy array, not a model; " FORMATS},
    {0, "GGUF", "this is a GGUF file; " FORMATS},
};

static bool has_at(content file, size_t offset, const char *signature) {
    size_t length = strlen(signature);
    return offset <= file.size && length <= file.size - offset &&
           !memcmp(file.bytes + offset, signature, length);
}

/* The signature may follow a user block of 512 bytes, or twice that, and so on. */
static bool is_hdf5(content file) {
    for (size_t offset = 0; offset < file.size; offset = offset ? 2 * offset : 512)
        if (has_at(file, offset, "\x89HDF\r\n\x1a\n"))
            return true;
    return false;
}

/* A 64-bit little-endian length, then that much JSON. */
static bool is_safetensors(content file) {
    return has_at(file, 8, "{\"") && !memcmp(file.bytes + 4, "\0\0\0\0", 4);
}

/* An ONNX file has a control character among its first bytes: the tag of its IR version is a backspace. */
static bool is_text(content file) {
    for (size_t i = 0; i < mc_size_min(file.size, 512); i++)
        if (file.bytes[i] < ' ' && file.bytes[i] != '\t' && file.bytes[i] != '\n' && file.bytes[i] != '\r')
            return false;
    return true;
}

static const char *describe_text(content file) {
    size_t start = has_at(file, 0, "\xef\xbb\xbf") ? 3 : 0;
    while (start < file.size && file.bytes[start] <= ' ')
        start++;
    if (has_at(file, start, "<"))
        return "this is an HTML or XML page, not a model; if it was downloaded, use the link to the raw file";
    if (has_at(file, start, "{") || has_at(file, start, "["))
        return "this is JSON, not a model. An architecture from model.to_json() has no weights: give it "
               "with {@architecture}, and the file of weights with {@model}";
    return "this is a text file, not a model; " FORMATS;
}

static const char *find_refusal(content file) {
    if (is_safetensors(file))
        return "this is a safetensors file, which holds weights but no architecture. Load it into its "
               "model. " EITHER_WAY;
    for (size_t i = 0; i < MC_COUNT(refusals); i++)
        if (has_at(file, refusals[i].offset, refusals[i].signature))
            return refusals[i].message;
    return is_text(file) ? describe_text(file) : NULL;
}

mc_status mc_format_sniff(const void *bytes, size_t size, mc_format *format, mc_error *error) {
    content file = {bytes, size};
    if (size == 0)
        return mc_fail(error, MC_INVALID, "the file is empty; copy or save the model again");
    if (has_at(file, 0, "PK\3\4") || has_at(file, 0, "PK\5\6")) {
        *format = MC_FORMAT_ZIP;
        return MC_OK;
    }
    /* A tar archive of an HDF5 file looks like HDF5 with a user block. */
    if (has_at(file, 257, "ustar") && !has_at(file, 0, "\x08"))
        return mc_fail(error, MC_UNSUPPORTED, "this is a tar archive" UNPACK);
    if (is_hdf5(file)) {
        *format = MC_FORMAT_HDF5;
        return MC_OK;
    }
    const char *refusal = find_refusal(file);
    if (refusal)
        return mc_fail(error, MC_UNSUPPORTED, "%s", refusal);
    *format = MC_FORMAT_ONNX;
    return MC_OK;
}
