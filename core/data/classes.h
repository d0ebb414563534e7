/* The file of --classes: a name a line. Thread-safe. */
#pragma once

#include "core/base/names.h"

/* Appends at least one name. A byte-order mark, blank lines and the space around a name are passed over. Free
 * the names even after a failure. */
mc_status mc_classes_read(const char *path, mc_names *classes, mc_error *error);
