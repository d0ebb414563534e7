#include "server/http/loop.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/http/workarounds.h"

/* A loop computes cheap requests itself, which saves two hand-overs, for this long a round. The rest of a
 * round's requests go to the pool, so a probe waits for little more than this. */
#define INLINE_US_A_ROUND 4000.0

enum { SWEEP_MS = 100, SHED_MS = 5, MAX_EVENTS = 64 };

/* What an event is about. Any other value is a connection. */
enum { EVENT_DAEMON, EVENT_WAKE, EVENT_TIMER, EVENT_LISTENER };

static bool watch(int epoll, int descriptor, uint32_t flags, uint64_t about) {
    struct epoll_event event = {.events = flags, .data.u64 = about};
    return epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

bool mc_loop_watch(mc_loop *loop, mc_connection *connection, int descriptor, uint32_t flags) {
    return watch(loop->epoll, descriptor, flags, (uintptr_t)connection);
}

void mc_loop_unwatch(mc_loop *loop, int descriptor) {
    epoll_ctl(loop->epoll, EPOLL_CTL_DEL, descriptor, NULL);
}

static void set_listening(mc_loop *loop, bool listening) {
    int listener = loop->service->listener;
    if (listening == loop->listening)
        return;
    if (!listening)
        mc_loop_unwatch(loop, listener);
    loop->listening = listening && watch(loop->epoll, listener, EPOLLIN | EPOLLEXCLUSIVE, EVENT_LISTENER);
}

static mc_loop *least_busy(mc_loop *loop) {
    mc_loop *best = loop;
    for (size_t i = 0; i < loop->service->loop_count; i++)
        if (loop->service->loops[i]->connection_count < best->connection_count)
            best = loop->service->loops[i];
    return best;
}

/* A probe may be among the clients that wait to be accepted, so every loop must hurry to make room. */
static void note_exhaustion(mc_service *service) {
    int64_t now_ns = mc_now_ns();
    service->crowded_until_ns = now_ns + MC_SECOND_NS;
    if (atomic_exchange(&service->exhausted_until_ns, now_ns + SWEEP_MS * MC_MILLISECOND_NS) < now_ns)
        mc_loops_wake(service);
}

/* Out of connections or of descriptors, it stops listening until it has shed some, or until the next sweep.
 */
static void accept_connections(mc_loop *loop) {
    mc_service *service = loop->service;
    for (;;) {
        if (service->connections >= service->max_connections + MC_RESERVE_CONNECTIONS) {
            note_exhaustion(service);
            break;
        }
        int descriptor = accept4(service->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (descriptor < 0 && errno == EAGAIN)
            return;
        if (descriptor < 0 && errno == ECONNABORTED)
            continue;
        mc_connection *connection = descriptor < 0 ? NULL : mc_connection_new(least_busy(loop), descriptor);
        if (!connection)
            break;
        if (connection->loop == loop)
            mc_connection_arrive(connection);
        else
            mc_loop_hand_over(connection);
    }
    set_listening(loop, false);
}

/* Clients that the kernel has already let in are served. */
static void close_listener(mc_loop *loop) {
    accept_connections(loop);
    set_listening(loop, false);
    loop->closed = true;
    if (--loop->service->listening_loops == 0) {
        close(loop->service->listener);
        mc_loops_wake(loop->service);
    }
}

/* Takes them in the order in which they came. */
static void take_connections(mc_loop *loop) {
    eventfd_t count;
    eventfd_read(loop->wake, &count);
    mc_connection *oldest = NULL;
    for (mc_connection *each = atomic_exchange(&loop->handed_over, NULL), *next; each; each = next) {
        next = each->next_handed;
        each->next_handed = oldest;
        oldest = each;
    }
    for (mc_connection *each = oldest, *next; each; each = next) {
        next = each->next_handed;
        if (each->state == MC_ARRIVING)
            mc_connection_arrive(each);
        else
            mc_connection_resume(each);
    }
}

static void refresh_registry(mc_loop *loop) {
    if (loop->registry == loop->service->registry)
        return;
    mc_registry *old = loop->registry;
    pthread_mutex_lock(&loop->service->registry_lock);
    loop->registry = mc_registry_hold(loop->service->registry);
    pthread_mutex_unlock(&loop->service->registry_lock);
    mc_registry_release(old);
}

mc_registry *mc_loop_hold_registry(mc_loop *loop) {
    refresh_registry(loop);
    return mc_registry_hold(loop->registry);
}

static void sweep(mc_loop *loop, int64_t now_ns) {
    for (mc_connection *each = LIST_FIRST(&loop->connections), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        mc_connection_check(each, now_ns);
    }
    loop->refusals = 0;
    loop->sweep_is_due = false;
    set_listening(loop, !loop->closed);
}

static void shed(mc_loop *loop, int64_t now_ns) {
    if (now_ns - loop->shed_ns < SHED_MS * MC_MILLISECOND_NS)
        return;
    loop->shed_ns = now_ns;
    for (mc_connection *each = LIST_FIRST(&loop->connections), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        mc_connection_shed(each, now_ns);
    }
    set_listening(loop, !loop->closed);
}

/* A timer costs a small request less than a timeout on each wait does. */
static void set_timer(mc_loop *loop) {
    if (loop->timer_is_set || (LIST_EMPTY(&loop->connections) && loop->listening))
        return;
    const struct itimerspec once = {.it_value.tv_nsec = SWEEP_MS * MC_MILLISECOND_NS};
    loop->timer_is_set = timerfd_settime(loop->timer, 0, &once, NULL) == 0;
}

static void read_timer(mc_loop *loop) {
    uint64_t ticks;
    loop->sweep_is_due = read(loop->timer, &ticks, sizeof ticks) > 0;
    loop->timer_is_set = false;
}

/* Waits for no longer than `timeout_ms`, unless that is -1. */
static void read_events(mc_loop *loop, int timeout_ms) {
    /* The daemon has no timeouts to keep, so it needs either a run at once or none before its next event. */
    MHD_UNSIGNED_LONG_LONG daemon_ms;
    if (MHD_get_timeout(loop->daemon, &daemon_ms) == MHD_YES && daemon_ms == 0)
        timeout_ms = 0;
    struct epoll_event events[MAX_EVENTS];
    int count = epoll_wait(loop->epoll, events, MAX_EVENTS, timeout_ms);
    for (int i = 0; i < count; i++) {
        uint64_t about = events[i].data.u64;
        if (about == EVENT_WAKE)
            take_connections(loop);
        else if (about == EVENT_TIMER)
            read_timer(loop);
        else if (about == EVENT_LISTENER)
            accept_connections(loop);
        else if (about != EVENT_DAEMON)
            mc_connection_wake(events[i].data.ptr);
    }
}

static void follow_service(mc_loop *loop) {
    mc_server_phase phase = loop->service->phase;
    refresh_registry(loop);
    if (phase == MC_INTERRUPTED && !loop->interrupted_ns)
        loop->interrupted_ns = mc_now_ns();
    if (phase >= MC_CLOSING && !loop->closed) {
        close_listener(loop);
        loop->sweep_is_due = true;
    }
}

static void *run_thread(void *argument) {
    mc_loop *loop = argument;
    mc_service *service = loop->service;
    pthread_setname_np(pthread_self(), "mcdrop-loop");
    set_listening(loop, true);
    for (bool is_exhausted = false; service->listening_loops || service->connections;) {
        set_timer(loop);
        read_events(loop, is_exhausted ? SHED_MS : -1);
        follow_service(loop);
        /* The daemon reads one buffer of a body a round, so rounds must be short while a large one arrives.
         */
        loop->inline_us = loop->saw_upload ? 0 : INLINE_US_A_ROUND;
        loop->saw_upload = false;
        /* Taken before the run, so that a client is never blamed for time in which it was not read. */
        int64_t now_ns = mc_now_ns();
        mc_workaround_run_daemon(loop);
        is_exhausted = now_ns < service->exhausted_until_ns;
        if (is_exhausted)
            shed(loop, now_ns);
        if (loop->sweep_is_due)
            sweep(loop, now_ns);
    }
    mc_loops_wake(service);
    eventfd_write(service->ended, 1);
    return NULL;
}

static struct MHD_Daemon *start_daemon(mc_loop *loop) {
    const mc_access *access = &loop->service->access;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, access->certificate.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, access->private_key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, MC_TLS_PRIORITIES},
        {MHD_OPTION_END, 0, NULL},
    };
    bool secure = access->certificate.size;
    unsigned flags =
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME | (secure ? MHD_USE_TLS : 0);
    // clang-format off
    return MHD_start_daemon(flags, 0, NULL, NULL, mc_exchange_handle, NULL,
        MHD_OPTION_URI_LOG_CALLBACK, mc_exchange_begin, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, mc_exchange_end, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, mc_connection_notify, loop,
        MHD_OPTION_CONNECTION_LIMIT, MC_DAEMON_CONNECTION_LIMIT,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, loop->service->connection_buffer_bytes,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_ARRAY, secure ? tls : &tls[3],
        MHD_OPTION_END);
    // clang-format on
}

mc_status mc_loop_new(mc_service *service, mc_thread_context *context, mc_loop **result, mc_error *error) {
    mc_loop *loop = *result = aligned_alloc(_Alignof(mc_loop), sizeof *loop);
    if (!loop)
        return mc_fail_memory(error);
    *loop = (mc_loop){.service = service, .context = context};
    loop->epoll = epoll_create1(EPOLL_CLOEXEC);
    loop->wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    loop->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    loop->daemon = start_daemon(loop);
    const union MHD_DaemonInfo *info =
        loop->daemon ? MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_EPOLL_FD) : NULL;
    if (!info || !watch(loop->epoll, info->epoll_fd, EPOLLIN, EVENT_DAEMON) ||
        !watch(loop->epoll, loop->wake, EPOLLIN, EVENT_WAKE) ||
        !watch(loop->epoll, loop->timer, EPOLLIN, EVENT_TIMER))
        return mc_fail(error, MC_IO, "can't start an event loop: %s", strerror(errno));
    return MC_OK;
}

mc_status mc_loop_start(mc_loop *loop, mc_error *error) {
    loop->service->listening_loops++;
    int failure = pthread_create(&loop->thread, NULL, run_thread, loop);
    loop->has_thread = !failure;
    if (!failure)
        return MC_OK;
    loop->service->listening_loops--;
    return mc_fail(error, MC_IO, "can't start a thread: %s", strerror(failure));
}

void mc_loop_join(mc_loop *loop) {
    if (loop->has_thread)
        pthread_join(loop->thread, NULL);
}

void mc_loop_free(mc_loop *loop) {
    assert(LIST_EMPTY(&loop->connections));
    if (loop->daemon)
        MHD_stop_daemon(loop->daemon);
    mc_registry_release(loop->registry);
    close(loop->epoll);
    close(loop->wake);
    close(loop->timer);
    free(loop);
}

void mc_loop_hand_over(mc_connection *connection) {
    mc_loop *loop = connection->loop;
    mc_connection *newest = loop->handed_over;
    do
        connection->next_handed = newest;
    while (!atomic_compare_exchange_weak(&loop->handed_over, &newest, connection));
    if (!newest)
        eventfd_write(loop->wake, 1);
}

void mc_loops_wake(const mc_service *service) {
    for (size_t i = 0; i < service->loop_count; i++)
        eventfd_write(service->loops[i]->wake, 1);
}
