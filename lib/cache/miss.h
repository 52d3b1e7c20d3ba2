/* What a lookup does when it finds no value at once: it takes an evicted value back, meets a remembered
 * failure, waits, subscribes, claims or builds. */
#ifndef CANON_LIB_MISS_H
#define CANON_LIB_MISS_H

#include "cache/wait.h"

struct miss {
    canon_cache *cache;
    const canon_key *key;
    canon_lookup options; /* its `outcome` starts as none */

    /* With neither of these, it only finds. */
    canon_builder build;
    void *user;
    bool wants_claim;

    struct waiter *subscriber; /* or NULL: joins a build in place of this thread */
    bool was_absent;           /* a moment ago, so that it need not look before it tries to claim */
    bool is_counted;           /* in the statistics, by an earlier lookup for the same subscriber */

    /* On CANON_OK one is set, unless it has subscribed. It then touches `key` and `subscriber` no more. */
    canon_ref *ref;
    canon_claim *claim;
};

canon_status miss_by_key(struct miss *miss);
canon_status miss_by_stored_key(struct miss *miss, const struct stored_key *stored);

/* Why a key that has no entry has none, as far as the ghosts know. */
enum departure cache_recall(canon_cache *cache, uint64_t hash);
canon_miss reason_for(enum departure departure);

#endif
