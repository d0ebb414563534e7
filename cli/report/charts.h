/* The report's charts, as inline SVG. Private to cli/report. */
#pragma once

#include "core/base/buffer.h"
#include "core/scoring/scores.h"

/* Each appends <figure> elements, for those curves and histograms that the scores have. */
void mc_chart_curves(const mc_scores *scores, mc_buffer *out);
void mc_chart_histograms(const mc_scores *scores, mc_buffer *out);
