/* What /predict shares with its forms and with the platforms' routes. */
#pragma once

#include "server/api/inference.h"

/* Opens a body of any kind, and JSON with `open_json`. Its first bytes tell the kind, whatever the content
 * type says, except that a form needs its boundary from there. */
mc_status mc_predict_open_any(mc_inference *inference, mc_status (*open_json)(mc_inference *inference));
mc_status mc_predict_open_npy(mc_inputs *inputs, const char *bytes, size_t size);
mc_status mc_predict_open_form(mc_inference *inference);

/* The members of each input's object, and `between` to close one object and open the next. */
void mc_predict_write_inputs(const mc_inference *inference, size_t first, size_t end, const char *between,
                             mc_buffer *out);
