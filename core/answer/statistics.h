/* The statistics that an answer can hold. This one table drives the JSON answers, the Open Inference
 * Protocol's outputs, and the API's description. Thread-safe. */
#pragma once

#include "core/answer/answer.h"

typedef enum {
    MC_STATISTIC_CLASS,
    MC_STATISTIC_LABEL,
    MC_STATISTIC_MEAN_PROBABILITIES,
    MC_STATISTIC_STD_PROBABILITIES,
    MC_STATISTIC_MEAN,
    MC_STATISTIC_STD,
    MC_STATISTIC_PREDICTIVE_ENTROPY,
    MC_STATISTIC_EXPECTED_ENTROPY,
    MC_STATISTIC_MUTUAL_INFORMATION,
    MC_STATISTIC_VARIATION_RATIO,
    MC_STATISTIC_STANDARD_ERROR,
    MC_STATISTIC_SAMPLES_USED,
    MC_STATISTIC_CALIBRATED_PROBABILITIES,
    MC_STATISTIC_PREDICTION_SET,
    MC_STATISTIC_INTERVAL,
    MC_STATISTIC_REFER,
    MC_STATISTIC_DRAWS,
    /* JSON has the rest in an object of their own. */
    MC_STATISTIC_DETERMINISTIC_CLASS,
    MC_STATISTIC_DETERMINISTIC_LABEL,
    MC_STATISTIC_DETERMINISTIC_PROBABILITIES,
    MC_STATISTIC_DETERMINISTIC_VALUES,
    MC_STATISTIC_COUNT
} mc_statistic_id;

typedef enum {
    MC_FORM_WHOLE,   /* a class or a count */
    MC_FORM_LABEL,   /* a class's name */
    MC_FORM_FLAG,    /* true or false */
    MC_FORM_SET,     /* some of the classes */
    MC_FORM_REAL,    /* the rest are floats: [] */
    MC_FORM_ENTROPY, /* [], or [size] for multilabel */
    MC_FORM_VECTOR,  /* [size] */
    MC_FORM_PAIRS,   /* [size, 2] */
    MC_FORM_DRAWS,   /* [samples, size] */
} mc_statistic_form;

/* What must hold for a statistic to be in an answer. */
enum {
    MC_NEEDS_NAMES = 1 << 0,
    MC_NEEDS_CALIBRATION = 1 << 1,
    MC_NEEDS_COVERAGE = 1 << 2,
    MC_NEEDS_MAX_ERROR = 1 << 3,
    MC_NEEDS_TOLERANCE = 1 << 4,
    MC_NEEDS_DRAWS = 1 << 5,
    MC_NEEDS_A_PARAMETER = MC_NEEDS_COVERAGE | MC_NEEDS_MAX_ERROR | MC_NEEDS_TOLERANCE | MC_NEEDS_DRAWS,
};

typedef struct {
    const char *name;
    mc_statistic_form form;
    unsigned tasks; /* a bit for each mc_task */
    const char *help;
    unsigned needs;
    bool is_spread; /* one sample does not give it */
} mc_statistic;

extern const mc_statistic mc_statistics[MC_STATISTIC_COUNT];

/* A bit for each mc_statistic_id. */
typedef uint32_t mc_statistic_set;

static inline bool mc_statistic_in(mc_statistic_set set, mc_statistic_id id) {
    return set >> id & 1;
}

/* Those that some request can get from the model, and those that this request gets. */
mc_statistic_set mc_statistics_offered(const mc_model_info *info, bool calibrated);
mc_statistic_set mc_statistics_answered(const mc_answer_context *context);

/* Its key in a JSON answer, where the deterministic ones lose their prefix. */
const char *mc_statistic_key(mc_statistic_id id);

/* Its shape for one input, with a set as a flag for each class. `size` and `samples` may be MC_OPEN. */
mc_shape mc_statistic_shape(mc_statistic_id id, mc_task task, int64_t size, int64_t samples);

/* The value of a whole number, a flag or a label's class. */
size_t mc_statistic_whole(mc_statistic_id id, const mc_answer_context *context,
                          const mc_prediction *prediction);
/* The values of the forms that are floats. They may be in `scratch`; NULL if that could not grow. */
const float *mc_statistic_floats(mc_statistic_id id, const mc_answer_context *context,
                                 const mc_prediction *prediction, mc_buffer *scratch);
/* The prediction set, in `scratch`; NULL, with a count of 0, if that could not grow. */
const uint32_t *mc_statistic_classes(const mc_answer_context *context, const mc_prediction *prediction,
                                     mc_buffer *scratch, size_t *count);
