/* Memory for vector code. */
#pragma once

#include <stddef.h>

enum { MC_CACHE_LINE = 64 };

/* Starts on a cache line, and is not cleared. Release it with free. NULL when out of memory. */
void *mc_alloc_aligned(size_t bytes);
