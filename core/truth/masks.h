/* Masks: the right answers for a map, one input's at a time. Not thread-safe. */
#pragma once

#include "core/data/targets.h"
#include "core/truth/form.h"

/* A mask as its file has it. Start from {0}. */
typedef struct {
    mc_shape shape;
    mc_buffer values; /* float */
    bool has_classes; /* the file had names, and the values are already the numbers of their classes */
    bool is_picture;
    char place[256]; /* for messages */
} mc_mask;

void mc_mask_free(mc_mask *mask);

/* What one output's masks mean. */
typedef struct {
    mc_output_form form;
    mc_class_finder classes;
    double unlabelled; /* the label of a position that has none */
    bool saw_one, saw_white;
} mc_mask_rules;

/* Free the rules even after a failure. */
mc_status mc_mask_rules_init(mc_mask_rules *rules, mc_output_form form, double unlabelled, mc_error *error);
void mc_mask_rules_free(mc_mask_rules *rules);

/* Reads a PNG or .npy file. */
mc_status mc_mask_read_file(const char *path, mc_mask *mask, mc_error *error);
/* Takes the only row out of `labels`: the mask itself, or the name of its file. */
mc_status mc_mask_take(const mc_mask_rules *rules, mc_labels *labels, mc_mask *mask, mc_error *error);

/* Replaces `truth` with the right answers, as core/truth/form.h has them, for positions of this shape. A
 * picture of another size is resized if `may_resize`. */
mc_status mc_mask_truth(mc_mask_rules *rules, const mc_mask *mask, const mc_shape *positions, bool may_resize,
                        mc_buffer *truth, mc_error *error);
