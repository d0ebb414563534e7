/* HTTP's own floor: floor REPLY_BYTES
 *
 * A libmicrohttpd server on loopback that discards each body and sends a reply made in advance. It prints its
 * port, and serves until its standard input ends. */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/driver.h"

static enum MHD_Result handle(void *reply, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *body, size_t *body_bytes,
                              void **started) {
    (void)url, (void)method, (void)version, (void)body;
    if (*started && *body_bytes == 0)
        return MHD_queue_response(connection, MHD_HTTP_OK, reply);
    *started = reply;
    *body_bytes = 0;
    return MHD_YES;
}

int main(int argc, char **argv) {
    if (argc != 2)
        mc_bench_fail("usage: floor REPLY_BYTES");
    size_t bytes = strtoul(argv[1], NULL, 10);
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(bytes, mc_bench_allocate(bytes, 1), MHD_RESPMEM_MUST_FREE);
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct MHD_Daemon *daemon = MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, handle, reply,
                                                 MHD_OPTION_SOCK_ADDR, &loopback, MHD_OPTION_END);
    if (!daemon)
        mc_bench_fail("can't listen");
    printf("%d\n", MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    MHD_stop_daemon(daemon);
    MHD_destroy_response(reply);
    return 0;
}
