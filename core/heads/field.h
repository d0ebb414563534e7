/* A field: one named array of an answer. Each head lists its own, and core/answer adds those that all share.
 */
#pragma once

#include <stddef.h>

#include "core/heads/prediction.h"

typedef enum {
    MC_FIELD_FLOAT,
    MC_FIELD_COUNT, /* uint32_t */
    MC_FIELD_CLASS, /* uint32_t */
    MC_FIELD_LABEL, /* uint32_t: a class, written as its name */
    MC_FIELD_FLAG,  /* bool */
    MC_FIELD_SET,   /* bool for each class; JSON lists the classes that are in */
    MC_FIELD_TEXT,  /* one string, which JSON has as null when it is empty */
} mc_field_type;

/* A field's shape. */
typedef enum {
    MC_SCALAR,
    MC_BY_POSITION, /* the mean's shape, without the class axis if a position has one class */
    MC_BY_VALUE,    /* the mean's shape; a regression's is flat */
    MC_BY_PAIR,     /* that, and then 2 */
    MC_BY_SAMPLE,   /* the samples, and then that */
    MC_BY_RANK,     /* the mean's shape, with the likeliest classes in place of all */
} mc_extent;

/* JSON has the fields of a group in an object of that name. */
typedef enum {
    MC_GROUP_NONE,
    MC_GROUP_TOP,
    MC_GROUP_SUMMARY,
    MC_GROUP_DETERMINISTIC,
    MC_GROUP_COUNT
} mc_group;

/* What must hold for a field to be in an answer. */
enum {
    MC_REQUIRES_NAMES = 1 << 0,
    MC_REQUIRES_PROBABILITIES = 1 << 1,
    MC_REQUIRES_CLASSES = 1 << 2, /* one at each position */
    MC_REQUIRES_VALUES = 1 << 3,
    MC_REQUIRES_CALIBRATION = 1 << 4,
    MC_REQUIRES_COVERAGE = 1 << 5,
    MC_REQUIRES_MAX_ERROR = 1 << 6,
    MC_REQUIRES_TOLERANCE = 1 << 7,
    MC_REQUIRES_DRAWS = 1 << 8,
    MC_REQUIRES_TOP_K = 1 << 9,
    MC_REQUIRES_DETECTOR = 1 << 10, /* such a field is of the input, and is listed with its first output */
    MC_REQUIRES_A_PARAMETER = MC_REQUIRES_COVERAGE | MC_REQUIRES_MAX_ERROR | MC_REQUIRES_TOLERANCE |
                              MC_REQUIRES_DRAWS | MC_REQUIRES_TOP_K,
};

/* The values from 0 that a picture of the field spans. */
typedef enum { MC_RANGE_OF_VALUES, MC_RANGE_TO_ONE, MC_RANGE_TO_HALF, MC_RANGE_TO_ENTROPY } mc_range;

typedef struct mc_field_source mc_field_source;

typedef struct {
    const char *name;
    mc_field_type type;
    mc_extent extent;
    const char *help;
    size_t offset; /* of the pointer to its array in mc_prediction */
    /* Or else: makes the array, in the source's scratch or anywhere that lasts. NULL without memory. */
    const void *(*compute)(const mc_field_source *source);
    mc_group group;
    unsigned requirements;
    mc_range range;
    bool is_spread;      /* one sample does not give it */
    bool is_uncertainty; /* a map's summary has its mean */
} mc_field;

#define MC_STORED(member) .offset = offsetof(mc_prediction, member)

/* The place in the prediction of the pointer to a stored field's array. */
static inline void **mc_field_array(const mc_field *field, const mc_prediction *prediction) {
    return (void **)((char *)prediction + field->offset);
}

/* Fields that several heads have. */
extern const mc_field mc_field_mean_probabilities, mc_field_std_probabilities,
    mc_field_deterministic_probabilities, mc_field_predictive_entropy, mc_field_expected_entropy,
    mc_field_mutual_information;
extern const mc_field mc_field_mean, mc_field_std, mc_field_deterministic_values;
