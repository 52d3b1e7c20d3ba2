/* Locking a cache. A small one has a single shard. A large one spreads its keys over several, each with its
 * own queues and a share of the bounds, so that misses on many cores do not queue for one lock.
 *
 * A thread locks either the shard of one key, or the whole cache. Whatever a shard cannot settle within its
 * share is done with the whole locked, and unlocking the whole shares the free room out again. */
#ifndef CANON_LIB_SHARD_H
#define CANON_LIB_SHARD_H

#include "cache/wait.h"

struct locked {
    canon_cache *cache;
    struct shard *first, *end;
    bool whole;
    bool evicted;        /* to make room */
    struct waiter *told; /* subscriptions, to be called after the unlock */
};

struct locked lock_key(canon_cache *cache, uint64_t hash);
struct locked lock_whole(canon_cache *cache);
bool try_lock_key(canon_cache *cache, uint64_t hash, struct locked *out_locked);

/* Then, outside the locks, it resizes ghosts and calls subscribers. */
void unlock(struct locked *locked);

/* Neither allocates nor waits, and so leaves the ghosts to a later call. No subscriber has been told. */
void unlock_only(struct locked *locked);

/* Lets go of one shard for a moment, and locks the whole. */
void widen(struct locked *locked);

/* A hash whose shard is that one. */
static inline uint64_t hash_for_shard(size_t number)
{
    return number << 4;
}

static inline struct shard *shard_of(const struct locked *locked, uint64_t hash)
{
    struct shard *shard =
        locked->end == locked->first + 1 ? locked->first : &locked->first[(hash >> 4) % SHARDS];
    ASSERT(lock_is_held(&shard->lock));
    return shard;
}

/* What is in the locked shards, and how much may be. */
static inline struct amount locked_size(const struct locked *locked)
{
    struct amount size = locked->first->policy.size;
    for (const struct shard *shard = locked->first + 1; shard < locked->end; shard++)
        size = amount_add(size, shard->policy.size);
    return size;
}

static inline struct amount locked_bound(const struct locked *locked)
{
    canon_cache *cache = locked->cache;
    if (!locked->whole)
        return locked->first->policy.bound;
    if (UNLIKELY(cache->reserved_bytes) && cache->generation != fork_generation())
        cache->reserved_bytes = 0; /* their builds count as invalidated, and may never end */
    return (struct amount){cache->bound.entries,
                           cache->bound.bytes - least_of(cache->bound.bytes, cache->reserved_bytes)};
}

/* Whether evicting in the locked shards could make room for so much more. */
static inline bool locked_can_fit(const struct locked *locked, struct amount extra)
{
    for (const struct shard *shard = locked->first; shard < locked->end; shard++)
        extra = amount_add(extra, shard->policy.queues[QUEUE_EXEMPT].size);
    return amount_fits(extra, locked_bound(locked));
}

/* Whether that is for these shards to decide, or takes the whole cache. */
bool locked_can_decide(const struct locked *locked, struct amount extra);

/* The queued entry after `entry` in the locked shards, or the first after NULL. */
struct entry *locked_next(const struct locked *locked, const struct entry *entry);

/* Adds to the entries that await a scan. */
void shard_add_dropped(struct shard *shard, struct entry *entry);

/* Whether more await a scan than a sixteenth of the shard, or than a batch. */
bool shard_scan_is_due(const canon_cache *cache, const struct shard *shard);

struct totals locked_totals(const struct locked *whole);

#endif
