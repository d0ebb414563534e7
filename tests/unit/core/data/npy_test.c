#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/buffer.h"
#include "core/data/npy.h"

static mc_buffer npy_file(const char *type, const char *order, const char *shape, const char *data,
                          size_t size) {
    mc_buffer file = {0};
    mc_buffer_append(&file, "\x93NUMPY\1\0\0\0", 10);
    mc_buffer_printf(&file, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", type, order, shape);
    file.data[8] = (char)(file.size - 10);
    mc_buffer_append(&file, data, size);
    return file;
}

/* Frees the file. */
static mc_status read_values(mc_buffer file, float *values, mc_error *error) {
    mc_npy_header header;
    mc_status status = mc_npy_parse(file.data, file.size, &header, error);
    if (status == MC_OK)
        status = mc_npy_values(file.data, &header, values, error);
    mc_buffer_free(&file);
    return status;
}

Test(npy, puts_fortran_order_right) {
    float values[12];
    mc_error error;
    cr_assert_eq(
        read_values(npy_file("|u1", "True", "(2, 3, 2)", "\0\6\2\10\4\12\1\7\3\11\5\13", 12), values, &error),
        MC_OK);
    for (int i = 0; i < 12; i++)
        cr_assert_eq(values[i], (float)i);
}

Test(npy, converts_halves_and_big_endian_integers) {
    float values[3];
    mc_error error;
    cr_assert_eq(read_values(npy_file("<f2", "False", "(3,)", "\0\xC1\1\0\xFF\x7B", 6), values, &error),
                 MC_OK);
    cr_assert(values[0] == -2.5F && values[1] == 0x1p-24F && values[2] == 65504);
    cr_assert_eq(read_values(npy_file(">i2", "False", "(2L,)", "\xFF\xFE\1\0", 4), values, &error), MC_OK);
    cr_assert(values[0] == -2 && values[1] == 256);
}

Test(npy, refuses_what_is_not_a_finite_number) {
    float values[2];
    mc_error error;
    cr_assert_eq(read_values(npy_file("<f2", "False", "(2,)", "\0\0\0\x7C", 4), values, &error), MC_INVALID);
    cr_assert(strstr(error.message, "value 1"));
    cr_assert_eq(read_values(npy_file("|O", "False", "(1,)", "", 0), values, &error), MC_INVALID);
    cr_assert(strstr(error.message, "pickled"));
    cr_assert_eq(read_values(npy_file("<f4", "False", "(4294967296, 4294967296)", "", 0), values, &error),
                 MC_INVALID);
}

Test(npy, refuses_every_truncation) {
    mc_buffer file = npy_file("<i4", "False", "(2,)", "\1\0\0\0\2\0\0\0", 8);
    for (size_t size = 1; size <= file.size; size++) {
        char *start = malloc(size);
        cr_assert(start);
        mc_npy_header header;
        mc_error error;
        cr_assert_eq(mc_npy_parse(memcpy(start, file.data, size), size, &header, &error),
                     size < file.size ? MC_INVALID : MC_OK);
        free(start);
    }
    mc_buffer_free(&file);
}
