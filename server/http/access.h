/* The API keys and the TLS certificate. Once loaded they never change, so threads may share them. */
#pragma once

#include "config/server.h"
#include "core/base/buffer.h"
#include "core/base/error.h"

#define MC_TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

typedef struct {
    mc_buffer key_digests;              /* empty when no key is needed */
    mc_buffer certificate, private_key; /* PEM; empty without TLS */
} mc_access;

/* Free it even when this fails. */
mc_status mc_access_load(const mc_access_settings *settings, mc_access *access, mc_error *error);
void mc_access_free(mc_access *access);

/* Takes the same time wherever a wrong key differs from a right one. */
bool mc_access_accepts(const mc_access *access, const char *key);
