/* The settings' part of `mcdrop COMMAND --help`. */
#include "config/table.h"

enum { HELP_COLUMN = 30 };

static void write_flag(mc_buffer *out, const mc_setting *row) {
    const char *value = mc_setting_value(row);
    if (row->secret)
        mc_buffer_printf(out, "%s=%s", mc_setting_variable(row).text, value);
    else
        mc_buffer_printf(out, "--%s%s%s", row->name, value ? " " : "", value ? value : "");
}

void mc_settings_write_help(mc_buffer *out, mc_command_id command) {
    for (const mc_setting *row = mc_setting_table; row->name; row++) {
        if (!(row->commands & command))
            continue;
        size_t start = out->size;
        mc_buffer_puts(out, "  ");
        write_flag(out, row);
        int width = (int)(out->size - start);
        if (width + 2 > HELP_COLUMN) {
            mc_buffer_puts(out, "\n");
            width = 0;
        }
        mc_buffer_printf(out, "%*s%s", HELP_COLUMN - width, "", mc_setting_help(row));
        if (row->parameter && command == MC_SERVE)
            mc_buffer_puts(out, ", for a request that does not say");
        if (row->type == MC_SETTING_LIST)
            mc_buffer_puts(out, " (repeatable)");
        if (row->initial || row->computed)
            mc_buffer_printf(out, " (default: %s)", row->initial ? row->initial : row->computed);
        mc_buffer_puts(out, "\n");
    }
}
