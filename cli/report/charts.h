/* The report's charts, as inline SVG. Private to cli/report. */
#pragma once

#include <jansson.h>

#include "core/base/buffer.h"

/* Each appends <figure> elements, for those curves and histograms that `result` has. */
void mc_chart_curves(json_t *result, mc_buffer *out);
void mc_chart_histograms(json_t *result, mc_buffer *out);
