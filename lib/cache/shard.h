/* Locking a cache. A small one has a single shard. A large one spreads its keys over several, each with its
 * own queues and a share of the bounds, so that misses on many cores do not queue for one lock.
 *
 * A thread locks either the shard of one key, or the whole cache. Whatever a shard cannot settle within its
 * share is done with the whole locked, and unlocking the whole shares the free room out again. */
#ifndef CANON_LIB_SHARD_H
#define CANON_LIB_SHARD_H

#include "cache/wait.h"

enum {
    SMALLEST_BATCH = 16 /* for a scan; and one more for each thread, since it looks at them all */
};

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

/* Whether that is for these shards to decide, or takes the whole cache. A shard evicts on its own only if the
 * others had no room either, and only for a value that is small. */
static inline bool locked_can_decide(const struct locked *locked, struct amount extra)
{
    const struct policy *policy = &locked->first->policy;
    return locked->whole || amount_fits(amount_add(policy->size, extra), policy->bound) ||
           (hint_get(&locked->cache->is_full) && extra.bytes <= policy->bound.bytes / 8 &&
            locked_can_fit(locked, extra));
}

/* The queued entry after `entry` in the locked shards, or the first after NULL. */
struct entry *locked_next(const struct locked *locked, const struct entry *entry);

/* Adds to the entries that await a scan. */
static inline void shard_add_dropped(struct shard *shard, struct entry *entry)
{
    object_set_next(&entry->object, shard->dropped);
    shard->dropped = &entry->object;
    shard->dropped_size = amount_add(shard->dropped_size, amount_of(entry));
}

static inline size_t shard_count(const canon_cache *cache)
{
    /* Acquire: pairs with change_shard_count(), whose moves into a shard do not take its lock. */
    return atomic_load_explicit(&cache->shard_count, memory_order_acquire);
}

/* How much may await a scan: a sixteenth of the shard, and of the bounds if exempt entries take it past them.
 * With several shards it is half that, and the other half is for `unheld`. */
static inline struct amount shard_allowance(const canon_cache *cache, const struct shard *shard)
{
    struct amount size = shard->policy.size;
    if (shard_count(cache) == 1)
        return (struct amount){least_of(size.entries, cache->bound.entries) / 16,
                               least_of(size.bytes, cache->bound.bytes) / 16};
    return (struct amount){least_of(size.entries, cache->bound.entries / SHARDS) / 32,
                           least_of(size.bytes, cache->bound.bytes / SHARDS) / 32};
}

static inline bool shard_scan_is_due(const canon_cache *cache, const struct shard *shard)
{
    uint64_t unscanned = shard->dropped_size.entries - shard->held_count;
    return shard->dropped &&
           (shard->scan_at_once || !amount_fits(shard->dropped_size, shard_allowance(cache, shard)) ||
            (unscanned >= SMALLEST_BATCH &&
             unscanned >= least_of(SMALLEST_BATCH + records_in_use(), SCAN_BATCH)));
}

/* Leaves the shard's last batch to whichever thread comes first. */
void shard_hand_over_unheld(canon_cache *cache, struct shard *shard);

struct totals locked_totals(const struct locked *whole);

#endif
