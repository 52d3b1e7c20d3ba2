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

/* Unloads the owner without waiting, and gives up the handle. It is freed with its last value, build or
 * subscription. NULL is ignored.
 *
 * Progress: as canon_owner_unload() under CANON_NO_WAIT. */
CANON_API void canon_owner_release(canon_owner *owner);

/* Invalidates the owner's entries and builds. The lookups and subscriptions that are waiting in its name get
 * CANON_CLOSED, and so does any later build or put for it. Returns CANON_OK once its builds have ended and
 * its last callback has returned. Call it again to go on waiting, or with CANON_NO_WAIT to ask. `timeout_ns`
 * is as in canon_lookup.
 *
 * Progress: holds up misses for a time in proportion to the owner's entries. While it waits, it wakes every
 *   millisecond to destroy what has been released.
 * Errors:   CANON_TIMED_OUT; CANON_BUSY under CANON_NO_WAIT, or inside a destructor of this cache. Also
 *   after a second in the child of a fork(), if it may be waiting for a thread that is not there. */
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
