#include "server/http/metrics.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/sizes.h"
#include "core/json/print.h"
#include "server/base/clock.h"

static void write_family(mc_buffer *out, const char *name, const char *type, const char *help) {
    mc_buffer_printf(out, "# HELP mcdrop_%s %s\n# TYPE mcdrop_%s %s\n", name, help, name, type);
}

static void write_single(mc_buffer *out, const char *name, double value, const char *help) {
    write_family(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    mc_buffer_printf(out, "mcdrop_%s %.15g\n", name, value);
}

static void write_label_value(mc_buffer *out, const char *text) {
    json_t *unicode = mc_json_text(text);
    out->failed |= !unicode;
    for (const char *c = unicode ? json_string_value(unicode) : ""; *c; c++) {
        if (strchr("\"\\\n", *c))
            mc_buffer_puts(out, "\\");
        mc_buffer_append(out, *c == '\n' ? "n" : c, 1);
    }
    json_decref(unicode);
}

/* What has been counted under one value of the label `model`, or under none. */
typedef struct {
    mc_counts total;
    const mc_registered *model; /* NULL for the requests that reached no model of --models */
    mc_buffer label;            /* model="NAME", or empty */
} group;

typedef struct {
    group *items;
    size_t count;
} groups;

/* `labels` are any beside the group's. */
static void write_sample(mc_buffer *out, const char *name, const char *suffix, const group *own,
                         const char *labels, double value) {
    mc_buffer_printf(out, "mcdrop_%s%s", name, suffix);
    if (own->label.size || *labels)
        mc_buffer_printf(out, "{%s%s%s}", own->label.size ? own->label.data : "",
                         own->label.size && *labels ? "," : "", labels);
    mc_buffer_printf(out, " %.15g\n", value);
}

static void write_requests(mc_buffer *out, const group *own) {
    for (mc_route route = 0; route < MC_ROUTE_COUNT; route++) {
        double count = 0;
        for (int kind = 0; kind < MC_PROBLEM_COUNT; kind++) {
            unsigned status = mc_problems[kind].status;
            count += own->total.requests[route][kind];
            if (kind + 1 < MC_PROBLEM_COUNT && mc_problems[kind + 1].status == status)
                continue;
            char labels[96];
            snprintf(labels, sizeof labels, "route=\"%s\",status=\"%u\"", mc_routes[route].path, status);
            /* The series that alerts watch start at 0, so that their first rise is seen. */
            if (count > 0 || (mc_route_computes(route) && own->model))
                write_sample(out, "requests_total", "", own, labels, count);
            count = 0;
        }
    }
}

static void write_refusals(mc_buffer *out, const group *own) {
    for (int kind = 0; kind < MC_PROBLEM_COUNT; kind++) {
        if (!mc_problems[kind].reason)
            continue;
        double count = 0;
        for (int route = 0; route < MC_ROUTE_COUNT; route++)
            count += own->total.requests[route][kind];
        char labels[64];
        snprintf(labels, sizeof labels, "reason=\"%s\"", mc_problems[kind].reason);
        write_sample(out, "refusals_total", "", own, labels, count);
    }
}

static void write_predictions(mc_buffer *out, const group *own) {
    write_sample(out, "predictions_total", "", own, "", own->total.predictions);
}

static void write_samples(mc_buffer *out, const group *own) {
    write_sample(out, "samples_total", "", own, "", own->total.samples);
}

static void write_ood_checks(mc_buffer *out, const group *own) {
    write_sample(out, "ood_checks_total", "", own, "", own->total.ood_checks);
}

static void write_flagged(mc_buffer *out, const group *own) {
    write_sample(out, "out_of_distribution_total", "", own, "", own->total.out_of_distribution);
}

static void write_reloads(mc_buffer *out, const group *own) {
    write_sample(out, "reloads_total", "", own, "result=\"success\"", (double)own->model->reloads);
    write_sample(out, "reloads_total", "", own, "result=\"failure\"", (double)own->model->failed_reloads);
}

static void write_last_reload(mc_buffer *out, const group *own) {
    write_sample(out, "last_reload_successful", "", own, "", !own->model->error);
}

static void write_model_info(mc_buffer *out, const group *own) {
    const mc_served *served = own->model->served;
    if (!served)
        return;
    const mc_calibration *calibration = served->loaded.calibration;
    mc_buffer labels = {0};
    mc_buffer_puts(&labels, "name=\"");
    write_label_value(&labels, served->name);
    mc_buffer_printf(&labels, "\",version=\"%s\",task=\"%s\",calibration_version=\"", served->info->version,
                     mc_task_name(served->info->outputs[0].task));
    write_label_value(&labels, calibration ? mc_calibration_version(calibration) : "");
    mc_buffer_puts(&labels, "\"");
    out->failed |= labels.failed;
    if (!labels.failed)
        write_sample(out, "model_info", "", own, labels.data, 1);
    mc_buffer_free(&labels);
}

static const struct {
    const char *name, *type, *help;
    void (*write)(mc_buffer *out, const group *own);
    bool needs_model;
} families[] = {
    {"requests_total", "counter", "Requests, by route and status.", write_requests, false},
    {"refusals_total", "counter", "Requests refused or dropped, by reason.", write_refusals, false},
    {"predictions_total", "counter", "Inputs answered.", write_predictions, true},
    {"samples_total", "counter", "Samples drawn for them.", write_samples, true},
    {"ood_checks_total", "counter", "Inputs compared with the calibration's or the training's rows.",
     write_ood_checks, true},
    {"out_of_distribution_total", "counter", "Those that were unlike them.", write_flagged, true},
    {"model_info", "gauge", "A model that is being served.", write_model_info, true},
    {"reloads_total", "counter", "Reloads of the model, by result.", write_reloads, true},
    {"last_reload_successful", "gauge", "0 while the model's newest files fail to load.", write_last_reload,
     true},
};

static void write_histogram(mc_buffer *out, const group *own, mc_histogram_id id) {
    const mc_histogram_info *info = mc_histogram_describe(id);
    const mc_histogram *histogram = &own->total.histograms[id];
    char route[64] = "";
    if (id < MC_HISTOGRAM_QUEUE_WAIT)
        snprintf(route, sizeof route, "route=\"%s\"", mc_routes[id - MC_HISTOGRAM_DURATION].path);
    double count = 0;
    for (size_t i = 0; i == 0 || isfinite(info->bounds[i - 1]); i++) {
        char bound[32] = "+Inf", labels[128];
        if (isfinite(info->bounds[i]))
            snprintf(bound, sizeof bound, "%g", info->bounds[i]);
        snprintf(labels, sizeof labels, "%s%sle=\"%s\"", route, *route ? "," : "", bound);
        count += histogram->buckets[i];
        write_sample(out, info->name, "_bucket", own, labels, count);
    }
    write_sample(out, info->name, "_sum", own, route, histogram->sum);
    write_sample(out, info->name, "_count", own, route, count);
}

static void write_groups(mc_buffer *out, groups all) {
    for (size_t family = 0; family < MC_COUNT(families); family++) {
        write_family(out, families[family].name, families[family].type, families[family].help);
        for (const group *own = all.items; own < all.items + all.count; own++)
            if (own->model || !families[family].needs_model)
                families[family].write(out, own);
    }
    for (mc_histogram_id id = 0; id < MC_HISTOGRAM_COUNT; id++) {
        const mc_histogram_info *info = mc_histogram_describe(id);
        if (id == 0 || info != mc_histogram_describe(id - 1))
            write_family(out, info->name, "histogram", info->help);
        /* The queues are shared, so the wait is that of the first group. */
        for (const group *own = all.items; own < all.items + all.count; own++)
            if (id == MC_HISTOGRAM_QUEUE_WAIT ? own == all.items : own->model != NULL)
                write_histogram(out, own, id);
    }
}

/* The first group has what belongs to no model. Without --models it has the model's counts too. */
static void write_counts(mc_buffer *out, const mc_service *service, const mc_registry *registry) {
    groups all = {.count = 1 + (registry->is_folder ? registry->count : 0)};
    all.items = aligned_alloc(_Alignof(group), all.count * sizeof(group));
    if (!all.items) {
        out->failed = true;
        return;
    }
    memset(all.items, 0, all.count * sizeof(group));
    for (size_t i = 0; i < service->context_count; i++)
        mc_counts_add(&all.items->total, &service->contexts[i].counts);
    for (size_t i = 0; i < registry->count; i++) {
        group *own = registry->is_folder ? &all.items[1 + i] : all.items;
        own->model = &registry->models[i];
        for (size_t thread = 0; thread < own->model->counts->thread_count; thread++)
            mc_counts_add(&own->total, &own->model->counts->threads[thread]);
        if (!registry->is_folder)
            continue;
        mc_buffer_puts(&own->label, "model=\"");
        write_label_value(&own->label, own->model->name);
        mc_buffer_puts(&own->label, "\"");
        out->failed |= own->label.failed;
    }
    write_groups(out, all);
    for (size_t i = 0; i < all.count; i++)
        mc_buffer_free(&all.items[i].label);
    free(all.items);
}

static void write_build(mc_buffer *out, const mc_registry *registry) {
    const char *instruction_set = "";
    for (size_t i = 0; i < registry->count; i++)
        if (registry->models[i].served)
            instruction_set = registry->models[i].served->info->instruction_set;
    write_family(out, "build_info", "gauge", "The build, and the kernels in use.");
    mc_buffer_printf(out, "mcdrop_build_info{version=\"" MC_VERSION "\",instruction_set=\"%s\"} 1\n",
                     instruction_set);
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

void mc_metrics_write(mc_buffer *out, const mc_service *service, const mc_registry *registry) {
    write_counts(out, service, registry);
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
    write_build(out, registry);
    write_process(out, service);
}
