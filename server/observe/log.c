#include "server/observe/log.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/json/print.h"
#include "server/base/clock.h"

/* About 4,000 lines of the access log. The writer may hold as much again. */
enum { MAX_PENDING_BYTES = 1 << 20 };

static const char *const level_names[] = {"info", "warning", "error"};

struct mc_log {
    mc_log_level least;
    bool json;
    pthread_t writer;
    atomic_size_t dropped_lines;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    mc_buffer pending;
    bool closing, writer_has_ended;
    bool writer_is_joined; /* the closing thread's own */
};

static bool write_all(const char *bytes, size_t size) {
    while (size) {
        ssize_t written = write(STDERR_FILENO, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) { /* the process that made the descriptor set it not to block */
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

/* Each line is one write, so that the lines of processes that share a pipe are not mixed. */
static void write_lines(mc_log *log, const mc_buffer *lines) {
    for (const char *line = lines->data, *next; line < lines->data + lines->size; line = next) {
        next = strchr(line, '\n') + 1;
        log->dropped_lines += !write_all(line, (size_t)(next - line));
    }
}

static void *run_writer(void *argument) {
    mc_log *log = argument;
    pthread_setname_np(pthread_self(), "mcdrop-log");
    pthread_mutex_lock(&log->lock);
    while (log->pending.size || !log->closing) {
        if (!log->pending.size) {
            pthread_cond_wait(&log->changed, &log->lock);
            continue;
        }
        mc_buffer lines = log->pending;
        log->pending = (mc_buffer){0};
        pthread_mutex_unlock(&log->lock);
        write_lines(log, &lines);
        mc_buffer_free(&lines);
        pthread_mutex_lock(&log->lock);
    }
    log->writer_has_ended = true;
    pthread_cond_broadcast(&log->changed);
    pthread_mutex_unlock(&log->lock);
    return NULL;
}

mc_status mc_log_open(const mc_log_settings *settings, mc_log **result, mc_error *error) {
    mc_log *log = malloc(sizeof *log);
    if (!log)
        return mc_fail_memory(error);
    *log = (mc_log){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    log->json = strcmp(settings->format, "json") == 0 ||
                (strcmp(settings->format, "auto") == 0 && !isatty(STDERR_FILENO));
    while (log->least < MC_LOG_ERROR && strcmp(level_names[log->least], settings->level) != 0)
        log->least++;
    int failure = pthread_create(&log->writer, NULL, run_writer, log);
    if (failure) {
        free(log);
        return mc_fail(error, MC_IO, "can't start a thread: %s", strerror(failure));
    }
    *result = log;
    return MC_OK;
}

/* Returns whether the writer has ended. */
static bool stop_writer(mc_log *log) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += MC_SECOND_NS / 2;
    deadline.tv_sec += deadline.tv_nsec / MC_SECOND_NS;
    deadline.tv_nsec %= MC_SECOND_NS;
    pthread_mutex_lock(&log->lock);
    log->closing = true;
    pthread_cond_broadcast(&log->changed);
    while (!log->writer_has_ended && pthread_cond_timedwait(&log->changed, &log->lock, &deadline) == 0)
        continue;
    bool has_ended = log->writer_has_ended;
    pthread_mutex_unlock(&log->lock);
    if (has_ended && !log->writer_is_joined)
        log->writer_is_joined = pthread_join(log->writer, NULL) == 0;
    return has_ended;
}

void mc_log_close(mc_log *log) {
    stop_writer(log);
}

void mc_log_free(mc_log *log) {
    /* A writer that is stuck keeps the log, until the process ends. */
    if (!log || !stop_writer(log))
        return;
    mc_buffer_free(&log->pending);
    free(log);
}

size_t mc_log_dropped_lines(const mc_log *log) {
    return log->dropped_lines;
}

static bool enqueue(mc_log *log, const mc_buffer *line) {
    pthread_mutex_lock(&log->lock);
    bool fits = log->pending.size + line->size <= MAX_PENDING_BYTES;
    if (fits)
        mc_buffer_append(&log->pending, line->data, line->size);
    bool is_kept = fits && !log->pending.failed;
    log->pending.failed = false; /* a failed append leaves the buffer as it was */
    pthread_mutex_unlock(&log->lock);
    pthread_cond_signal(&log->changed);
    return is_kept;
}

void mc_log_event(mc_log *log, mc_log_level level, const char *event, json_t *fields) {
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
    if (line.failed || !enqueue(log, &line))
        log->dropped_lines++;
    mc_buffer_free(&line);
    json_decref(fields);
}
