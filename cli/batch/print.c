#include "cli/batch/print.h"

#include <ctype.h>
#include <stdlib.h>

#include "config/spelling.h"

void mc_print_text(FILE *stream, const char *text) {
    for (const char *c = text; *c; c++)
        fputc(iscntrl((unsigned char)*c) ? '?' : *c, stream);
}

void mc_print_names(FILE *stream, const char *title, const mc_names *names, size_t most) {
    if (names->count == 0)
        return;
    fputs(title, stream);
    for (size_t i = 0; i < names->count && i < most; i++) {
        fputs(i ? ", " : "", stream);
        mc_print_text(stream, names->items[i]);
    }
    if (names->count > most)
        fprintf(stream, ", and %zu more", names->count - most);
    fputc('\n', stream);
}

/* A message may quote a file's bytes, which must not steer the terminal. */
void mc_print_message(const char *message) {
    mc_spelled line = mc_spell_as_flags(message);
    for (char *c = line.text; *c; c++)
        if (iscntrl((unsigned char)*c) && *c != '\n' && *c != '\t')
            *c = '?';
    fprintf(stderr, "mcdrop: %s\n", line.text);
}

mc_status mc_print_json(const json_t *value, int digits, mc_error *error) {
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
    if (!text)
        return mc_fail_memory(error);
    fputs(text, stdout);
    free(text);
    return MC_OK;
}
