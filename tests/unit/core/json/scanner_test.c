#include <criterion/criterion.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/buffer.h"
#include "core/base/fresh.h"
#include "core/base/sizes.h"
#include "core/json/scanner.h"

enum { MAX_NUMBERS = 400, STYLES = 9 };

static size_t below(mc_fresh *random, size_t bound) {
    return mc_fresh_bits(random) % bound;
}

static const mc_scanner *scanner_for(int trial) {
    return trial % 2 ? mc_scanner_best() : &mc_scanner_portable;
}

/* A run takes the path of its hardest number, so each style must also come alone. */
static void write_number(mc_buffer *out, size_t style, mc_fresh *random) {
    float value = ldexpf((float)below(random, 1 << 24), -(int)below(random, 40));
    float any_size = ldexpf((float)below(random, 1 << 24), 104 - (int)below(random, 280));
    int digits = (int)below(random, 24);
    mc_buffer_puts(out, below(random, 3) ? "" : "-");
    switch (style < STYLES ? style : below(random, STYLES)) {
    case 0:
        return mc_buffer_printf(out, "%zu", below(random, 10000000) >> below(random, 24));
    case 1:
        return mc_buffer_printf(out, "%.*f", digits % 4, fmodf(value, 999));
    case 2:
        return mc_buffer_printf(out, "%.*f", digits, value);
    case 3: /* the hardest are next to the middle of two floats */
        return mc_buffer_printf(out, "%.*f", digits, ((double)value + nextafterf(value, 0)) / 2);
    case 4:
        return mc_buffer_printf(out, "%.*e", digits, ((double)any_size + nextafterf(any_size, 0)) / 2);
    case 5:
        return mc_buffer_printf(out, "%.*G", digits, fminf(any_size, 1e38F));
    case 6:
        return mc_buffer_printf(out, "%.17g", value);
    case 7:
        return mc_buffer_printf(out, "0.%0*zu", digits, below(random, 3));
    default:
        return mc_buffer_printf(out, "%zue%d", below(random, 1000), 30 - (int)below(random, 120));
    }
}

static void damage(mc_buffer *text, size_t start, mc_fresh *random) {
    const char characters[] = "-+./eE0019";
    text->data[start + below(random, text->size - start)] = characters[below(random, strlen(characters))];
}

Test(json_scanner, runs_agree_with_the_grammar_and_strtof) {
    regex_t grammar;
    cr_assert_eq(regcomp(&grammar, "^-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][-+]?[0-9]+)?$", REG_EXTENDED), 0);
    const char *gaps[] = {",", ", ", "], [", ";", "\t", "]], [[", "\",\"", ",\n       ", "\xC2\xA0"};
    mc_fresh random = {6};
    size_t stopped = 0;
    for (int trial = 0; trial < 6000; trial++) {
        size_t total = 1 + below(&random, trial % 16 < 2 ? MAX_NUMBERS : 30), valid = total;
        size_t style = below(&random, STYLES + 1), damaged = below(&random, total * 3 / 2 + 1);
        size_t starts[MAX_NUMBERS], ends[MAX_NUMBERS];
        mc_buffer text = {0};
        for (size_t i = 0; i < total; i++) {
            mc_buffer_puts(&text, i ? gaps[below(&random, MC_COUNT(gaps))] : "");
            starts[i] = text.size;
            write_number(&text, style, &random);
            ends[i] = text.size;
            if (i == damaged)
                damage(&text, starts[i], &random);
            const char *number = text.data + starts[i];
            if (valid == total &&
                ((i == damaged && regexec(&grammar, number, 0, NULL, 0) != 0) || isinf(strtof(number, NULL))))
                valid = i;
        }
        char *exact = strdup(text.data); /* for the sanitizers to see a read past either end */
        size_t most = 1 + below(&random, 2 * total);
        mc_run run;
        size_t count = scanner_for(trial)->read_run(exact, exact + text.size, most, &run);
        size_t allowed = mc_size_min(most, valid);
        cr_assert(count == allowed || (count < allowed && count > 100), "%zu of %s", count, exact);
        stopped += count == valid && valid < total;
        for (size_t i = 0; i < count; i++) {
            float wanted = strtof(exact + starts[i], NULL);
            mc_gap gap = MC_GAP_UNKNOWN;
            for (size_t at = 0; i + 1 < count && at < mc_size_min(starts[i + 1] - ends[i], 8); at++)
                gap |= (mc_gap)(uint8_t)(exact[ends[i] + at] ^ '0') << 8 * at;
            if (run.values[i] != wanted || !signbit(run.values[i]) != !signbit(wanted) ||
                mc_run_start(&run, i) != starts[i] || mc_run_end(&run, i) != ends[i] || run.gaps[i] != gap)
                cr_assert_fail("%.40s was read as %.9g", exact + starts[i], run.values[i]);
        }
        free(exact);
        mc_buffer_free(&text);
    }
    cr_expect_gt(stopped, 500);
    regfree(&grammar);
}

Test(json_scanner, a_run_begins_at_a_number) {
    for (int trial = 0; trial < 2; trial++) {
        const char *text = " 1, 2";
        mc_run run;
        cr_expect_eq(scanner_for(trial)->read_run(text, text + strlen(text), 2, &run), 0);
        cr_expect_eq(scanner_for(trial)->read_run(text + 1, text + strlen(text), 2, &run), 2);
    }
}

Test(json_scanner, counts_marks_up_to_a_key_or_the_end) {
    enum { BYTES = 20001 };
    static char text[BYTES];
    memset(text, ',', 9000);
    memset(text + 9000, '[', 5000);
    memset(text + 14000, ']', BYTES - 14000);
    for (int trial = 0; trial < 2; trial++) {
        mc_marks found = scanner_for(trial)->count_marks(text, text + BYTES);
        cr_expect(found.commas == 9000 && found.depth == -1001 && found.end == text + BYTES);
        for (size_t place = 4000; place < 4200; place++) {
            text[place] = place % 3 ? '"' : '}';
            found = scanner_for(trial)->count_marks(text, text + BYTES);
            cr_expect(found.commas == place && found.depth == 0 && found.end == text + place);
            text[place] = ',';
        }
    }
}
