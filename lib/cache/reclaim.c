#include "cache/reclaim.h"

#include "cache/event.h"

static void free_entry(struct limbo *limbo, struct object *object)
{
    entry_free(cache_heap(CONTAINER_OF(limbo, canon_cache, limbo)), entry_of_object(object));
}

static NO_INLINE void report_drop(canon_cache *cache, const struct entry *entry)
{
    canon_key *key = NULL;
    entry_copy_key(cache->context, entry, &key);
    REPORT(cache, .kind = CANON_EVENT_DROPPED, .key = key, .bytes = entry->bytes - entry_own_bytes(entry),
           .cause = (canon_cause)entry->cause);
    canon_key_free(key);
}

static void unlink_entry(struct values *values, struct thread *thread, struct object *object)
{
    canon_cache *cache = CONTAINER_OF(values, canon_cache, values);
    struct entry *entry = entry_of_object(object);
    ASSERT(entry_state(entry) == ENTRY_GONE);
    struct object *next =
        object_next(object); /* perhaps destroyed already, but not freed before the section ends */
    if (next)
        set_prefetch(&cache->entries, entry_of_object(next)->link.hash);
    set_remove(&cache->entries, thread, &entry->link);
}

static void destroy_entry(struct values *values, struct object *object)
{
    canon_cache *cache = CONTAINER_OF(values, canon_cache, values);
    struct entry *entry = entry_of_object(object);
    uint64_t bytes = entry->bytes;
    if (entry->is_failure) {
        heap_free(cache_heap(cache), object->value, sizeof(struct failure));
    } else if (bytes) {
        if (UNLIKELY(cache->options.watch))
            report_drop(cache, entry);
        if (cache->options.destroy)
            cache->options.destroy(cache->options.user, object->value, (canon_cause)entry->cause);
    }
    uint64_t own_bytes = entry_own_bytes(entry) - ENTRY_OVERHEAD;
    if (!entry_is_bare(entry))
        canon_string_release(entry_interned(entry));
    if (bytes && entry->owner)
        atomic_fetch_sub(&entry->owner->values, 1);
    limbo_retire(&cache->limbo, object, own_bytes);
    /* Pairs with cache_awaiting(): a host that sees nothing awaiting may unload the destructor. */
    atomic_fetch_add(&cache->destroyed_bytes, bytes);
    atomic_fetch_add(&cache->destroyed_entries, 1);
}

void cache_init_reclaiming(canon_cache *cache)
{
    cache->values.unlink = unlink_entry;
    cache->values.destroy = destroy_entry;
    cache->limbo.free = free_entry;
}

static void scan_shard(canon_cache *cache, struct shard *shard, shared_list *unheld, enum precision precision)
{
    ASSERT(lock_is_held(&shard->lock));
    struct scanned scanned = {0};
    scan_dropped(&scanned, shard->dropped, &cache->values.inbox, precision);
    shard->dropped = scanned.held.first;
    shard->dropped_size = (struct amount){0, 0};
    for (struct object *object = scanned.held.first; object; object = object_next(object))
        shard->dropped_size = amount_add(shard->dropped_size, amount_of(entry_of_object(object)));
    shard->held_count = (uint32_t)shard->dropped_size.entries;
    shard->scan_at_once = false;

    for (struct object *object = scanned.unheld.first; object; object = object_next(object)) {
        if (entry_state(entry_of_object(object)) != ENTRY_GONE)
            entry_set_state(entry_of_object(object), ENTRY_GONE);
        shard->totals.found_unheld++;
    }
    list_push(unheld, scanned.unheld.first, scanned.unheld.last);
}

void cache_scan(struct locked *locked, enum precision precision)
{
    struct object *released = locked->whole ? list_take(&locked->cache->values.inbox.objects) : NULL;
    for (struct object *next = NULL; released; released = next) {
        next = object_next(released);
        shard_add_dropped(shard_of(locked, entry_of_object(released)->link.hash), entry_of_object(released));
    }
    for (struct shard *shard = locked->first; shard < locked->end; shard++) {
        shard_hand_over_unheld(locked->cache, shard);
        if (shard->dropped)
            scan_shard(locked->cache, shard, &locked->cache->values.unheld, precision);
    }
}

static void scan_and_unlock(struct locked locked)
{
    cache_scan(&locked, SCAN_QUICK);
    unlock(&locked);
}

/* `batch` is NULL, or a shard's list that this thread has just filled. */
static NO_INLINE bool scan_and_destroy(canon_cache *cache, shared_list *batch)
{
    if (values_are_being_destroyed_here(&cache->values))
        return false;
    bool destroyed_any = batch && values_destroy(&cache->values, batch);
    for (bool again = false;; again = destroyed_any = true) {
        /* A destructor may have released the reference that held another value. */
        uint32_t bits = atomic_load_explicit(&cache->attention, memory_order_relaxed);
        uint32_t due = (bits | (again ? bits >> SHARDS : 0)) % (1U << SHARDS);
        if (!list_is_empty(&cache->values.inbox.objects))
            scan_and_unlock(lock_whole(cache));
        else
            for (; due; due &= due - 1)
                scan_and_unlock(lock_key(cache, hash_for_shard((size_t)__builtin_ctz(due))));
        if (!values_destroy(&cache->values, &cache->values.unheld))
            break;
    }
    struct thread *thread = destroyed_any ? thread_now() : NULL;
    if (thread) {
        if (limbo_is_due(&cache->limbo, thread) ||
            limbo_bytes(&cache->limbo) > atomic_load_explicit(&cache->limbo_allowance, memory_order_relaxed))
            limbo_reclaim(&cache->limbo);
        table_reclaim_if_due(&cache->entries.table, thread);
    }
    return destroyed_any;
}

bool cache_reclaim(canon_cache *cache)
{
    bool has_work = atomic_load_explicit(&cache->attention, memory_order_relaxed) % (1U << SHARDS) ||
                    !list_is_empty(&cache->values.inbox.objects) || !list_is_empty(&cache->values.unheld);
    return UNLIKELY(has_work) && scan_and_destroy(cache, NULL);
}

/* Scans the shards that are due. Returns the list that this thread alone is to destroy, or NULL. */
static NO_INLINE shared_list *scan_due_shards(const struct locked *locked)
{
    canon_cache *cache = locked->cache;
    shared_list *batch = NULL;
    for (struct shard *shard = locked->first; shard < locked->end; shard++) {
        if (!shard_scan_is_due(cache, shard))
            continue;
        /* What the latest eviction added is the one value that each call under way may have. */
        struct amount earlier =
            amount_subtract(shard->dropped_size, amount_of(entry_of_object(shard->dropped)));
        if (!locked->whole && !shard->scan_at_once && amount_fits(earlier, shard_allowance(cache, shard)) &&
            !values_are_being_destroyed_here(&cache->values))
            batch = &shard->unheld;
        shard_hand_over_unheld(cache, shard);
        scan_shard(cache, shard, batch ? batch : &cache->values.unheld, SCAN_QUICK);
    }
    return batch;
}

bool unlock_and_reclaim(struct locked *locked)
{
    canon_cache *cache = locked->cache;
    bool may_be_due = locked->end > locked->first + 1 || shard_scan_is_due(cache, locked->first);
    shared_list *batch = UNLIKELY(may_be_due) ? scan_due_shards(locked) : NULL;
    unlock(locked);
    return batch ? scan_and_destroy(cache, batch) : cache_reclaim(cache);
}

struct amount cache_awaiting(const struct locked *whole)
{
    struct amount destroyed = {.entries = atomic_load(&whole->cache->destroyed_entries)};
    destroyed.bytes = atomic_load(&whole->cache->destroyed_bytes);
    return amount_subtract(locked_totals(whole).dropped, destroyed);
}
