/* One request for predictions, from its body to its answer, in either protocol and without HTTP.
 *
 * It goes through stages. A stage is made of parts, which up to `width` threads may run at once with
 * mc_inference_step. When they have all ended, one thread calls mc_inference_advance. The other functions are
 * for one thread at a time, unless they say otherwise. */
#pragma once

#include "core/answer/picture.h"
#include "core/answer/tokens.h"
#include "core/data/ids.h"
#include "server/api/deadline.h"
#include "server/api/inputs/inputs.h"
#include "server/api/parameters.h"
#include "server/api/registry.h"
#include "server/compute/budget.h"
#include "server/compute/thread.h"

typedef enum {
    MC_STAGE_OPEN,  /* the body is to be opened */
    MC_STAGE_READ,  /* its chunks are read, or encoded, into floats */
    MC_STAGE_ADMIT, /* the cost is known, and the job is to be made */
    MC_STAGE_PILOT, /* only if it may miss its deadline: a small job is timed */
    MC_STAGE_SAMPLE,
    MC_STAGE_WRITE, /* the answer's segments are written */
    MC_STAGE_DONE,  /* with the segments, or with a problem */
} mc_stage;

typedef struct {
    mc_buffer bytes;
    size_t binary_bytes;    /* at its end, after the JSON */
    mc_picture_range range; /* of a picture */
    size_t plain_bytes;     /* before it was compressed, or 0 if it was not */
    uint32_t checksum;      /* of those */
} mc_segment;

typedef struct mc_inference mc_inference;

/* An answer is a sequence of items, the same number for each input. Threads write runs of them, as segments.
 */
typedef struct {
    /* Reads the parameters, and calls one of the mc_inputs_from functions. */
    mc_status (*open)(mc_inference *inference);
    /* Once the request is known: checks what it asks for, and sets `items_per_input`. May be NULL, for one.
     */
    mc_status (*prepare)(mc_inference *inference);
    /* Once the job is complete: checks that it can be written. May be NULL. */
    mc_status (*check)(mc_inference *inference);
    /* Writes the items from `first` to before `end`. Thread-safe. */
    void (*write)(const mc_inference *inference, size_t first, size_t end, mc_segment *segment);
} mc_protocol;

extern const mc_protocol mc_predict_protocol, mc_picture_protocol, mc_platform_protocol, mc_oip_protocol;

typedef struct {
    size_t field; /* among mc_served.fields */
    bool form_given, binary;
} mc_oip_output;

/* What only the Open Inference Protocol has. */
typedef struct {
    bool has_json_bytes; /* binary data follows the JSON */
    uint64_t json_bytes;
    mc_buffer id; /* as JSON */
    bool binary_by_default, has_binary_output;
    mc_buffer outputs; /* mc_oip_output */
} mc_oip_request;

/* What only the platforms' protocol has. */
typedef struct {
    bool is_tensorflow_path; /* where "inputs" asks for the columnar form */
    bool answers_lines;      /* JSON Lines */
} mc_platform_request;

struct mc_inference {
    const mc_protocol *protocol;
    const mc_served *served;
    mc_model_counts *counts;
    mc_budget *budget;
    size_t threads;

    mc_stage stage;
    size_t width;
    double cost_us; /* of the whole request once that is known, and until then of reading it */
    atomic_size_t next_part;
    _Atomic mc_problem_kind abandoned;
    mc_problem problem;
    size_t held_bytes;

    const char *content_type;         /* borrowed; may be NULL */
    bool is_compressed, may_compress; /* the body, and the answer */
    size_t declared_bytes;            /* of the body; 0 when unknown */
    mc_buffer body;
    mc_parameter_reader parameters;
    mc_oip_request oip;
    mc_platform_request platform;
    mc_inputs inputs;
    mc_ids ids; /* of the inputs, as JSON */

    mc_request request;
    mc_answer_context context;
    size_t job_width;
    size_t answer_bytes, frame_bytes; /* bounds on the answer, and on what it has beside the fields */
    mc_forecast forecast;
    mc_job *job;

    bool is_columnar; /* the answer is gathered in growing buffers, and then written as one segment */
    size_t items_per_input;
    mc_segment *segments;
    size_t segment_count;
};

/* What it is given must outlive it, and it must not move. */
void mc_inference_init(mc_inference *inference, const mc_protocol *protocol, const mc_registered *model,
                       mc_budget *budget, size_t threads);
void mc_inference_free(mc_inference *inference);

/* Refuses a body of this size, if it can be seen not to fit. Calling it is optional, and then binding. */
mc_status mc_inference_expect(mc_inference *inference, size_t bytes);
/* Appends to the body. */
mc_status mc_inference_receive(mc_inference *inference, const char *bytes, size_t size);
void mc_inference_free_body(mc_inference *inference);

/* Runs stages on this thread for as long as the cost is cheap. */
void mc_inference_run_cheap(mc_inference *inference, mc_thread_context *thread);

/* Runs a part. Returns false once the stage has no part left to start. Thread-safe. */
bool mc_inference_step(mc_inference *inference, mc_thread_context *thread);
/* Ends the stage, and goes on as mc_inference_run_cheap does. */
void mc_inference_advance(mc_inference *inference, mc_thread_context *thread);

/* No more parts will start, and `reason` will be the problem. Safe on any thread at any time. */
void mc_inference_abandon(mc_inference *inference, mc_problem_kind reason);
/* Cuts running parts short. Safe alongside steps, but not alongside a change of stage. */
void mc_inference_interrupt(mc_inference *inference);
/* Makes it done, if it is not: it must have a problem, or be abandoned. Frees all but the answer. */
void mc_inference_conclude(mc_inference *inference);

/* For protocols. Reads the body's first `size` bytes as one JSON object, and leaves inputs.json over them. */
mc_status mc_inference_read_object(mc_inference *inference, size_t size, mc_json_member_reader *read_member,
                                   void *context);
