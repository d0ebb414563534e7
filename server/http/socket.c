#include "server/http/socket.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A name with both kinds of address, such as localhost, stands for its IPv4 one, which every client tries. */
static mc_status resolve(const mc_address *settings, struct sockaddr_storage *address, socklen_t *length,
                         mc_error *error) {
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

static mc_status give_up(const mc_address *settings, const char *action, int *descriptor, mc_error *error) {
    mc_error_set(error, MC_IO, "can't %s %s, port %u: %s%s", action, settings->host, (unsigned)settings->port,
                 strerror(errno), errno == EADDRINUSE ? "; choose another with --port" : "");
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    return MC_IO;
}

mc_status mc_socket_listen(const mc_address *settings, int *descriptor, mc_error *error) {
    struct sockaddr_storage address;
    socklen_t length;
    MC_TRY(resolve(settings, &address, &length, error));
    const int yes = 1, no = 0, backlog = 65535; /* the kernel lowers it to its own limit */
    int made = *descriptor = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (made < 0 || setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        (address.ss_family == AF_INET6 && setsockopt(made, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no) != 0) ||
        bind(made, (struct sockaddr *)&address, length) != 0 || listen(made, backlog) != 0)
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
