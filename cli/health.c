/* Asks a running server for /health, for containers that have no HTTP client. */
#include <gnutls/gnutls.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/commands.h"
#include "server/http/access.h"
#include "server/http/socket.h"

enum { TIMEOUT_S = 2 };

static const char request[] = "GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
static const char healthy[] = "HTTP/1.1 200";

static bool ask_plainly(int descriptor, char *answer, size_t size) {
    return send(descriptor, request, strlen(request), 0) > 0 &&
           recv(descriptor, answer, size, MSG_WAITALL) > 0;
}

/* The certificate is not checked: it names the service and not this address, and nothing secret is sent. */
static bool ask_securely(int descriptor, char *answer, size_t size) {
    gnutls_certificate_credentials_t credentials;
    gnutls_session_t session;
    if (gnutls_certificate_allocate_credentials(&credentials) < 0)
        return false;
    bool answered = false;
    if (gnutls_init(&session, GNUTLS_CLIENT | GNUTLS_NO_TICKETS) == 0) {
        gnutls_transport_set_int(session, descriptor);
        answered = gnutls_priority_set_direct(session, MC_TLS_PRIORITIES, NULL) == 0 &&
                   gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials) == 0 &&
                   gnutls_handshake(session) == 0 &&
                   gnutls_record_send(session, request, strlen(request)) > 0 &&
                   gnutls_record_recv(session, answer, size) > 0;
        gnutls_deinit(session);
    }
    gnutls_certificate_free_credentials(credentials);
    return answered;
}

static mc_status check(const mc_settings *settings, mc_error *error) {
    int descriptor;
    MC_TRY(mc_socket_connect(&settings->address, TIMEOUT_S, &descriptor, error));
    char answer[sizeof healthy] = "";
    bool answered =
        (settings->access.tls_cert ? ask_securely : ask_plainly)(descriptor, answer, strlen(healthy));
    close(descriptor);
    if (answered && strcmp(answer, healthy) == 0)
        return MC_OK;
    return mc_fail(error, MC_IO, "%s did not answer /health with 200",
                   mc_address_format(&settings->address).text);
}

int mc_command_health(const mc_settings *settings) {
    signal(SIGPIPE, SIG_IGN);
    mc_error error;
    return mc_exit_status(check(settings, &error), &error);
}
