#include "core/image/exif.h"

#include <string.h>

/* EXIF is a TIFF file: a header (byte order, 42, offset of the directory), and a directory (a count, and
 * entries of tag, type, count and value). */
enum { HEADER_BYTES = 8, ENTRY_BYTES = 12, ORIENTATION_TAG = 0x0112, SHORT_TYPE = 3, LONG_TYPE = 4 };

static const mc_orientation orientations[9] = {
    [2] = {.mirror_x = true},
    [3] = {.mirror_x = true, .mirror_y = true},
    [4] = {.mirror_y = true},
    [5] = {.transpose = true},
    [6] = {.mirror_y = true, .transpose = true},
    [7] = {.mirror_x = true, .mirror_y = true, .transpose = true},
    [8] = {.mirror_x = true, .transpose = true},
};

static size_t read_integer(const uint8_t *bytes, size_t size, bool big_endian) {
    size_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

mc_orientation mc_exif_orientation(const uint8_t *exif, size_t size) {
    const mc_orientation upright = {0};
    if (size >= sizeof MC_EXIF_PREFIX && memcmp(exif, MC_EXIF_PREFIX, sizeof MC_EXIF_PREFIX) == 0) {
        exif += sizeof MC_EXIF_PREFIX;
        size -= sizeof MC_EXIF_PREFIX;
    }
    if (size < HEADER_BYTES)
        return upright;
    bool big_endian = memcmp(exif, "MM", 2) == 0;
    if (!big_endian && memcmp(exif, "II", 2) != 0)
        return upright;
    size_t directory = read_integer(exif + 4, 4, big_endian);
    if (directory > size - 2)
        return upright;

    size_t entries = read_integer(exif + directory, 2, big_endian);
    size_t room = (size - directory - 2) / ENTRY_BYTES;
    for (size_t i = 0; i < entries && i < room; i++) {
        const uint8_t *entry = exif + directory + 2 + i * ENTRY_BYTES;
        size_t tag = read_integer(entry, 2, big_endian), type = read_integer(entry + 2, 2, big_endian);
        if (tag == ORIENTATION_TAG && (type == SHORT_TYPE || type == LONG_TYPE)) {
            size_t value = read_integer(entry + 8, type == SHORT_TYPE ? 2 : 4, big_endian);
            return value <= 8 ? orientations[value] : upright;
        }
    }
    return upright;
}
