#include "config/spelling.h"

#include <stdio.h>
#include <string.h>

mc_spelled mc_spell_as_flags(const char *message) {
    mc_spelled spelled;
    snprintf(spelled.text, sizeof spelled.text, "%s", message);
    for (char *mark = spelled.text; (mark = strstr(mark, "{@")); mark += 2) {
        char *end = mark + 2 + strspn(mark + 2, "abcdefghijklmnopqrstuvwxyz-");
        if (*end != '}')
            continue;
        mark[0] = mark[1] = '-';
        memmove(end, end + 1, strlen(end));
    }
    return spelled;
}
