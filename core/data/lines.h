/* Tells the rows of a CSV file from the lines that are skipped, so that no row is lost: not one that begins
 * like a comment, and not one that follows a stray quote. Private to core/data. */
#pragma once

#include "core/data/layout.h"

/* Whether the line is a comment. One that begins with "# " is still a row if it has all the columns. */
mc_status mc_line_is_comment(mc_layout *layout, mc_text line, bool *is_comment, mc_error *error);

/* Splits `line`, the last that `source` gave, into layout->records. A quoted cell may take further lines, but
 * never lines that are rows themselves. */
mc_status mc_line_split(mc_layout *layout, mc_text line, mc_source *source, mc_error *error);
