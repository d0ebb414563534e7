/* An open-loop client on loopback: pace PORT REQUESTS TIMES.f64
 *
 * REQUESTS holds whole HTTP requests, each followed by a NUL, which are used in turn. One is sent at each of
 * the times, given in seconds from the start. It prints each latency in seconds, counted from when the
 * request was due, so a stall counts against every request that it delays. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "tests/bench/programs/driver.h"

enum { CONNECTIONS = 32, PATIENCE_S = 30 };

typedef struct {
    bool busy;
    size_t request, received;
    char reply[8192];
} connection;

static int connect_to(const char *port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(port, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int descriptor = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    if (descriptor < 0 || connect(descriptor, (struct sockaddr *)&address, sizeof address) != 0)
        mc_bench_fail("can't connect");
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return descriptor;
}

/* Returns where the following request begins. */
static size_t send_request(int descriptor, const mc_buffer *requests, size_t offset) {
    size_t bytes = strlen(requests->data + offset);
    if (write(descriptor, requests->data + offset, bytes) != (ssize_t)bytes)
        mc_bench_fail("can't send");
    return (offset + bytes + 1) % requests->size;
}

/* True once the reply is whole. */
static bool receive(int descriptor, connection *from) {
    static const char length_header[] = "Content-Length:", ok[] = "HTTP/1.1 200";
    ssize_t got = read(descriptor, from->reply + from->received, sizeof from->reply - 1 - from->received);
    if (got <= 0)
        mc_bench_fail("the connection was closed, or the reply is too long");
    from->received += (size_t)got;
    from->reply[from->received] = '\0';
    const char *blank_line = strstr(from->reply, "\r\n\r\n");
    if (!blank_line)
        return false;
    const char *length = strcasestr(from->reply, length_header);
    if (!length || strncmp(from->reply, ok, strlen(ok)) != 0)
        mc_bench_fail(from->reply);
    return strlen(blank_line + 4) == strtoul(length + strlen(length_header), NULL, 10);
}

int main(int argc, char **argv) {
    if (argc != 4)
        mc_bench_fail("usage: pace PORT REQUESTS TIMES.f64");
    mc_buffer requests = mc_bench_read(argv[2]), schedule = mc_bench_read(argv[3]);
    const double *due_s = (const double *)schedule.data;
    size_t count = schedule.size / sizeof *due_s;
    double *latencies_s = mc_bench_allocate(count, sizeof *latencies_s);
    connection *connections = mc_bench_allocate(CONNECTIONS, sizeof *connections);
    struct pollfd polled[CONNECTIONS];
    for (size_t i = 0; i < CONNECTIONS; i++)
        polled[i] = (struct pollfd){.fd = connect_to(argv[1]), .events = POLLIN};
    prctl(PR_SET_TIMERSLACK, 1);

    int64_t start_ns = mc_now_ns();
    for (size_t sent = 0, answered = 0, offset = 0; answered < count;) {
        size_t turn = sent % CONNECTIONS;
        bool can_send = sent < count && !connections[turn].busy;
        int64_t wait_ns = can_send ? start_ns + mc_to_ns(due_s[sent]) - mc_now_ns() : mc_to_ns(PATIENCE_S);
        if (wait_ns <= 0) {
            connections[turn].busy = true;
            connections[turn].received = 0;
            connections[turn].request = sent++;
            offset = send_request(polled[turn].fd, &requests, offset);
            continue;
        }
        struct timespec wait = {wait_ns / MC_SECOND_NS, wait_ns % MC_SECOND_NS};
        if (ppoll(polled, CONNECTIONS, &wait, NULL) <= 0 && !can_send)
            mc_bench_fail("no reply");
        for (size_t i = 0; i < CONNECTIONS; i++) {
            connection *from = &connections[i];
            if (polled[i].revents && receive(polled[i].fd, from)) {
                latencies_s[from->request] = mc_to_seconds(mc_now_ns() - start_ns) - due_s[from->request];
                from->busy = false;
                answered++;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        printf("%.9f\n", latencies_s[i]);
    free(connections);
    free(latencies_s);
    mc_buffer_free(&schedule);
    mc_buffer_free(&requests);
    return 0;
}
