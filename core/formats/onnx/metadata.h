/* mcdrop's own entries among an ONNX model's metadata. Users store these files, so every later release must
 * read what this one writes. */
#pragma once

#include "core/formats/import.h"
#include "onnx.pb-c.h"

#define MC_ONNX_FORMAT_1 "1" /* also assumed when the file has none */
#define MC_ONNX_FORMAT_2 "2" /* the network needs its preprocessing */

#define MC_ONNX_FORMAT_KEY "mcdrop.format"
#define MC_ONNX_NAME_KEY "mcdrop.name"
#define MC_ONNX_TASK_KEY "mcdrop.task"                   /* as `task` spells it */
#define MC_ONNX_CLASSES_KEY "mcdrop.classes"             /* a JSON array of strings */
#define MC_ONNX_FEATURES_KEY "mcdrop.features"           /* the same */
#define MC_ONNX_PREPROCESSING_KEY "mcdrop.preprocessing" /* the "inputs" and "targets" of a model folder */
#define MC_ONNX_TARGETS_KEY "mcdrop.targets"             /* the same, for the outputs of a regression */
#define MC_ONNX_TRAINING_ROWS_KEY "mcdrop.training_rows" /* see core/data/fingerprint.h */
#define MC_ONNX_DETECTOR_KEY "mcdrop.detector"           /* see core/ood/detector.h */

/* Fills in the import from those entries. */
mc_status mc_onnx_read_metadata(const Onnx__Model *model, mc_import *import);

/* Gives *text, from malloc, as the value of a list of names. They must be UTF-8. */
mc_status mc_onnx_encode_names(const mc_names *names, char **text, mc_error *error);
