/* Owners, and unloading one. Their entries and claims keep the counts. */
#include <canon/owner.h>

#include "base/status.h"
#include "cache/invalidate.h"
#include "cache/reclaim.h"

enum {
    POLL_NS = 1000000 /* a release tells nobody, since it writes only to its own thread's memory */
};

canon_status canon_owner_create(canon_cache *cache, canon_owner **out_owner)
{
    if (out_owner)
        *out_owner = NULL;
    if (!cache || !out_owner)
        return CANON_INVALID_ARGUMENT;
    canon_owner *owner = heap_alloc(cache_heap(cache), sizeof *owner);
    if (!owner)
        return CANON_NO_MEMORY;
    *owner = (canon_owner){.cache = cache};
    atomic_fetch_add(&cache->dependents, 1);
    *out_owner = owner;
    return CANON_OK;
}

/* Claims first: one that has ended by then shows as a value. */
static bool is_idle(const canon_owner *owner)
{
    return atomic_load(&owner->claims) == 0 && atomic_load(&owner->values) == 0;
}

canon_status canon_owner_destroy(canon_owner *owner)
{
    if (!owner)
        return CANON_OK;
    if (atomic_load(&owner->subscriptions) != 0 || !is_idle(owner))
        return CANON_BUSY;
    canon_cache *cache = owner->cache;
    heap_free(cache_heap(cache), owner, sizeof *owner);
    atomic_fetch_sub(&cache->dependents, 1); /* pairs with canon_cache_destroy() */
    return CANON_OK;
}

canon_status canon_owner_unload(canon_owner *owner, uint64_t timeout_ns)
{
    if (!owner)
        return CANON_INVALID_ARGUMENT;
    canon_cache *cache = owner->cache;
    uint64_t deadline_ns = deadline_after(os_now_ns(), timeout_ns);
    if (!atomic_load(&owner->unloaded)) {
        canon_status status =
            cache_drop_selected(cache, (struct selection){.owner = owner}, CANON_CAUSE_INVALIDATED);
        if (status != CANON_OK)
            return status;
    }
    for (;;) {
        struct locked whole = lock_whole(cache);
        cache_scan(&whole, SCAN_QUICK);
        unlock_and_reclaim(&whole);
        if (is_idle(owner))
            return CANON_OK;
        if (timeout_ns == CANON_NO_WAIT || values_are_being_destroyed_here(&cache->values))
            return CANON_BUSY;
        uint64_t now_ns = os_now_ns();
        if (now_ns >= deadline_ns)
            return CANON_TIMED_OUT;
        PAUSE(owner_sleeping);
        sleep_unlocked(least_of(POLL_NS, deadline_ns - now_ns));
    }
}

canon_owner *canon_claim_owner(const canon_claim *claim)
{
    return claim->owner;
}

canon_status canon_owner_get_usage(const canon_owner *owner, canon_owner_usage *out_usage)
{
    if (!owner)
        return CANON_INVALID_ARGUMENT;
    canon_owner_usage usage = {.size = sizeof usage};
    struct locked whole = lock_whole(owner->cache);
    usage.entries = atomic_load(&owner->entries);
    usage.bytes = atomic_load(&owner->bytes);
    usage.awaiting = atomic_load(&owner->values) - usage.entries;
    usage.building = atomic_load(&owner->claims);
    unlock(&whole);
    return sized_write(out_usage, &usage, sizeof usage) ? CANON_OK : CANON_INVALID_ARGUMENT;
}
