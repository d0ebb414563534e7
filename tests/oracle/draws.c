#include "tests/oracle/draws.h"

#include <assert.h>
#include <math.h>

double oracle_entropy_term(double p) {
    return p > 0 ? -p * log(p) : 0;
}

oracle_statistics oracle_statistics_of(const float *draws, size_t samples, size_t stride, size_t classes) {
    assert(classes <= ORACLE_MAX_CLASSES);
    oracle_statistics found = {0};
    double count = (double)samples, square[ORACLE_MAX_CLASSES] = {0}, votes[ORACLE_MAX_CLASSES] = {0};
    for (size_t sample = 0; sample < samples; sample++) {
        const float *draw = draws + sample * stride;
        size_t best = 0;
        for (size_t c = 0; c < classes; c++) {
            found.mean[c] += draw[c] / count;
            square[c] += (double)draw[c] * draw[c] / count;
            found.expected_entropy += oracle_entropy_term(draw[c]) / count;
            best = draw[c] > draw[best] ? c : best;
        }
        votes[best]++;
    }
    double most_votes = 0;
    for (size_t c = 0; c < classes; c++) {
        found.std[c] = sqrt(fmax(0, square[c] - found.mean[c] * found.mean[c]));
        found.predictive_entropy += oracle_entropy_term(found.mean[c]);
        most_votes = fmax(most_votes, votes[c]);
    }
    found.variation_ratio = 1 - most_votes / count;
    return found;
}
