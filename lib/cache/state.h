/* What a cache is made of: a lock-free set of entries, which hits read and claims join, and shards, whose
 * locks guard what stays and what goes.
 *
 * Under a lock, a thread calls neither the allocator nor any other code of the host's. Hence the shape of
 * every change: entries are dropped and scanned under the lock, and destroyed after it. */
#ifndef CANON_LIB_STATE_H
#define CANON_LIB_STATE_H

#include "cache/names.h"
#include "cache/policy.h"
#include "cache/tier.h"
#include "reclaim/counter.h"
#include "reclaim/values.h"

enum {
    SHARDS = 16
};

enum counter_name {
    COUNT_HITS,
    COUNT_MISSES,
    COUNT_CLAIMS_BEGUN,
    COUNT_CLAIMS_ENDED, /* raising it is the last that the end of a claim does with the cache */
    COUNT_UNNAMED_BUILDS
};

enum phase {
    PHASE_OPEN,
    PHASE_INVALIDATING,
    PHASE_CLOSED
};

/* Only their sums over all shards mean anything. */
struct totals {
    uint64_t builds, build_ns;
    struct amount dropped; /* less those that were taken back */
    uint64_t found_unheld;
    uint64_t drops[CANON_CAUSE_EXPIRED + 1];
    uint64_t failures, too_large;
};

struct shard {
    _Alignas(CACHE_LINE) struct lock lock;
    struct object *dropped; /* awaiting a scan, or named by a hazard at the last */
    struct amount dropped_size;
    uint32_t held_count; /* those of the second kind */
    uint32_t attention;  /* its bits of the cache's */
    bool scan_at_once;   /* only evictions wait for a batch */
    struct totals totals;
    struct policy policy;
    /* Where its last batch of evictions waits for the thread that scanned it, in a cache of several shards.
     * Were it in the cache's list, every other miss would stop to help, and slow that thread down. */
    shared_list unheld;
};

struct canon_cache {
    struct set entries;
    struct counters counters;

    /* Fixed. */
    canon_context *context;
    canon_token id;
    canon_cache_options options;

    /* Read by each miss, and seldom written. */
    _Atomic size_t shard_count; /* 1 or SHARDS; changed under all their locks */
    _Atomic uint32_t
        attention; /* relaxed: a bit for each shard with a scan due, and one for each with held */
    _Atomic enum phase phase;
    _Atomic bool is_full, has_expiry, builds_are_trivial; /* relaxed hints */
    _Atomic uint64_t limbo_allowance;

    /* Changed under all the shards' locks. */
    struct amount bound;
    uint64_t reserved_bytes;
    unsigned generation; /* the fork_generation() of those reservations */

    _Alignas(CACHE_LINE) struct values values;
    _Alignas(CACHE_LINE) _Atomic uint64_t destroyed_entries, destroyed_bytes;
    struct limbo limbo;

    _Alignas(CACHE_LINE) _Atomic uint64_t waits, wait_ns;
    _Atomic uint64_t dependents; /* owners, subscriptions and tiers */
    struct tiers tiers;

    _Alignas(CACHE_LINE) struct names names;
    struct shard shards[SHARDS];
};

/* Its counts are sequentially consistent. A claim raises `values` before it lowers `claims`, and lowering
 * either is the last that a thread does with the owner. */
struct canon_owner {
    canon_cache *cache;
    _Atomic bool unloaded; /* set under all the shards' locks */
    _Atomic uint64_t entries, bytes;
    _Atomic uint64_t values; /* in the cache or not, until they are destroyed */
    _Atomic uint64_t claims, subscriptions;
};

struct canon_claim {
    canon_cache *cache;
    struct entry *entry;
    canon_owner *owner;     /* whose `claims` it counts in, or NULL */
    const canon_key *key;   /* spelled out, but for a put */
    canon_key *key_copy;    /* or NULL */
    struct thread *builder; /* whose stack it is on, unless the host holds it or it is a put */
    uint64_t began_ns;      /* 0 for a put, which is no build */
    uint64_t timeout_ns;    /* as canon_claim_timeout() gives it */
    bool is_timed_by_ticks, has_given_up;
    unsigned generation;
    IF_CHECKING(const canon_claim *self;) /* until it ends */

    /* Under the lock. */
    struct waiter *waiters;
    uint64_t reserved_bytes;
};

static inline bool hint_get(const _Atomic bool *hint)
{
    return atomic_load_explicit(hint, memory_order_relaxed);
}

/* It writes only a change, since every miss reads the line. */
static inline void hint_set(_Atomic bool *hint, bool value)
{
    if (hint_get(hint) != value)
        atomic_store_explicit(hint, value, memory_order_relaxed);
}

static inline const struct heap *cache_heap(const canon_cache *cache)
{
    return &cache->context->heap;
}

static inline uint64_t cache_now_ns(const canon_cache *cache)
{
    ASSERT(!lock_any_is_held());
    return cache->options.clock ? cache->options.clock(cache->options.user) : os_now_ns();
}

/* For a caller that holds the entry. It may run the host's clock. */
static inline bool entry_has_expired(const canon_cache *cache, const struct entry *entry)
{
    return entry->expires_ns && cache_now_ns(cache) >= entry->expires_ns;
}

#endif
