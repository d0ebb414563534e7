/* How the library reports failure: a status for programs and a message for people. */
#pragma once

typedef enum {
    MC_OK,
    MC_INVALID,     /* the file, input or argument is wrong */
    MC_UNSUPPORTED, /* it is right, but mcdrop can't run it */
    MC_TOO_LARGE,   /* past a stated limit */
    MC_NO_MEMORY,
    MC_IO,
    MC_NOT_FINITE, /* the model's output is infinite or NaN for this input */
    MC_CANCELLED,
} mc_status;

/* The message may quote a user's bytes: escape it for wherever it is written. It names a setting as
 * {@name}, for the program to spell as its users give settings. */
typedef struct {
    mc_status status;
    char message[4096];
} mc_error;

/* Replaces the error. The arguments may include error->message itself, to add context. */
void mc_error_set(mc_error *error, mc_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sets the error and yields `status`. A macro, so that static analysis sees the value. */
#define mc_fail(error, status, ...) (mc_error_set(error, status, __VA_ARGS__), (status))

#define mc_fail_memory(error) mc_fail(error, MC_NO_MEMORY, "out of memory")

/* Returns from the calling function when `call` gives anything but MC_OK. */
#define MC_TRY(call)                                                                                         \
    do {                                                                                                     \
        mc_status tried_ = (call);                                                                           \
        if (tried_ != MC_OK)                                                                                 \
            return tried_;                                                                                   \
    } while (0)
