#include "server/http/access.h"

#include <ctype.h>
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <string.h>

#include "core/base/file.h"
#include "server/http/origin.h"

enum { DIGEST_BYTES = 32, MAX_FILE_BYTES = 1 << 20 };

/* Digests are compared, so that not even a key's length shows. Space around a key is no part of it. */
static bool digest_key(const char *key, size_t length, unsigned char digest[DIGEST_BYTES]) {
    for (; length && isspace((unsigned char)*key); length--)
        key++;
    while (length && isspace((unsigned char)key[length - 1]))
        length--;
    return length && gnutls_hash_fast(GNUTLS_DIG_SHA256, key, length, digest) == 0;
}

static mc_status add_keys(mc_access *access, const char *lines, const char *source, mc_error *error) {
    size_t before = access->key_digests.size;
    if (strncmp(lines, "\xEF\xBB\xBF", 3) == 0)
        lines += 3;
    while (*lines) {
        unsigned char digest[DIGEST_BYTES];
        size_t length = strcspn(lines, "\n");
        if (digest_key(lines, length, digest))
            mc_buffer_append(&access->key_digests, digest, sizeof digest);
        lines += length + (lines[length] == '\n');
    }
    if (access->key_digests.failed)
        return mc_fail_memory(error);
    return access->key_digests.size > before ? MC_OK : mc_fail(error, MC_INVALID, "%s holds no key", source);
}

static mc_status load_key_file(mc_access *access, const char *path, mc_error *error) {
    mc_buffer file = {0};
    mc_status status = mc_file_read(path, MAX_FILE_BYTES, &file, error);
    if (status == MC_OK && strlen(file.data) != file.size)
        status = mc_fail(error, MC_INVALID, "%s has NUL bytes; save it as UTF-8 text, one key a line", path);
    if (status == MC_OK)
        status = add_keys(access, file.data, path, error);
    mc_buffer_free(&file);
    return status;
}

static gnutls_datum_t datum(const mc_buffer *buffer) {
    return (gnutls_datum_t){(unsigned char *)buffer->data, (unsigned)buffer->size};
}

/* libmicrohttpd would fail too, but would not say why. */
static mc_status load_certificate(const mc_access_settings *settings, mc_access *access, mc_error *error) {
    MC_TRY(mc_file_read(settings->tls_cert, MAX_FILE_BYTES, &access->certificate, error));
    MC_TRY(mc_file_read(settings->tls_key, MAX_FILE_BYTES, &access->private_key, error));
    gnutls_certificate_credentials_t credentials;
    if (gnutls_certificate_allocate_credentials(&credentials) < 0)
        return mc_fail_memory(error);
    gnutls_datum_t certificate = datum(&access->certificate), key = datum(&access->private_key);
    int result = gnutls_certificate_set_x509_key_mem(credentials, &certificate, &key, GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(credentials);
    if (result < 0)
        return mc_fail(error, MC_INVALID, "%s and %s are not a PEM certificate and its unencrypted key: %s",
                       settings->tls_cert, settings->tls_key, gnutls_strerror(result));
    return MC_OK;
}

mc_status mc_access_load(const mc_access_settings *settings, mc_access *access, mc_error *error) {
    *access = (mc_access){0};
    MC_TRY(mc_origins_check(&settings->cors_origins, error));
    if (settings->api_key)
        MC_TRY(add_keys(access, settings->api_key, "MCD_API_KEY", error));
    if (settings->api_key_file)
        MC_TRY(load_key_file(access, settings->api_key_file, error));
    return settings->tls_cert ? load_certificate(settings, access, error) : MC_OK;
}

void mc_access_free(mc_access *access) {
    mc_buffer_free(&access->key_digests);
    mc_buffer_free(&access->certificate);
    mc_buffer_free(&access->private_key);
}

bool mc_access_accepts(const mc_access *access, const char *key) {
    unsigned char digest[DIGEST_BYTES];
    if (!digest_key(key, strlen(key), digest))
        return false;
    bool found = false;
    for (size_t at = 0; at < access->key_digests.size; at += DIGEST_BYTES)
        found |= gnutls_memcmp(digest, access->key_digests.data + at, DIGEST_BYTES) == 0;
    return found;
}
