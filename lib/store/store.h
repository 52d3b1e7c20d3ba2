/* A store: its options, its layers and its statistics. */
#ifndef CANON_LIB_STORE_STORE_H
#define CANON_LIB_STORE_STORE_H

#include <stdatomic.h>

#include "layer.h"
#include "sink.h"

/* A load or a build of this process that is under way. While it is listed, invalidating its key marks it. */
struct store_miss {
    canon_fingerprint name;
    /* Guarded by the process lock. */
    bool is_invalidated;
    struct store_miss *next, **link;
};

struct canon_store {
    canon_context *context;
    canon_cache *cache;
    canon_allocator allocator;
    canon_store_options options; /* with the defaults filled in, and its own copy of the salt */
    canon_fingerprint salt_checksum;
    size_t layer_count;
    struct store_layer layers[CANON_STORE_MAX_LAYERS];
    /* A lease's decrement pairs with the load in canon_store_destroy(), which then frees what it used. */
    atomic_size_t lease_count;

    /* Guarded by the process lock. */
    canon_store_stats stats;
    uint64_t quiet_until; /* as in a layer, for the errors of none */
    struct store_miss *misses;
    canon_store_sink spare; /* empty; its memory saves most loads a large allocation */
};

/* The caller has set the name. Removing a miss that was never added is ignored. */
void store_add_miss(canon_store *store, struct store_miss *miss);
void store_remove_miss(struct store_miss *miss);
bool store_miss_is_invalidated(const struct store_miss *miss);

/* Removes an entry from one layer, and reports a failure. */
canon_status store_remove_entry(canon_store *store, struct store_layer *layer, const canon_key *key,
                                const canon_fingerprint *name, canon_error *error);

/* An empty sink for one entry, which the caller gives back. */
canon_store_sink store_take_sink(canon_store *store);
void store_return_sink(canon_store *store, canon_store_sink *sink);

/* Adds `amount` to one of `store->stats`. */
void store_count(uint64_t *counter, uint64_t amount);

/* Passes an event, whose size need not be set, to the cache's watcher. */
void store_report(const canon_store *store, canon_event event);

/* Counts a failure of `layer`, or of the store itself for NULL, and reports it unless one was reported
 * lately. It adds the place to `error`. */
void store_report_error(canon_store *store, struct store_layer *layer, const canon_key *key,
                        canon_status status, canon_error *error);

/* Errors: CANON_UNSUPPORTED if the key holds a token. */
canon_status store_name_key(const canon_store *store, const canon_key *key, canon_fingerprint *out_name,
                            canon_error *error);

#endif
