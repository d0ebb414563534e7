/* Why a request gets no answer: a kind, which fixes the status and the code, and a message. */
#pragma once

#include <stdbool.h>

#include "core/base/buffer.h"
#include "core/json/cursor.h"
#include "server/base/route.h"

typedef enum {
    MC_PROBLEM_NONE,
    MC_PROBLEM_BAD_REQUEST,
    MC_PROBLEM_INVALID_JSON,
    MC_PROBLEM_INVALID_VALUE,
    MC_PROBLEM_WRONG_SHAPE,
    MC_PROBLEM_UNKNOWN_PARAMETER,
    MC_PROBLEM_INVALID_PARAMETER,
    MC_PROBLEM_UNAUTHORIZED,
    MC_PROBLEM_FORBIDDEN,
    MC_PROBLEM_NOT_FOUND,
    MC_PROBLEM_WRONG_METHOD,
    MC_PROBLEM_SLOW_CLIENT, /* counted, but never sent */
    MC_PROBLEM_TOO_LARGE,
    MC_PROBLEM_NOT_FINITE,
    MC_PROBLEM_CLIENT_GONE,
    MC_PROBLEM_QUEUE_FULL,
    MC_PROBLEM_MEMORY,
    MC_PROBLEM_CONNECTIONS,
    MC_PROBLEM_STOPPING,
    MC_PROBLEM_NO_MODEL,
    MC_PROBLEM_DEADLINE,
    MC_PROBLEM_COUNT
} mc_problem_kind;

typedef struct {
    unsigned status;
    const char *code;
    const char *reason;  /* its label among the refusals in the metrics, if it is one */
    const char *message; /* for a problem that has none of its own */
} mc_problem_info;

/* Kinds of one status are neighbours. */
extern const mc_problem_info mc_problems[MC_PROBLEM_COUNT];

/* Start from {0}. The message may quote the request, so it is never logged. */
typedef struct {
    mc_problem_kind kind;
    char *message; /* owned; may be NULL */
} mc_problem;

/* Replaces the problem. The arguments may include problem->message itself, to add context. */
void mc_problem_set(mc_problem *problem, mc_problem_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The same with the kind's own message. MC_PROBLEM_NONE frees it. */
void mc_problem_reset(mc_problem *problem, mc_problem_kind kind);
const char *mc_problem_message(const mc_problem *problem);

/* These set the problem and yield a status other than MC_OK. */
#define mc_refuse(problem, kind, ...) (mc_problem_set(problem, kind, __VA_ARGS__), MC_INVALID)
#define mc_refuse_memory(problem) (mc_problem_reset(problem, MC_PROBLEM_MEMORY), MC_NO_MEMORY)

/* Passes on a status from the library. If it is a failure and there is no problem yet, the error becomes the
 * problem, with `invalid` as the kind for MC_INVALID. */
mc_status mc_problem_adopt(mc_problem *problem, mc_status status, const mc_error *error,
                           mc_problem_kind invalid);
mc_status mc_problem_adopt_json(mc_problem *problem, mc_status status, const mc_json *json);

/* The body of the reply. */
void mc_problem_write(mc_buffer *out, const mc_problem *problem, mc_error_form form);
