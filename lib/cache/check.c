#include "cache/check.h"

#ifdef CANON_CHECKS

#include "cache/claim.h"

enum {
    ENTRIES_CHECKED_EACH_TIME = 16
};

struct shard_census {
    struct amount ready, queued[QUEUE_END];
    size_t entries, building, evicted_unscanned, timers;
};

static void check_entry(canon_cache *cache, struct shard *shard, const _Atomic(uintptr_t) *slot,
                        struct shard_census *census)
{
    const struct entry *entry = slot_entry(slot);
    enum entry_state state = entry_state(entry);
    bool is_shown = atomic_load_explicit(slot, memory_order_relaxed) & SLOT_SHOWN;
    ASSERT(shard_for(cache, entry->hash) == shard && index_slot_of(&shard->index, entry) == slot);
    ASSERT(state != ENTRY_GONE && is_shown == (state == ENTRY_READY && !entry_failure(entry)));
    for (size_t i = 0; entry->extra && i < entry->extra->token_count; i++)
        ASSERT(entry->extra->tokens[i].entry == entry);
    census->entries++;
    if (state == ENTRY_BUILDING) {
        ASSERT(entry->claim->entry == entry && !entry->claim->waiter && !entry->bytes);
        census->building++;
        return;
    }
    ASSERT(entry->bytes && (!entry->owner || (entry->extra && entry->extra->owner.entry == entry)));
    ASSERT(entry->is_timed == (entry->extra && entry->extra->timer.entry));
    census->timers += entry->is_timed;
    if (state == ENTRY_READY) {
        ASSERT(!object_is_parked(&entry->object));
        census->ready = amount_add(census->ready, amount_of(entry));
        census->queued[entry->standing.queue] =
            amount_add(census->queued[entry->standing.queue], amount_of(entry));
    } else {
        ASSERT(entry->standing.queue == QUEUE_NONE && !entry_failure(entry));
        census->evicted_unscanned += !object_is_parked(&entry->object);
    }
}

static bool amounts_equal(struct amount a, struct amount b)
{
    return a.entries == b.entries && a.bytes == b.bytes;
}

static void check_queue(const struct queue *queue, enum queue_name name, struct amount in_index)
{
    struct amount size = {0, 0};
    const struct entry *older = NULL;
    for (const struct entry *entry = queue->oldest; entry; entry = entry->newer) {
        ASSERT(entry_state(entry) == ENTRY_READY && entry->standing.queue == name);
        ASSERT(!older || object_next(&entry->object) == &older->object);
        size = amount_add(size, amount_of(entry));
        older = entry;
    }
    ASSERT(queue->newest == older && amounts_equal(size, queue->size) && amounts_equal(size, in_index));
}

/* Gives the number that are EVICTED, and checks that the rest are GONE. */
static size_t check_dropped(const struct entry_list *list)
{
    struct amount size = {0, 0};
    size_t evicted = 0;
    for (const struct object *object = list->first; object; object = object_next(object)) {
        ASSERT(entry_state(entry_of(object)) >= ENTRY_EVICTED && !object_is_parked(object));
        evicted += entry_state(entry_of(object)) == ENTRY_EVICTED;
        size = amount_add(size, amount_of(entry_of(object)));
    }
    ASSERT(amounts_equal(size, list->size));
    return evicted;
}

/* Gives the number of ties. */
static size_t check_ties(const struct tie *tie, uint64_t least, uint64_t most)
{
    if (!tie)
        return 0;
    ASSERT(tie->key >= least && tie->key <= most && entry_state(tie->entry) != ENTRY_GONE);
    return 1 + check_ties(tie->left, least, tie->key) + check_ties(tie->right, tie->key, most);
}

void shard_check(canon_cache *cache, struct shard *shard)
{
    ASSERT(lock_is_held(&shard->lock));
    struct index_array *array = shard->index.array;
    size_t size =
        shard->index.count + array->mask + shard->unscanned.size.entries + shard->unheld.size.entries;
    if (++shard->changes_unchecked * (size <= 256 ? ENTRIES_CHECKED_EACH_TIME : 1) < size)
        return;
    shard->changes_unchecked = 0;

    struct shard_census census = {0};
    for (size_t at = 0; at <= array->mask; at++) {
        for (size_t i = 0; i < INDEX_SLOTS; i++) {
            const _Atomic(uintptr_t) *slot = &array->buckets[at].slots[i];
            uint64_t tag = (uint8_t)(bucket_tags(&array->buckets[at]) >> 8 * i);
            ASSERT(tag == (slot_entry(slot) ? index_tag(slot_entry(slot)->hash) : 0));
            if (tag)
                check_entry(cache, shard, slot, &census);
        }
    }
    ASSERT(census.entries == shard->index.count && census.building <= shard->claims);
    for (enum queue_name name = QUEUE_SMALL; name < QUEUE_END; name++)
        check_queue(policy_queue(&shard->policy, name), name, census.queued[name]);
    ASSERT(check_dropped(&shard->unscanned) == census.evicted_unscanned &&
           check_dropped(&shard->unheld) == 0);
    ASSERT(check_ties(shard->timers, 0, UINT64_MAX) == census.timers);
    check_ties(shard->groups, 1, UINT64_MAX);
    if (cache_shard_count(cache) == 1) {
        ASSERT(atomic_load(&cache->budget_entries) == census.ready.entries);
        ASSERT(atomic_load(&cache->budget_bytes) == census.ready.bytes + atomic_load(&cache->reserved_bytes));
        ASSERT(atomic_load(&cache->exempt_bytes) == census.queued[QUEUE_EXEMPT].bytes);
    }
}

#endif
