#include "config/model_folder.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/table.h"
#include "core/base/decode.h"
#include "core/base/file.h"
#include "core/base/sizes.h"
#include "core/json/guard.h"

#define MANIFEST "mcdrop.json"
#define FORMAT "mcdrop-model"
enum { NEWEST_VERSION = 1, MAX_MANIFEST_BYTES = 64 << 20 };

bool mc_is_model_folder(const char *path) {
    char manifest[PATH_MAX];
    snprintf(manifest, sizeof manifest, "%s/" MANIFEST, path);
    return access(manifest, F_OK) == 0;
}

static mc_status parse(mc_model_folder *folder, mc_buffer *file, mc_error *error) {
    const char *path;
    MC_TRY(mc_folder_locate(&folder->files, MANIFEST, &path, error));
    MC_TRY(mc_file_read(path, MAX_MANIFEST_BYTES, file, error));
    size_t mark = mc_byte_order_mark(file->data);
    json_error_t fault;
    folder->document = json_loadb(file->data + mark, file->size - mark, JSON_REJECT_DUPLICATES, &fault);
    if (!folder->document)
        return mc_fail(error, MC_INVALID, "line %d, column %d: %s", fault.line, fault.column, fault.text);
    const char *format = json_string_value(json_object_get(folder->document, "format"));
    json_int_t version = json_integer_value(json_object_get(folder->document, "version"));
    if (!format || strcmp(format, FORMAT) != 0 || version < 1)
        return mc_fail(error, MC_INVALID, "it needs \"format\": \"" FORMAT "\" and \"version\": %d",
                       NEWEST_VERSION);
    if (version > NEWEST_VERSION)
        return mc_fail(error, MC_UNSUPPORTED,
                       "it has version %lld, and this mcdrop reads up to %d; upgrade mcdrop",
                       (long long)version, NEWEST_VERSION);
    return MC_OK;
}

/* The settings that describe a model are those that `inspect` shares with `serve`, and its name. */
static bool describes_model(const mc_setting *row) {
    if (row->offset == offsetof(mc_settings, config))
        return false;
    return ((row->commands & MC_INSPECT) && (row->commands & MC_SERVE)) ||
           row->offset == offsetof(mc_settings, name);
}

static bool names_file(const mc_setting *row) {
    return row->value && (strstr(row->value, "FILE") || strstr(row->value, "PATH"));
}

/* Replaces a member's name, which may come after "KEY=", with its path. */
static mc_status locate(mc_folder *files, char **entry, bool has_key, mc_error *error) {
    const char *equals = has_key ? strrchr(*entry, '=') : NULL, *name = equals ? equals + 1 : *entry, *path;
    MC_TRY(mc_folder_locate(files, name, &path, error));
    char *located;
    if (asprintf(&located, "%.*s%s", (int)(name - *entry), *entry, path) < 0)
        return mc_fail_memory(error);
    free(*entry);
    *entry = located;
    return MC_OK;
}

/* Lets the folder's value of a setting stand. */
static mc_status adopt(mc_model_folder *folder, const mc_setting *row, mc_error *error) {
    void *field = (char *)&folder->own + row->offset;
    if (names_file(row) && row->type == MC_SETTING_LIST) {
        mc_names *list = field;
        for (size_t i = 0; i < list->count; i++)
            MC_TRY(locate(&folder->files, &list->items[i], strchr(row->value, '='), error));
    } else if (names_file(row)) {
        MC_TRY(locate(&folder->files, field, false, error));
    }
    mc_setting_borrow(row, &folder->own, &folder->settings);
    return MC_OK;
}

static mc_status read_settings(mc_model_folder *folder, json_t *keys, mc_error *error) {
    static const char *const others[] = {"format", "version", "inputs", "targets"};
    for (size_t i = 0; i < MC_COUNT(others); i++)
        json_object_del(keys, others[i]);
    MC_TRY(mc_settings_read_json(~0U, keys, &folder->own, error));
    if (!folder->own.model)
        return mc_fail(error, MC_INVALID, "it needs the key \"model\", with the name of the model's file");
    for (const mc_setting *row = mc_setting_table; row->name; row++) {
        if (!mc_setting_given_at(&folder->own, row->offset))
            continue;
        if (!describes_model(row))
            return mc_fail(error, MC_INVALID,
                           "\"%s\" does not describe the model; give it as a flag, or in --config",
                           row->name);
        bool is_overridden = row->offset != offsetof(mc_settings, model) &&
                             mc_setting_given_at(&folder->settings, row->offset);
        /* So `calibrate` does not need the calibration that it is about to write. */
        bool applies = (row->commands & folder->settings.command) || !names_file(row);
        if (applies && !is_overridden)
            MC_TRY(adopt(folder, row, error));
    }
    return MC_OK;
}

static mc_status read_manifest(mc_model_folder *folder, mc_error *error) {
    mc_buffer file = {0};
    mc_status status = parse(folder, &file, error);
    mc_buffer_free(&file);
    MC_TRY(status);
    json_t *keys = json_copy(folder->document);
    status = keys ? read_settings(folder, keys, error) : mc_fail_memory(error);
    json_decref(keys);
    return status;
}

mc_status mc_model_folder_open(mc_model_folder *folder, const mc_settings *settings, mc_error *error) {
    *folder = (mc_model_folder){.settings = *settings};
    MC_TRY(mc_folder_open(&folder->files, settings->model, error));
    mc_json_guard_begin();
    mc_status status = mc_json_guard_end(read_manifest(folder, error), error);
    if (status != MC_OK)
        return mc_fail(error, status, "%s/" MANIFEST ": %s", folder->files.path, error->message);
    return MC_OK;
}

void mc_model_folder_close(mc_model_folder *folder) {
    mc_settings_free(&folder->own);
    json_decref(folder->document);
    mc_folder_close(&folder->files);
}

/* Whether the file is at this path, or holds the external weights of a model there. */
static bool is_at(const struct stat *file, const char *path) {
    const char *const endings[] = {"", ".data"};
    for (size_t i = 0; i < MC_COUNT(endings); i++) {
        char whole[PATH_MAX];
        struct stat other;
        snprintf(whole, sizeof whole, "%s%s", path, endings[i]);
        if (stat(whole, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino)
            return true;
    }
    return false;
}

bool mc_model_folder_needs(const mc_settings *settings, const struct stat *file) {
    if (!settings->model || !mc_is_model_folder(settings->model))
        return false;
    mc_model_folder folder;
    mc_error error;
    bool is_needed = mc_model_folder_open(&folder, settings, &error) != MC_OK; /* it may be, then */
    const json_t *inputs = json_object_get(folder.document, "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const json_t *name = json_object_get(json_object_get(json_array_get(inputs, i), "text"), "tokenizer");
        if (json_is_string(name))
            mc_folder_has(&folder.files, json_string_value(name));
    }
    for (size_t i = 0; i < folder.files.used.count; i++)
        is_needed |= is_at(file, folder.files.used.items[i]);
    mc_model_folder_close(&folder);
    return is_needed;
}
