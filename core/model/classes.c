#include "core/model/classes.h"

#include <ctype.h>
#include <string.h>

#include "core/base/decode.h"
#include "core/base/file.h"
#include "core/base/index.h"

enum { MAX_FILE_BYTES = 16 << 20 };

static mc_status decode(mc_decoder *decoder, const char *encoding, mc_buffer *file, mc_error *error) {
    MC_TRY(mc_decoder_open(decoder, encoding, error));
    MC_TRY(mc_decode(decoder, file, 0, true, error));
    if (!decoder->stuck && strlen(file->data) == file->size)
        return MC_OK;
    size_t line = 1;
    for (const char *c = file->data; *c; c++)
        line += *c == '\n';
    return mc_decoder_refuse(decoder, line, error);
}

static mc_status split_lines(const char *text, const char *what, mc_index *seen, mc_names *names,
                             mc_error *error) {
    const char *line = text + mc_byte_order_mark(text);
    while (*(line += strspn(line, " \t\r\n"))) {
        size_t length = strcspn(line, "\r\n"), kept = length;
        while (kept && isspace((unsigned char)line[kept - 1]))
            kept--;
        if (mc_index_find(seen, line, kept) != MC_NOT_FOUND)
            return mc_fail(error, MC_INVALID, "more than one %s is named \"%.*s\"; give each its own name",
                           what, (int)kept, line);
        MC_TRY(mc_index_add(seen, line, kept, names->count, error));
        MC_TRY(mc_names_add(names, line, kept, error));
        line += length;
    }
    return names->count ? MC_OK : mc_fail(error, MC_INVALID, "it has no %s names", what);
}

mc_status mc_names_read(const char *path, const char *encoding, const char *what, mc_names *names,
                        mc_error *error) {
    mc_buffer file = {0};
    mc_decoder decoder = {0};
    mc_index seen = {0};
    mc_status status = mc_file_read(path, MAX_FILE_BYTES, &file, error);
    if (status == MC_OK && (decode(&decoder, encoding, &file, error) != MC_OK ||
                            split_lines(file.data, what, &seen, names, error) != MC_OK)) {
        status = error->status;
        mc_error_set(error, status, "%s: %s", path, error->message);
    }
    mc_index_free(&seen);
    mc_decoder_close(&decoder);
    mc_buffer_free(&file);
    return status;
}

mc_status mc_classes_read(const char *path, const char *encoding, mc_names *classes, mc_error *error) {
    return mc_names_read(path, encoding, "class", classes, error);
}

static mc_status check_moves(const char *path, const mc_names *given, const mc_names *own, mc_index *places,
                             mc_error *error) {
    for (size_t i = 0; i < own->count; i++) {
        mc_folded_name name = mc_fold_name(own->items[i], strlen(own->items[i]));
        MC_TRY(mc_index_add(places, name.text, strlen(name.text), i, error));
    }
    size_t known = 0, moved = MC_NOT_FOUND;
    for (size_t i = 0; i < given->count; i++) {
        mc_folded_name name = mc_fold_name(given->items[i], strlen(given->items[i]));
        size_t place = mc_index_find(places, name.text, strlen(name.text));
        bool stays = place == i || (i < own->count && strcmp(given->items[i], own->items[i]) == 0);
        known += place != MC_NOT_FOUND;
        if (place != MC_NOT_FOUND && !stays && moved == MC_NOT_FOUND)
            moved = i;
    }
    /* 1, 2, 3 for a model's 0, 1, 2 is another way to number the same classes. */
    if (moved == MC_NOT_FOUND || (mc_names_only_count(own) && known < given->count))
        return MC_OK;
    return mc_fail(
        error, MC_INVALID,
        "%s makes \"%.60s\" class %zu, but the model has its own names, and that one for another class. "
        "Leave out {@classes}, or list the names in the model's order, which `mcdrop inspect` shows",
        path, given->items[moved], moved);
}

mc_status mc_classes_check_renaming(const char *path, const mc_names *given, const mc_names *own,
                                    mc_error *error) {
    mc_index places = {0};
    mc_status status = check_moves(path, given, own, &places, error);
    mc_index_free(&places);
    return status;
}
