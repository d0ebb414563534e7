/* Turns a setting's text into its field. */
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config/table.h"

/* Where `word` stands among words separated by bars, in any letter case, or NULL. */
static const char *find_word(const char *words, const char *word) {
    for (size_t length = 0; *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        if (length == strlen(word) && strncasecmp(words, word, length) == 0)
            return words;
    }
    return NULL;
}

static bool in_range(const mc_setting *row, long double value) {
    return (row->above_low ? value > row->low : value >= row->low) &&
           (row->below_high ? value < row->high : value <= row->high);
}

static bool parse_integer(const mc_setting *row, const char *text, uint64_t *value) {
    static const char *const units[] = {"B", "K|Ki|KB|KiB", "M|Mi|MB|MiB", "G|Gi|GB|GiB"};
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || errno)
        return false;
    if (!*end)
        return in_range(row, *value);
    for (int power = 0; row->type == MC_SETTING_BYTES && power < 4; power++)
        if (find_word(units[power], end + (*end == ' ')))
            return !__builtin_mul_overflow(*value, 1ULL << (10 * power), value) && in_range(row, *value);
    return false;
}

static bool parse_real(const mc_setting *row, const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && in_range(row, *value);
}

static mc_status replace_text(char **field, const char *text, size_t length, mc_error *error) {
    free(*field);
    *field = strndup(text, length);
    return *field ? MC_OK : mc_fail_memory(error);
}

mc_status mc_setting_store(const mc_setting *row, const char *text, const char *source, mc_settings *settings,
                           mc_error *error) {
    void *field = (char *)settings + row->offset;
    if (!*text)
        return mc_fail(error, MC_INVALID, "%s is empty", source);
    if (row->parameter && mc_setting_value(row))
        return mc_parameter_set(row->parameter, text, source, &settings->parameters, error);
    switch (row->type) {
    case MC_SETTING_PARAMETER: /* a switch, for which a setting takes more words than a request does */
    case MC_SETTING_SWITCH:
        *(bool *)field = find_word("true|yes|on|1", text);
        if (*(bool *)field || find_word("false|no|off|0", text))
            return MC_OK;
        return mc_fail(error, MC_INVALID, "%s is \"%s\"; it takes true or false", source, text);
    case MC_SETTING_INTEGER:
    case MC_SETTING_BYTES:
        if (parse_integer(row, text, field))
            return MC_OK;
        return mc_fail(error, MC_INVALID, "%s is \"%s\"; it takes a whole number from %.0f to %llu%s", source,
                       text, row->low, (unsigned long long)row->high - row->below_high,
                       row->type == MC_SETTING_BYTES ? " bytes, with an optional K, M or G" : "");
    case MC_SETTING_REAL:
        if (parse_real(row, text, field))
            return MC_OK;
        return mc_fail(error, MC_INVALID, "%s is \"%s\"; it takes a number %s %g and %s %g", source, text,
                       row->above_low ? "above" : "of at least", row->low,
                       row->below_high ? "below" : "at most", row->high);
    case MC_SETTING_CHOICE: {
        const char *word = find_word(row->value, text);
        if (word)
            return replace_text(field, word, strlen(text), error);
        return mc_fail(error, MC_INVALID, "%s is \"%s\"; it takes %s", source, text, row->value);
    }
    case MC_SETTING_LIST:
        return mc_names_add(field, text, strlen(text), error);
    case MC_SETTING_TEXT:
        break;
    }
    return replace_text(field, text, strlen(text), error);
}

void mc_setting_borrow(const mc_setting *row, const mc_settings *from, mc_settings *to) {
    static const size_t sizes[] = {
        [MC_SETTING_SWITCH] = sizeof(bool),    [MC_SETTING_INTEGER] = sizeof(uint64_t),
        [MC_SETTING_BYTES] = sizeof(uint64_t), [MC_SETTING_REAL] = sizeof(double),
        [MC_SETTING_TEXT] = sizeof(char *),    [MC_SETTING_CHOICE] = sizeof(char *),
        [MC_SETTING_LIST] = sizeof(mc_names),
    };
    assert(!row->parameter);
    memcpy((char *)to + row->offset, (const char *)from + row->offset, sizes[row->type]);
    to->given[row - mc_setting_table] = true;
}

void mc_setting_clear(const mc_setting *row, mc_settings *settings) {
    void *field = (char *)settings + row->offset;
    if (row->type == MC_SETTING_LIST) {
        mc_names_free(field);
        *(mc_names *)field = (mc_names){0};
    } else if (row->type == MC_SETTING_TEXT || row->type == MC_SETTING_CHOICE) {
        free(*(char **)field);
        *(char **)field = NULL;
    }
}
