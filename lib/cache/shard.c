#include "cache/shard.h"

enum {
    ENTRIES_TO_SPLIT = 8192,
    ENTRIES_TO_JOIN = 2048
};

static ALWAYS_INLINE bool lock_shard(canon_cache *cache, uint64_t hash, bool wait, struct locked *out_locked)
{
    for (;;) {
        size_t count = shard_count(cache);
        struct shard *shard = &cache->shards[(hash >> 4) & (count - 1)];
        /* Another core is likely to have them, and fetching them one by one would take most of the time. */
        for (size_t offset = CACHE_LINE; offset < offsetof(struct shard, policy.ghosts.first);
             offset += CACHE_LINE)
            __builtin_prefetch((char *)shard + offset, 1);
        PAUSE(cache_locking);
        if (wait)
            lock_acquire(&shard->lock);
        else if (!lock_try(&shard->lock))
            return false;
        if (LIKELY(shard_count(cache) == count)) {
            PAUSE(cache_locked_entered);
            *out_locked =
                (struct locked){.cache = cache, .first = shard, .end = shard + 1, .whole = count == 1};
            return true;
        }
        lock_release(&shard->lock);
    }
}

struct locked lock_key(canon_cache *cache, uint64_t hash)
{
    struct locked locked;
    lock_shard(cache, hash, true, &locked);
    return locked;
}

bool try_lock_key(canon_cache *cache, uint64_t hash, struct locked *out_locked)
{
    return lock_shard(cache, hash, false, out_locked);
}

struct locked lock_whole(canon_cache *cache)
{
    struct locked locked = lock_key(cache, hash_for_shard(0));
    for (locked.whole = true; locked.end < cache->shards + shard_count(cache); locked.end++)
        lock_acquire(&locked.end->lock);
    return locked;
}

void widen(struct locked *locked)
{
    ASSERT(!locked->told);
    if (!locked->whole) {
        lock_release(&locked->first->lock);
        *locked = lock_whole(locked->cache);
    }
}

struct entry *locked_next(const struct locked *locked, const struct entry *entry)
{
    const struct shard *shard = entry ? shard_of(locked, entry->link.hash) : locked->first;
    struct entry *next = policy_next(&shard->policy, entry);
    while (!next && ++shard < locked->end)
        next = policy_next(&shard->policy, NULL);
    return next;
}

struct totals locked_totals(const struct locked *whole)
{
    ASSERT(whole->whole);
    struct totals sum = {0};
    for (const struct shard *shard = whole->first; shard < whole->first + SHARDS; shard++) {
        sum.builds += shard->totals.builds;
        sum.build_ns += shard->totals.build_ns;
        sum.dropped = amount_add(sum.dropped, shard->totals.dropped);
        sum.found_unheld += shard->totals.found_unheld;
        sum.failures += shard->totals.failures;
        sum.too_large += shard->totals.too_large;
        for (size_t cause = 0; cause < COUNT_OF(sum.drops); cause++)
            sum.drops[cause] += shard->totals.drops[cause];
    }
    return sum;
}

void shard_hand_over_unheld(canon_cache *cache, struct shard *shard)
{
    struct object *first = list_take(&shard->unheld), *last = first;
    while (last && object_next(last))
        last = object_next(last);
    list_push(&cache->values.unheld, first, last);
}

/* No other thread uses a shard beyond the count, so those need no lock until the count is raised. */
static void move_to_shards(canon_cache *cache, struct shard *from, size_t count)
{
    for (size_t name = 0; name < QUEUE_COUNT; name++)
        for (struct entry *entry = from->policy.queues[name].oldest, *newer = NULL; entry; entry = newer) {
            newer = entry->newer;
            struct shard *to = &cache->shards[(entry->link.hash >> 4) & (count - 1)];
            if (to != from)
                policy_transfer(&from->policy, &to->policy, entry);
        }
    from->policy.peak_entries = from->policy.size.entries;

    shard_hand_over_unheld(cache, from);
    struct object *dropped = from->dropped;
    from->dropped = NULL;
    from->dropped_size = (struct amount){0, 0};
    from->held_count = 0;
    for (struct object *next = NULL; dropped; dropped = next) {
        next = object_next(dropped);
        struct shard *to = &cache->shards[(entry_of_object(dropped)->link.hash >> 4) & (count - 1)];
        shard_add_dropped(to, entry_of_object(dropped));
        to->scan_at_once = true;
    }
}

/* Tells the misses of other threads whether to scan this shard before they build. */
static void update_attention(canon_cache *cache, struct shard *shard)
{
    uint32_t bits = (shard_scan_is_due(cache, shard) ? 1U : 0) | (shard->held_count ? 1U << SHARDS : 0);
    if (UNLIKELY(bits != shard->attention))
        atomic_fetch_xor_explicit(&cache->attention, (bits ^ shard->attention) << (shard - cache->shards),
                                  memory_order_relaxed);
    shard->attention = bits;
}

/* While exempt entries take the cache past its bounds, the room that one of them leaves is not its shard's to
 * fill. So no shard has a share then. */
static void share_out_room(canon_cache *cache, size_t count, struct amount size, struct amount bound)
{
    bool fits = amount_fits(size, bound);
    struct amount none = {0, 0}, room = fits ? amount_subtract(bound, size) : none;
    if (count > 1)
        room = (struct amount){room.entries / SHARDS, room.bytes / SHARDS};
    for (struct shard *shard = cache->shards; shard < cache->shards + count; shard++)
        shard->policy.bound = fits ? amount_add(shard->policy.size, room) : none;
}

static NO_INLINE void change_shard_count(const struct locked *whole, size_t count, struct amount size,
                                         struct amount bound)
{
    canon_cache *cache = whole->cache;
    for (struct shard *shard = whole->first; shard < whole->end; shard++)
        move_to_shards(cache, shard, count);
    share_out_room(cache, count, size, bound);
    for (struct shard *shard = whole->end; shard < cache->shards + count; shard++) {
        shard->policy.costs_seen = whole->first->policy.costs_seen;
        shard->policy.mean_log_cost = whole->first->policy.mean_log_cost;
        update_attention(cache, shard);
    }
    atomic_store_explicit(&cache->shard_count, count, memory_order_release);
}

static void rebalance(const struct locked *whole)
{
    struct amount size = locked_size(whole), bound = locked_bound(whole);
    size_t count = (size_t)(whole->end - whole->first);
    if (count == 1 ? size.entries >= (TESTING(smallest_table) ? 8 : ENTRIES_TO_SPLIT)
                   : size.entries < (TESTING(smallest_table) ? 2 : ENTRIES_TO_JOIN))
        change_shard_count(whole, count == 1 ? SHARDS : 1, size, bound);
    else
        share_out_room(whole->cache, count, size, bound);
    hint_set(&whole->cache->is_full, count > 1 && whole->evicted);
}

/* 0 for a shard that is not in use, or from which nothing has left. */
static uint32_t ghost_mask_wanted(const canon_cache *cache, const struct shard *shard)
{
    bool needed = shard->policy.ghosts.needed && shard < cache->shards + shard_count(cache);
    return needed ? ghosts_mask_for(shard->policy.peak_entries) : 0;
}

/* The shard may be out of use, so this locks the whole. Without memory the old cells go on serving. */
static NO_INLINE void resize_ghosts(canon_cache *cache, struct shard *shard, uint32_t mask)
{
    struct ghost *cells = mask ? ghost_cells_create(cache_heap(cache), mask) : NULL;
    if (mask && !cells)
        return;
    struct locked whole = lock_whole(cache);
    if (ghost_mask_wanted(cache, shard) == mask && shard->policy.ghosts.bucket_mask != mask)
        ghosts_swap_cells(&shard->policy.ghosts, &cells, &mask);
    while (whole.end > whole.first)
        lock_release(&(--whole.end)->lock);
    ghost_cells_free(cache_heap(cache), cells, mask);
}

/* Returns a bit for each shard whose ghosts should be resized, to what `out_masks` then has for it. */
static ALWAYS_INLINE uint32_t release_shards(const struct locked *locked, uint32_t *out_masks)
{
    canon_cache *cache = locked->cache;
    const struct policy *own = &locked->first->policy;
    if (locked->whole)
        rebalance(locked);
    else if (amount_fits((struct amount){own->size.entries + own->size.entries / 16 + 1,
                                         own->size.bytes + own->size.bytes / 16},
                         own->bound))
        hint_set(&cache->is_full, false); /* it has room to share */

    uint32_t to_resize = 0;
    /* The first goes last: after a join it stands for the whole. */
    for (struct shard *shard = locked->end; shard > locked->first;) {
        update_attention(cache, --shard);
        size_t number = (size_t)(shard - cache->shards);
        out_masks[number] = ghost_mask_wanted(cache, shard);
        to_resize |= (out_masks[number] != shard->policy.ghosts.bucket_mask ? 1U : 0) << number;
        lock_release(&shard->lock);
    }
    PAUSE(cache_unlocked);
    return to_resize;
}

void unlock_only(struct locked *locked)
{
    ASSERT(!locked->told);
    uint32_t masks[SHARDS];
    release_shards(locked, masks);
}

void unlock(struct locked *locked)
{
    canon_cache *cache = locked->cache;
    uint32_t masks[SHARDS];
    for (uint32_t to_resize = release_shards(locked, masks); UNLIKELY(to_resize); to_resize &= to_resize - 1)
        resize_ghosts(cache, &cache->shards[__builtin_ctz(to_resize)], masks[__builtin_ctz(to_resize)]);
    for (struct waiter *waiter = locked->told, *next = NULL; waiter; waiter = next) {
        next = waiter->next;
        waiter->notify(waiter);
    }
}
