/* What keeps a cache and its owners from being freed.
 *
 * `holds` counts the cache's handle, and each owner, subscription, tier and waiter. Its entries count too,
 * but a miss should not write a word that all shards share. So each shard counts the entries that it has made
 * and destroyed, and the difference joins `holds` only when the handle is given up. Destroyed bytes join the
 * cache's own sum in the same way, once a reservation needs that. The lowest bit of the shard's word says
 * that this has happened, so the one addition that counts an entry also tells its thread whether to pass it
 * on.
 *
 * All of these are sequentially consistent, and pair with themselves: a thread's last use precedes the free.
 */
#ifndef CANON_LIB_LIFETIME_H
#define CANON_LIB_LIFETIME_H

#include "cache/cache.h"

/* For a caller that has a hold, or keeps an entry alive. */
static inline void cache_retain(canon_cache *cache)
{
    atomic_fetch_add(&cache->holds, 1);
}

/* The last frees the cache, and runs its `freed`. */
void cache_let_go(canon_cache *cache);

static inline canon_cache *cache_retained(canon_cache *cache)
{
    cache_retain(cache);
    return cache;
}

static inline void cache_let_go_on_leaving(canon_cache *const *cache)
{
    if (UNLIKELY(*cache))
        cache_let_go(*cache);
}

/* In `holds`, for a call that has only the handle and runs callbacks, one of which may give the handle up. It
 * does not stand in the way of canon_cache_destroy(): such a call cannot be under way then, unless its thread
 * was lost in a fork(). */
#define CALL_HOLD (UINT64_C(1) << 44)

canon_cache *cache_begin_call(canon_cache *cache);
void cache_end_call(canon_cache *const *cache);

/* For the rest of the scope. */
#define HOLD_CACHE(cache) \
    canon_cache *const held_cache ON_LEAVING(cache_end_call) __attribute__((unused)) = cache_begin_call(cache)

/* Also takes a cache that is only partly made. It has no entry. */
void cache_free(canon_cache *cache);

/* For an entry of the index, once it has been freed. */
void cache_count_destroyed(canon_cache *cache, struct shard *shard, uint64_t bytes);

/* These are called under all the locks, the first two once at most. The first is for a closed cache. */
void cache_hold_by_entries(canon_cache *cache);
void cache_count_live_bytes(canon_cache *cache);
struct amount cache_alive(canon_cache *cache); /* all entries, and the reservations */

/* Each ignores NULL. The last frees the owner, and lets go of its cache. */
static inline void owner_retain(canon_owner *owner)
{
    if (owner)
        atomic_fetch_add(&owner->holds, 1);
}
void owner_let_go(canon_owner *owner);

#endif
