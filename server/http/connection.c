#include "server/http/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/http/handshake.h"
#include "server/http/socket.h"

/* How long a connection that is doing nothing may stay when the server is full or closing, and how long
 * Ctrl-C waits for a request. */
#define BRIEF_NS MC_SECOND_NS
/* A client may close its sending side and still wait, which looks the same as leaving. So it is given time
 * for a quick answer. */
#define DEPARTURE_GRACE_NS (100 * MC_MILLISECOND_NS)

enum { GONE = POLLRDHUP | POLLHUP | POLLERR };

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

static mc_connection *find_arriving(mc_loop *loop, int descriptor) {
    mc_connection *connection = LIST_FIRST(&loop->connections);
    while (connection && (connection->state != MC_ARRIVING || connection->descriptor != descriptor))
        connection = LIST_NEXT(connection, link);
    return connection;
}

void mc_connection_arrive(mc_connection *connection) {
    mc_loop *loop = connection->loop;
    int descriptor = connection->descriptor;
    LIST_INSERT_HEAD(&loop->connections, connection, link);
    const struct sockaddr_in unused_address = {.sin_family = AF_INET};
    if (MHD_add_connection(loop->daemon, descriptor, (const void *)&unused_address, sizeof unused_address) ==
        MHD_YES)
        return;
    /* The daemon has closed the descriptor. If it got as far as notifying us, the connection is gone too. */
    connection = find_arriving(loop, descriptor);
    if (connection)
        free_connection(connection);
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
        mc_handshake_wake(connection);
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
            mc_handshake_begin(connection);
        return;
    }
    mc_handshake_forget(connection);
    if (!connection->has_unread || connection->state == MC_CUT || !linger(connection))
        free_connection(connection);
}

void mc_connection_enter(mc_connection *connection, mc_connection_state state) {
    if (connection->state != MC_CUT)
        connection->state = state;
    connection->since_ns = mc_now_ns();
}

void mc_connection_resume(mc_connection *connection) {
    mc_connection_enter(connection, MC_SENDING);
    MHD_resume_connection(connection->handle);
}

static void cut(mc_connection *connection, mc_problem_kind reason) {
    connection->exchange.cut_for = reason;
    connection->state = MC_CUT;
    shutdown(connection->descriptor, SHUT_RDWR);
}

static bool out_of_patience(const mc_loop *loop, int64_t now_ns, int64_t patience_ns) {
    return loop->interrupted_ns && now_ns - loop->interrupted_ns >= patience_ns;
}

/* A suspended connection is deaf to its client, so that is looked at here. */
static void check_work(mc_connection *connection, int64_t now_ns) {
    mc_ticket *ticket = &connection->exchange.ticket;
    mc_problem_kind reason = MC_PROBLEM_NONE;
    if (now_ns > ticket->deadline_ns)
        reason = MC_PROBLEM_DEADLINE;
    else if (out_of_patience(connection->loop, now_ns, BRIEF_NS))
        reason = MC_PROBLEM_STOPPING;
    else if (now_ns - connection->since_ns > DEPARTURE_GRACE_NS &&
             (mc_socket_state(connection->descriptor) & GONE))
        reason = MC_PROBLEM_CLIENT_GONE;
    if (reason && mc_pool_abandon(connection->loop->service->pool, ticket, reason))
        mc_loop_post(connection->loop, connection);
}

static bool is_overdue(const mc_connection *connection, int64_t now_ns) {
    const mc_loop *loop = connection->loop;
    const mc_settings *settings = loop->service->settings;
    int64_t waited_ns = now_ns - connection->since_ns;
    bool is_idle = connection->state == MC_IDLE, is_resting = is_idle || connection->state == MC_LINGERING;
    bool awaits_headers = connection->state == MC_RECEIVING && !connection->exchange.has_headers;
    bool crowded = now_ns < loop->service->crowded_until_ns;
    if (out_of_patience(loop, now_ns, is_resting ? 0 : BRIEF_NS * 3 / 2))
        return true;
    if (waited_ns > BRIEF_NS && ((loop->closed && is_resting) ||
                                 (crowded && (is_resting || awaits_headers || connection->is_reserve))))
        return true;
    if (is_idle && waited_ns > mc_to_ns(settings->idle_timeout_s))
        return true;
    return !(is_idle && connection->is_used) && waited_ns > mc_to_ns(settings->transfer_timeout_s);
}

/* When a client's last bytes and its close arrive together, 0.9.75 reads the bytes and misses the close. */
static bool has_left(const mc_connection *connection, int64_t now_ns) {
    int unread = 0;
    return connection->state == MC_RECEIVING && now_ns - connection->since_ns > DEPARTURE_GRACE_NS &&
           (mc_socket_state(connection->descriptor) & GONE) &&
           ioctl(connection->descriptor, FIONREAD, &unread) == 0 && unread == 0;
}

void mc_connection_check(mc_connection *connection, int64_t now_ns) {
    if (connection->state == MC_ARRIVING || connection->state == MC_CUT)
        return;
    if (connection->state == MC_WORKING)
        check_work(connection, now_ns);
    else if (connection->state == MC_HELD)
        mc_connection_resume(connection);
    else if (has_left(connection, now_ns))
        cut(connection, MC_PROBLEM_CLIENT_GONE);
    else if (!is_overdue(connection, now_ns))
        return;
    else if (connection->state == MC_LINGERING)
        stop_lingering(connection);
    else
        cut(connection, MC_PROBLEM_SLOW_CLIENT);
}
