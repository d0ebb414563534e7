/* A summary of the rows that a model was trained on, by which `calibrate` knows them again: in any order, in
 * another file format, or among other rows. Models store it, so its text and the hash of a row never change.
 * Thread-safe.
 *
 * The text is "ROWS REPEATED SUM HASHES". REPEATED counts the rows that equal another. SUM is the sum of all
 * the rows' hashes, in hexadecimal. HASHES is the smallest 4,096 different ones, or all, ascending, as eight
 * hexadecimal digits each. Hashes are uniform, so those are a random sample of the rows. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/data/reader.h"

/* Appends a uint32_t for each row. The rows must be of one size. */
void mc_fingerprint_hash_rows(const mc_rows *rows, mc_buffer *hashes);

/* Appends the text for the rows of these hashes, which it sorts. */
void mc_fingerprint_write(mc_buffer *hashes, mc_buffer *text);

/* Refuses the rows of `hashes` if more of them are in `fingerprint` than new rows would be by chance. */
mc_status mc_fingerprint_check(const char *fingerprint, const mc_buffer *hashes, mc_error *error);
