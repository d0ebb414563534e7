/* A look at the first records of a CSV file, to learn how it is written. Private to core/data. */
#pragma once

#include "core/data/format.h"
#include "core/data/records.h"

enum { MC_SAMPLE_RECORDS = 100 };

/* A record that is not blank. */
typedef struct {
    mc_position start;
    bool comment, after_blank;
    size_t first, width; /* its first cell that is not empty, and the end of its last */
    size_t filled, numbers, missing;
    size_t marked;     /* numbers with a point or a comma */
    size_t digits;     /* in the numbers */
    bool names_wanted; /* it has the name of the target, or those of the model's first and last features */
    bool names_id;     /* it has a name such as "id" or "label" */
    bool counts;       /* its numbers are 0, 1, 2... */
    bool is_pair;      /* it would also do as one number with a decimal comma */
    bool is_binary;    /* it is all 0 and 1 */
} mc_sampled;

typedef struct {
    mc_sampled records[MC_SAMPLE_RECORDS];
    size_t count;
    const mc_sampled *typical;           /* of the data; NULL when there is no record */
    size_t points, commas;               /* numbers that can only have this decimal mark */
    bool grouped_points, grouped_commas; /* numbers such as 1.234, and such as 1,234, were seen */
} mc_sample;

/* Samples with the separator of `records`. The source must be holding, and is left where it was. */
mc_status mc_sample_take(mc_sample *sample, mc_reader *reader, mc_records *records, mc_error *error);

/* Splits a sampled record again, without the mark of a comment, and leaves the source after it. */
mc_status mc_sample_revisit(const mc_sampled *record, mc_source *source, mc_records *records,
                            mc_error *error);
