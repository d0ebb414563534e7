/* Keeps the texts of the rows with the highest scores; of equal ones, the earliest. Not thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

typedef struct {
    double score;
    size_t row;
    mc_buffer text;
} mc_ranked;

/* Start from {.limit = N}. */
typedef struct {
    size_t limit, count;
    mc_buffer heap; /* mc_ranked[count], the least first */
} mc_ranking;

/* Offer rows in order. `text` gets an empty buffer for the row's text, or NULL if the row is not kept. */
mc_status mc_ranking_offer(mc_ranking *ranking, double score, size_t row, mc_buffer **text, mc_error *error);
/* The `count` rows, highest first. No more may be offered. */
const mc_ranked *mc_ranking_sort(mc_ranking *ranking);
void mc_ranking_free(mc_ranking *ranking);
