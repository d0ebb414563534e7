#include "core/model/classes.h"

#include <ctype.h>
#include <string.h>

#include "core/base/file.h"

static mc_status split_lines(const char *path, const mc_buffer *file, mc_names *classes, mc_error *error) {
    if (strlen(file->data) != file->size)
        return mc_fail(error, MC_INVALID, "%s holds zero bytes, as UTF-16 does; save it as UTF-8", path);
    const char *line = file->data + (strncmp(file->data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    while (*(line += strspn(line, " \t\r\n"))) {
        size_t length = strcspn(line, "\r\n"), kept = length;
        while (kept && isspace((unsigned char)line[kept - 1]))
            kept--;
        MC_TRY(mc_names_add(classes, line, kept, error));
        line += length;
    }
    return classes->count ? MC_OK : mc_fail(error, MC_INVALID, "%s has no class names", path);
}

mc_status mc_classes_read(const char *path, mc_names *classes, mc_error *error) {
    mc_buffer file = {0};
    mc_status status = mc_file_read(path, 16 << 20, &file, error);
    if (status == MC_OK)
        status = split_lines(path, &file, classes, error);
    mc_buffer_free(&file);
    return status;
}
