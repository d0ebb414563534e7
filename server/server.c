/* Starts the service, steers it through its phases by the signals, and takes it down. */
#include "server/server.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "config/machine.h"
#include "core/base/sizes.h"
#include "core/json/print.h"
#include "server/base/clock.h"
#include "server/http/connection.h"
#include "server/http/socket.h"
#include "server/reload.h"

enum { MEBIBYTE = 1 << 20 };
/* By default, connections get larger buffers only while there is memory for this many. */
enum { ENOUGH_CONNECTIONS = 4096 };

/* By default glibc raises its thresholds as large blocks are freed, and then keeps what one burst took.
 * What its arenas keep is outside the memory budget, so large blocks must go straight back to the system. */
static void tune_allocator(void) {
    mallopt(M_MMAP_THRESHOLD, MC_MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, MEBIBYTE);
}

/* What is left after the program, the models, and a reload's second model with its file. At least a fifth. */
static size_t free_memory_bytes(const mc_registry *registry) {
    const size_t program_bytes = (size_t)16 * MEBIBYTE, reload_copies = 3;
    size_t all_weights = 0, reload_bytes = 0, total = mc_machine_memory_bytes("");
    for (size_t i = 0; i < registry->count; i++) {
        const mc_served *served = registry->models[i].served;
        if (!served)
            continue;
        size_t reading_bytes = reload_copies * served->info->parameter_count * sizeof(float);
        all_weights += served->info->weight_bytes;
        reload_bytes = mc_size_max(reload_bytes, mc_size_max(reading_bytes, served->info->weight_bytes));
    }
    return total - mc_size_min(program_bytes + all_weights + reload_bytes, total / 5 * 4);
}

/* A connection's buffer holds its headers, with a second copy of the cookies, and its body passes through it.
 * The daemon clears it after each request, so only a model with large inputs gains from a large one. */
static size_t choose_buffer_bytes(const mc_registry *registry, size_t room_bytes) {
    const size_t small = 32 << 10, large = 64 << 10, many_values = 4096;
    for (size_t i = 0; i < registry->count && room_bytes >= large; i++) {
        const mc_served *served = registry->models[i].served;
        if (served && mc_shape_count(&served->info->signature->inputs.items[0].shape) >= many_values)
            return large;
    }
    return small;
}

static mc_status limit_connections(mc_service *service, size_t memory_bytes, mc_error *error) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    const size_t for_files = 16, tls_bytes = 32 << 10;
    size_t kept = for_files + MC_RESERVE_CONNECTIONS + MC_LOOP_DESCRIPTORS * service->settings->threads;
    size_t wanted = service->settings->capacity.max_connections;
    if (limit.rlim_cur < kept + mc_size_max(wanted, 1))
        return mc_fail(error, MC_TOO_LARGE,
                       "the server needs %zu descriptors, and the limit (ulimit -n) is %zu",
                       kept + mc_size_max(wanted, 1), (size_t)limit.rlim_cur);
    size_t beside = 2 * sizeof(mc_connection) + (service->settings->access.tls_cert ? tls_bytes : 0);
    size_t share = memory_bytes / (wanted ? wanted : ENOUGH_CONNECTIONS);
    service->connection_buffer_bytes =
        choose_buffer_bytes(service->registry, share - mc_size_min(share, beside));
    size_t each = service->connection_buffer_bytes + beside;
    service->max_connections = wanted ? wanted : mc_size_min(limit.rlim_cur - kept, 1 + memory_bytes / each);
    return MC_OK;
}

static mc_status start_threads(mc_service *service, mc_error *error) {
    const mc_settings *settings = service->settings;
    size_t threads = settings->threads;
    service->contexts = aligned_alloc(_Alignof(mc_thread_context), 2 * threads * sizeof *service->contexts);
    service->loops = calloc(threads, sizeof *service->loops);
    if (!service->contexts || !service->loops)
        return mc_fail_memory(error);
    while (service->context_count < 2 * threads) {
        mc_worker *worker = mc_worker_new();
        if (!worker)
            return mc_fail_memory(error);
        size_t index = service->context_count++;
        service->contexts[index] =
            (mc_thread_context){.worker = worker, .fresh = mc_fresh_start(), .index = index};
    }
    double max_wait_s =
        settings->capacity.max_wait_s > 0 ? settings->capacity.max_wait_s : settings->timeouts.request_s / 3;
    mc_pool_options options = {.threads = threads,
                               .max_waiting = settings->capacity.max_queue,
                               .max_wait_us = 1e6 * max_wait_s,
                               .scratch_bytes = service->budget.thread_scratch_bytes};
    MC_TRY(mc_pool_start(service->contexts + threads, options, &service->pool, error));
    for (size_t i = 0; i < threads; i++) {
        mc_status status = mc_loop_new(service, &service->contexts[i], &service->loops[i], error);
        service->loop_count += service->loops[i] != NULL;
        MC_TRY(status);
    }
    for (size_t i = 0; i < threads; i++)
        MC_TRY(mc_loop_start(service->loops[i], error));
    return MC_OK;
}

static json_t *describe_address(const mc_service *service) {
    const mc_settings *settings = service->settings;
    if (settings->address.socket)
        return json_pack("{so}", "socket", mc_json_text(settings->address.socket));
    int port = mc_socket_port(service->listener);
    bool is_ipv6 = strchr(settings->address.host, ':');
    json_t *url = json_sprintf("http%s://%s%s%s:%d/", settings->access.tls_cert ? "s" : "",
                               is_ipv6 ? "[" : "", settings->address.host, is_ipv6 ? "]" : "", port);
    return json_pack("{sosi}", "url", url, "port", port);
}

static void log_start(const mc_service *service) {
    json_t *fields = describe_address(service);
    const mc_registry *registry = service->registry;
    if (registry->is_folder) {
        mc_json_put(&fields, "models", json_integer((json_int_t)registry->served_count));
    } else {
        mc_json_put(&fields, "model", mc_json_text(registry->only->name));
        mc_json_put(&fields, "model_version", json_string(registry->only->served->info->version));
    }
    mc_json_put(&fields, "threads", json_integer((json_int_t)service->settings->threads));
    mc_json_put(&fields, "max_connections", json_integer((json_int_t)service->max_connections));
    mc_json_put(&fields, "max_memory_bytes", json_integer((json_int_t)service->budget.limit));
    mc_log_event(service->log, MC_LOG_INFO, "listening", fields);
}

static mc_status start(mc_service *service, mc_reloader *reloader, mc_error *error) {
    const mc_settings *settings = service->settings;
    MC_TRY(mc_log_open(&settings->log, &service->log, error));
    MC_TRY(mc_access_load(&settings->access, &service->access, error));
    MC_TRY(mc_reloader_load_first(reloader, error));
    /* Half for requests, three eighths for connections, and the rest for the allocator's slack. */
    size_t free_bytes = free_memory_bytes(service->registry);
    mc_budget_init(&service->budget,
                   settings->capacity.max_memory_bytes ? settings->capacity.max_memory_bytes : free_bytes / 2,
                   2 * settings->threads);
    MC_TRY(limit_connections(service, free_bytes / 8 * 3, error));
    MC_TRY(mc_socket_listen(&settings->address, &service->listener, error));
    MC_TRY(start_threads(service, error));
    log_start(service);
    return mc_reloader_start(reloader, error);
}

static void enter_phase(mc_service *service, mc_server_phase phase) {
    service->phase = phase;
    mc_loops_wake(service);
}

/* Returns the signal; 0 at `until_ns`, if that is not 0; or -1 once the loops are ending. */
static int wait_for_signal(const mc_service *service, int signals, int64_t until_ns) {
    struct pollfd sources[] = {{.fd = signals, .events = POLLIN}, {.fd = service->ended, .events = POLLIN}};
    int64_t left_ms = (until_ns - mc_now_ns()) / MC_MILLISECOND_NS + 1;
    if (poll(sources, MC_COUNT(sources), !until_ns ? -1 : left_ms > 0 ? (int)left_ms : 0) <= 0)
        return 0;
    struct signalfd_siginfo arrived;
    return sources[0].revents && read(signals, &arrived, sizeof arrived) > 0 ? (int)arrived.ssi_signo : -1;
}

/* Returns false when standard input has ended, and true once a signal is waiting. */
static bool stdin_outlasts_signals(int signals) {
    struct pollfd sources[] = {{.fd = signals, .events = POLLIN}, {.fd = STDIN_FILENO, .events = POLLIN}};
    for (;;) {
        char ignored[256];
        if (poll(sources, MC_COUNT(sources), -1) <= 0)
            continue;
        if (sources[0].revents)
            return true;
        if (read(STDIN_FILENO, ignored, sizeof ignored) <= 0)
            return false;
    }
}

/* Returns the signal that ends the service. */
static int serve(const mc_service *service, int signals) {
    if (service->settings->timeouts.exit_with_stdin && !stdin_outlasts_signals(signals))
        return SIGINT;
    int arrived = 0;
    while (arrived <= 0)
        arrived = wait_for_signal(service, signals, 0);
    return arrived;
}

static void drain(mc_service *service, int signals, bool interrupted) {
    double delay_s = interrupted ? 0 : service->settings->timeouts.drain_delay_s;
    int64_t close_ns = mc_now_ns() + mc_to_ns(delay_s);
    enter_phase(service, interrupted ? MC_INTERRUPTED : MC_DRAINING);
    mc_log_event(service->log, MC_LOG_INFO, "draining",
                 json_pack("{sssf}", "signal", interrupted ? "SIGINT" : "SIGTERM", "delay_s", delay_s));
    for (int arrived = 0; arrived >= 0;) {
        if (service->phase == MC_DRAINING && mc_now_ns() >= close_ns)
            enter_phase(service, MC_CLOSING);
        arrived = wait_for_signal(service, signals, service->phase == MC_DRAINING ? close_ns : 0);
        if (arrived > 0) {
            mc_log_event(service->log, MC_LOG_WARNING, "aborted",
                         json_pack("{sI}", "connections", (json_int_t)service->connections));
            mc_log_close(service->log);
            _exit(1);
        }
    }
    mc_log_event(service->log, MC_LOG_INFO, "stopped", NULL);
}

static void take_down(mc_service *service, mc_reloader *reloader) {
    enter_phase(service, MC_INTERRUPTED);
    for (size_t i = 0; i < service->loop_count; i++)
        mc_loop_join(service->loops[i]);
    /* Every request has its reply, and a load that is stuck on a file can't be interrupted. */
    if (!mc_reloader_stop(reloader)) {
        mc_log_close(service->log);
        _exit(0);
    }
    if (service->pool)
        mc_pool_stop(service->pool);
    for (size_t i = 0; i < service->loop_count; i++)
        mc_loop_free(service->loops[i]);
    for (size_t i = 0; i < service->context_count; i++)
        mc_worker_free(service->contexts[i].worker);
    free(service->loops);
    free(service->contexts);
    mc_registry_release(service->registry);
    if (service->budget.limit)
        mc_budget_empty_cache(&service->budget);
    mc_access_free(&service->access);
    mc_log_free(service->log);
}

/* Threads inherit the mask, so the signals reach the descriptor alone. */
static int take_signals(const int *numbers, size_t count) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < count; i++)
        sigaddset(&set, numbers[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

mc_status mc_server_run(const mc_settings *settings, mc_error *error) {
    int hangups = take_signals((int[]){SIGHUP}, 1), signals = take_signals((int[]){SIGTERM, SIGINT}, 2);
    signal(SIGPIPE, SIG_IGN);
    tune_allocator();
    mc_service service = {
        .settings = settings,
        .start_time = time(NULL),
        .ended = eventfd(0, EFD_CLOEXEC),
        .registry_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    mc_reloader reloader = {.service = &service, .hangups = hangups};
    mc_status status = hangups < 0 || signals < 0 || service.ended < 0
                           ? mc_fail(error, MC_IO, "can't start: %s", strerror(errno))
                           : start(&service, &reloader, error);
    if (status == MC_OK) {
        drain(&service, signals, serve(&service, signals) == SIGINT);
        if (settings->address.socket)
            unlink(settings->address.socket);
    }
    take_down(&service, &reloader);
    close(service.ended);
    close(signals);
    close(hangups);
    return status;
}
