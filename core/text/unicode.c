#include "core/text/unicode.h"

#include <assert.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "core/base/sizes.h"
#include "core/text/unicode_versions.h"

static bool between(int32_t value, int32_t first, int32_t last) {
    return value >= first && value <= last;
}

static bool has_category(int32_t code, utf8proc_category_t first, utf8proc_category_t last) {
    return between(utf8proc_category(code), first, last);
}

bool mc_is_whitespace(int32_t code) {
    if (code < 0x80)
        return code == ' ' || between(code, '\t', '\r');
    return code == 0x85 || has_category(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool mc_is_letter(int32_t code) {
    return has_category(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool mc_is_number(int32_t code) {
    return has_category(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

/* Circled and squared Latin letters are symbols, yet alphabetic and cased. */
static bool is_enclosed_letter(int32_t code) {
    return between(code, 0x24B6, 0x24E9) || between(code, 0x1F130, 0x1F149) ||
           between(code, 0x1F150, 0x1F169) || between(code, 0x1F170, 0x1F189);
}

bool mc_is_word(int32_t code) {
    bool is_joiner = code == 0x200C || code == 0x200D;
    /* Letters, marks, digits and letter numbers; then connectors, such as '_'. */
    return has_category(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
           utf8proc_category(code) == UTF8PROC_CATEGORY_PC || is_joiner || is_enclosed_letter(code);
}

bool mc_is_ascii_punctuation(int32_t code) {
    return between(code, '!', '/') || between(code, ':', '@') || between(code, '[', '`') ||
           between(code, '{', '~');
}

bool mc_is_bert_punctuation(int32_t code) {
    return mc_is_ascii_punctuation(code) ||
           between(mc_unicode_8_category(code), UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO);
}

bool mc_is_bert_control(int32_t code) {
    if (code == '\t' || code == '\n' || code == '\r')
        return false;
    return between(mc_unicode_8_category(code), UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

bool mc_is_nonspacing_mark(int32_t code) {
    return mc_unicode_8_category(code) == UTF8PROC_CATEGORY_MN;
}

bool mc_is_mark(int32_t code) {
    if (code == 0x1CF2 || code == 0x1CF3 || code == 0x111C9) /* these have changed category since */
        return code != 0x111C9;
    return mc_is_in_unicode_9(code) && has_category(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

static bool is_case_ignorable(int32_t code) {
    static const int32_t within_words[] = {'\'',   '.',    ':',    0xB7,   0x387,  0x55F,
                                           0x5F4,  0x2018, 0x2019, 0x2024, 0x2027, 0xFE13,
                                           0xFE52, 0xFE55, 0xFF07, 0xFF0E, 0xFF1A};
    for (size_t i = 0; i < MC_COUNT(within_words); i++)
        if (code == within_words[i])
            return true;
    utf8proc_category_t category = utf8proc_category(code);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK;
}

static bool is_cased(int32_t code) {
    bool is_ordinal = code == 0xAA || code == 0xBA, is_roman_numeral = between(code, 0x2160, 0x217F);
    return has_category(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT) || is_ordinal || is_roman_numeral ||
           is_enclosed_letter(code);
}

/* Unicode's condition Final_Sigma. A sigma ends both scans, so all of them together take linear time. */
static bool ends_word(mc_chars text, size_t at) {
    size_t before = at, after = at + 1;
    while (before > 0 && is_case_ignorable(text.at[before - 1].code))
        before--;
    while (after < text.count && is_case_ignorable(text.at[after].code))
        after++;
    if (before == 0 || !is_cased(text.at[before - 1].code))
        return false;
    return after == text.count || !is_cased(text.at[after].code);
}

void mc_lowercase(mc_chars text, bool final_sigma, mc_buffer *out) {
    enum { DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307, CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2 };
    for (size_t i = 0; i < text.count; i++) {
        mc_char c = text.at[i];
        if (c.code == DOTTED_CAPITAL_I) {
            mc_chars_push(out, 'i', c.origin);
            mc_chars_push(out, DOT_ABOVE, c.origin);
        } else if (final_sigma && c.code == CAPITAL_SIGMA && ends_word(text, i)) {
            mc_chars_push(out, FINAL_SIGMA, c.origin);
        } else {
            mc_chars_push(out, utf8proc_tolower(c.code), c.origin);
        }
    }
}

/* The normal forms are not left to utf8proc_map, which keeps no offsets and orders marks in quadratic time.
 */

typedef struct {
    mc_edit edit;
    int32_t combining_class;
    uint32_t place;
} part;

static void decompose(mc_char c, bool compatibility, mc_buffer *parts) {
    int32_t codes[18] = {c.code}; /* U+FDFA has the longest decomposition */
    utf8proc_ssize_t count = 1;
    bool known = c.code >= 0x80 && mc_is_in_unicode_9(c.code);
    if (known) {
        int options = UTF8PROC_DECOMPOSE | (compatibility ? UTF8PROC_COMPAT : 0), unused = 0;
        count = utf8proc_decompose_char(c.code, codes, MC_COUNT(codes), options, &unused);
    }
    assert(count >= 1 && count <= (utf8proc_ssize_t)MC_COUNT(codes));
    for (int i = 0; i < count; i++) {
        int32_t combining_class = known ? utf8proc_get_property(codes[i])->combining_class : 0;
        MC_PUSH(parts, part, {codes[i], i > 0}, combining_class, (uint32_t)MC_LENGTH(parts, part));
    }
}

static int compare_parts(const void *left, const void *right) {
    const part *a = left, *b = right;
    if (a->combining_class != b->combining_class)
        return a->combining_class - b->combining_class;
    return (a->place > b->place) - (a->place < b->place);
}

static void order_marks(part *parts, size_t count) {
    for (size_t start = 0; start < count; start++) {
        size_t end = start;
        while (end < count && parts[end].combining_class)
            end++;
        if (end - start > 1)
            qsort(parts + start, end - start, sizeof *parts, compare_parts);
        start = end;
    }
}

static bool compose_pair(mc_edit *starter, mc_edit next) {
    int32_t pair[] = {starter->code, next.code};
    /* utf8proc 2.8 takes the vowel U+11A7 for a final consonant, and drops it. */
    if (next.code == 0x11A7 || utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) != 1 ||
        !mc_is_in_unicode_9(pair[0]))
        return false;
    *starter = (mc_edit){pair[0], starter->change + next.change - 1};
    return true;
}

/* Canonical composition, in place. Returns the new count. */
static size_t compose_parts(part *parts, size_t count) {
    size_t kept = 0;
    part *starter = NULL;
    for (size_t i = 0; i < count; i++) {
        if (starter) {
            const part *last = &parts[kept - 1];
            bool blocked = last != starter && last->combining_class >= parts[i].combining_class;
            if (!blocked && compose_pair(&starter->edit, parts[i].edit))
                continue;
        }
        if (parts[i].combining_class == 0)
            starter = &parts[kept];
        parts[kept++] = parts[i];
    }
    return kept;
}

void mc_normal_form(mc_chars text, bool compatibility, bool compose, mc_buffer *out) {
    mc_buffer parts = {0}, edits = {0};
    for (size_t i = 0; i < text.count; i++)
        decompose(text.at[i], compatibility, &parts);
    size_t count = MC_LENGTH(&parts, part);
    order_marks(MC_ITEMS(&parts, part), count);
    if (compose)
        count = compose_parts(MC_ITEMS(&parts, part), count);
    for (size_t i = 0; i < count; i++)
        mc_buffer_append(&edits, &MC_ITEMS(&parts, part)[i].edit, sizeof(mc_edit));
    mc_chars_apply_edits(text, &edits, out);
    out->failed |= parts.failed;
    mc_buffer_free(&parts);
    mc_buffer_free(&edits);
}
