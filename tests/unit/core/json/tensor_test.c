#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/fresh.h"
#include "core/base/sizes.h"
#include "core/json/print.h"
#include "core/json/tensor.h"

enum { MAX_VALUES = 2048 };

static size_t below(mc_fresh *random, size_t bound) {
    return mc_fresh_bits(random) % bound;
}

static void write_space(mc_buffer *out, mc_fresh *random) {
    const char *spaces[] = {"", "", "", " ", "\r\n", "\t  ", "\n"};
    mc_buffer_puts(out, spaces[below(random, MC_COUNT(spaces))]);
}

static void write_tensor(mc_buffer *out, const mc_shape *shape, int axis, mc_fresh *random) {
    write_space(out, random);
    if (axis < shape->rank) {
        for (int64_t i = 0; i < shape->dims[axis]; i++) {
            mc_buffer_puts(out, i ? "," : "[");
            write_tensor(out, shape, axis + 1, random);
        }
        mc_buffer_puts(out, "]");
    } else {
        double value = ((double)below(random, 2000001) - 1e6) / 777;
        int digits = (int)below(random, 18);
        mc_buffer_printf(out, below(random, 2) ? "%.*f" : "%.*E", digits, value);
    }
    write_space(out, random);
}

static mc_shape random_shape(mc_fresh *random) {
    mc_shape shape = {.rank = 1 + (int)below(random, 4)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = 1 + (int64_t)below(random, 5);
    return shape;
}

/* Whether jansson's value has this shape, and is made of finite floats; they are appended. */
static bool flatten(const json_t *value, const mc_shape *shape, int axis, float **values) {
    if (axis == shape->rank) {
        *(*values)++ = (float)json_number_value(value);
        return json_is_number(value) && isfinite((*values)[-1]);
    }
    bool fits = json_array_size(value) == (size_t)shape->dims[axis] && shape->dims[axis] > 0;
    for (size_t i = 0; fits && i < json_array_size(value); i++)
        fits = flatten(json_array_get(value, i), shape, axis + 1, values);
    return fits;
}

/* As a program writes it, with the same gaps over and over, and now and then an item too many. */
static void write_image(mc_buffer *out, const mc_shape *shape, int axis, const char *joint,
                        mc_fresh *random) {
    const char *backgrounds[] = {"0", "0.0", "-0.4242129623889923", "1.5e-05"};
    if (axis == shape->rank && below(random, 3))
        return mc_buffer_printf(out, "%zu", below(random, 1010) >> below(random, 8));
    if (axis == shape->rank)
        return mc_buffer_puts(out, backgrounds[shape->dims[0] % MC_COUNT(backgrounds)]);
    for (int64_t i = 0, items = shape->dims[axis] + !below(random, 1000); i < items; i++) {
        mc_buffer_puts(out, i ? joint : "[");
        write_image(out, shape, axis + 1, joint, random);
    }
    mc_buffer_puts(out, "]");
}

Test(json_tensor, agrees_with_jansson_on_sound_and_damaged_documents) {
    mc_fresh random = {3};
    const char *joints[] = {",", ", ", " ,     ", ",\n       "};
    size_t accepted = 0, refused = 0;
    for (int trial = 0; trial < 4000; trial++) {
        mc_shape shape = random_shape(&random), nesting, seen = {0};
        mc_buffer text = {0};
        if (trial % 4 < 2)
            write_tensor(&text, &shape, 0, &random);
        else
            write_image(&text, &shape, 0, joints[below(&random, MC_COUNT(joints))], &random);
        const char damage[] = "[],.eE-+0 x\"{/";
        if (trial % 2)
            text.data[below(&random, text.size)] = damage[below(&random, strlen(damage))];

        float got[MAX_VALUES], wanted[MAX_VALUES], *next = wanted;
        mc_error error;
        mc_json json = mc_json_open(text.data, text.size, 0, &error);
        bool read =
            mc_json_tensor(&json, got, MAX_VALUES, &nesting) == MC_OK && mc_json_close(&json) == MC_OK;
        json_t *document = json_loads(text.data, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
        for (const json_t *list = document; json_is_array(list); list = json_array_get(list, 0))
            seen.dims[seen.rank++] = (int64_t)json_array_size(list);
        cr_assert_eq(read, flatten(document, &seen, 0, &next), "%s", text.data);
        if (read)
            cr_assert(mc_shape_equal(&nesting, &seen) && !memcmp(got, wanted, (size_t)(next - wanted) * 4),
                      "%s", text.data);
        accepted += read;
        refused += !read;
        json_decref(document);
        mc_buffer_free(&text);
    }
    cr_expect(accepted > 1900 && refused > 1000);
}

Test(json_tensor, reads_past_very_long_numbers_and_gaps) {
    mc_buffer text = {0};
    mc_buffer_printf(&text, "[[1, 0.5%09000d],%9000s[3, 4]]", 1, "");
    float got[4];
    mc_error error;
    mc_shape nesting;
    mc_json json = mc_json_open(text.data, text.size, 0, &error);
    cr_assert_eq(mc_json_tensor(&json, got, 4, &nesting), MC_OK);
    cr_expect(mc_shape_equal(&nesting, &MC_SHAPE(2, 2)));
    cr_expect(got[0] == 1 && got[1] == 0.5F && got[2] == 3 && got[3] == 4);
    mc_buffer_free(&text);
}

Test(json_tensor, faults_after_many_sound_lists_are_placed) {
    const char *cases[][2] = {
        {"[7], [8, 9]]", "the tensor is ragged: a list has 1 items, and those before it 2 (at column 2402)"},
        {"[7, 8, 9]]", "the tensor is ragged: a list has 3 items, and those before it 2 (at column 2402)"},
        {"[7, 1e39]]",
         "expected a number within a float's range of 3.4e38, but found '1e39' (at column 2406)"},
        {"[7, 08]]", "expected ',' or ']', but found '8' (at column 2407)"},
        {"[7 8]]", "expected ',' or ']', but found '8' (at column 2405)"},
        {"7, 8]", "expected a list, as in the rest of the tensor, but found '7' (at column 2402)"},
        {"[7, [8]]]", "expected a number, as in the rest of the tensor, but found '[8' (at column 2406)"},
    };
    for (size_t i = 0; i < MC_COUNT(cases); i++) {
        mc_buffer text = {0};
        for (int row = 0; row < 300; row++)
            mc_buffer_puts(&text, row ? "[1, 2], " : "[[1, 2], ");
        mc_buffer_puts(&text, cases[i][0]);
        float got[MAX_VALUES];
        mc_error error;
        mc_json json = mc_json_open(text.data, text.size, 0, &error);
        cr_assert_eq(mc_json_tensor(&json, got, MAX_VALUES, &(mc_shape){0}), MC_INVALID);
        cr_expect_str_eq(error.message, cases[i][1]);
        mc_buffer_free(&text);
    }
}

Test(json_tensor, skims_and_cuts_at_whole_items) {
    mc_fresh random = {4};
    for (int trial = 0; trial < 500; trial++) {
        mc_shape shape = random_shape(&random);
        mc_buffer text = {0};
        write_tensor(&text, &shape, 0, &random);
        mc_buffer_puts(&text, ", \"next\": [1, 2]}");
        mc_error error;
        mc_json json = mc_json_open(text.data, text.size, 0, &error);
        mc_json_span span, front;
        cr_assert_eq(mc_json_skim(&json, &span), MC_OK);
        cr_assert(span.values == mc_shape_count(&shape) && mc_json_peek(&json) == ',');

        mc_json_span items = {span.begin + 1, span.end - 1, span.values};
        size_t total = 0;
        for (bool more = true; more; total += front.values) {
            more = mc_json_cut(&items, 1 + below(&random, 400), &front);
            cr_assert(front.values > 0 && front.values % mc_shape_span(&shape, 1, shape.rank) == 0);
        }
        cr_assert_eq(total, span.values);
        mc_buffer_free(&text);
    }
}
