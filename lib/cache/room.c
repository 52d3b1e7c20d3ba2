/* Making room on request. Here it is the live bytes that count, held values included: room that an evicted
 * value still takes is of no use to a builder. */
#include "cache/claim.h"
#include "cache/contents.h"
#include "cache/reclaim.h"

enum {
    POLL_NS = 50000,
    /* For a destructor on another thread, which may be waiting for this claim, or have vanished in a fork().
     */
    PATIENCE_NS = 1000000000
};

/* For a reservation, or else for so many bytes to be destroyed. */
struct goal {
    canon_claim *claim;
    uint64_t bytes;
    uint64_t destroyed_before;
};

static uint64_t shortfall(const struct locked *whole, const struct goal *goal)
{
    uint64_t has = atomic_load(&whole->cache->destroyed_bytes) - goal->destroyed_before, needs = goal->bytes;
    if (goal->claim) {
        has = locked_bound(whole).bytes;
        needs += locked_size(whole).bytes + cache_awaiting(whole).bytes;
    }
    return needs - least_of(needs, has);
}

/* A claim from before a fork() counts as invalidated, and keeps nothing. */
static void grant(struct locked *whole, const struct goal *goal)
{
    if (goal->claim && goal->claim->generation == fork_generation()) {
        whole->cache->generation = goal->claim->generation;
        whole->cache->reserved_bytes += goal->bytes;
        goal->claim->reserved_bytes += goal->bytes;
    }
}

static canon_status check_reservation(const struct locked *whole, const struct goal *goal)
{
    if (claims_are_refused(whole->cache, goal->claim->owner))
        return CANON_CLOSED;
    uint64_t needs = goal->claim->reserved_bytes + goal->bytes;
    for (const struct shard *shard = whole->first; shard < whole->end; shard++)
        needs += shard->policy.queues[QUEUE_EXEMPT].size.bytes;
    if (needs > whole->cache->bound.bytes)
        return CANON_LIMIT;
    return needs - goal->claim->reserved_bytes > locked_bound(whole).bytes ? CANON_BUSY : CANON_OK;
}

/* Each round destroys what has been dropped already or, if that is nothing, evicts what is lacking. */
static canon_status reach(canon_cache *cache, const struct goal *goal)
{
    for (uint64_t slept_ns = 0;;) {
        bool can_destroy = !values_are_being_destroyed_here(&cache->values);
        struct locked whole = lock_whole(cache);
        canon_status status = goal->claim ? check_reservation(&whole, goal) : CANON_OK;
        /* Before the shortfall, so that a destructor that ends between the two is seen by one of them. */
        cache_scan(&whole, SCAN_QUICK);
        uint64_t found_unheld = locked_totals(&whole).found_unheld;
        bool is_destroying = found_unheld != atomic_load(&cache->destroyed_entries);
        uint64_t lacking = shortfall(&whole, goal);
        if (status != CANON_OK || !lacking || !can_destroy) {
            if (status == CANON_OK && !lacking)
                grant(&whole, goal);
            unlock(&whole);
            return status == CANON_OK && lacking ? CANON_BUSY : status;
        }
        bool has_progressed = list_is_empty(&cache->values.unheld) && cache_evict_unheld(&whole, lacking);
        cache_scan(&whole, SCAN_QUICK);
        has_progressed |= locked_totals(&whole).found_unheld != found_unheld;
        PAUSE(room_locked_evicted);
        if (unlock_and_reclaim(&whole) || has_progressed) {
            slept_ns = 0;
            continue;
        }
        if (!is_destroying || slept_ns > PATIENCE_NS)
            return CANON_BUSY;
        uint64_t began_ns = os_now_ns();
        /* Ever longer, since each round goes through all that is held. */
        sleep_unlocked(POLL_NS + slept_ns / 8);
        slept_ns += os_now_ns() - began_ns;
    }
}

canon_status canon_claim_reserve(canon_claim *claim, uint64_t bytes)
{
    if (!claim)
        return CANON_INVALID_ARGUMENT;
    ASSERT(claim->self == claim && "the claim has ended");
    if (bytes > LARGEST_VALUE)
        return CANON_LIMIT;
    bytes += claim->reserved_bytes ? 0 : entry_own_bytes(claim->entry);
    return reach(claim->cache, &(struct goal){.claim = claim, .bytes = bytes});
}

canon_status canon_cache_evict(canon_cache *cache, uint64_t bytes)
{
    if (!cache)
        return CANON_INVALID_ARGUMENT;
    canon_status status = reach(
        cache, &(struct goal){.bytes = bytes, .destroyed_before = atomic_load(&cache->destroyed_bytes)});
    if (status == CANON_BUSY && !values_are_being_destroyed_here(&cache->values)) {
        struct locked whole = lock_whole(cache);
        cache_evict_all(&whole); /* the host gets the rest as its holders let go */
        cache_scan(&whole, SCAN_QUICK);
        unlock_and_reclaim(&whole);
    }
    return status;
}

canon_status canon_cache_resize_value(canon_cache *cache, const canon_ref *ref, uint64_t bytes)
{
    if (!cache || !ref)
        return CANON_INVALID_ARGUMENT;
    struct entry *entry = entry_of_object(object_of(ref));
    struct thread *thread = thread_self();
    struct locked whole = lock_whole(cache);
    canon_status status = cache_check_own(&whole, thread, entry);
    if (status == CANON_OK)
        cache_recharge(&whole, entry, least_of(bytes, LARGEST_VALUE) + entry_own_bytes(entry));
    unlock_and_reclaim(&whole);
    return status;
}
