/* The files of a folder of data. Thread-safe. */
#pragma once

#include "core/base/names.h"
#include "core/data/source.h"

/* Appends the names in a folder, without hidden ones, in natural order: 2.png before 10.png. */
mc_status mc_list_folder(const char *path, mc_names *names, mc_error *error);

/* In any letter case. `extensions` are without their dots, and end with NULL. */
bool mc_has_extension(const char *path, const char *const *extensions);

/* By its extension. Formats that can't be read count too, so that such a file is refused and not skipped. */
bool mc_names_an_image(mc_text name);

/* A file's name without its folder and extension. */
mc_text mc_path_stem(const char *path);

/* Sets `path` to where a name in a data file points: beside that file if it is there, or else from the
 * current folder. */
mc_status mc_path_from(const char *data_file, mc_text name, mc_buffer *path, mc_error *error);
