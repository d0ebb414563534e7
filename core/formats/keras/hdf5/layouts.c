#include "core/formats/keras/hdf5/layouts.h"

#include <stdio.h>
#include <string.h>

#include "core/formats/sniff.h"

static bool has_attribute(const mc_hdf5_sender *sender, hid_t object, const char *name) {
    return sender->h5.H5Aexists(object, name) > 0;
}

static bool has_member(const mc_hdf5_sender *sender, hid_t group, const char *name) {
    return sender->h5.H5Lexists(group, name, H5P_DEFAULT) > 0;
}

static mc_status visit(mc_hdf5_sender *sender, hid_t file, H5L_iterate_t visitor) {
    if (sender->h5.H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, visitor, sender) == 0)
        return MC_OK;
    return sender->error.status != MC_OK ? sender->error.status : mc_hdf5_fail_damaged(sender, "its groups");
}

static herr_t refuse_link(hid_t file, const char *path, const H5L_info_t *link, void *context) {
    (void)file;
    mc_hdf5_sender *sender = context;
    if (link->type == H5L_TYPE_HARD)
        return 0;
    mc_error_set(&sender->error, MC_UNSUPPORTED,
                 "'%.200s' is a link to another place or file, which Keras never writes; " MC_HDF5_ADVICE,
                 path);
    return 1;
}

/* Keras 2 on Windows wrote backslashes into the names. */
static bool is_training_state(const char *path) {
    for (; *path; path += strspn(path, "/\\")) {
        size_t length = strcspn(path, "/\\");
        if ((length == strlen("optimizer") && !strncmp(path, "optimizer", length)) ||
            (length == strlen("metrics") && !strncmp(path, "metrics", length)))
            return true;
        path += length;
    }
    return false;
}

static herr_t send_unless_training_state(hid_t file, const char *path, const H5L_info_t *link, void *sender) {
    if (refuse_link(file, path, link, sender))
        return 1;
    return !is_training_state(path) && mc_hdf5_send_array(sender, file, path) != MC_OK;
}

mc_status mc_hdf5_send_zipped_weights(mc_hdf5_sender *sender, hid_t file) {
    mc_hdf5_send_text(MC_HDF5_BY_PATH, "");
    return visit(sender, file, send_unless_training_state);
}

static mc_status send_attribute(mc_hdf5_sender *sender, hid_t object, const char *name,
                                mc_hdf5_record_kind kind) {
    if (!has_attribute(sender, object, name))
        return MC_OK;
    mc_names text = {0};
    MC_TRY(mc_hdf5_read_strings(sender, object, name, &text));
    if (text.count == 1)
        mc_hdf5_send_text(kind, text.items[0]);
    mc_names_free(&text);
    return MC_OK;
}

/* A list beyond 64 kB is split into NAME0, NAME1 and so on. */
static mc_status read_list(mc_hdf5_sender *sender, hid_t group, const char *name, mc_names *list) {
    if (has_attribute(sender, group, name))
        return mc_hdf5_read_strings(sender, group, name, list);
    for (unsigned number = 0;; number++) {
        char part[32];
        snprintf(part, sizeof part, "%s%u", name, number);
        if (!has_attribute(sender, group, part))
            return MC_OK;
        MC_TRY(mc_hdf5_read_strings(sender, group, part, list));
    }
}

static mc_status send_layer(mc_hdf5_sender *sender, hid_t layers, const char *name) {
    hid_t group = sender->h5.H5Oopen(layers, name, H5P_DEFAULT);
    if (group < 0)
        return mc_hdf5_fail_damaged(sender, name);
    mc_hdf5_send_text(MC_HDF5_OWNER, name);
    mc_names weights = {0};
    MC_TRY(read_list(sender, group, "weight_names", &weights));
    for (size_t i = 0; i < weights.count; i++)
        MC_TRY(mc_hdf5_send_array(sender, group, weights.items[i]));
    mc_names_free(&weights);
    sender->h5.H5Oclose(group);
    return MC_OK;
}

static bool has_listed_weights(const mc_hdf5_sender *sender, hid_t file) {
    return has_attribute(sender, file, "layer_names") || has_attribute(sender, file, "layer_names0") ||
           has_member(sender, file, "model_weights");
}

static bool has_weights_by_path(const mc_hdf5_sender *sender, hid_t file) {
    return has_member(sender, file, "vars") || has_member(sender, file, "layers");
}

static mc_status refuse_other_file(mc_hdf5_sender *sender) {
    return mc_fail(&sender->error, MC_UNSUPPORTED,
                   "this is an HDF5 file, but it holds no Keras model; from Keras, " MC_ADVICE_SAVE_KERAS);
}

/* `layers` is the name of the group that lists them. */
static mc_status send_listed_weights(mc_hdf5_sender *sender, hid_t file, const char *layers) {
    hid_t group = sender->h5.H5Oopen(file, layers, H5P_DEFAULT);
    if (group < 0)
        return mc_hdf5_fail_damaged(sender, layers);
    MC_TRY(send_attribute(sender, file, "training_config", MC_HDF5_TRAINING_CONFIG));
    hid_t writer = has_attribute(sender, file, "keras_version") ? file : group;
    MC_TRY(send_attribute(sender, writer, "keras_version", MC_HDF5_VERSION));
    MC_TRY(send_attribute(sender, writer, "backend", MC_HDF5_BACKEND));
    mc_names names = {0};
    MC_TRY(read_list(sender, group, "layer_names", &names));
    for (size_t i = 0; i < names.count; i++)
        MC_TRY(send_layer(sender, group, names.items[i]));
    mc_names_free(&names);
    return MC_OK;
}

mc_status mc_hdf5_send_whole_model(mc_hdf5_sender *sender, hid_t file) {
    MC_TRY(visit(sender, file, refuse_link));
    if (has_attribute(sender, file, "model_config")) {
        MC_TRY(send_attribute(sender, file, "model_config", MC_HDF5_CONFIG));
        return send_listed_weights(sender, file, "model_weights");
    }
    if (!has_listed_weights(sender, file) && !has_weights_by_path(sender, file))
        return refuse_other_file(sender);
    return mc_fail(
        &sender->error, MC_UNSUPPORTED,
        "this file holds weights without an architecture, as model.save_weights() writes them. Give the "
        "JSON of model.to_json() with {@architecture}; or build the model in Keras, call "
        "load_weights(), then " MC_ADVICE_SAVE_KERAS);
}

mc_status mc_hdf5_send_any_weights(mc_hdf5_sender *sender, hid_t file) {
    MC_TRY(visit(sender, file, refuse_link));
    if (has_listed_weights(sender, file))
        return send_listed_weights(sender, file,
                                   has_member(sender, file, "model_weights") ? "model_weights" : "/");
    return has_weights_by_path(sender, file) ? mc_hdf5_send_zipped_weights(sender, file)
                                             : refuse_other_file(sender);
}
