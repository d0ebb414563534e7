/* The forms that only programs make: rows of a table, and binary tensors. tests/service has the JSON. */
#include <criterion/criterion.h>
#include <math.h>

#include "core/base/sizes.h"
#include "core/encode/build.h"

static mc_error error;
static mc_encoder *encoder;
static mc_encoded encoded;
static mc_signature signature;

static void add_port(const char *name, mc_dtype type, mc_shape shape) {
    cr_assert_eq(mc_ports_add(&signature.inputs, name, type, shape, &error), MC_OK);
}

/* Single quotes stand for double ones. */
static void make_encoder(const char *entry) {
    char *text = strdup(entry);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    mc_preprocessing preprocessing = {0};
    cr_assert_eq(mc_preprocessing_add(&preprocessing, json_loads(text, 0, NULL), &error), MC_OK);
    cr_assert_eq(mc_encoder_new(&preprocessing, &signature, NULL, &encoder, &error), MC_OK, "%s",
                 error.message);
    free(text);
}

static void finish(void) {
    mc_encoded_free(&encoded);
    mc_encoder_free(encoder);
    mc_signature_free(&signature);
}

static mc_status encode(mc_raw input) {
    return mc_encoder_encode(encoder, &input, &(mc_encode_options){.max_steps = 4}, &encoded, &error);
}

static void expect_values(mc_raw input, const float *wanted, size_t count) {
    cr_assert_eq(encode(input), MC_OK, "%s", error.message);
    cr_assert_eq(encoded.values.size, count * sizeof(float));
    cr_expect_arr_eq(encoded.values.data, wanted, encoded.values.size);
}

#define EXPECT(input, ...) expect_values(input, (float[]){__VA_ARGS__}, MC_COUNT(((float[]){__VA_ARGS__})))
#define CELL(type, text)                                                                                     \
    { .kind = MC_RAW_##type, .data = (text), .size = sizeof(text) - 1 }
#define ROW(...) ((mc_raw){.kind = MC_RAW_RECORD, .fields = (mc_raw[]){__VA_ARGS__}})
#define TENSOR(dims, ...)                                                                                    \
    ((mc_raw){.kind = MC_RAW_TENSOR, .values = (float[]){__VA_ARGS__}, .shape = &(dims)})

TestSuite(encoder, .fini = finish);

Test(encoder, a_cell_finds_its_category_by_its_spelling) {
    add_port("x", MC_FLOAT32, MC_SHAPE(1));
    make_encoder(
        "{'columns': [{'feature': 'c', 'steps': [{'op': 'lookup', 'categories': ['007', 'NA', '[a]'],"
        "'unknown': 8, 'missing': 9}]}]}");
    EXPECT(ROW({.kind = MC_RAW_NUMBER, .data = "007", .size = 3, .number = 7}), 0);
    EXPECT(ROW({.kind = MC_RAW_NUMBER, .data = "7", .size = 1, .number = 7}), 8);
    EXPECT(ROW(CELL(NULL, "NA")), 1);
    EXPECT(ROW(CELL(NULL, "")), 9);
    EXPECT(ROW(CELL(TEXT, "[a]")), 2);
    cr_expect_eq(encode(ROW(CELL(TEXT, "S\xE3o"))), MC_INVALID, "Latin-1 must not pass for unknown");
}

Test(encoder, a_tensor_holds_the_features_in_the_users_units) {
    add_port("x", MC_FLOAT32, MC_SHAPE(2, MC_DYNAMIC));
    make_encoder("{'columns_first': true, 'features': ['id', 'a', 'b'], 'columns': ["
                 "{'feature': 'b', 'steps': [{'op': 'lookup', 'categories': [0.1, 0.2]}]},"
                 "{'feature': 'a', 'steps': [{'op': 'impute', 'value': 5}, {'op': 'scale', 'scale': 2}]}]}");
    const mc_encoder_info *info = mc_encoder_describe(encoder);
    cr_expect(!info->tensor_is_direct && mc_shape_equal(info->tensor_shape, &MC_SHAPE(MC_DYNAMIC, 3)));
    EXPECT(TENSOR(MC_SHAPE(2, 3), 99, 4, 0.2F, 99, NAN, 0.1F), 1, 0, 2, 2.5F);
    EXPECT(ROW({0}, CELL(TEXT, "[4, null]"), CELL(TEXT, "[0.2, 0.1]")), 1, 0, 2, 2.5F);
    cr_expect_eq(encode(TENSOR(MC_SHAPE(3), 1, INFINITY, 0.1F)), MC_INVALID);
    cr_expect(encode(TENSOR(MC_SHAPE(3, 2), 1, 1, 1, 1, 1, 1)) == MC_INVALID && encoded.wrong_shape);
}

Test(encoder, a_scale_of_pixels_for_what_is_no_image_is_dropped) {
    const mc_shape shapes[] = {MC_SHAPE(8, 8, 3), MC_SHAPE(9), MC_SHAPE(MC_DYNAMIC, 8, 3), MC_SHAPE(8, 8, 5)};
    mc_preprocessing preprocessing = {0};
    for (size_t i = 0; i < MC_COUNT(shapes); i++) {
        const char name[] = {(char)('a' + i), '\0'};
        add_port(name, MC_FLOAT32, shapes[i]);
        cr_assert_eq(mc_preprocessing_add_pixels(&preprocessing, name, &error), MC_OK);
    }
    cr_assert_eq(mc_encoder_new(&preprocessing, &signature, NULL, &encoder, &error), MC_OK);
    for (size_t i = 0; i < MC_COUNT(shapes); i++)
        cr_expect_eq(mc_encoder_describe(encoder)->features[i].kind,
                     i ? MC_FEATURE_TENSOR : MC_FEATURE_IMAGE);
}

Test(encoder, a_column_knows_its_feature_and_its_units) {
    add_port("x", MC_FLOAT32, MC_SHAPE(5));
    make_encoder("{'columns': [{'feature': 'a', 'steps': [{'op': 'scale', 'offset': 3, 'scale': 2}]},"
                 "{'feature': 'b', 'steps': [{'op': 'one_hot', 'size': 2}]},"
                 "{'feature': 'b', 'steps': [{'op': 'log1p'}]},"
                 "{'columns': ['a', 'b'], 'steps': [{'op': 'linear', 'weights': [[1, 1]]}]}],"
                 "'steps': [{'op': 'scale', 'offset': 1, 'scale': 4}]}");
    const mc_port_origin *origin = mc_encoder_origin(encoder, 0);
    const mc_column_origin *columns = origin->columns;
    cr_assert_eq(origin->count, 5);
    cr_assert_eq(encode(TENSOR(MC_SHAPE(2), 21, 0)), MC_OK);
    cr_expect_eq(*(float *)(void *)encoded.values.data * columns[0].scale + columns[0].offset, 21);
    cr_expect(columns[0].kind == MC_ORIGIN_NUMBER && strcmp(columns[0].name, "a") == 0);
    cr_expect(columns[2].kind == MC_ORIGIN_CODE && strcmp(columns[2].name, "b") == 0);
    cr_expect(columns[3].kind == MC_ORIGIN_DERIVED && columns[3].scale == 1);
    cr_expect(columns[4].kind == MC_ORIGIN_DERIVED && !columns[4].name);
}

Test(encoder, the_hash_tells_encoders_apart) {
    const char *entries[] = {"{'columns': ['a', 'b']}", "{'port': 'x', 'columns': ['a', 'b']}",
                             "{'columns': ['b', 'a']}", "{'image': {'size': [1, 2], 'pixels': '0-1'}}",
                             "{'image': {'size': [1, 2], 'pixels': '0-255'}}"};
    uint64_t before = 0;
    add_port("x", MC_FLOAT32, MC_SHAPE(2));
    for (size_t i = 0; i < MC_COUNT(entries); i++) {
        mc_encoder_free(encoder);
        make_encoder(entries[i]);
        cr_expect_eq(mc_encoder_hash(encoder) == before, i == 1, "%s", entries[i]);
        before = mc_encoder_hash(encoder);
    }
}

Test(encoder, tensors_come_in_the_order_of_the_ports) {
    add_port("flags", MC_BOOL, MC_SHAPE(MC_DYNAMIC));
    add_port("row", MC_FLOAT32, MC_SHAPE(2));
    make_encoder("{'port': 'row', 'columns': ['a', 'b']}");
    EXPECT(ROW(CELL(TEXT, "5"), CELL(JSON, "6"), CELL(TEXT, "[true, false, 1]")), 1, 0, 1, 5, 6);
    cr_expect(mc_shape_equal((void *)encoded.shapes.data, &MC_SHAPE(3)));
    cr_expect_eq(encode(ROW(CELL(TEXT, "5"), CELL(JSON, "6"), CELL(JSON, "[2]"))), MC_INVALID);
}
