/* What older versions of Unicode said. `tokenizers` classes characters for BERT by Unicode 8, and takes its
 * normal forms from Unicode 9, so it leaves later characters as they are. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <utf8proc.h>

/* Right for punctuation, nonspacing marks and controls, which is all that BERT asks. */
utf8proc_category_t mc_unicode_8_category(int32_t code);
/* Right for marks and for characters that decompose. */
bool mc_is_in_unicode_9(int32_t code);
