/* ISO 8601 dates and times, as pandas and databases write them. Thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    MC_DATE_DAYS, /* since 1970, in UTC, with the fraction */
    /* The others are as written, whatever the time zone. */
    MC_DATE_YEAR,
    MC_DATE_MONTH,   /* from 1 */
    MC_DATE_DAY,     /* from 1 */
    MC_DATE_WEEKDAY, /* 0 is Monday */
    MC_DATE_DAY_OF_YEAR,
    MC_DATE_HOUR,
    MC_DATE_PARTS,
} mc_date_part;

typedef struct {
    double parts[MC_DATE_PARTS];
} mc_date;

/* Reads 2024-02-29, perhaps followed by 'T' or a space, 13:45[:30[.25]], and Z or an offset. */
bool mc_date_parse(const char *text, size_t length, mc_date *date);
