#include "core/scoring/cases.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "core/base/floats.h"

/* The bits of floats that are not negative rise with them, so their first bits make ordered bins. */
enum { MOST_LISTED = 1 << 17, DROPPED_BITS = 12, BINS = 1 << (31 - DROPPED_BITS) };

typedef struct {
    float uncertainty, loss;
} listed_case;

static void add_to_tie(mc_tie *tie, listed_case added) {
    tie->uncertainty = fmax(tie->uncertainty, added.uncertainty);
    tie->count++;
    tie->loss_sum += added.loss;
}

static void add_to_bin(mc_cases *cases, listed_case added) {
    uint32_t bits;
    memcpy(&bits, &added.uncertainty, sizeof bits);
    add_to_tie(&cases->ties[bits >> DROPPED_BITS], added);
}

static void move_to_bins(mc_cases *cases) {
    cases->ties = calloc(BINS, sizeof *cases->ties); /* few of its pages are ever touched */
    cases->failed |= !cases->ties;
    const listed_case *list = (const listed_case *)cases->list.data;
    for (size_t i = 0; cases->ties && i < cases->list.size / sizeof *list; i++)
        add_to_bin(cases, list[i]);
    mc_buffer_free(&cases->list);
}

void mc_cases_add(mc_cases *cases, double uncertainty, double loss) {
    listed_case added = {uncertainty > 0 ? (float)uncertainty : 0, (float)loss};
    if (cases->bounded && cases->count == MOST_LISTED)
        move_to_bins(cases);
    cases->count++;
    if (cases->ties) {
        add_to_bin(cases, added);
    } else if (!cases->failed) {
        mc_buffer_append(&cases->list, &added, sizeof added);
        cases->failed = cases->list.failed;
    }
}

void mc_cases_free(mc_cases *cases) {
    mc_buffer_free(&cases->list);
    free(cases->ties);
    cases->ties = NULL;
}

bool mc_cases_sort(mc_cases *cases) {
    if (cases->failed)
        return false;
    if (cases->ties) {
        for (size_t bin = 0; bin < BINS; bin++)
            if (cases->ties[bin].count > 0)
                cases->ties[cases->tie_count++] = cases->ties[bin];
        return true;
    }
    listed_case *list = (listed_case *)cases->list.data;
    size_t count = cases->list.size / sizeof *list;
    if (count == 0)
        return true;
    cases->ties = calloc(count, sizeof *cases->ties);
    if (!cases->ties)
        return false;
    qsort(list, count, sizeof *list, mc_floats_compare); /* by the first member */
    for (size_t i = 0; i < count; i++) {
        cases->tie_count += i == 0 || list[i].uncertainty != list[i - 1].uncertainty;
        add_to_tie(&cases->ties[cases->tie_count - 1], list[i]);
    }
    return true;
}

double mc_cases_auroc(const mc_cases *cases) {
    double with_loss = 0, without = 0, pairs_in_order = 0;
    for (size_t i = 0; i < cases->tie_count; i++) {
        const mc_tie *tie = &cases->ties[i];
        double tied_without = tie->count - tie->loss_sum;
        pairs_in_order += tie->loss_sum * (without + tied_without / 2);
        without += tied_without;
        with_loss += tie->loss_sum;
    }
    return with_loss > 0 && without > 0 ? pairs_in_order / (with_loss * without) : NAN;
}

void mc_cut_advance(mc_cut *cut, const mc_cases *cases, double share) {
    double wanted = fmax(round(share * cases->count), 1);
    while (cut->ties < cases->tie_count && cut->kept < wanted) {
        const mc_tie *tie = &cases->ties[cut->ties++];
        cut->threshold = tie->uncertainty;
        cut->kept += tie->count;
        cut->loss_sum += tie->loss_sum;
    }
}
