/* Reads a body of CSV as RFC 4180 has it, with commas and in UTF-8. MLflow's clients send a header, and
 * SageMaker's send none. */
#include <csv.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/decode.h"
#include "core/base/index.h"
#include "core/base/sizes.h"
#include "core/data/cell.h"
#include "server/api/inputs/private.h"

/* It is parsed twice: to count, and then into `cells` and `text`. */
typedef struct {
    mc_raw *cells; /* [rows][width] */
    char *text;
    size_t cell_count, rows, width;
    size_t ragged_row; /* the first of another width than the first, from 1; or 0 */
} table;

static void on_cell(void *text, size_t size, void *context) {
    table *found = context;
    if (found->cells) {
        found->cells[found->cell_count] = (mc_raw){MC_RAW_TEXT, found->text, .size = size};
        memcpy(found->text, size ? text : "", size);
        found->text += size + 1;
    }
    found->cell_count++;
}

static void on_row(int terminator, void *context) {
    (void)terminator;
    table *found = context;
    if (found->rows++ == 0)
        found->width = found->cell_count;
    if (!found->ragged_row && found->cell_count != found->rows * found->width)
        found->ragged_row = found->rows;
}

static mc_status parse(mc_inputs *inputs, const char *bytes, size_t size, table *found) {
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_blk_size(&parser, size + 1); /* libcsv grows by steps; small ones are quadratic */
    bool parsed = csv_parse(&parser, bytes, size, on_cell, on_row, found) == size &&
                  csv_fini(&parser, on_cell, on_row, found) == 0;
    int cause = csv_error(&parser);
    csv_free(&parser);
    if (!parsed && cause != CSV_EPARSE)
        return mc_refuse_memory(inputs->problem);
    if (!parsed)
        return mc_refuse(inputs->problem, MC_PROBLEM_BAD_REQUEST,
                         "row %zu of the CSV has a stray or unclosed quote", found->rows + 1);
    if (found->ragged_row)
        return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                         "row %zu of the CSV does not have the %zu columns of the first", found->ragged_row,
                         found->width);
    return MC_OK;
}

static mc_cell_kind read_cell(const mc_raw *cell, double *number) {
    mc_cell_value value;
    mc_cell_read((mc_text){cell->data, cell->size}, '.', &value);
    bool is_number = value.kind == MC_CELL_NUMBER || value.kind == MC_CELL_TRUTH;
    *number = is_number ? strtod(value.plain, NULL) : NAN;
    return value.kind;
}

static bool takes_cell_by_feature(const mc_encoder_info *takes) {
    mc_feature_kind kind = takes->features->kind;
    return takes->feature_count > 1 || (kind != MC_FEATURE_TENSOR && kind != MC_FEATURE_IMAGE);
}

/* For a first row that names no feature. It is a header if it has words where the model takes only numbers,
 * or is the 0, 1, 2... that pandas gives columns without names. */
static mc_status detect_header(mc_inputs *inputs, const table *found, bool *has_header) {
    const size_t surely_counting = 4;
    bool has_word = false, counts = found->width > 1 && found->rows > 1;
    size_t first = found->cells->size == 0; /* over pandas's index */
    for (size_t i = first; i < found->width; i++) {
        double number;
        has_word |= read_cell(&found->cells[i], &number) == MC_CELL_TEXT;
        counts &= number == (double)(i - first);
    }
    *has_header = counts || (has_word && !takes_cell_by_feature(mc_encoder_describe(inputs->encoder)));
    if (counts && (found->width < surely_counting || inputs->batch.ports->items->token_count))
        return mc_refuse(inputs->problem, MC_PROBLEM_BAD_REQUEST,
                         "the first row of the CSV may be a header or an input; send Content-Type: text/csv; "
                         "header=present, or header=absent");
    return MC_OK;
}

/* `features` has one for each column after the first `skipped`. */
static mc_status make_records(mc_inputs *inputs, const table *rows, size_t skipped, const size_t *features) {
    const mc_encoder_info *takes = mc_encoder_describe(inputs->encoder);
    mc_raw *fields;
    MC_TRY(mc_inputs_from_records(inputs, rows->rows, &fields));
    for (size_t i = 0; i < rows->rows * rows->width; i++) {
        size_t column = i % rows->width,
               feature = column < skipped ? MC_NOT_FOUND : features[column - skipped];
        if (feature == MC_NOT_FOUND)
            continue;
        mc_raw *field = &fields[i / rows->width * takes->feature_count + feature];
        double number;
        *field = rows->cells[i];
        if (takes->features[feature].kind != MC_FEATURE_TEXT && read_cell(field, &number) <= MC_CELL_MISSING)
            field->kind = MC_RAW_NULL;
    }
    return MC_OK;
}

/* Each row is a flat tensor, without its first `skipped` columns. */
static mc_status make_tensors(mc_inputs *inputs, const table *rows, size_t skipped) {
    size_t size = rows->width - skipped;
    MC_TRY(mc_inputs_from_raw(inputs, rows->rows, true));
    mc_shape *shape = mc_inputs_allocate(inputs, 1, sizeof *shape);
    float *values = shape ? mc_inputs_allocate(inputs, rows->rows * size, sizeof *values) : NULL;
    if (!values)
        return MC_NO_MEMORY;
    *shape = MC_SHAPE((int64_t)size);
    for (size_t row = 0; row < rows->rows; row++) {
        inputs->raw[row] = (mc_raw){.kind = MC_RAW_TENSOR, .values = values, .shape = shape};
        for (size_t column = skipped; column < rows->width; column++) {
            const mc_raw *cell = &rows->cells[row * rows->width + column];
            double number;
            if (read_cell(cell, &number) == MC_CELL_TEXT)
                return mc_refuse(inputs->problem, MC_PROBLEM_INVALID_VALUE,
                                 "rows[%zu]: \"%.60s\" is not a number", row, cell->data);
            *values++ = (float)number;
        }
    }
    return MC_OK;
}

/* Columns that are not named go by their order, after any index that pandas has put first. */
static mc_status make_by_position(mc_inputs *inputs, const table *rows, size_t skipped) {
    const mc_encoder_info *takes = mc_encoder_describe(inputs->encoder);
    if (!takes_cell_by_feature(takes) || takes->window != 1)
        return make_tensors(inputs, rows, skipped);
    if (rows->width - skipped > takes->feature_count)
        return mc_refuse(inputs->problem, MC_PROBLEM_WRONG_SHAPE,
                         "the CSV has %zu columns and no header that names them, and the model takes %zu",
                         rows->width - skipped, takes->feature_count);
    size_t *features = mc_inputs_allocate(inputs, rows->width, sizeof *features);
    if (!features)
        return MC_NO_MEMORY;
    for (size_t i = 0; i < rows->width; i++)
        features[i] = i;
    return make_records(inputs, rows, skipped, features);
}

static bool names_a_feature(const mc_inputs *inputs, const table *found) {
    for (size_t i = 0; i < found->width; i++)
        if (mc_encoder_find(inputs->encoder, found->cells[i].data, found->cells[i].size) != MC_NOT_FOUND)
            return true;
    return false;
}

/* The rest of a file that was split has no header, and goes by position. So the header must say the same. */
static mc_status require_own_order(mc_inputs *inputs, const size_t *features, size_t width, size_t skipped) {
    for (size_t column = 0; column < width; column++)
        if (skipped || features[column] != column)
            return mc_refuse(
                inputs->problem, MC_PROBLEM_BAD_REQUEST,
                "a batch transform may split this file, and only its first part would have the header; "
                "give the CSV just the model's features, in the order that /model lists them, or use "
                "JSON Lines");
    return MC_OK;
}

mc_status mc_inputs_from_csv(mc_inputs *inputs, const char *bytes, size_t size, mc_csv_header header) {
    size_t mark = mc_byte_order_mark(bytes);
    table counted = {0}, found = {0};
    inputs->key = "rows";
    MC_TRY(parse(inputs, bytes + mark, size - mark, &counted));
    MC_TRY(mc_inputs_set_count(inputs, counted.rows > 1 ? counted.rows - 1 : counted.rows));
    found.cells = mc_inputs_allocate(inputs, counted.cell_count, sizeof *found.cells);
    found.text = found.cells ? mc_inputs_allocate(inputs, size + counted.cell_count, 1) : NULL;
    if (!found.text)
        return MC_NO_MEMORY;
    MC_TRY(parse(inputs, bytes + mark, size - mark, &found));

    bool has_header = header == MC_CSV_HEADER_PRESENT ||
                      (header == MC_CSV_HEADER_UNSTATED && names_a_feature(inputs, &found));
    if (header == MC_CSV_HEADER_UNSTATED && !has_header)
        MC_TRY(detect_header(inputs, &found, &has_header));
    if (!has_header)
        return make_by_position(inputs, &found, 0);
    size_t *features, skipped = found.cells->size == 0; /* pandas's index has no name */
    MC_TRY(mc_inputs_match_columns(inputs, found.cells + skipped, found.width - skipped, &features));
    if (features && inputs->limits->csv_may_be_split)
        MC_TRY(require_own_order(inputs, features, found.width, skipped));
    found.cells += found.width;
    found.rows--;
    return features ? make_records(inputs, &found, skipped, features)
                    : make_by_position(inputs, &found, skipped);
}
