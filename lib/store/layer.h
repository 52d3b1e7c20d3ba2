/* One layer of a store: a backend, and the two that are built in. */
#ifndef CANON_LIB_STORE_LAYER_H
#define CANON_LIB_STORE_LAYER_H

#include "support.h"

struct store_layer {
    canon_store_backend backend;
    void (*destroy)(void *user); /* NULL for a host's backend */
    bool read_only;
    char place[256];      /* for messages, so without a password */
    uint64_t quiet_until; /* when the next error may be reported; guarded by the process lock */
};

/* Each takes `options` with the defaults filled in, and an `allocator` that outlives the layer. */
canon_status folder_create(const canon_allocator *allocator, const canon_store_layer *options,
                           struct store_layer *out, canon_error *error);

/* `wait_ns` is how long this process would wait for another's build. */
canon_status server_create(const canon_allocator *allocator, const canon_store_layer *options,
                           uint64_t wait_ns, struct store_layer *out, canon_error *error);

#endif
