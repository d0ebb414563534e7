/* Reads the three sources of settings, the strongest first: a weaker one only fills what is still unset. */
#include "config/settings.h"

#include <ctype.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/load.h"
#include "config/machine.h"
#include "config/platform.h"
#include "config/table.h"
#include "core/base/decode.h"
#include "core/base/file.h"
#include "core/json/guard.h"

enum { MAX_CONFIG_BYTES = 1 << 20 };

static bool *given(mc_settings *settings, const mc_setting *row) {
    return &settings->given[row - mc_setting_table];
}

/* Dashes and underscores are alike. */
static const mc_setting *find_row(const char *name, size_t length) {
    for (const mc_setting *row = mc_setting_table; row->name; row++) {
        size_t same = 0;
        while (same < length && row->name[same] && row->name[same] == (name[same] == '_' ? '-' : name[same]))
            same++;
        if (same == length && !row->name[same])
            return row;
    }
    return NULL;
}

static mc_status give(const mc_setting *row, const char *text, const char *source, mc_settings *settings,
                      mc_error *error) {
    *given(settings, row) = true;
    return mc_setting_store(row, text, source, settings, error);
}

static mc_status refuse_repeat(const mc_setting *row, mc_error *error) {
    bool is_model = row->offset == offsetof(mc_settings, model);
    return mc_fail(error, MC_INVALID, "--%s is given twice, and takes one value%s", row->name,
                   is_model ? "; --ensemble pools several models, and --models serves each" : "");
}

static mc_status read_operand(mc_command_id command, const char *text, mc_settings *settings,
                              mc_error *error) {
    for (const mc_setting *row = mc_setting_table; row->name; row++)
        if ((row->operand & command) && (!*given(settings, row) || row->type == MC_SETTING_LIST))
            return give(row, text, row->value, settings, error);
    bool takes_model = find_row("model", strlen("model"))->commands & command;
    return mc_fail(error, MC_INVALID, "unexpected argument \"%s\"%s", text,
                   takes_model && !settings->model ? "; a model file is given with --model" : "");
}

static mc_status read_arguments(mc_command_id command, int count, char *const *arguments,
                                mc_settings *settings, mc_error *error) {
    bool only_operands = false;
    for (int i = 0; i < count; i++) {
        const char *argument = arguments[i];
        if (only_operands || argument[0] != '-' || !argument[1]) {
            MC_TRY(read_operand(command, argument, settings, error));
            continue;
        }
        if (strcmp(argument, "--") == 0) {
            only_operands = true;
            continue;
        }
        size_t length = strcspn(argument, "=");
        char flag[64];
        snprintf(flag, sizeof flag, "%.*s", (int)length, argument);
        const mc_setting *row = argument[1] == '-' ? find_row(argument + 2, length - 2) : NULL;
        if (!row)
            return mc_fail(error, MC_INVALID, "unknown flag %s", flag);
        if (!(row->commands & command))
            return mc_fail(error, MC_INVALID, "this command does not take %s", flag);
        if (row->secret)
            return mc_fail(error, MC_INVALID,
                           "other users can see a flag, so give %s as its MCD_ variable, or use %s-file",
                           flag, flag);
        if (*given(settings, row) && row->type == MC_SETTING_TEXT)
            return refuse_repeat(row, error);
        const char *text = "true";
        if (argument[length])
            text = argument + length + 1;
        else if (mc_setting_value(row))
            text = ++i < count && strncmp(arguments[i], "--", 2) != 0 ? arguments[i] : NULL;
        if (!text)
            return mc_fail(error, MC_INVALID, "%s needs a value: %s", flag, mc_setting_value(row));
        MC_TRY(give(row, text, flag, settings, error));
    }
    if (settings->files.count && settings->data)
        return mc_fail(error, MC_INVALID, "FILE and --data both name the data; give one");
    return MC_OK;
}

mc_variable_name mc_setting_variable(const mc_setting *row) {
    mc_variable_name name;
    snprintf(name.text, sizeof name.text, "MCD_%s", row->name);
    for (char *c = name.text; *c; c++)
        *c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
    return name;
}

static bool sets(const char *entry, const char *variable) {
    return strncmp(entry, variable, strlen(variable)) == 0 && entry[strlen(variable)] == '=';
}

bool mc_variable_is_unknown(const char *entry) {
    bool unknown = strncmp(entry, "MCD_", strlen("MCD_")) == 0 && !sets(entry, "MCD_KERNELS");
    for (const mc_setting *row = mc_setting_table; unknown && row->name; row++)
        unknown = !sets(entry, mc_setting_variable(row).text);
    return unknown;
}

static mc_status read_variable(const mc_setting *row, mc_settings *settings, mc_error *error) {
    mc_variable_name name = mc_setting_variable(row);
    const char *text = getenv(name.text);
    /* An empty variable is an unset one, but an empty secret must not leave the service open. */
    if (!text || (!*text && !row->secret))
        return MC_OK;
    if (row->type != MC_SETTING_LIST)
        return give(row, text, name.text, settings, error);
    *given(settings, row) = true;
    mc_names *list = (void *)((char *)settings + row->offset);
    for (text += strspn(text, ", "); *text; text += strspn(text, ", ")) {
        size_t length = strcspn(text, ",");
        MC_TRY(mc_names_add(list, text, length, error));
        text += length;
    }
    return MC_OK;
}

static mc_status read_json_scalar(const mc_setting *row, const json_t *value, const char *source,
                                  mc_settings *settings, mc_error *error) {
    if (json_is_string(value))
        return give(row, json_string_value(value), source, settings, error);
    char text[32] = "";
    if (!json_is_number(value) && !json_is_boolean(value))
        return mc_fail(error, MC_INVALID, "%s must be a string, a number, true or false%s", source,
                       row->type == MC_SETTING_LIST ? ", or a list of strings" : "");
    json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return give(row, text, source, settings, error);
}

mc_status mc_settings_read_json(unsigned commands, json_t *document, mc_settings *settings, mc_error *error) {
    if (!json_is_object(document))
        return mc_fail(error, MC_INVALID, "it must hold a JSON object, such as {\"port\": 8080}");
    const char *key;
    json_t *value;
    bool seen[MC_MAX_SETTINGS] = {0};
    json_object_foreach(document, key, value) {
        const mc_setting *row = find_row(key, strlen(key));
        if (!row || row->offset == offsetof(mc_settings, config))
            return mc_fail(error, MC_INVALID, "unknown key \"%s\"", key);
        if (seen[row - mc_setting_table])
            return mc_fail(error, MC_INVALID, "the key \"%s\" is there twice, with - and with _", key);
        seen[row - mc_setting_table] = true;
        /* One file may serve several commands. */
        if (!(row->commands & commands) || *given(settings, row) || json_is_null(value))
            continue;
        bool is_list = row->type == MC_SETTING_LIST && json_is_array(value);
        for (size_t i = 0; i < (is_list ? json_array_size(value) : 1); i++)
            MC_TRY(read_json_scalar(row, is_list ? json_array_get(value, i) : value, key, settings, error));
    }
    return MC_OK;
}

static mc_status read_json(mc_command_id command, const mc_buffer *file, mc_settings *settings,
                           mc_error *error) {
    size_t mark = mc_byte_order_mark(file->data);
    json_error_t fault;
    json_t *document = json_loadb(file->data + mark, file->size - mark, JSON_REJECT_DUPLICATES, &fault);
    if (!document) {
        /* jansson goes on to quote the text, which may be a key. */
        char *quote = strstr(fault.text, " near '");
        if (quote)
            *quote = '\0';
        return mc_fail(error, MC_INVALID, "line %d, column %d: %s", fault.line, fault.column, fault.text);
    }
    mc_status status = mc_settings_read_json(command, document, settings, error);
    json_decref(document);
    return status;
}

static mc_status read_config(mc_command_id command, mc_settings *settings, mc_error *error) {
    mc_buffer file = {0};
    mc_status status = mc_file_read(settings->config, MAX_CONFIG_BYTES, &file, error);
    if (status == MC_OK) {
        mc_json_guard_begin();
        status = mc_json_guard_end(read_json(command, &file, settings, error), error);
        if (status != MC_OK)
            mc_error_set(error, status, "%s: %s", settings->config, error->message);
    }
    mc_buffer_free(&file);
    return status;
}

mc_status mc_settings_read(mc_command_id command, int argument_count, char *const *arguments,
                           mc_settings *settings, mc_error *error) {
    *settings = (mc_settings){.command = command};
    MC_TRY(read_arguments(command, argument_count, arguments, settings, error));
    for (const mc_setting *row = mc_setting_table; row->name; row++)
        if ((row->commands & command) && !*given(settings, row))
            MC_TRY(read_variable(row, settings, error));
    if (settings->config)
        MC_TRY(read_config(command, settings, error));
    MC_TRY(mc_settings_read_platform(settings, error));
    for (const mc_setting *row = mc_setting_table; row->name; row++)
        if (row->initial && !*given(settings, row))
            MC_TRY(mc_setting_store(row, row->initial, row->name, settings, error));
    if (!settings->threads)
        settings->threads = mc_machine_cpus("");
    mc_model_spec spec = mc_settings_spec(settings);
    if (command == MC_TRAIN && settings->tasks.count &&
        (settings->tasks.count > 1 || !mc_spec_task(&spec, NULL)))
        return mc_fail(error, MC_INVALID, "--task takes one of classification, multilabel and regression");
    return mc_spec_check(&(mc_model_spec){.tasks = spec.tasks}, error);
}

void mc_settings_free(mc_settings *settings) {
    for (const mc_setting *row = mc_setting_table; row->name; row++)
        mc_setting_clear(row, settings);
}

bool mc_setting_given_at(const mc_settings *settings, size_t offset) {
    for (const mc_setting *row = mc_setting_table; row->name; row++)
        if (row->offset == offset)
            return settings->given[row - mc_setting_table];
    return false;
}
