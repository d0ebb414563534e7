/* Scans text that is mostly numbers, a vector at a time. Thread-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/json/cpu.h"

enum { MC_RUN_NUMBERS = 256, MC_RUN_SLACK = 80 };

/* What stands between two numbers: its first 8 bytes, each XORed with '0', which no gap holds. So a gap of
 * under 8 bytes is equal to the same text only. */
typedef uint64_t mc_gap;
#define MC_GAP_UNKNOWN ((mc_gap)0)
#define MC_GAP_IMPOSSIBLE ((mc_gap)('1' ^ '0'))

/* Numbers that follow one another in a text. */
typedef struct {
    float values[MC_RUN_NUMBERS];
    mc_gap gaps[MC_RUN_NUMBERS];                       /* after each; unknown for the last */
    uint16_t edges[2 * MC_RUN_NUMBERS + MC_RUN_SLACK]; /* where each starts, and where it ends */
} mc_run;

typedef struct {
    size_t commas;
    ptrdiff_t depth; /* opening less closing brackets */
    const char *end; /* of what was counted */
} mc_marks;

typedef struct {
    /* Reads the number at `text` and some after it, as mc_json_scan_float would, and returns how many: up to
     * `most`. It stops before anything that has a number's characters and is not a finite number. It may
     * return 0 for a number of thousands of digits. *end must be readable, and no part of a number. */
    size_t (*read_run)(const char *text, const char *end, size_t most, mc_run *run);
    /* It stops early at a '"' or a '}', which no tensor has. */
    mc_marks (*count_marks)(const char *text, const char *end);
} mc_scanner;

extern const mc_scanner mc_scanner_portable, mc_scanner_avx2;

/* The fastest that this CPU can run. */
static inline const mc_scanner *mc_scanner_best(void) {
    return MC_BEST_BUILD(mc_scanner);
}

static inline size_t mc_run_start(const mc_run *run, size_t index) {
    return run->edges[2 * index];
}

static inline size_t mc_run_end(const mc_run *run, size_t index) {
    return run->edges[2 * index + 1];
}
