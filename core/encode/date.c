#include "core/encode/date.h"

#include <time.h>

#include "core/json/number.h"

enum { SECONDS_A_DAY = 86400 };

typedef struct {
    const char *at, *end;
} cursor;

static bool take(cursor *text, char mark) {
    bool found = text->at < text->end && *text->at == mark;
    text->at += found;
    return found;
}

static bool take_number(cursor *text, int digits, int most, int *number) {
    for (*number = 0; digits > 0; digits--) {
        if (text->at == text->end || !mc_is_digit(*text->at))
            return false;
        *number = *number * 10 + (*text->at++ - '0');
    }
    return *number <= most;
}

static double take_fraction(cursor *text) {
    double fraction = 0, unit = 1;
    while (text->at < text->end && mc_is_digit(*text->at)) {
        unit /= 10;
        fraction += unit * (*text->at++ - '0');
    }
    return fraction;
}

/* Reads the seconds by which the time zone is ahead of UTC. */
static bool take_zone(cursor *text, int *ahead) {
    *ahead = 0;
    if (text->at == text->end || take(text, 'Z'))
        return true;
    int hours, minutes = 0;
    bool is_behind = take(text, '-');
    if ((!is_behind && !take(text, '+')) || !take_number(text, 2, 23, &hours))
        return false;
    if ((take(text, ':') || text->at < text->end) && !take_number(text, 2, 59, &minutes))
        return false;
    *ahead = (is_behind ? -60 : 60) * (hours * 60 + minutes);
    return true;
}

/* `seconds` are counted from the written day's midnight in UTC. */
static bool take_time(cursor *text, int *hour, double *seconds) {
    int minute, second = 0, ahead;
    if (!take_number(text, 2, 23, hour) || !take(text, ':') || !take_number(text, 2, 59, &minute))
        return false;
    if (take(text, ':') && !take_number(text, 2, 60, &second))
        return false;
    double fraction = take(text, '.') ? take_fraction(text) : 0;
    if (!take_zone(text, &ahead))
        return false;
    *seconds = (*hour * 60 + minute) * 60 + second - ahead + fraction;
    return true;
}

bool mc_date_parse(const char *text, size_t length, mc_date *date) {
    cursor rest = {text, text + length};
    int year, month, day, hour = 0;
    double seconds = 0;
    if (!take_number(&rest, 4, 9999, &year) || !take(&rest, '-') || !take_number(&rest, 2, 12, &month) ||
        !take(&rest, '-') || !take_number(&rest, 2, 31, &day))
        return false;
    if ((take(&rest, 'T') || take(&rest, ' ')) && !take_time(&rest, &hour, &seconds))
        return false;
    struct tm civil = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    time_t midnight = timegm(&civil); /* which turns February 30 into a day of March */
    if (rest.at != rest.end || civil.tm_mday != day || civil.tm_mon != month - 1)
        return false;
    *date = (mc_date){{
        [MC_DATE_DAYS] = ((double)midnight + seconds) / SECONDS_A_DAY,
        [MC_DATE_YEAR] = year,
        [MC_DATE_MONTH] = month,
        [MC_DATE_DAY] = day,
        [MC_DATE_WEEKDAY] = (civil.tm_wday + 6) % 7,
        [MC_DATE_DAY_OF_YEAR] = civil.tm_yday + 1,
        [MC_DATE_HOUR] = hour,
    }};
    return true;
}
