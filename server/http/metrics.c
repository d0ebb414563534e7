#include "server/http/metrics.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/json/print.h"
#include "server/base/clock.h"

static void write_family(mc_buffer *out, const char *name, const char *type, const char *help) {
    mc_buffer_printf(out, "# HELP mcdrop_%s %s\n# TYPE mcdrop_%s %s\n", name, help, name, type);
}

static void write_single(mc_buffer *out, const char *name, double value, const char *help) {
    write_family(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    mc_buffer_printf(out, "mcdrop_%s %.15g\n", name, value);
}

static void write_requests(mc_buffer *out, const mc_counts *total) {
    write_family(out, "requests_total", "counter", "Requests, by route and status.");
    for (int route = 0; route < MC_ROUTE_COUNT; route++) {
        double count = 0;
        for (int kind = 0; kind < MC_PROBLEM_COUNT; kind++) {
            unsigned status = mc_problems[kind].status;
            count += total->requests[route][kind];
            if (kind + 1 < MC_PROBLEM_COUNT && mc_problems[kind + 1].status == status)
                continue;
            /* The series that alerts watch start at 0, so that their first rise is seen. */
            if (count > 0 || mc_routes[route].computes)
                mc_buffer_printf(out, "mcdrop_requests_total{route=\"%s\",status=\"%u\"} %.0f\n",
                                 mc_routes[route].path, status, count);
            count = 0;
        }
    }
    write_family(out, "refusals_total", "counter", "Requests refused or dropped, by reason.");
    for (int kind = 0; kind < MC_PROBLEM_COUNT; kind++) {
        double count = 0;
        for (int route = 0; route < MC_ROUTE_COUNT; route++)
            count += total->requests[route][kind];
        if (mc_problems[kind].reason)
            mc_buffer_printf(out, "mcdrop_refusals_total{reason=\"%s\"} %.0f\n", mc_problems[kind].reason,
                             count);
    }
}

static void write_histogram(mc_buffer *out, const mc_histogram_info *info, const mc_histogram *histogram) {
    char labels[64] = "", bucket_labels[64] = "";
    if (info->route) {
        snprintf(labels, sizeof labels, "{route=\"%s\"}", info->route);
        snprintf(bucket_labels, sizeof bucket_labels, "route=\"%s\",", info->route);
    }
    if (info->help)
        write_family(out, info->name, "histogram", info->help);
    double count = 0;
    for (size_t i = 0; i == 0 || isfinite(info->bounds[i - 1]); i++) {
        char bound[32] = "+Inf";
        if (isfinite(info->bounds[i]))
            snprintf(bound, sizeof bound, "%g", info->bounds[i]);
        count += histogram->buckets[i];
        mc_buffer_printf(out, "mcdrop_%s_bucket{%sle=\"%s\"} %.0f\n", info->name, bucket_labels, bound,
                         count);
    }
    mc_buffer_printf(out, "mcdrop_%s_sum%s %.15g\nmcdrop_%s_count%s %.0f\n", info->name, labels,
                     (double)histogram->sum, info->name, labels, count);
}

static void write_label_value(mc_buffer *out, const char *text) {
    json_t *unicode = mc_json_text(text);
    for (const char *c = unicode ? json_string_value(unicode) : ""; *c; c++) {
        if (strchr("\"\\\n", *c))
            mc_buffer_puts(out, "\\");
        mc_buffer_append(out, *c == '\n' ? "n" : c, 1);
    }
    json_decref(unicode);
}

static void write_model(mc_buffer *out, const mc_service *service, const mc_served *served) {
    const mc_calibration *calibration = served->loaded.calibration;
    write_family(out, "model_info", "gauge", "The model being served.");
    mc_buffer_puts(out, "mcdrop_model_info{name=\"");
    write_label_value(out, served->name);
    mc_buffer_printf(out, "\",version=\"%s\",task=\"%s\",calibration_version=\"", served->info->version,
                     mc_task_name(served->info->outputs[0].task));
    write_label_value(out, calibration ? mc_calibration_version(calibration) : "");
    mc_buffer_puts(out, "\"} 1\n");
    write_family(out, "build_info", "gauge", "The build, and the kernels in use.");
    mc_buffer_printf(out, "mcdrop_build_info{version=\"" MC_VERSION "\",instruction_set=\"%s\"} 1\n",
                     served->info->instruction_set);
    write_family(out, "reloads_total", "counter", "Reloads of the model, by result.");
    mc_buffer_printf(
        out, "mcdrop_reloads_total{result=\"success\"} %zu\nmcdrop_reloads_total{result=\"failure\"} %zu\n",
        (size_t)service->reloads, (size_t)service->failed_reloads);
    write_single(out, "last_reload_successful", !service->last_reload_failed,
                 "0 while an older model serves because a reload failed.");
}

static double resident_bytes(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return NAN;
    const char *second = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return second ? strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE) : NAN;
}

static double open_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return NAN;
    double count = -3; /* ".", ".." and the folder's own */
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void write_process(mc_buffer *out, const mc_service *service) {
    struct timespec cpu;
    struct rlimit descriptors;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    getrlimit(RLIMIT_NOFILE, &descriptors);
    write_single(out, "process_cpu_seconds_total", (double)cpu.tv_sec + mc_to_seconds(cpu.tv_nsec),
                 "Processor time, user and system.");
    write_single(out, "process_resident_memory_bytes", resident_bytes(), "Resident memory.");
    write_single(out, "process_open_fds", open_descriptors(), "Open descriptors.");
    write_single(out, "process_max_fds", (double)descriptors.rlim_cur, "The limit on descriptors.");
    write_single(out, "process_start_time_seconds", (double)service->start_time,
                 "When it started, in Unix time.");
}

void mc_metrics_write(mc_buffer *out, const mc_service *service, const mc_served *served) {
    mc_counts total = {0};
    for (size_t i = 0; i < service->context_count; i++)
        mc_counts_add(&total, &service->contexts[i].counts);
    write_requests(out, &total);
    write_single(out, "predictions_total", total.predictions, "Inputs answered.");
    write_single(out, "samples_total", total.samples, "Samples drawn for them.");
    for (int id = 0; id < MC_HISTOGRAM_COUNT; id++)
        write_histogram(out, &mc_histograms[id], &total.histograms[id]);

    write_single(out, "ready", service->phase == MC_SERVING, "1 until the server begins to drain.");
    write_single(out, "threads", (double)service->settings->threads, "Compute threads.");
    write_single(out, "queue_depth", (double)mc_pool_waiting(service->pool),
                 "Requests waiting for a thread.");
    write_single(out, "queue_limit", (double)service->settings->capacity.max_queue,
                 "The most of one class of cost that may wait.");
    write_single(out, "connections", (double)service->connections, "Open connections.");
    write_single(out, "connection_limit", (double)service->max_connections, "The most that are served.");
    write_single(out, "memory_reserved_bytes", (double)service->budget.used, "Memory that requests hold.");
    write_single(out, "memory_limit_bytes", (double)service->budget.limit, "The most that they may hold.");
    write_single(out, "log_lines_dropped_total", (double)mc_log_dropped_lines(service->log),
                 "Log lines that standard error did not take in time.");
    write_model(out, service, served);
    write_process(out, service);
}
