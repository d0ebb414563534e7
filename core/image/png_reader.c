#include "core/image/png_reader.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "core/image/limits.h"

enum { IDAT_CHUNK = 0x49444154, ROW_INPUT_SLACK_BYTES = 64 << 10 };

static void on_error(png_structp png, png_const_charp message) {
    mc_error_set(png_get_error_ptr(png), MC_INVALID, "the PNG file is damaged: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static void read_bytes(png_structp png, png_bytep bytes, size_t count) {
    mc_png_reader *reader = png_get_io_ptr(png);
    if (count > reader->unread_bytes)
        png_error(png, "it is truncated");

    /* libpng inflates whatever follows the last row, which could be a thousand times the file's size. */
    if (png_get_io_chunk_type(png) == IDAT_CHUNK && (png_get_io_state(png) & PNG_IO_CHUNK_DATA)) {
        reader->row_input_bytes += count;
        size_t widest_pixel_bytes = 8;
        if (reader->row_input_bytes > 2 * widest_pixel_bytes * reader->width + ROW_INPUT_SLACK_BYTES)
            png_error(png, "it has more data than its size allows");
    }
    memcpy(bytes, reader->unread, count);
    reader->unread += count;
    reader->unread_bytes -= count;
}

static mc_status run_task(mc_png_reader *reader, mc_png_task *task, void *context) {
    png_structp png = reader->png;
    if (setjmp(png_jmpbuf(png)))
        return MC_INVALID;
    png_set_read_fn(png, reader, read_bytes);
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    /* Skips every chunk that does not hold pixels, so text and colour profiles are never inflated. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    /* Our own limit is lower, and has the clearer message. */
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, reader->info);
    reader->height = png_get_image_height(png, reader->info);
    reader->width = png_get_image_width(png, reader->info);
    MC_TRY(mc_image_check_size(reader->height, reader->width, reader->error));
    return task(reader, context);
}

mc_status mc_png_read(const void *file, size_t size, mc_png_task *task, void *context, mc_error *error) {
    if (png_sig_cmp(file, 0, size))
        return mc_fail(error, MC_INVALID, "this is not a PNG file");
    mc_png_reader reader = {.unread = file, .unread_bytes = size, .error = error};
    reader.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
    reader.info = png_create_info_struct(reader.png);
    mc_status status = reader.info ? run_task(&reader, task, context) : mc_fail_memory(error);
    png_destroy_read_struct(&reader.png, &reader.info, NULL);
    free(reader.rows);
    return status;
}

mc_status mc_png_read_rows(mc_png_reader *reader, void (*take)(void *context, size_t y, const uint8_t *row),
                           void *context) {
    int passes = png_set_interlace_handling(reader->png);
    bool interlaced = passes > 1;
    png_read_update_info(reader->png, reader->info);
    size_t row_bytes = png_get_rowbytes(reader->png, reader->info);
    reader->rows = calloc(interlaced ? reader->height : 1, row_bytes);
    if (!reader->rows)
        return mc_fail_memory(reader->error);

    for (int pass = 0; pass < passes; pass++) {
        for (size_t y = 0; y < reader->height; y++) {
            uint8_t *row = reader->rows + (interlaced ? y * row_bytes : 0);
            png_read_row(reader->png, row, NULL);
            reader->row_input_bytes = 0;
            if (pass == passes - 1)
                take(context, y, row);
        }
    }
    png_read_end(reader->png, NULL);
    return MC_OK;
}
