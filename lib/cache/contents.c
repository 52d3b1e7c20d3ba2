#include "cache/contents.h"

#include "cache/shortcut.h"

/* An entry that is not GONE stays so under the lock, and so outlives the section. */
struct entry *cache_find(struct locked *locked, struct thread *thread, const struct stored_key *key)
{
    struct entry *found = NULL;
    section_begin(thread);
    for (struct link *link = set_chain(&locked->cache->entries, key->hash); link; link = link_next(link)) {
        struct entry *entry = entry_of(link);
        if (entry_state(entry) == ENTRY_GONE || !entry_has_key(entry, key))
            continue;
        if (entry_state(entry) == ENTRY_BUILDING && entry->generation != fork_generation())
            cache_drop(locked, entry, CANON_CAUSE_INVALIDATED);
        else if (!found || entry_state(entry) != ENTRY_BUILDING)
            found = entry;
    }
    section_end(thread);
    return found;
}

static bool is_same(struct link *link, const void *entry)
{
    return entry_of(link) == entry;
}

canon_status cache_check_own(struct locked *locked, struct thread *thread, const struct entry *entry)
{
    if (!thread)
        return CANON_NO_MEMORY;
    section_begin(thread);
    bool is_linked = set_find(&locked->cache->entries, entry->link.hash, is_same, entry);
    section_end(thread);
    return is_linked || entry_state(entry) == ENTRY_GONE ? CANON_OK : CANON_INVALID_ARGUMENT;
}

static void change_owner_size(const struct entry *entry, uint64_t entries, uint64_t bytes)
{
    if (entry->owner) {
        atomic_fetch_add(&entry->owner->entries, entries);
        atomic_fetch_add(&entry->owner->bytes, bytes);
    }
}

void cache_discard(struct locked *locked, struct entry *entry)
{
    ASSERT(entry_state(entry) >= ENTRY_EVICTED);
    struct shard *shard = shard_of(locked, entry->link.hash);
    shard_add_dropped(shard, entry);
    shard->totals.dropped = amount_add(shard->totals.dropped, amount_of(entry));
    shard->scan_at_once |= entry->cause != CANON_CAUSE_EVICTED;
}

static enum departure departure_for(const struct entry *entry, canon_cause cause)
{
    if (cause == CANON_CAUSE_EVICTED)
        return entry->queue == QUEUE_SMALL ? DEPARTURE_ON_PROBATION : DEPARTURE_EVICTED;
    return cause == CANON_CAUSE_EXPIRED ? DEPARTURE_EXPIRED : DEPARTURE_INVALIDATED;
}

void cache_drop(struct locked *locked, struct entry *entry, canon_cause cause)
{
    struct shard *shard = shard_of(locked, entry->link.hash);
    enum entry_state state = entry_state(entry);
    if (state == ENTRY_GONE)
        return;
    if (cause != CANON_CAUSE_REPLACED)
        ghosts_add(&shard->policy.ghosts, entry->link.hash, departure_for(entry, cause));
    if (state != ENTRY_EVICTED)
        entry->cause = cause & 7U;
    if (state == ENTRY_BUILDING && entry->generation == fork_generation())
        waiters_tell(entry->claim, VERDICT_START_AGAIN, CANON_OK, NULL, &locked->told);

    canon_string *interned = entry_interned(entry);
    if (interned && shortcut_load(interned) == entry)
        shortcut_store(interned, NULL);
    entry_set_state(entry,
                    cause == CANON_CAUSE_EVICTED && state != ENTRY_FAILED ? ENTRY_EVICTED : ENTRY_GONE);
    PAUSE(cache_locked_dropped);
    /* An evicted one has been discarded already, and the end of a claim discards its own. */
    if (state_is_queued(state)) {
        policy_remove(&shard->policy, entry);
        change_owner_size(entry, -UINT64_C(1), -entry->bytes);
        shard->totals.drops[cause]++;
        cache_discard(locked, entry);
    }
    shard->scan_at_once |= state == ENTRY_EVICTED;
}

void cache_drop_key(struct locked *locked, struct thread *thread, const struct stored_key *key,
                    const struct entry *newer, canon_cause cause)
{
    section_begin(thread);
    for (struct link *link = newer ? link_next(&newer->link) : set_chain(&locked->cache->entries, key->hash);
         link; link = link_next(link))
        if (entry_has_key(entry_of(link), key))
            cache_drop(locked, entry_of(link), cause);
    section_end(thread);
}

static uint64_t evictable(const struct shard *shard, bool for_bytes)
{
    struct amount size = amount_subtract(shard->policy.size, shard->policy.queues[QUEUE_EXEMPT].size);
    return for_bytes ? size.bytes : size.entries;
}

/* NULL if all that is left is exempt. */
static struct entry *evict_one(struct locked *locked, bool for_bytes)
{
    struct shard *fullest = locked->first;
    for (struct shard *shard = locked->first + 1; shard < locked->end; shard++)
        if (evictable(shard, for_bytes) > evictable(fullest, for_bytes))
            fullest = shard;
    struct entry *victim = policy_choose_victim(&fullest->policy);
    if (victim) {
        cache_drop(locked, victim, CANON_CAUSE_EVICTED);
        locked->evicted = true;
    }
    return victim;
}

void cache_evict_all(struct locked *locked)
{
    while (evict_one(locked, true)) {
    }
}

void cache_make_room(struct locked *locked, struct amount extra)
{
    struct amount bound = locked_bound(locked), size = amount_add(locked_size(locked), extra);
    for (struct entry *victim = NULL;
         !amount_fits(size, bound) && (victim = evict_one(locked, size.bytes > bound.bytes));)
        size = amount_subtract(size, amount_of(victim));
}

void cache_admit(struct locked *locked, struct entry *entry, canon_keep keep)
{
    struct policy *policy = &shard_of(locked, entry->link.hash)->policy;
    ghosts_prefetch(&policy->ghosts, entry->link.hash);
    cache_make_room(locked, amount_of(entry));
    policy_add(policy, entry, keep);
    change_owner_size(entry, 1, entry->bytes);
    PAUSE(cache_locked_admitting);
    entry_set_state(entry, entry->is_failure   ? ENTRY_FAILED
                           : entry->expires_ns ? ENTRY_EXPIRING
                                               : ENTRY_READY);
}

/* False if it is not there: it is parked, or on its way back from that. */
static bool remove_from_dropped(struct shard *shard, struct entry *entry)
{
    struct object *previous = NULL, *object = shard->dropped;
    for (; object && object != &entry->object; object = object_next(object))
        previous = object;
    if (!object)
        return false;
    if (previous)
        object_set_next(previous, object_next(object));
    else
        shard->dropped = object_next(object);
    shard->dropped_size = amount_subtract(shard->dropped_size, amount_of(entry));
    shard->held_count = (uint32_t)least_of(shard->held_count, shard->dropped_size.entries);
    return true;
}

canon_ref *cache_take_back(struct locked *locked, struct entry *entry)
{
    ASSERT(entry_state(entry) == ENTRY_EVICTED);
    struct shard *shard = shard_of(locked, entry->link.hash);
    bool comes_back = locked_can_fit(locked, amount_of(entry));
    canon_ref *ref = ref_if_parked(&entry->object);
    if (ref && comes_back)
        object_unpark(&entry->object, &locked->cache->values.inbox);
    if (!ref && remove_from_dropped(shard, entry)) {
        ref = object_is_held(&entry->object, SCAN_QUICK) ? ref_by_count(&entry->object) : NULL;
        if (!ref || !comes_back)
            shard_add_dropped(shard, entry);
    }
    if (ref && comes_back) {
        shard->totals.dropped = amount_subtract(shard->totals.dropped, amount_of(entry));
        cache_admit(locked, entry, CANON_KEEP_EVICTABLE);
    }
    return ref;
}

/* Only eviction stops new hits, and so shows for certain who is held. The held ones then come back, since
 * evicting them frees nothing now and costs a build later. */
bool cache_evict_unheld(struct locked *locked, uint64_t bytes)
{
    struct batch held = {NULL, NULL};
    uint64_t freed = 0;
    for (struct entry *victim = NULL; freed < bytes && (victim = evict_one(locked, true));) {
        if (entry_state(victim) == ENTRY_EVICTED && object_is_held(&victim->object, SCAN_QUICK)) {
            remove_from_dropped(shard_of(locked, victim->link.hash), victim);
            batch_add(&held, &victim->object);
        } else {
            freed += victim->bytes;
        }
    }
    for (struct object *object = held.first, *next = NULL; object; object = next) {
        next = object_next(object);
        struct entry *entry = entry_of_object(object);
        struct shard *shard = shard_of(locked, entry->link.hash);
        shard_add_dropped(shard, entry);
        canon_ref *ref = cache_take_back(locked, entry);
        freed += ref ? 0 : entry->bytes;
        entry_mark_hit(entry); /* or, having spent its hits on the way out, it would be the next to go */
        shard->totals.drops[CANON_CAUSE_EVICTED] -= entry_state(entry) != ENTRY_EVICTED;
        canon_ref_release(ref);
    }
    return freed != 0;
}

void cache_recharge(struct locked *locked, struct entry *entry, uint64_t bytes)
{
    struct shard *shard = shard_of(locked, entry->link.hash);
    bool exempt = entry->queue == QUEUE_EXEMPT;
    if (state_is_queued(entry_state(entry)) && !exempt && bytes > entry->bytes &&
        !locked_can_fit(locked, (struct amount){1, bytes}))
        cache_drop(locked, entry, CANON_CAUSE_EVICTED); /* rather than all the others first */

    if (state_is_queued(entry_state(entry))) {
        change_owner_size(entry, 0, bytes - entry->bytes);
        policy_resize(&shard->policy, entry, bytes);
        cache_make_room(locked, (struct amount){0, 0});
        return;
    }
    bool awaits_scan = remove_from_dropped(shard, entry);
    shard->totals.dropped.bytes += bytes - entry->bytes;
    entry->bytes = bytes;
    if (awaits_scan)
        shard_add_dropped(shard, entry);
}

static void adopt(struct locked *locked, struct entry *entry, canon_string *key)
{
    struct amount extra = {0, string_charge(key)};
    bool fits =
        locked_can_decide(locked, extra) &&
        locked_can_fit(locked, entry->queue == QUEUE_EXEMPT ? extra : amount_add(amount_of(entry), extra));
    if (fits && !string_try_retain(key))
        return;
    atomic_store_explicit(&entry_encoded(entry)->interned, fits ? key : (void *)entry, memory_order_relaxed);
    if (fits)
        cache_recharge(locked, entry, entry->bytes + extra.bytes);
}

void cache_adopt_key(canon_cache *cache, struct entry *entry, const canon_key *key)
{
    struct locked locked;
    if (!atomic_load(&key->interned->count) || !try_lock_key(cache, entry->link.hash, &locked))
        return;
    if (state_is_queued(entry_state(entry)) && !entry_adopted(entry))
        adopt(&locked, entry, key->interned);
    if (entry_state(entry) == ENTRY_READY && entry_adopted(entry) == key->interned &&
        key_is_interned_alone(key)) {
        uint64_t owner = 0;
        if (atomic_compare_exchange_strong(&key->interned->notes[NOTE_SHORTCUT_CACHE], &owner, cache->id) ||
            owner == cache->id)
            shortcut_store(key->interned, entry);
    }
    unlock_only(&locked);
}
