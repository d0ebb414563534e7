#include "server/http/origin.h"

#include <string.h>
#include <strings.h>

/* What follows the scheme, or NULL. */
static const char *authority_of(const char *origin) {
    const char *mark = strstr(origin, "://");
    return mark && mark > origin ? mark + strlen("://") : NULL;
}

mc_status mc_origins_check(const mc_names *origins, mc_error *error) {
    for (size_t i = 0; i < origins->count; i++) {
        const char *authority = authority_of(origins->items[i]);
        size_t length = authority ? strcspn(authority, "/*?# ") : 0;
        if (length == 0 || (authority[length] && strcmp(authority + length, "/") != 0))
            return mc_fail(error, MC_INVALID,
                           "--cors-origin is \"%s\"; name each origin, with its scheme and no path, as in "
                           "https://example.com:8443",
                           origins->items[i]);
    }
    return MC_OK;
}

/* The length that a browser would send: without a slash at the end, or the scheme's default port. */
static size_t sent_length(const char *origin) {
    size_t length = strlen(origin);
    length -= origin[length - 1] == '/';
    const char *port = strncasecmp(origin, "https:", strlen("https:")) == 0 ? ":443" : ":80";
    bool has_port = length > strlen(port) && strncmp(origin + length - strlen(port), port, strlen(port)) == 0;
    return has_port ? length - strlen(port) : length;
}

bool mc_origin_is_listed(const mc_names *origins, const char *origin) {
    for (size_t i = 0; origin && i < origins->count; i++)
        if (strlen(origin) == sent_length(origins->items[i]) &&
            strncasecmp(origin, origins->items[i], strlen(origin)) == 0)
            return true;
    return false;
}

/* Whether the host, which may have a port, is one whose address no stranger's DNS decides. */
static bool is_address_or_localhost(const char *host) {
    const char *local = ".localhost";
    size_t length = strcspn(host, ":"), suffix = strlen(local);
    if (*host == '[' || strspn(host, "0123456789.") == length)
        return true;
    return (length == suffix - 1 && strncasecmp(host, local + 1, length) == 0) ||
           (length > suffix && strncasecmp(host + length - suffix, local, suffix) == 0);
}

static bool is_loopback(const mc_address *listener) {
    const char *host = listener->host;
    return !listener->socket && (strncmp(host, "127.", strlen("127.")) == 0 || strcmp(host, "::1") == 0 ||
                                 strcmp(host, "localhost") == 0);
}

bool mc_origin_is_own(const mc_origin_headers *headers, const mc_address *listener) {
    const char *site = headers->fetch_site;
    if (site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0)
        return false;
    if (!headers->origin)
        return true;
    const char *authority = authority_of(headers->origin);
    if (!authority)
        return site != NULL;
    /* A page can point its own name at this machine (DNS rebinding), and the browser then sees one origin. */
    if (is_loopback(listener) && !is_address_or_localhost(authority))
        return false;
    return site || (headers->host && strcasecmp(authority, headers->host) == 0);
}
