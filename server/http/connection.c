#include "server/http/connection.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/http/socket.h"
#include "server/http/workarounds.h"

/* How long a connection that is doing nothing may stay when the server is full or closing, and how long
 * Ctrl-C waits for a request. */
#define BRIEF_NS MC_SECOND_NS
/* A client may close its sending side and still wait, which looks the same as leaving. So it is given time
 * for a quick answer. */
#define DEPARTURE_GRACE_NS (100 * MC_MILLISECOND_NS)
/* What a reserve connection gets to send its request in, while others wait for its place. */
#define RESERVE_GRACE_NS (25 * MC_MILLISECOND_NS)

mc_connection *mc_connection_new(mc_loop *loop, int descriptor) {
    mc_connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        close(descriptor);
        return NULL;
    }
    connection->loop = loop;
    connection->descriptor = descriptor;
    loop->connection_count++;
    connection->is_reserve = ++loop->service->connections > loop->service->max_connections;
    if (connection->is_reserve)
        loop->service->crowded_until_ns = mc_now_ns() + 2 * BRIEF_NS;
    return connection;
}

static void free_connection(mc_connection *connection) {
    LIST_REMOVE(connection, link);
    connection->loop->connection_count--;
    connection->loop->service->connections--;
    free(connection);
}

/* The newest is first, in case the descriptor was also that of one which the daemon failed to take. */
static mc_connection *find_arriving(mc_loop *loop, int descriptor) {
    mc_connection *connection;
    LIST_FOREACH(connection, &loop->connections, link)
    if (connection->state == MC_ARRIVING && connection->descriptor == descriptor)
        break;
    assert(connection);
    return connection;
}

/* The daemon may fail now or in its next run. Either way it closes the descriptor, and a sweep finds the
 * connection still arriving. */
void mc_connection_arrive(mc_connection *connection) {
    LIST_INSERT_HEAD(&connection->loop->connections, connection, link);
    mc_connection_enter(connection, MC_ARRIVING);
    const struct sockaddr_in unused_address = {.sin_family = AF_INET};
    MHD_add_connection(connection->loop->daemon, connection->descriptor, (const void *)&unused_address,
                       sizeof unused_address);
}

/* Closing a socket that has unread bytes resets it, and a client that is still uploading then never sees the
 * reply. So a copy of the descriptor outlives the daemon's. */
static bool linger(mc_connection *connection) {
    int copy = fcntl(connection->descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return false;
    if (!mc_loop_watch(connection->loop, connection, copy, EPOLLIN)) {
        close(copy);
        return false;
    }
    shutdown(copy, SHUT_WR);
    connection->descriptor = copy;
    mc_connection_enter(connection, MC_LINGERING);
    return true;
}

static void stop_lingering(mc_connection *connection) {
    mc_loop_unwatch(connection->loop, connection->descriptor);
    close(connection->descriptor);
    free_connection(connection);
}

static void discard(mc_connection *connection) {
    char untouched[128 << 10]; /* MSG_TRUNC drops TCP's bytes without copying them */
    ssize_t dropped = recv(connection->descriptor, untouched, sizeof untouched, MSG_TRUNC);
    if (dropped == 0 || (dropped < 0 && errno != EAGAIN))
        stop_lingering(connection);
}

void mc_connection_wake(mc_connection *connection) {
    if (connection->state == MC_LINGERING)
        discard(connection);
    else
        mc_workaround_wake_handshake(connection);
}

void mc_connection_notify(void *loop, struct MHD_Connection *handle, void **context,
                          enum MHD_ConnectionNotificationCode code) {
    mc_connection *connection = *context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        int descriptor = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *context = connection = find_arriving(loop, descriptor);
        connection->handle = handle;
        mc_connection_enter(connection, MC_IDLE);
        if (connection->loop->service->access.certificate.size)
            mc_workaround_note_handshake(connection);
        return;
    }
    mc_workaround_forget_handshake(connection);
    if (!connection->has_unread || connection->state == MC_CUT || !linger(connection))
        free_connection(connection);
}

void mc_connection_enter(mc_connection *connection, mc_connection_state state) {
    if (connection->state != MC_CUT)
        connection->state = state;
    connection->since_ns = mc_now_ns();
}

void mc_connection_suspend(mc_connection *connection, mc_connection_state state) {
    assert(state == MC_WORKING || state == MC_DELAYING);
    mc_connection_enter(connection, state);
    mc_workaround_before_suspend(connection);
    MHD_suspend_connection(connection->handle);
}

void mc_connection_resume(mc_connection *connection) {
    assert(connection->state == MC_WORKING || connection->state == MC_DELAYING);
    mc_connection_enter(connection, MC_SENDING);
    MHD_resume_connection(connection->handle);
}

static void cut(mc_connection *connection, mc_problem_kind reason) {
    if (connection->state == MC_LINGERING) {
        stop_lingering(connection);
        return;
    }
    connection->exchange.cut_for = reason;
    connection->state = MC_CUT;
    shutdown(connection->descriptor, SHUT_RDWR);
}

static bool interrupted_for(const mc_loop *loop, int64_t now_ns, int64_t duration_ns) {
    return loop->interrupted_ns && now_ns - loop->interrupted_ns >= duration_ns;
}

/* The daemon does not watch a suspended connection's socket, so that is looked at here. */
static void check_work(mc_connection *connection, int64_t now_ns) {
    mc_work *work = &connection->exchange.work;
    mc_pool *pool = connection->loop->service->pool;
    if (now_ns > work->deadline_ns)
        mc_pool_abandon(pool, work, MC_PROBLEM_DEADLINE);
    else if (interrupted_for(connection->loop, now_ns, BRIEF_NS))
        mc_pool_abandon(pool, work, MC_PROBLEM_STOPPING);
    else if (now_ns - connection->since_ns > DEPARTURE_GRACE_NS &&
             mc_socket_peer_closed(connection->descriptor))
        mc_pool_abandon(pool, work, MC_PROBLEM_CLIENT_GONE);
}

static bool is_overdue(const mc_connection *connection, int64_t now_ns) {
    const mc_loop *loop = connection->loop;
    const mc_timeouts *timeouts = &loop->service->settings->timeouts;
    int64_t waited_ns = now_ns - connection->since_ns;
    bool is_idle = connection->state == MC_IDLE;
    bool has_no_request = is_idle || connection->state == MC_LINGERING;
    /* After Ctrl-C, work that was stopped at BRIEF_NS gets half as long again to send its 503. */
    if (interrupted_for(loop, now_ns, has_no_request ? 0 : BRIEF_NS * 3 / 2))
        return true;

    bool awaits_headers = connection->state == MC_RECEIVING && !connection->exchange.has_headers;
    bool is_crowded = now_ns < loop->service->crowded_until_ns;
    bool takes_room = is_crowded && (has_no_request || awaits_headers || connection->is_reserve);
    bool delays_exit = loop->closed && has_no_request;
    if (waited_ns > BRIEF_NS && (takes_room || delays_exit))
        return true;

    if (is_idle && waited_ns > mc_to_ns(timeouts->idle_s))
        return true;
    bool is_between_requests = is_idle && connection->is_used;
    return !is_between_requests && waited_ns > mc_to_ns(timeouts->transfer_s);
}

void mc_connection_check(mc_connection *connection, int64_t now_ns) {
    int64_t waited_ns = now_ns - connection->since_ns;
    switch (connection->state) {
    case MC_ARRIVING:
        if (waited_ns > BRIEF_NS)
            free_connection(connection);
        break;
    case MC_WORKING:
        check_work(connection, now_ns);
        break;
    case MC_DELAYING:
        mc_connection_resume(connection);
        break;
    case MC_CUT:
        break;
    default:
        if (connection->state == MC_RECEIVING && waited_ns > DEPARTURE_GRACE_NS &&
            mc_workaround_missed_close(connection))
            cut(connection, MC_PROBLEM_CLIENT_GONE);
        else if (is_overdue(connection, now_ns))
            cut(connection, MC_PROBLEM_SLOW_CLIENT);
    }
}

void mc_connection_shed(mc_connection *connection, int64_t now_ns) {
    if (!connection->is_reserve)
        return;
    bool awaits_client = connection->state == MC_IDLE || connection->state == MC_RECEIVING;
    if (connection->state == MC_LINGERING ||
        (awaits_client && now_ns - connection->since_ns > RESERVE_GRACE_NS))
        cut(connection, MC_PROBLEM_SLOW_CLIENT);
}
