/* The file of names that `classes` or `features` gives. */
#pragma once

#include "core/base/names.h"

/* Appends one name a line, and refuses a name that is there twice. Blank lines, a byte-order mark and the
 * spaces around a name are ignored. `encoding` is NULL for UTF-8. */
mc_status mc_names_read(const char *path, const char *encoding, const char *what, mc_names *names,
                        mc_error *error);
/* The same, where `what` is "class". */
mc_status mc_classes_read(const char *path, const char *encoding, mc_names *classes, mc_error *error);

/* New names may replace a model's `own`, but none of its own may move to another class. */
mc_status mc_classes_check_renaming(const char *path, const mc_names *given, const mc_names *own,
                                    mc_error *error);
