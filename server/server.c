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

/* What is left after the program, the model, and a reload's second model with its file. At least a fifth. */
static size_t free_memory_bytes(const mc_served *served) {
    const size_t program_bytes = (size_t)16 * MEBIBYTE, model_copies = 4;
    size_t total = mc_machine_memory_bytes("");
    size_t taken = program_bytes + model_copies * served->info->parameter_count * sizeof(float);
    return total - mc_size_min(taken, total / 5 * 4);
}

/* The daemon's pool holds a connection's headers, and it reads a body half a pool at a time. It clears the
 * pool after each request, so only a model with large inputs gains from a large one. */
static size_t choose_pool_bytes(const mc_model_info *info, size_t room_bytes) {
    const size_t small = 16 << 10, large = 64 << 10, many_values = 4096;
    return mc_shape_count(&info->input_shape) >= many_values && room_bytes >= large ? large : small;
}

static mc_status limit_connections(mc_service *service, size_t memory_bytes, mc_error *error) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    const size_t for_files = 16, tls_bytes = 32 << 10;
    size_t kept = for_files + MC_RESERVE_CONNECTIONS + MC_LOOP_DESCRIPTORS * service->settings->threads;
    size_t wanted = service->settings->max_connections;
    if (limit.rlim_cur < kept + mc_size_max(wanted, 1))
        return mc_fail(error, MC_TOO_LARGE,
                       "the server needs %zu descriptors, and the limit (ulimit -n) is %zu",
                       kept + mc_size_max(wanted, 1), (size_t)limit.rlim_cur);
    size_t beside = 2 * sizeof(mc_connection) + (service->settings->tls_cert ? tls_bytes : 0);
    size_t share = memory_bytes / (wanted ? wanted : ENOUGH_CONNECTIONS);
    service->connection_pool_bytes =
        choose_pool_bytes(service->served->info, share - mc_size_min(share, beside));
    size_t each = service->connection_pool_bytes + beside;
    service->max_connections = wanted ? wanted : mc_size_min(limit.rlim_cur - kept, 1 + memory_bytes / each);
    return MC_OK;
}

static mc_status start_threads(mc_service *service, mc_error *error) {
    size_t threads = service->settings->threads;
    service->contexts = aligned_alloc(_Alignof(mc_thread_context), 2 * threads * sizeof *service->contexts);
    service->loops = calloc(threads, sizeof *service->loops);
    if (!service->contexts || !service->loops)
        return mc_fail_memory(error);
    while (service->context_count < 2 * threads) {
        mc_worker *worker = mc_worker_new();
        if (!worker)
            return mc_fail_memory(error);
        service->contexts[service->context_count++] =
            (mc_thread_context){.worker = worker, .fresh = mc_fresh_start()};
    }
    MC_TRY(mc_pool_start(service->contexts + threads, service->settings, &service->budget, &service->pool,
                         error));
    for (size_t i = 0; i < threads; i++) {
        mc_status status = mc_loop_new(service, &service->contexts[i], &service->loops[i], error);
        service->loop_count += service->loops[i] != NULL;
        MC_TRY(status);
    }
    for (size_t i = 0; i < threads; i++)
        MC_TRY(mc_loop_start(service->loops[i], error));
    return MC_OK;
}

static void log_start(const mc_service *service) {
    const mc_settings *settings = service->settings;
    const mc_served *served = service->served;
    int port = mc_socket_port(service->listener);
    bool is_ipv6 = strchr(settings->host, ':');
    json_t *url = json_sprintf("http%s://%s%s%s:%d/", settings->tls_cert ? "s" : "", is_ipv6 ? "[" : "",
                               settings->host, is_ipv6 ? "]" : "", port);
    mc_log_event(&service->log, MC_LOG_INFO, "listening",
                 json_pack("{sosisosssIsIsI}", "url", url, "port", port, "model", mc_json_text(served->name),
                           "model_version", served->info->version, "threads", (json_int_t)settings->threads,
                           "max_connections", (json_int_t)service->max_connections, "max_memory_bytes",
                           (json_int_t)service->budget.limit));
}

static mc_status start(mc_service *service, mc_watch *watch, mc_error *error) {
    const mc_settings *settings = service->settings;
    MC_TRY(mc_access_load(settings, &service->access, error));
    MC_TRY(mc_reload_quietly(service, watch, error));
    /* Half for requests, three eighths for connections, and the rest for the allocator's slack. */
    size_t free_bytes = free_memory_bytes(service->served);
    mc_budget_init(&service->budget, settings->max_memory_bytes ? settings->max_memory_bytes : free_bytes / 2,
                   2 * settings->threads);
    MC_TRY(limit_connections(service, free_bytes / 8 * 3, error));
    MC_TRY(mc_socket_listen(settings, &service->listener, error));
    MC_TRY(start_threads(service, error));
    log_start(service);
    return MC_OK;
}

static void enter_phase(mc_service *service, mc_phase phase) {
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

/* Returns the signal that ends it. */
static int serve(mc_service *service, mc_watch *watch, int signals) {
    const mc_settings *settings = service->settings;
    for (;;) {
        int arrived = wait_for_signal(
            service, signals, settings->watch ? mc_now_ns() + mc_to_ns(settings->watch_interval_s) : 0);
        if (arrived == SIGTERM || arrived == SIGINT)
            return arrived;
        if (arrived == SIGHUP)
            mc_reload(service, watch);
        else if (settings->watch)
            mc_reload_if_changed(service, watch);
    }
}

static void drain(mc_service *service, int signals, bool interrupted) {
    double delay_s = interrupted ? 0 : service->settings->drain_delay_s;
    int64_t close_ns = mc_now_ns() + mc_to_ns(delay_s);
    enter_phase(service, interrupted ? MC_INTERRUPTED : MC_DRAINING);
    mc_log_event(&service->log, MC_LOG_INFO, "draining",
                 json_pack("{sssf}", "signal", interrupted ? "SIGINT" : "SIGTERM", "delay_s", delay_s));
    for (int arrived = 0; arrived >= 0;) {
        if (service->phase == MC_DRAINING && mc_now_ns() >= close_ns)
            enter_phase(service, MC_CLOSING);
        arrived = wait_for_signal(service, signals, service->phase == MC_DRAINING ? close_ns : 0);
        if (arrived == SIGTERM || arrived == SIGINT) {
            mc_log_event(&service->log, MC_LOG_WARNING, "aborted",
                         json_pack("{sI}", "connections", (json_int_t)service->connections));
            _exit(1);
        }
    }
    mc_log_event(&service->log, MC_LOG_INFO, "stopped", NULL);
}

static void take_down(mc_service *service) {
    enter_phase(service, MC_INTERRUPTED);
    for (size_t i = 0; i < service->loop_count; i++)
        mc_loop_join(service->loops[i]);
    if (service->pool)
        mc_pool_stop(service->pool);
    for (size_t i = 0; i < service->loop_count; i++)
        mc_loop_free(service->loops[i]);
    for (size_t i = 0; i < service->context_count; i++)
        mc_worker_free(service->contexts[i].worker);
    free(service->loops);
    free(service->contexts);
    mc_served_release(service->served);
    if (service->budget.limit)
        mc_budget_empty_cache(&service->budget);
    mc_access_free(&service->access);
}

/* Threads inherit the mask, so these signals reach the descriptor alone. */
static int take_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGHUP);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

mc_status mc_server_run(const mc_settings *settings, mc_error *error) {
    tune_allocator();
    int signals = take_signals();
    mc_service service = {
        .settings = settings,
        .log = mc_log_open(settings),
        .start_time = time(NULL),
        .ended = eventfd(0, EFD_CLOEXEC),
        .served_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    mc_watch watch;
    mc_status status = signals < 0 || service.ended < 0
                           ? mc_fail(error, MC_IO, "can't start: %s", strerror(errno))
                           : start(&service, &watch, error);
    if (status == MC_OK)
        drain(&service, signals, serve(&service, &watch, signals) == SIGINT);
    take_down(&service);
    close(service.ended);
    close(signals);
    return status;
}
