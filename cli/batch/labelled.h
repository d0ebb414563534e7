/* The rows of --data, with the labels of each of the model's outputs: in the same file, or in those of
 * --labels and --output-labels. A vector's labels are kept, and matched with the rows at the end. A map's are
 * masks, which are read with their rows and not kept. Not thread-safe. */
#pragma once

#include "config/settings.h"
#include "core/data/reader.h"
#include "core/truth/masks.h"

/* A file of labels, or a folder of masks. */
typedef struct {
    const char *path;
    mc_label_group groups[MC_MAX_OUTPUTS];
    mc_reader *reader; /* NULL for a folder */
    bool has_masks;    /* so it is read in step with the data */
    mc_names files;    /* of a folder */
    mc_index stems;
} mc_label_file;

/* Start from {0}. */
typedef struct {
    bool labels_optional; /* set it to allow data without labels, unless a setting says where they are */
    mc_reader *reader;
    size_t output_count, rows_read;
    mc_label_group groups[MC_MAX_OUTPUTS]; /* those in the data's own file */
    mc_label_file *files;                  /* [file_count] */
    size_t file_count;
    mc_labels labels[MC_MAX_OUTPUTS];
    mc_mask_rules *rules; /* [output_count], with each output's form */
} mc_labelled;

/* `model` and `forms` are NULL for training, which has one output. Close it even after a failure. */
mc_status mc_labelled_open(mc_labelled *data, const mc_settings *settings, const mc_model *model,
                           const mc_output_form *forms, mc_error *error);
void mc_labelled_close(mc_labelled *data);

/* As mc_reader_next. It appends to `masks` an mc_mask for each output that is a map. */
mc_status mc_labelled_next(mc_labelled *data, mc_rows *rows, mc_buffer *masks, bool *ended, mc_error *error);
/* Frees each mask, and empties the list. */
void mc_masks_clear(mc_buffer *masks);

/* After the last row: joins the kept labels to the rows by id if both files have ids, and otherwise pairs
 * them in order. */
mc_status mc_labelled_align(mc_labelled *data, size_t rows, const mc_ids *ids, mc_error *error);
