/* Owners: the entries of one model, plugin or tenant, which can be measured and unloaded together.
 *
 * An owner is no part of a key. An entry belongs to the owner that the lookup which built it named, or else
 * to the one in its result, and lookups that name another still hit it. Name it in the lookup if builds run
 * the owner's code: only then does unloading refuse them and wait for them. */
#ifndef CANON_OWNER_H
#define CANON_OWNER_H

#include <canon/cache.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Ownership: the caller destroys `*out_owner`, before its cache. */
CANON_API canon_status canon_owner_create(canon_cache *cache, canon_owner **out_owner);

/* Frees an owner that no call will name again. NULL is ignored.
 *
 * Errors: CANON_BUSY, with nothing harmed, while it has an entry, a value, a build or a subscription. */
CANON_API canon_status canon_owner_destroy(canon_owner *owner);

/* Invalidates the owner's entries and builds. From then on, a build or a put for it fails with CANON_CLOSED.
 * Returns CANON_OK once its builds have ended and its last destructor has returned. Call it again to go on
 * waiting, or with CANON_NO_WAIT to ask. `timeout_ns` is as in canon_lookup.
 *
 * Progress: the first call as canon_cache_invalidate_all(). While it waits, it wakes every millisecond to
 *   destroy what has been released. In the child of a fork(), what other threads held is never released.
 * Errors:   CANON_TIMED_OUT; CANON_BUSY under CANON_NO_WAIT, or inside a destructor of this cache. */
CANON_API canon_status canon_owner_unload(canon_owner *owner, uint64_t timeout_ns);

/* The owner that the claim's lookup named, or NULL. It is borrowed. Never blocks. */
CANON_API canon_owner *canon_claim_owner(const canon_claim *claim);

typedef struct canon_owner_usage {
    size_t size;
    uint64_t entries, bytes; /* in the cache */
    uint64_t awaiting;       /* values out of the cache whose destructor has not finished */
    uint64_t building;       /* builds and claims that have not ended */
} canon_owner_usage;

/* Fills `out_usage`, whose `size` the caller has set. */
CANON_API canon_status canon_owner_get_usage(const canon_owner *owner, canon_owner_usage *out_usage);

#ifdef __cplusplus
}
#endif
#endif
