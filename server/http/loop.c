#include "server/http/loop.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "server/clock.h"
#include "server/http/handshake.h"

/* A loop computes cheap requests itself, which saves two hand-overs, for this long a round. The rest of a
 * round's requests go to the pool, so a probe waits for little more than this. */
#define INLINE_US_A_ROUND 4000.0

enum { SWEEP_MS = 100, MAX_EVENTS = 64 };

/* What an event is about. Any other value is a connection. */
enum { EVENT_DAEMON, EVENT_WAKE, EVENT_LISTENER };

static bool watch(const mc_loop *loop, int descriptor, uint32_t flags, uint64_t about) {
    struct epoll_event event = {.events = EPOLLIN | flags, .data.u64 = about};
    return epoll_ctl(loop->epoll, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

static void set_listening(mc_loop *loop, bool listening) {
    if (listening && !loop->listening) {
        loop->listening = watch(loop, loop->service->listener, EPOLLEXCLUSIVE, EVENT_LISTENER);
    } else if (!listening && loop->listening) {
        epoll_ctl(loop->epoll, EPOLL_CTL_DEL, loop->service->listener, NULL);
        loop->listening = false;
    }
}

static mc_loop *least_busy(mc_loop *loop) {
    mc_loop *best = loop;
    for (size_t i = 0; i < loop->service->loop_count; i++)
        if (loop->service->loops[i]->connection_count < best->connection_count)
            best = loop->service->loops[i];
    return best;
}

/* Out of connections or of descriptors, it stops listening until the next sweep. */
static void accept_connections(mc_loop *loop) {
    mc_service *service = loop->service;
    for (;;) {
        if (service->connections >= service->max_connections + MC_SPARE_CONNECTIONS) {
            service->crowded_until_ns = mc_now_ns() + MC_SECOND_NS;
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
            mc_loop_post(connection->loop, connection);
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

static void read_mail(mc_loop *loop) {
    eventfd_t count;
    eventfd_read(loop->wake, &count);
    mc_connection *oldest = NULL;
    for (mc_connection *each = atomic_exchange(&loop->mail, NULL), *next; each; each = next) {
        next = each->next_mail;
        each->next_mail = oldest;
        oldest = each;
    }
    for (mc_connection *each = oldest, *next; each; each = next) {
        next = each->next_mail;
        if (each->state == MC_ARRIVING)
            mc_connection_arrive(each);
        else
            mc_connection_resume(each);
    }
}

static void refresh_served(mc_loop *loop) {
    if (loop->served == loop->service->served)
        return;
    mc_served *old = loop->served;
    pthread_mutex_lock(&loop->service->served_lock);
    loop->served = mc_served_hold(loop->service->served);
    pthread_mutex_unlock(&loop->service->served_lock);
    mc_served_release(old);
}

mc_served *mc_loop_hold_served(mc_loop *loop) {
    refresh_served(loop);
    return mc_served_hold(loop->served);
}

static void sweep(mc_loop *loop, int64_t now_ns) {
    for (mc_connection *each = LIST_FIRST(&loop->connections), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        mc_connection_check(each, now_ns);
    }
    loop->refusals = 0;
    set_listening(loop, !loop->closed);
}

static int wait_ms(const mc_loop *loop) {
    MHD_UNSIGNED_LONG_LONG daemon_ms;
    if (MHD_get_timeout(loop->daemon, &daemon_ms) == MHD_YES && daemon_ms == 0)
        return 0;
    return LIST_EMPTY(&loop->connections) && loop->listening ? -1 : SWEEP_MS;
}

static void run_round(mc_loop *loop) {
    struct epoll_event events[MAX_EVENTS];
    int count = epoll_wait(loop->epoll, events, MAX_EVENTS, wait_ms(loop));
    for (int i = 0; i < count; i++) {
        uint64_t about = events[i].data.u64;
        if (about == EVENT_WAKE)
            read_mail(loop);
        else if (about == EVENT_LISTENER)
            accept_connections(loop);
        else if (about != EVENT_DAEMON)
            mc_connection_wake(events[i].data.ptr);
    }
    /* The daemon reads one buffer of a body a round, so rounds must be short while a large one is arriving.
     */
    loop->inline_us = loop->saw_upload ? 0 : INLINE_US_A_ROUND;
    loop->saw_upload = false;
    MHD_run(loop->daemon);
    mc_handshakes_park(loop);
}

static void *run_thread(void *argument) {
    mc_loop *loop = argument;
    mc_service *service = loop->service;
    pthread_setname_np(pthread_self(), "mcdrop-loop");
    set_listening(loop, true);
    for (int64_t sweep_ns = 0; service->listening_loops || service->connections;) {
        run_round(loop);
        refresh_served(loop);
        int64_t now_ns = mc_now_ns();
        if (service->phase == MC_INTERRUPTED && !loop->interrupted_ns)
            loop->interrupted_ns = now_ns;
        if (service->phase >= MC_CLOSING && !loop->closed) {
            close_listener(loop);
            sweep_ns = 0;
        }
        if (now_ns >= sweep_ns) {
            sweep(loop, now_ns);
            sweep_ns = now_ns + SWEEP_MS * MC_MILLISECOND_NS;
        }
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
        /* Out of reach, because MHD_add_connection leaves a mutex held at the limit. */
        MHD_OPTION_CONNECTION_LIMIT, UINT_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MC_CONNECTION_POOL_BYTES,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_ARRAY, secure ? tls : &tls[3],
        MHD_OPTION_END);
    // clang-format on
}

mc_status mc_loop_new(mc_service *service, mc_hand *hand, mc_loop **result, mc_error *error) {
    mc_loop *loop = *result = aligned_alloc(_Alignof(mc_loop), sizeof *loop);
    if (!loop)
        return mc_fail_memory(error);
    *loop = (mc_loop){.service = service, .hand = hand};
    loop->epoll = epoll_create1(EPOLL_CLOEXEC);
    loop->wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    loop->daemon = start_daemon(loop);
    if (!loop->daemon || !watch(loop, loop->wake, 0, EVENT_WAKE) ||
        !watch(loop, MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, 0, EVENT_DAEMON))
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
    if (loop->daemon)
        MHD_stop_daemon(loop->daemon);
    mc_served_release(loop->served);
    close(loop->epoll);
    close(loop->wake);
    free(loop);
}

void mc_loop_post(mc_loop *loop, mc_connection *connection) {
    mc_connection *newest = loop->mail;
    do
        connection->next_mail = newest;
    while (!atomic_compare_exchange_weak(&loop->mail, &newest, connection));
    if (!newest)
        eventfd_write(loop->wake, 1);
}

void mc_loops_wake(const mc_service *service) {
    for (size_t i = 0; i < service->loop_count; i++)
        eventfd_write(service->loops[i]->wake, 1);
}
