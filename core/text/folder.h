/* Makes one tokenizer.json of a Hugging Face folder's files, as `transformers` does when it loads them. */
#pragma once

#include "core/text/fields.h"

/* Release the document with json_decref, even after a failure. */
mc_status mc_tokenizer_files_read(const mc_tokenizer_files *files, json_t **document, mc_error *error);
