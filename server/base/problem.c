#include "server/base/problem.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "config/spelling.h"
#include "core/json/print.h"

const mc_problem_info mc_problems[MC_PROBLEM_COUNT] = {
    [MC_PROBLEM_NONE] = {.status = 200},
    [MC_PROBLEM_BAD_REQUEST] = {400, .code = "bad_request"},
    [MC_PROBLEM_INVALID_JSON] = {400, .code = "invalid_json"},
    [MC_PROBLEM_INVALID_VALUE] = {400, .code = "invalid_value"},
    [MC_PROBLEM_WRONG_SHAPE] = {400, .code = "wrong_shape"},
    [MC_PROBLEM_UNKNOWN_PARAMETER] = {400, .code = "unknown_parameter"},
    [MC_PROBLEM_INVALID_PARAMETER] = {400, .code = "invalid_parameter"},
    [MC_PROBLEM_UNAUTHORIZED] = {401, "unauthorized", "unauthorized",
                                 "the API key is missing or wrong; send it as 'Authorization: Bearer KEY'"},
    [MC_PROBLEM_FORBIDDEN] = {403, "forbidden", .reason = "cross_origin"},
    [MC_PROBLEM_NOT_FOUND] = {404, .code = "not_found"},
    [MC_PROBLEM_WRONG_METHOD] = {405, .code = "method_not_allowed"},
    [MC_PROBLEM_SLOW_CLIENT] = {408, "slow_client", .reason = "slow_client"},
    [MC_PROBLEM_TOO_LARGE] = {413, "too_large", .reason = "too_large"},
    [MC_PROBLEM_NOT_FINITE] = {422, .code = "not_finite"},
    [MC_PROBLEM_CLIENT_GONE] = {499, "client_gone", "client_gone",
                                "the client closed its side of the connection, so the work was dropped"},
    [MC_PROBLEM_QUEUE_FULL] = {503, "overloaded", "queue_full", "the queue is full; try again shortly"},
    [MC_PROBLEM_MEMORY] = {503, "overloaded", "memory",
                           "other requests hold the memory that this one needs; try again shortly"},
    [MC_PROBLEM_CONNECTIONS] = {503, "overloaded", "connections",
                                "the server is at its limit of connections; try again shortly"},
    [MC_PROBLEM_STOPPING] = {503, "stopping", .message = "the server is stopping"},
    [MC_PROBLEM_NO_MODEL] = {503, "no_model", .message = "no model has loaded yet"},
    [MC_PROBLEM_DEADLINE] = {504, "deadline_exceeded", "deadline",
                             "the request ran past the server's --request-timeout; send fewer inputs or ask "
                             "for fewer samples"},
};

void mc_problem_reset(mc_problem *problem, mc_problem_kind kind) {
    free(problem->message);
    *problem = (mc_problem){.kind = kind};
}

void mc_problem_set(mc_problem *problem, mc_problem_kind kind, const char *format, ...) {
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    mc_problem_reset(problem, kind);
    problem->message = length < 0 ? NULL : message;
}

const char *mc_problem_message(const mc_problem *problem) {
    const mc_problem_info *info = &mc_problems[problem->kind];
    return problem->message ? problem->message : info->message ? info->message : info->code;
}

mc_status mc_problem_adopt(mc_problem *problem, mc_status status, const mc_error *error,
                           mc_problem_kind invalid) {
    if (status == MC_OK || problem->kind)
        return status;
    mc_problem_kind kind = status == MC_TOO_LARGE    ? MC_PROBLEM_TOO_LARGE
                           : status == MC_NO_MEMORY  ? MC_PROBLEM_MEMORY
                           : status == MC_NOT_FINITE ? MC_PROBLEM_NOT_FINITE
                                                     : invalid;
    mc_problem_set(problem, kind, "%s", error->message);
    return status;
}

mc_status mc_problem_adopt_json(mc_problem *problem, mc_status status, const mc_json *json) {
    static const mc_problem_kind kinds[] = {
        [MC_JSON_BAD_SYNTAX] = MC_PROBLEM_INVALID_JSON,
        [MC_JSON_BAD_VALUE] = MC_PROBLEM_INVALID_VALUE,
        [MC_JSON_BAD_SHAPE] = MC_PROBLEM_WRONG_SHAPE,
    };
    return mc_problem_adopt(problem, status, json->error, kinds[json->fault]);
}

static const char *mlflow_code(unsigned status) {
    switch (status) {
    case 401:
        return "UNAUTHENTICATED";
    case 403:
        return "PERMISSION_DENIED";
    case 404:
        return "ENDPOINT_NOT_FOUND";
    case 503:
        return "TEMPORARILY_UNAVAILABLE";
    case 504:
        return "DEADLINE_EXCEEDED";
    default:
        return "BAD_REQUEST";
    }
}

void mc_problem_write(mc_buffer *out, const mc_problem *problem, mc_error_form form) {
    const mc_problem_info *info = &mc_problems[problem->kind];
    if (form == MC_ERRORS_OWN)
        mc_buffer_printf(out, "{\"error\":{\"code\":\"%s\",\"message\":", info->code);
    else if (form == MC_ERRORS_AS_MLFLOW)
        mc_buffer_printf(out, "{\"error_code\":\"%s\",\"message\":", mlflow_code(info->status));
    else
        mc_buffer_puts(out, "{\"error\":");
    mc_json_write_string(out, mc_spell_as_flags(mc_problem_message(problem)).text);
    mc_buffer_puts(out, form == MC_ERRORS_OWN ? "}}\n" : "}\n");
}
