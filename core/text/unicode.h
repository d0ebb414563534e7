/* Classes of characters, letter case and the normal forms, over utf8proc. */
#pragma once

#include "core/text/chars.h"

bool mc_is_whitespace(int32_t code); /* the property White_Space */
bool mc_is_letter(int32_t code);     /* \p{L} */
bool mc_is_number(int32_t code);     /* \p{N} */
bool mc_is_word(int32_t code);       /* \w, as Unicode defines it for regular expressions */
bool mc_is_ascii_punctuation(int32_t code);

/* `tokenizers` takes these four from the tables of an old Unicode, and models were trained with that. */
bool mc_is_bert_punctuation(int32_t code);
bool mc_is_bert_control(int32_t code);
bool mc_is_nonspacing_mark(int32_t code);
bool mc_is_mark(int32_t code);

/* These append to an array of mc_char. With `final_sigma`, Σ becomes ς at the end of a word, as in Python. */
void mc_lowercase(mc_chars text, bool final_sigma, mc_buffer *out);
void mc_normal_form(mc_chars text, bool compatibility, bool compose, mc_buffer *out);
