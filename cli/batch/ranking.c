#include "cli/batch/ranking.h"

#include <stdlib.h>

static bool is_below(const mc_ranked *a, const mc_ranked *b) {
    return a->score != b->score ? a->score < b->score : a->row > b->row;
}

/* Both move a hole in the heap to where `entry` belongs. */
static size_t sift_up(mc_ranked *heap, size_t hole, const mc_ranked *entry) {
    for (; hole > 0 && is_below(entry, &heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    return hole;
}

static size_t sift_down(mc_ranked *heap, size_t count, const mc_ranked *entry) {
    size_t hole = 0;
    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        child += child + 1 < count && is_below(&heap[child + 1], &heap[child]);
        if (!is_below(&heap[child], entry))
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    return hole;
}

mc_status mc_ranking_offer(mc_ranking *ranking, double score, size_t row, mc_buffer **text, mc_error *error) {
    mc_ranked entry = {.score = score, .row = row};
    bool grows = ranking->count < ranking->limit;
    if (grows)
        mc_buffer_append(&ranking->heap, &entry, sizeof entry);
    if (ranking->heap.failed)
        return mc_fail_memory(error);
    mc_ranked *heap = (mc_ranked *)ranking->heap.data;
    *text = NULL;
    if (!grows && !is_below(&heap[0], &entry))
        return MC_OK;
    if (!grows)
        mc_buffer_free(&heap[0].text);
    size_t hole = grows ? sift_up(heap, ranking->count++, &entry) : sift_down(heap, ranking->count, &entry);
    heap[hole] = entry;
    *text = &heap[hole].text;
    return MC_OK;
}

static int compare_descending(const void *left, const void *right) {
    return is_below(left, right) - is_below(right, left);
}

const mc_ranked *mc_ranking_sort(mc_ranking *ranking) {
    if (ranking->count)
        qsort(ranking->heap.data, ranking->count, sizeof(mc_ranked), compare_descending);
    return (const mc_ranked *)ranking->heap.data;
}

void mc_ranking_free(mc_ranking *ranking) {
    for (size_t i = 0; i < ranking->count; i++)
        mc_buffer_free(&((mc_ranked *)ranking->heap.data)[i].text);
    mc_buffer_free(&ranking->heap);
}
