#include "core/formats/huggingface/json_file.h"

#include "core/text/fields.h"

enum { MAX_JSON_BYTES = 16 << 20 };

mc_status mc_hf_read_json(mc_folder *folder, const char *name, json_t **object, mc_error *error) {
    mc_buffer text = {0};
    *object = NULL;
    mc_status status = mc_folder_read(folder, name, MAX_JSON_BYTES, &text, error);
    if (status == MC_OK)
        status = mc_fields_parse((mc_utf8){text.data, text.size}, name, object, error);
    mc_buffer_free(&text);
    return status;
}

json_t *mc_hf_setting(const json_t *object, const char *key) {
    json_t *value = key ? json_object_get(object, key) : NULL;
    return json_is_null(value) ? NULL : value;
}

bool mc_hf_two_sizes(const json_t *value, int64_t sizes[2]) {
    static const char *const keys[] = {"height", "width"};
    for (size_t i = 0; i < 2; i++) {
        const json_t *size = value;
        if (json_is_object(value))
            size = json_object_get(value, keys[i]);
        else if (json_array_size(value) == 2)
            size = json_array_get(value, i);
        sizes[i] = json_integer_value(size);
        if (sizes[i] < 1 || sizes[i] > MC_HF_MAX_SIZE)
            return false;
    }
    return true;
}

bool mc_hf_is_listed(const char *list, const char *word) {
    size_t length = strlen(word);
    while (*list) {
        size_t listed = strcspn(list, " ");
        if (listed == length && memcmp(list, word, length) == 0)
            return true;
        list += listed + (list[listed] == ' ');
    }
    return false;
}
