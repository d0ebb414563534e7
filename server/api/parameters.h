/* Reads a request's parameters, which may stand in its query or in its body. */
#pragma once

#include "core/request/parameters.h"
#include "server/base/problem.h"

/* Start from {0} and the first two fields. */
typedef struct {
    mc_parameters values; /* at first, the server's defaults */
    uint64_t max_samples;
    bool in_query[MC_PARAMETER_COUNT], in_body[MC_PARAMETER_COUNT];
} mc_parameter_reader;

mc_status mc_parameters_read_query(mc_parameter_reader *reader, const char *name, const char *text,
                                   mc_problem *problem);
/* Reads the value at the cursor. `other_keys` are those that the message for an unknown key lists first. */
mc_status mc_parameters_read_member(mc_parameter_reader *reader, const char *name, mc_json *json,
                                    const char *other_keys, mc_problem *problem);

/* Other protocols have an object for what one server knows and another does not, so clients send `priority`
 * or `content_type` to any server. Those are skipped, unless they look meant to change the answer. The first
 * reads a member of the request's own such object, and the second skips one of `owner`. */
mc_status mc_parameters_read_or_skip(mc_parameter_reader *reader, const char *key, mc_json *json,
                                     mc_problem *problem);
mc_status mc_parameters_skip_unknown(const char *key, mc_json *json, const char *owner, mc_problem *problem);
