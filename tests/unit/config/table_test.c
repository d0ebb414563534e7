#include <criterion/criterion.h>
#include <string.h>

#include "config/table.h"
#include "core/base/file.h"
#include "core/base/sizes.h"

/* The setting's line in docs/settings.md. */
static void write_line(mc_buffer *out, const mc_setting *row) {
    static const char *const commands[] = {"serve",     "inspect", "predict", "evaluate",
                                           "calibrate", "train",   "health"};
    mc_buffer_printf(out, "\n| `%s%s", row->secret ? "" : "--", row->name);
    for (const char *c = mc_setting_value(row); c && *c; c++)
        mc_buffer_printf(out, "%s%s%c", c == mc_setting_value(row) ? " " : "", *c == '|' ? "\\" : "", *c);
    mc_buffer_printf(out, "` | %s%s | %s |", mc_setting_help(row),
                     row->type == MC_SETTING_LIST ? " (repeatable)" : "",
                     row->initial    ? row->initial
                     : row->computed ? row->computed
                                     : "");
    for (size_t i = 0; i < MC_COUNT(commands); i++)
        if (row->commands >> i & 1)
            mc_buffer_printf(out, " %s%s", commands[i], row->commands >> (i + 1) ? "," : " |\n");
}

Test(settings_table, the_manual_has_every_row_and_no_other) {
    mc_buffer manual = {0}, line = {0};
    mc_error error;
    cr_assert_eq(mc_file_read("docs/settings.md", 1 << 20, &manual, &error), MC_OK);
    size_t flags = 0, documented = 0;
    for (const mc_setting *row = mc_setting_table; row->name; row++) {
        line.size = 0;
        write_line(&line, row);
        cr_expect(strstr(manual.data, line.data), "docs/settings.md lacks this line:%s", line.data);
        flags += !row->secret;
    }
    for (const char *at = manual.data; (at = strstr(at + 1, "\n| `--"));)
        documented++;
    cr_expect_eq(documented, flags);
    mc_buffer_free(&manual);
    mc_buffer_free(&line);
}

Test(settings_table, sizes_take_units) {
    const struct {
        char *text;
        uint64_t bytes; /* 0 if it is refused */
    } cases[] = {{"1000", 1000}, {"2k", 2048}, {"3 MiB", 3 << 20}, {"1Gi", 1 << 30}, {"1.5M", 0},
                 {"-1", 0},      {"0", 0},     {"M", 0},           {"1T", 0},        {"17179869185G", 0}};
    for (size_t i = 0; i < MC_COUNT(cases); i++) {
        mc_settings settings;
        mc_error error;
        mc_status status =
            mc_settings_read(MC_SERVE, 2, (char *[]){"--max-body", cases[i].text}, &settings, &error);
        cr_expect_eq(status == MC_OK ? settings.limits.max_body_bytes : 0, cases[i].bytes, "%s",
                     cases[i].text);
        mc_settings_free(&settings);
    }
}

Test(settings_table, every_parameter_of_a_request_is_a_flag_of_predict) {
    size_t found = 0;
    for (const mc_setting *row = mc_setting_table; row->name; row++) {
        if (!row->parameter)
            continue;
        cr_expect(row->commands & MC_PREDICT, "%s", row->name);
        cr_expect_eq(row->offset, offsetof(mc_settings, parameters) + row->parameter->offset, "%s",
                     row->name);
        found++;
    }
    cr_expect_eq(found, MC_PARAMETER_COUNT);
}
