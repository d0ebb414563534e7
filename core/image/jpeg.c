#include <setjmp.h>
#include <stdio.h> /* jpeglib.h needs it first */
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "core/image/color.h"
#include "core/image/decoder.h"
#include "core/image/limits.h"

enum { EXIF_MARKER = JPEG_APP0 + 1, TABLE_BYTES = 64 << 10, ROWS_HELD = 48 };

static const double SECONDS_PER_PIXEL = 3e-9, SECONDS_PER_FILE_BYTE = 12e-9, MULTISCAN_SLOWDOWN = 4;

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf on_failure;
    mc_error *error;
    const uint8_t *file;
    size_t size;

    bool has_exif;
    mc_image_header header;
    mc_row_sink *sink; /* NULL to read only the header */
    void *context;
} jpeg_reader;

static void on_error(j_common_ptr jpeg) {
    jpeg_reader *reader = jpeg->client_data;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    switch (jpeg->err->msg_code) {
    case JERR_OUT_OF_MEMORY:
        (void)mc_fail_memory(reader->error);
        break;
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
        mc_error_set(reader->error, MC_UNSUPPORTED, "%s; save the image as an ordinary JPEG or a PNG",
                     message);
        break;
    case JWRN_JPEG_EOF:
        mc_error_set(reader->error, MC_INVALID, "the JPEG file is damaged: it is truncated");
        break;
    default:
        mc_error_set(reader->error, MC_INVALID, "the JPEG file is damaged: %s", message);
    }
    longjmp(reader->on_failure, 1);
}

/* Some cameras pad the pixels with zeros. Other bytes left over mean that the decoder lost its place. */
static bool skipped_only_padding(const jpeg_reader *reader) {
    size_t skipped = (unsigned)reader->errors.msg_parm.i[0];
    size_t position = reader->size - reader->jpeg.src->bytes_in_buffer;
    if (skipped > position)
        return false;
    for (size_t i = position - skipped; i < position; i++)
        if (reader->file[i] != 0)
            return false;
    return true;
}

/* libjpeg only warns of damage, and paints what is missing grey. So all but the harmless warnings are errors.
 */
static void on_message(j_common_ptr jpeg, int level) {
    const jpeg_reader *reader = jpeg->client_data;
    int code = jpeg->err->msg_code;
    bool is_trace = level >= 0;
    if (is_trace || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL)
        return;
    bool before_pixels = reader->jpeg.input_scan_number == 0;
    if (code == JWRN_EXTRANEOUS_DATA && (before_pixels || skipped_only_padding(reader)))
        return;
    on_error(jpeg);
}

static void limit_scans(j_common_ptr jpeg) {
    jpeg_reader *reader = jpeg->client_data;
    if (reader->jpeg.input_scan_number > MC_IMAGE_MAX_SCANS) {
        mc_error_set(reader->error, MC_TOO_LARGE,
                     "the JPEG file has more than the limit of %d scans; save it as a baseline JPEG",
                     MC_IMAGE_MAX_SCANS);
        longjmp(reader->on_failure, 1);
    }
}

/* Reads the marker in place. jpeg_save_markers would keep a list, in time quadratic in its length. */
static boolean read_exif_marker(j_decompress_ptr jpeg) {
    jpeg_reader *reader = jpeg->client_data;
    const uint8_t *marker = jpeg->src->next_input_byte;
    if (jpeg->src->bytes_in_buffer < 2)
        ERREXIT(jpeg, JWRN_JPEG_EOF);
    size_t length = (size_t)marker[0] << 8 | marker[1]; /* counts its own two bytes */
    if (length < 2)
        ERREXIT(jpeg, JERR_BAD_LENGTH);
    if (length > jpeg->src->bytes_in_buffer)
        ERREXIT(jpeg, JWRN_JPEG_EOF);

    const uint8_t *data = marker + 2;
    size_t size = length - 2;
    bool is_exif = size >= sizeof MC_EXIF_PREFIX && memcmp(data, MC_EXIF_PREFIX, sizeof MC_EXIF_PREFIX) == 0;
    if (is_exif && !reader->has_exif) {
        reader->has_exif = true;
        reader->header.orientation = mc_exif_orientation(data, size);
    }
    jpeg->src->skip_input_data(jpeg, (long)length);
    return TRUE;
}

static mc_status describe(jpeg_reader *reader) {
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    size_t height = jpeg->image_height, width = jpeg->image_width;
    MC_TRY(mc_image_check_size(height, width, reader->error));
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return mc_fail(reader->error, MC_UNSUPPORTED,
                       "the JPEG file has %d channels, and is not grey, RGB or CMYK", jpeg->num_components);
    /* Its decoder can't tell when data is missing. Browsers don't read it either. */
    if (jpeg->arith_code)
        return mc_fail(reader->error, MC_UNSUPPORTED,
                       "the JPEG file uses arithmetic coding; save the image as an ordinary JPEG or a PNG");

    mc_image_header *header = &reader->header;
    header->size = (mc_image_size){height, width};
    header->decoder_bytes = TABLE_BYTES + ROWS_HELD * width * (size_t)jpeg->num_components;
    header->decoder_seconds =
        SECONDS_PER_PIXEL * (double)(height * width) + SECONDS_PER_FILE_BYTE * (double)reader->size;
    if (jpeg_has_multiple_scans(jpeg)) {
        /* Every coefficient is held until the last scan. */
        for (int c = 0; c < jpeg->num_components; c++) {
            size_t block_rows = jpeg->comp_info[c].height_in_blocks + MAX_SAMP_FACTOR;
            size_t block_columns = jpeg->comp_info[c].width_in_blocks + MAX_SAMP_FACTOR;
            header->decoder_bytes += block_rows * block_columns * sizeof(JBLOCK);
        }
        header->decoder_seconds *= MULTISCAN_SLOWDOWN;
    }
    return MC_OK;
}

/* libjpeg accepts a file that ends cleanly after any scan, and gives a blurred or colourless picture. */
static bool has_every_scan(const struct jpeg_decompress_struct *jpeg) {
    for (int c = 0; c < jpeg->num_components; c++) {
        bool was_in_a_scan = jpeg->comp_info[c].quant_table != NULL;
        if (!was_in_a_scan)
            return false;
        if (!jpeg->progressive_mode)
            continue;
        for (int k = 0; k < DCTSIZE2; k++)
            if (jpeg->coef_bits[c][k] != 0)
                return false;
    }
    return true;
}

static mc_status read_pixels(jpeg_reader *reader) {
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    jpeg_start_decompress(jpeg);
    if (!has_every_scan(jpeg))
        return mc_fail(reader->error, MC_INVALID, "the JPEG file is damaged: some of its scans are missing");
    JDIMENSION row_bytes = jpeg->output_width * (JDIMENSION)jpeg->output_components;
    JSAMPARRAY rows = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, row_bytes, 1);
    bool is_cmyk = jpeg->out_color_space == JCS_CMYK;
    while (jpeg->output_scanline < jpeg->output_height) {
        jpeg_read_scanlines(jpeg, rows, 1);
        if (is_cmyk)
            mc_color_inverted_cmyk_to_rgb(rows[0], jpeg->output_width);
        reader->sink(reader->context, rows[0], is_cmyk ? 3 : (size_t)jpeg->output_components);
    }
    jpeg_finish_decompress(jpeg);
    return MC_OK;
}

static mc_status read_or_jump_back(jpeg_reader *reader) {
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    if (setjmp(reader->on_failure))
        return reader->error->status;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &reader->progress;
    jpeg_mem_src(jpeg, reader->file, reader->size);
    jpeg_set_marker_processor(jpeg, EXIF_MARKER, read_exif_marker);
    jpeg_read_header(jpeg, TRUE);
    MC_TRY(describe(reader));
    return reader->sink ? read_pixels(reader) : MC_OK;
}

static mc_status read_file(jpeg_reader *reader) {
    reader->jpeg.client_data = reader;
    reader->jpeg.err = jpeg_std_error(&reader->errors);
    reader->errors.error_exit = on_error;
    reader->errors.emit_message = on_message;
    reader->progress.progress_monitor = limit_scans;
    mc_status status = read_or_jump_back(reader);
    jpeg_destroy_decompress(&reader->jpeg);
    return status;
}

static mc_status read_header(const uint8_t *file, size_t size, mc_image_header *header, mc_error *error) {
    jpeg_reader reader = {.file = file, .size = size, .error = error};
    MC_TRY(read_file(&reader));
    *header = reader.header;
    return MC_OK;
}

static mc_status decode(const uint8_t *file, size_t size, mc_row_sink *sink, void *context, mc_error *error) {
    return read_file(
        &(jpeg_reader){.file = file, .size = size, .error = error, .sink = sink, .context = context});
}

const mc_image_decoder mc_jpeg_decoder = {"JPEG", read_header, decode};
