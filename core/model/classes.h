/* The file of class names that --classes gives. */
#pragma once

#include "core/base/names.h"

/* Appends one name a line. Blank lines, a byte-order mark and the spaces around a name are ignored. */
mc_status mc_classes_read(const char *path, mc_names *classes, mc_error *error);
