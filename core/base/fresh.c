#include "core/base/fresh.h"

#include <errno.h>
#include <sys/random.h>
#include <xxhash.h>

mc_fresh mc_fresh_start(void) {
    mc_fresh fresh = {0};
    /* Up to 256 bytes always come whole, unless a signal interrupts the wait for entropy at boot. */
    while (getrandom(&fresh, sizeof fresh, 0) < 0 && errno == EINTR)
        continue;
    return fresh;
}

uint64_t mc_fresh_bits(mc_fresh *fresh) {
    fresh->state++;
    return XXH3_64bits(&fresh->state, sizeof fresh->state);
}

uint64_t mc_fresh_seed(mc_fresh *fresh) {
    return mc_fresh_bits(fresh) >> 11;
}
