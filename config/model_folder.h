/* A model folder: mcdrop.json and the files that it names. docs/model-folder.md describes the format. */
#pragma once

#include <jansson.h>
#include <sys/stat.h>

#include "config/settings.h"
#include "core/base/folder.h"

typedef struct {
    mc_folder files;
    json_t *document;
    mc_settings own;      /* from its keys, with the paths of its files */
    mc_settings settings; /* the user's, with what they leave unset from `own`; it borrows from both */
} mc_model_folder;

/* Whether the path is that of a folder with mcdrop.json. */
bool mc_is_model_folder(const char *path);

/* Opens settings->model. Close the folder even after a failure. */
mc_status mc_model_folder_open(mc_model_folder *folder, const mc_settings *settings, mc_error *error);
void mc_model_folder_close(mc_model_folder *folder);

/* Whether settings->model is a model folder that this command reads the file from, so it must not write it.
 */
bool mc_model_folder_needs(const mc_settings *settings, const struct stat *file);
