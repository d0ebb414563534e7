#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/fresh.h"
#include "core/base/sizes.h"
#include "core/json/print.h"
#include "core/json/tensor.h"

enum { MAX_VALUES = 1024 };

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

/* Short integers and runs of one text each have a path of their own. */
static void write_image_row(mc_buffer *out, mc_fresh *random) {
    const char *backgrounds[] = {"0", "0.0", "7", "-0.4242129623889923", "1000"};
    const char *background = backgrounds[below(random, MC_COUNT(backgrounds))];
    const char *joint = below(random, 2) ? "," : ", ";
    for (int i = 0; i < 60; i++) {
        mc_buffer_puts(out, i ? joint : "[");
        if (below(random, 3))
            mc_buffer_puts(out, background);
        else
            mc_buffer_printf(out, "%zu", below(random, 1010) >> below(random, 8));
    }
    mc_buffer_puts(out, "]");
}

Test(json_tensor, agrees_with_jansson_on_sound_and_damaged_documents) {
    mc_fresh random = {3};
    size_t accepted = 0, refused = 0;
    for (int trial = 0; trial < 4000; trial++) {
        mc_shape shape = random_shape(&random), nesting, seen = {0};
        mc_buffer text = {0};
        if (trial % 4 < 2)
            write_tensor(&text, &shape, 0, &random);
        else
            write_image_row(&text, &random);
        const char damage[] = "[],.eE-+0 x\"{";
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
    cr_expect(accepted > 2000 && refused > 1000);
}

Test(json_tensor, long_reals_round_as_strtof_does) {
    mc_fresh random = {5};
    for (int trial = 0; trial < 100000; trial++) {
        float value = ldexpf((float)below(&random, 1 << 24), -20 - (int)below(&random, 20)), got[3];
        double middle = ((double)value + nextafterf(value, 0)) / 2;
        char text[128];
        snprintf(text, sizeof text, "[0.25,%s%.*f,1%40s]", trial % 3 ? "" : "-", 6 + (int)below(&random, 22),
                 trial % 2 ? middle : value, "");
        mc_error error;
        mc_shape nesting;
        mc_json json = mc_json_open(text, strlen(text), 0, &error);
        if (mc_json_tensor(&json, got, 3, &nesting) != MC_OK || got[1] != strtof(strchr(text, ',') + 1, NULL))
            cr_assert_fail("%s", text);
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

Test(json_tensor, nestings_match_as_documented) {
    const mc_shape refused = {.rank = -1};
    const struct {
        mc_shape model, nesting, input;
    } cases[] = {
        {MC_SHAPE(1, 4, 6), MC_SHAPE(4, 6), MC_SHAPE(1, 4, 6)},
        {MC_SHAPE(4, 6, 1), MC_SHAPE(1, 4, 6), MC_SHAPE(4, 6, 1)},
        {MC_SHAPE(4, 6), MC_SHAPE(24), MC_SHAPE(4, 6)},
        {MC_SHAPE(4, 6), MC_SHAPE(1, 24), MC_SHAPE(4, 6)},
        {MC_SHAPE(1), {0}, MC_SHAPE(1)},
        {MC_SHAPE(4, 6), MC_SHAPE(6, 4), refused},
        {MC_SHAPE(24), MC_SHAPE(4, 6), refused},
        {MC_SHAPE(4, 6), MC_SHAPE(2, 4, 6), refused},
        {MC_SHAPE(MC_OPEN), MC_SHAPE(1, 7), MC_SHAPE(7)},
        {MC_SHAPE(MC_OPEN), {0}, refused},
        {MC_SHAPE(MC_OPEN, 1), MC_SHAPE(7), MC_SHAPE(7, 1)},
        {MC_SHAPE(MC_OPEN, 3), MC_SHAPE(1, 3), MC_SHAPE(1, 3)},
        {MC_SHAPE(MC_OPEN, 3), MC_SHAPE(6), MC_SHAPE(2, 3)},
        {MC_SHAPE(MC_OPEN, 3), MC_SHAPE(7), refused},
        {MC_SHAPE(MC_OPEN, 3), MC_SHAPE(1, 6), refused},
        {MC_SHAPE(MC_OPEN, 3), MC_SHAPE(3, 1), refused},
        {MC_SHAPE(MC_OPEN, 3), MC_SHAPE(0, 3), refused},
        {MC_SHAPE(MC_OPEN, MC_OPEN), MC_SHAPE(6), refused},
    };
    for (size_t i = 0; i < MC_COUNT(cases); i++) {
        mc_shape input;
        mc_error error;
        if (mc_tensor_match(&cases[i].nesting, &cases[i].model, 7, &input, &error) == MC_OK)
            cr_expect(mc_shape_equal(&input, &cases[i].input), "case %zu", i);
        else
            cr_expect(cases[i].input.rank == refused.rank && error.status == MC_INVALID, "case %zu", i);
    }
    mc_shape input;
    mc_error error;
    cr_expect_eq(mc_tensor_match(&MC_SHAPE(8), &MC_SHAPE(MC_OPEN), 7, &input, &error), MC_TOO_LARGE);
}
