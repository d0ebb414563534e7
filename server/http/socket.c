#include "server/http/socket.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static mc_status unix_address(const char *path, struct sockaddr_storage *address, socklen_t *length,
                              mc_error *error) {
    struct sockaddr_un named = {.sun_family = AF_UNIX};
    if (!*path || strlen(path) >= sizeof named.sun_path)
        return mc_fail(error, MC_INVALID, "the path of --socket must have 1 to %zu bytes",
                       sizeof named.sun_path - 1);
    memcpy(named.sun_path, path, strlen(path));
    memcpy(address, &named, sizeof named);
    *length = sizeof named;
    return MC_OK;
}

/* A name with both kinds of address, such as localhost, stands for its IPv4 one, which every client tries. */
static mc_status resolve(const mc_address *settings, struct sockaddr_storage *address, socklen_t *length,
                         mc_error *error) {
    if (settings->socket)
        return unix_address(settings->socket, address, length, error);
    char port[8];
    snprintf(port, sizeof port, "%u", (unsigned)settings->port);
    struct addrinfo *found;
    int failure = getaddrinfo(settings->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return mc_fail(error, MC_IO, "can't find the host \"%s\": %s", settings->host, gai_strerror(failure));
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    memcpy(address, chosen->ai_addr, chosen->ai_addrlen);
    *length = chosen->ai_addrlen;
    freeaddrinfo(found);
    return MC_OK;
}

mc_address_text mc_address_format(const mc_address *settings) {
    mc_address_text name;
    if (settings->socket)
        snprintf(name.text, sizeof name.text, "%s", settings->socket);
    else
        snprintf(name.text, sizeof name.text, "%s, port %u", settings->host, (unsigned)settings->port);
    return name;
}

static mc_status give_up(const mc_address *settings, const char *action, int *descriptor, mc_error *error) {
    int cause = errno;
    bool port_is_taken = cause == EADDRINUSE && !settings->socket;
    mc_error_set(error, MC_IO, "can't %s %s: %s%s", action, mc_address_format(settings).text, strerror(cause),
                 port_is_taken ? "; choose another with --port" : "");
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    errno = cause;
    return MC_IO;
}

/* A server that was killed leaves its socket's file, which refuses connections. */
static void remove_if_stale(const mc_address *settings) {
    struct stat file;
    if (lstat(settings->socket, &file) != 0 || !S_ISSOCK(file.st_mode))
        return;
    int descriptor;
    mc_error ignored;
    if (mc_socket_connect(settings, 1, &descriptor, &ignored) == MC_OK)
        close(descriptor);
    else if (errno == ECONNREFUSED)
        unlink(settings->socket);
}

mc_status mc_socket_listen(const mc_address *settings, int *descriptor, mc_error *error) {
    struct sockaddr_storage address;
    socklen_t length;
    MC_TRY(resolve(settings, &address, &length, error));
    if (settings->socket)
        remove_if_stale(settings);
    const int yes = 1, no = 0, backlog = 65535; /* the kernel lowers it to its own limit */
    int made = *descriptor = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (made < 0 || setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        (address.ss_family == AF_INET6 && setsockopt(made, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no) != 0) ||
        bind(made, (struct sockaddr *)&address, length) != 0 ||
        (settings->socket &&
         chmod(settings->socket, S_IRUSR | S_IWUSR) != 0) || /* before anyone can connect */
        listen(made, backlog) != 0)
        return give_up(settings, "listen on", descriptor, error);
    return MC_OK;
}

mc_status mc_socket_connect(const mc_address *settings, int timeout_s, int *descriptor, mc_error *error) {
    struct sockaddr_storage address;
    socklen_t length;
    MC_TRY(resolve(settings, &address, &length, error));
    const struct timeval timeout = {.tv_sec = timeout_s};
    int made = *descriptor = socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (made < 0 || setsockopt(made, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(made, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        connect(made, (struct sockaddr *)&address, length) != 0)
        return give_up(settings, "connect to", descriptor, error);
    return MC_OK;
}

int mc_socket_port(int descriptor) {
    struct sockaddr_in6 address = {0}; /* IPv4 has its port in the same place */
    socklen_t length = sizeof address;
    getsockname(descriptor, (struct sockaddr *)&address, &length);
    return ntohs(address.sin6_port);
}

bool mc_socket_peer_closed(int descriptor) {
    struct pollfd question = {.fd = descriptor, .events = POLLRDHUP};
    return poll(&question, 1, 0) > 0;
}
