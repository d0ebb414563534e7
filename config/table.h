/* The table of settings. One row gives a setting's flag, variable, JSON key, help and range. */
#pragma once

#include <jansson.h>

#include "config/settings.h"
#include "core/base/buffer.h"

typedef enum {
    MC_SETTING_SWITCH,    /* bool */
    MC_SETTING_INTEGER,   /* uint64_t */
    MC_SETTING_BYTES,     /* uint64_t, written with an optional K, M or G */
    MC_SETTING_REAL,      /* double */
    MC_SETTING_TEXT,      /* char * */
    MC_SETTING_CHOICE,    /* char *: one of the words of `value`, which has them between bars */
    MC_SETTING_LIST,      /* mc_names: a repeated flag, a JSON array, or a variable with commas */
    MC_SETTING_PARAMETER, /* of a request: `parameter` has its value, help and range */
} mc_setting_type;

typedef struct {
    const char *name;  /* "max-body" is --max-body, MCD_MAX_BODY and "max_body" */
    const char *value; /* what stands for the value in help */
    unsigned commands; /* mc_command_id bits */
    const char *help;
    mc_setting_type type;
    size_t offset;              /* in mc_settings */
    const char *initial;        /* the default, as a user would write it */
    const char *computed;       /* or else the default in words, when it depends on something */
    double low, high;           /* the range of a number */
    bool above_low, below_high; /* that end is outside the range */
    unsigned operand;           /* the commands that also take it without its flag */
    bool secret;                /* never taken as a flag, which other users could see, and never quoted */
    const mc_parameter *parameter;
} mc_setting;

/* Ends with a row that has no name. */
extern const mc_setting mc_setting_table[];

/* What stands for the row's value in help; NULL for a switch. */
static inline const char *mc_setting_value(const mc_setting *row) {
    return row->parameter ? row->parameter->value : row->value;
}

static inline const char *mc_setting_help(const mc_setting *row) {
    return row->parameter ? row->parameter->help : row->help;
}

/* The row's MCD_ variable. */
typedef struct {
    char text[64];
} mc_variable_name;
mc_variable_name mc_setting_variable(const mc_setting *row);
/* Whether an entry of the environment begins with MCD_, and yet means nothing to mcdrop. */
bool mc_variable_is_unknown(const char *entry);

/* Checks `text` and stores it in the row's field; a list grows by it. `source` is what the message calls the
 * setting, such as "--port" or "MCD_PORT". */
mc_status mc_setting_store(const mc_setting *row, const char *text, const char *source, mc_settings *settings,
                           mc_error *error);
/* Gives `to` the value that the row has in `from`, which goes on owning it. Not for a parameter. */
void mc_setting_borrow(const mc_setting *row, const mc_settings *from, mc_settings *to);
/* Stores the keys of a JSON object that are for any of these commands, and are not yet given. */
mc_status mc_settings_read_json(unsigned commands, json_t *document, mc_settings *settings, mc_error *error);
/* Frees what the row's field owns. */
void mc_setting_clear(const mc_setting *row, mc_settings *settings);

/* Writes the help of every setting that the command takes. */
void mc_settings_write_help(mc_buffer *out, mc_command_id command);
