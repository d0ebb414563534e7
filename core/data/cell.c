#include "core/data/cell.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Space, tab, and the no-break and narrow spaces of UTF-8. */
static const char *const spaces[] = {" ", "\t", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", NULL};
static const char *const apostrophes[] = {"'", "\xE2\x80\x99", NULL};
static const char *const minus_signs[] = {"-", "\xE2\x88\x92", NULL};
static const char *const missing_words[] = {"nan",  "-nan", "na",  "n/a",  "#n/a", "<na>",
                                            "null", "?",    "inf", "-inf", NULL};

/* The length of whichever of `choices` the text begins with, or 0. */
static size_t prefix_length(const char *at, const char *end, const char *const *choices) {
    for (; at < end && *choices; choices++)
        if (*at == **choices && (size_t)(end - at) >= strlen(*choices) &&
            memcmp(at, *choices, strlen(*choices)) == 0)
            return strlen(*choices);
    return 0;
}

mc_text mc_trim(mc_text text) {
    const char *at = text.text, *end = at + text.length;
    for (size_t space; (space = prefix_length(at, end, spaces)) > 0;)
        at += space;
    const char *last = at;
    for (const char *next = at; next < end;) {
        size_t space = isdigit((unsigned char)*next) ? 0 : prefix_length(next, end, spaces);
        next += space ? space : 1;
        last = space ? last : next;
    }
    return (mc_text){at, (size_t)(last - at)};
}

static bool is_word(mc_text text, const char *word) {
    return text.length == strlen(word) && strncasecmp(text.text, word, text.length) == 0;
}

bool mc_is_infinity(mc_text text) {
    return is_word(text, "inf") || is_word(text, "-inf");
}

static size_t copy_digits(const char **at, const char *end, char **out) {
    size_t count = 0;
    for (; *at < end && isdigit((unsigned char)**at); count++)
        *(*out)++ = *(*at)++;
    return count;
}

/* Copies groups of three digits, each after the same separator. Returns whether they are well formed. */
static bool copy_groups(const char **at, const char *end, char other_mark, char **out, bool *marked) {
    const char *first = *at;
    size_t length = *at < end && **at == other_mark
                        ? 1
                        : prefix_length(*at, end, spaces) + prefix_length(*at, end, apostrophes);
    *marked = length && *first == other_mark;
    while (length && (size_t)(end - *at) > length && memcmp(*at, first, length) == 0) {
        *at += length;
        if (copy_digits(at, end, out) != 3)
            return false;
    }
    return true;
}

/* Rewrites the text as C reads numbers, if it is a number with this decimal mark. `marked` says whether it
 * has a point or a comma. */
static bool rewrite_number(mc_text text, char decimal, char *out, bool *marked) {
    const char *at = text.text, *end = at + text.length;
    size_t minus = prefix_length(at, end, minus_signs);
    if (minus)
        *out++ = '-';
    at += minus ? minus : *at == '+';
    size_t digits = copy_digits(&at, end, &out);
    *marked = false;
    if (digits >= 1 && digits <= 3 && *(at - digits) != '0' &&
        !copy_groups(&at, end, decimal == '.' ? ',' : '.', &out, marked))
        return false;
    if (at < end && *at == decimal) {
        at++;
        *out++ = '.';
        *marked = true;
        digits += copy_digits(&at, end, &out);
    }
    if (at < end && tolower((unsigned char)*at) == 'e') {
        *out++ = *at++;
        if (at < end && (*at == '-' || *at == '+'))
            *out++ = *at++;
        if (copy_digits(&at, end, &out) == 0)
            return false;
    }
    *out = '\0';
    return digits > 0 && at == end;
}

static bool read_number(char decimal, mc_cell_value *cell) {
    bool marked, also_marked;
    char first_try = decimal == ',' ? ',' : '.', other[sizeof cell->plain];
    if (!rewrite_number(cell->text, first_try, cell->plain, &marked)) {
        cell->mark = ',';
        return !decimal && rewrite_number(cell->text, ',', cell->plain, &marked);
    }
    if (marked)
        cell->mark = first_try;
    if (marked && !decimal && rewrite_number(cell->text, ',', other, &also_marked)) {
        cell->kind = MC_CELL_AMBIGUOUS;
        cell->mark = memchr(cell->text.text, '.', cell->text.length) ? '.' : ',';
    }
    return true;
}

void mc_cell_read(mc_text text, char decimal, mc_cell_value *cell) {
    cell->text = text = mc_trim(text);
    cell->mark = 0;
    cell->kind = text.length ? MC_CELL_NUMBER : MC_CELL_EMPTY;
    if (text.length == 0 || (text.length < sizeof cell->plain && read_number(decimal, cell)))
        return;
    cell->mark = 0;
    cell->kind = MC_CELL_TEXT;
    if (is_word(text, "true") || is_word(text, "false")) {
        cell->kind = MC_CELL_TRUTH;
        memcpy(cell->plain, is_word(text, "true") ? "1" : "0", 2);
    }
    for (const char *const *word = missing_words; *word; word++)
        if (is_word(text, *word))
            cell->kind = MC_CELL_MISSING;
}
