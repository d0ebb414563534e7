/* The body of /metrics, in Prometheus's text format. Thread-safe, and it waits for no other thread. */
#pragma once

#include "server/http/service.h"

void mc_metrics_write(mc_buffer *out, const mc_service *service, const mc_registry *registry);
