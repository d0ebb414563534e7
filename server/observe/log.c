#include "server/observe/log.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/json/print.h"

static const char *const level_names[] = {"info", "warning", "error"};

mc_log mc_log_open(const mc_settings *settings) {
    mc_log log = {.json = strcmp(settings->log_format, "json") == 0 ||
                          (strcmp(settings->log_format, "auto") == 0 && !isatty(STDERR_FILENO))};
    while (log.least < MC_LOG_ERROR && strcmp(level_names[log.least], settings->log_level) != 0)
        log.least++;
    return log;
}

void mc_log_event(const mc_log *log, mc_log_level level, const char *event, json_t *fields) {
    if (level < log->least) {
        json_decref(fields);
        return;
    }
    struct timespec now;
    struct tm calendar;
    char date[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof date, "%FT%T", gmtime_r(&now.tv_sec, &calendar));

    mc_buffer line = {0};
    mc_buffer_printf(
        &line, log->json ? "{\"time\":\"%s.%03ldZ\",\"level\":\"%s\",\"event\":\"%s\"" : "%s.%03ldZ %s %s",
        date, now.tv_nsec / 1000000, level_names[level], event);
    const char *key;
    json_t *value;
    /* Values are JSON in the text form too, so that none can break its line. */
    json_object_foreach(fields, key, value) {
        mc_buffer_printf(&line, log->json ? ",\"%s\":" : " %s=", key);
        mc_json_write_new(&line, json_incref(value));
    }
    mc_buffer_puts(&line, log->json ? "}\n" : "\n");
    if (!line.failed)
        fwrite(line.data, 1, line.size, stderr);
    mc_buffer_free(&line);
    json_decref(fields);
}
