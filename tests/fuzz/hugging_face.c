/* The input is a folder's config.json, its preprocessor_config.json and its model.safetensors, with a form
 * feed after each of the first two. A fixed vocab.txt lies beside them; tokenizer.c fuzzes the tokenizers. */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/sizes.h"
#include "core/model/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const names[] = {"vocab.txt", "config.json", "preprocessor_config.json",
                                    "model.safetensors"};

static void write_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char vocabulary[] = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n";
    char folder[] = P_tmpdir "/mcdrop-fuzz-XXXXXX", paths[MC_COUNT(names)][PATH_MAX];
    if (!mkdtemp(folder))
        abort();
    for (size_t i = 0; i < MC_COUNT(names); i++)
        snprintf(paths[i], PATH_MAX, "%s/%s", folder, names[i]);
    write_file(paths[0], vocabulary, strlen(vocabulary));
    for (size_t i = 1; i < MC_COUNT(names); i++) {
        const uint8_t *end = size && i + 1 < MC_COUNT(names) ? memchr(data, '\f', size) : NULL;
        size_t length = end ? (size_t)(end - data) : size;
        write_file(paths[i], data, length);
        data += length + (end != NULL);
        size -= length + (end != NULL);
    }
    mc_model *model = NULL;
    mc_error error;
    if (mc_model_load(folder, NULL, &model, &error) == MC_OK)
        mc_model_free(model);
    for (size_t i = 0; i < MC_COUNT(names); i++)
        unlink(paths[i]);
    rmdir(folder);
    return 0;
}
