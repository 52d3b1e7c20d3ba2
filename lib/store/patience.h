/* The waits that callers have broken off. A caller that asks again goes on where it left off, so short
 * timeouts add up to one wait, and it takes over from a stalled builder as any other waiter does. */
#ifndef CANON_LIB_STORE_PATIENCE_H
#define CANON_LIB_STORE_PATIENCE_H

#include <stdatomic.h>

#include "support.h"

enum {
    SUSPENDED_WAITS = 256
};

struct patience {
    canon_fingerprint name;
    uint64_t since; /* when the lease was first found busy, on the monotonic clock */
    uint64_t suspended_at;
    bool is_resumed;
    bool has_mark; /* the MARK_UNSHARED of `layer`, as first read */
    size_t layer;
    uint64_t unshared_mark;
};

/* Empty when zeroed. Guarded by the process lock, which these calls take. */
struct waits {
    atomic_size_t count; /* also read without the lock, as a hint that publishes nothing */
    struct patience suspended[SUSPENDED_WAITS];
};

/* A wait that was broken off more than `wait_ns` ago was probably for another build, and begins anew. */
struct patience patience_resume(struct waits *waits, const canon_fingerprint *name, uint64_t wait_ns);

/* Without room, it takes the place of the one that was broken off first. */
void patience_suspend(struct waits *waits, const struct patience *patience);

void patience_end(struct waits *waits, const canon_fingerprint *name);

#endif
