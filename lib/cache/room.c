#include "cache/room.h"

#include "cache/sleep.h"

enum {
    MOST_DEAD = 32,          /* entries that wait in one shard, for a scan or their destructor */
    MOST_STEPS = 512,        /* among timers or held entries, for one eviction */
    MOST_RESERVING_TRIES = 8 /* while other threads go on releasing */
};

/* For a destructor on another thread, which may be waiting for this claim, or have vanished in a fork(). */
#define PATIENCE_NS OS_SECOND_NS

static const struct amount no_limit = {UINT64_MAX, UINT64_MAX};

struct demand {
    const struct amount *ceiling; /* for the budget */
    struct amount enough;         /* to free: the rest of an excess is another call's */
    bool is_for_live_bytes;       /* a held value then counts even once it is dropped, so none is evicted */
};

static uint64_t excess_of(uint64_t bytes, uint64_t bound)
{
    return bytes - least_of(bytes, bound);
}

static inline bool budget_fits(const struct work *work, const struct demand *demand)
{
    canon_cache *cache = work->cache;
    struct amount budget = {atomic_load(&cache->budget_entries), atomic_load(&cache->budget_bytes)};
    if (UNLIKELY(demand->is_for_live_bytes))
        budget.bytes += atomic_load(&cache->held_bytes);
    return amount_fits(amount_add(budget, work->change), *demand->ceiling);
}

/* Another shard may have taken the same free room, so it looks again after writing. */
static ALWAYS_INLINE bool is_met(struct work *work, const struct demand *demand)
{
    if (amount_fits(demand->enough, work->freed))
        return true;
    if (!budget_fits(work, demand))
        return false;
    PAUSE(room_locked_charging);
    work_write_budget(work);
    return budget_fits(work, demand);
}

/* Looks at the entries that a reservation passed over, for as long as they have been released, and at
 * `most_held` that have not. Their hazards were taken over then, so the count tells. Gives the bytes that it
 * put back. */
static uint64_t review_held(struct policy *policy, size_t most_held, size_t most)
{
    struct queue *held = policy_queue(policy, QUEUE_HELD);
    uint64_t bytes = 0;
    for (most = least_of(most, held->size.entries); most > 0 && most_held > 0; most--) {
        struct entry *entry = held->oldest;
        bool is_held = object_is_held(&entry->object);
        PAUSE(room_locked_reviewing);
        policy_move(policy, entry, is_held ? QUEUE_HELD : QUEUE_MAIN);
        most_held -= is_held;
        bytes += is_held ? 0 : entry->bytes;
    }
    return bytes;
}

static NO_INLINE struct entry *choose_unheld_victim(struct policy *policy)
{
    for (;;) {
        struct entry *victim = policy_choose_victim(policy);
        if (!victim && !review_held(policy, SIZE_MAX, SIZE_MAX))
            return NULL;
        if (!victim)
            continue;
        objects_collect(&(struct object *){&victim->object}, 1, SCAN_PUBLISHED);
        if (!object_is_held(&victim->object))
            return victim;
        policy_move(policy, victim, QUEUE_HELD);
    }
}

static ALWAYS_INLINE bool evict_one(struct work *work, struct shard *shard, const struct demand *demand)
{
    struct policy *policy = &shard->policy;
    struct queue *held = policy_queue(policy, QUEUE_HELD);
    if (UNLIKELY(held->oldest))
        review_held(policy, FEW, MOST_STEPS);
    struct entry *victim =
        UNLIKELY(demand->is_for_live_bytes) ? choose_unheld_victim(policy) : policy_choose_victim(policy);
    if (UNLIKELY(!victim) && !demand->is_for_live_bytes)
        victim = held->oldest;
    if (victim)
        work_drop(work, shard, victim, CANON_CAUSE_EVICTED);
    return victim;
}

/* Without this, one large value would empty its shard, and then be the only victim that the shard has. */
static bool has_entries_to_spare(canon_cache *cache, struct shard *shard)
{
    if (cache_shard_count(cache) == 1)
        return true;
    uint64_t own = policy_entries(&shard->policy) + policy_queue(&shard->policy, QUEUE_HELD)->size.entries;
    return 4 * own * cache_shard_count(cache) + 3 * atomic_load(&cache->exempt_entries) >=
           3 * atomic_load(&cache->budget_entries);
}

static struct shard *shard_after(canon_cache *cache, struct shard *shard)
{
    return shard + 1 == shards_end(cache) ? cache->shards : shard + 1;
}

static NO_INLINE struct shard *switch_lock(struct work *work, struct shard *from, struct shard *to)
{
    if (from != to) {
        work_settle(work, from);
        shard_unlock(from);
        work_lock(work, to);
    }
    return to;
}

static NO_INLINE void expire_for_room(struct work *work, struct shard *home, const struct demand *demand)
{
    canon_cache *cache = work->cache;
    struct shard *locked = home, *shard = home;
    size_t steps_left = MOST_STEPS;
    do {
        if (atomic_load_explicit(&cache->first_deadlines[shard - cache->shards], memory_order_relaxed) <=
            work->now_ns)
            locked = switch_lock(work, locked, shard);
        for (uint64_t freed = work->freed.entries;
             locked == shard && steps_left > 0 && !is_met(work, demand);) {
            if (!work_expire_one(work, shard))
                break;
            steps_left -= work->freed.entries == freed;
            freed = work->freed.entries;
        }
        shard = shard_after(cache, shard);
    } while (shard != home && !is_met(work, demand));
    switch_lock(work, locked, home);
}

/* The one routine that evicts. False if all that is left is exempt, or is spared. Once a whole round of
 * shards has had nothing to spare, any of them gives. */
static bool make_room(struct work *work, struct shard *home, const struct demand *demand)
{
    canon_cache *cache = work->cache;
    if (is_met(work, demand))
        return true;
    if (UNLIKELY(work->now_ns)) {
        expire_for_room(work, home, demand);
        if (is_met(work, demand))
            return true;
    }
    size_t count = cache_shard_count(cache), passed = 0;
    struct shard *shard = home;
    bool fits = false;
    while (!fits && passed < 2 * count) {
        bool gives = passed >= count || has_entries_to_spare(cache, shard);
        if (!gives || !evict_one(work, shard, demand)) {
            shard = switch_lock(work, shard, shard_after(cache, shard));
            passed++;
        } else if (passed < count) {
            passed = 0;
        }
        fits = is_met(work, demand);
    }
    if (UNLIKELY(shard != home))
        switch_lock(work, shard, home);
    return fits;
}

void room_expire_for(struct work *work, struct shard *shard, uint64_t bytes)
{
    canon_cache *cache = work->cache;
    work_lock(work, shard);
    struct amount ceiling = {excess_of(cache->bound.entries, 1), excess_of(cache->bound.bytes, bytes)};
    expire_for_room(work, shard, &(struct demand){&ceiling, no_limit, true});
    work_settle(work, shard);
    shard_unlock(shard);
}

static NO_INLINE void count_owned(struct entry *entry, uint64_t entries, uint64_t bytes)
{
    atomic_fetch_add(&entry->owner->entries, entries);
    atomic_fetch_add(&entry->owner->bytes, bytes);
}

/* It joins a queue last, so that it is not its own victim. */
void room_admit(struct work *work, struct shard *shard, struct entry *entry, canon_keep keep)
{
    canon_cache *cache = work->cache;
    ghosts_prefetch(&shard->policy.ghosts, entry->hash);
    if (UNLIKELY(keep == CANON_KEEP_ALWAYS)) {
        entry->standing.queue = QUEUE_EXEMPT;
        atomic_fetch_add(&cache->exempt_entries, 1);
        atomic_fetch_add(&cache->exempt_bytes, entry->bytes);
    }
    if (UNLIKELY(entry->owner))
        count_owned(entry, 1, entry->bytes);
    entry_set_state(entry, ENTRY_READY);
    PAUSE(cache_locked_admitting);
    if (!entry_failure(entry))
        index_show(&shard->index, entry, true);

    work->change = amount_add(work->change, amount_of(entry));
    struct amount bound = cache->bound;
    bool fits = make_room(work, shard, &(struct demand){&cache->bound, amount_of(entry), false});
    if (UNLIKELY(entry_state(entry) != ENTRY_READY || entry->standing.queue != QUEUE_NONE))
        return;
    policy_add(&shard->policy, entry);
    if (UNLIKELY(!fits))
        work_drop(work, shard, entry, CANON_CAUSE_EVICTED);
    else if (UNLIKELY(!amount_fits(bound,
                                   cache->bound))) /* it was lowered while no eviction could find the entry */
        make_room(work, shard, &(struct demand){&cache->bound, no_limit, false});
}

static void evict_down_to(canon_cache *cache, const struct amount *ceiling)
{
    struct work work;
    work_begin(&work, cache, URGENCY_THOROUGH);
    work_lock(&work, cache->shards);
    make_room(&work, cache->shards, &(struct demand){ceiling, no_limit, false});
    work_unlock(&work, cache->shards);
    work.shards_due = every_shard(cache);
    work_finish(&work);
}

bool room_set_bounds(canon_cache *cache, struct amount bound)
{
    size_t shares = 16 * cache_shard_count(cache);
    cache_lock_all(cache);
    for (struct shard *shard = cache->shards; !amount_fits(bound, cache->bound) && shard < shards_end(cache);
         shard++)
        shard->policy.has_evicted = false;
    bool is_lower = !amount_fits(cache->bound, bound);
    cache->bound = bound;
    cache->allowance = (struct amount){least_of(bound.entries / shares, MOST_DEAD), bound.bytes / shares};
    shards_unlock(cache);
    evict_down_to(cache, &cache->bound);
    return is_lower;
}

static void resize_ready(struct work *work, struct shard *shard, struct entry *entry, uint64_t bytes)
{
    canon_cache *cache = work->cache;
    uint64_t change = bytes - entry->bytes;
    if (entry->standing.queue == QUEUE_EXEMPT)
        atomic_fetch_add(&cache->exempt_bytes, change);
    if (entry->owner)
        count_owned(entry, 0, change);
    work->change.bytes += change;
    policy_resize(&shard->policy, entry, bytes);
    make_room(work, shard, &(struct demand){&cache->bound, no_limit, false});
}

canon_status canon_cache_resize_value(canon_cache *cache, const canon_ref *ref, uint64_t bytes)
{
    if (!cache || !ref)
        return CANON_INVALID_ARGUMENT;
    struct entry *entry = entry_of(object_of(ref));
    struct shard *shard = shard_for(cache, entry->hash);
    struct work work;
    work_begin(&work, cache, URGENCY_NONE);
    work_lock(&work, shard);
    bool is_own = work_owns_held(&work, shard, entry);
    if (is_own) {
        bytes = least_of(bytes, LARGEST_VALUE) + entry_own_bytes(entry);
        bool is_evictable = entry_state(entry) == ENTRY_READY && entry->standing.queue != QUEUE_EXEMPT;
        if (is_evictable && bytes > entry->bytes && !room_could_fit(cache, bytes)) {
            work_drop(&work, shard, entry, CANON_CAUSE_EVICTED); /* rather than all the others first */
            work_scan(&work, shard);
        }
        shard_count_made(cache, shard, bytes - entry->bytes);
        if (entry_state(entry) == ENTRY_READY) {
            resize_ready(&work, shard, entry, bytes);
        } else {
            atomic_fetch_add(&cache->held_bytes, bytes - entry->bytes);
            entry->bytes = bytes;
        }
    }
    work_unlock(&work, shard);
    work_finish(&work);
    return is_own ? CANON_OK : CANON_INVALID_ARGUMENT;
}

/* Reserving, and evicting on demand. */

static void begin_counting_live_bytes(canon_cache *cache)
{
    if (LIKELY(atomic_load(&cache->counts_live_bytes)))
        return;
    cache_lock_all(cache);
    if (!atomic_load(&cache->counts_live_bytes))
        cache_count_live_bytes(cache);
    shards_unlock(cache);
}

/* `a - b` for two running sums, or 0 if `b` is ahead. */
static uint64_t lead_of(uint64_t a, uint64_t b)
{
    return (int64_t)(a - b) > 0 ? a - b : 0;
}

static uint64_t live_bytes(canon_cache *cache)
{
    uint64_t destroyed = atomic_load(&cache->destroyed_bytes); /* first, so that this is never too low */
    return atomic_load(&cache->made_bytes) - destroyed;
}

/* Either of the two is enough. The first is what keeps later misses from starving a reservation. */
struct goal {
    uint64_t destroyed_bytes; /* for that sum to reach */
    uint64_t live_bytes;      /* 0 for none */
};

static uint64_t lacking_for(canon_cache *cache, const struct goal *goal)
{
    uint64_t lacking = lead_of(goal->destroyed_bytes, atomic_load(&cache->destroyed_bytes));
    return goal->live_bytes ? least_of(lacking, excess_of(live_bytes(cache), goal->live_bytes)) : lacking;
}

/* Begins under the lock of `home`, and ends the work. Each round evicts what is lacking and destroys it. */
static canon_status reach_goal(struct work *work, struct shard *home, const struct goal *goal)
{
    canon_cache *cache = work->cache;
    for (struct poller poller = {0};;) {
        struct amount ceiling = {UINT64_MAX, goal->live_bytes};
        if (!goal->live_bytes)
            ceiling.bytes = lead_of(atomic_load(&cache->made_bytes), goal->destroyed_bytes);
        bool is_within_reach =
            make_room(work, home, &(struct demand){&ceiling, no_limit, true}) &&
            (goal->live_bytes || !lead_of(goal->destroyed_bytes, atomic_load(&cache->made_bytes)));
        PAUSE(room_locked_evicted);
        work_unlock(work, home);
        work_finish(work);
        work->owed = (struct amount){0, lacking_for(cache, goal)};
        if (work->owed.bytes) { /* the rest may lie dead in other shards */
            work->shards_due = every_shard(cache);
            work_finish(work);
        }
        if (!lacking_for(cache, goal))
            return CANON_OK;
        if (work->has_destroyed || !poller.deadline_ns)
            poller = (struct poller){.deadline_ns = os_now_ns() + PATIENCE_NS};
        if (!work->has_destroyed && (!is_within_reach || !sleep_and_poll(&poller)))
            return CANON_BUSY;
        work_begin(work, cache, URGENCY_OWN);
        work_lock(work, home);
    }
}

/* The bytes of the queue's unheld entries, from the oldest, until they come to `wanted`. It sets the held
 * ones aside. */
static uint64_t count_unheld(struct policy *policy, enum queue_name name, uint64_t wanted)
{
    uint64_t found = 0;
    for (struct entry *entry = policy_queue(policy, name)->oldest; entry && found < wanted;) {
        struct object *batch[SCAN_BATCH];
        size_t count = 0;
        for (uint64_t bytes = found; entry && bytes < wanted && count < SCAN_BATCH; entry = entry->newer) {
            batch[count++] = &entry->object;
            bytes += entry->bytes;
        }
        objects_collect(batch, count, SCAN_PUBLISHED);
        for (size_t i = 0; i < count; i++) {
            if (object_is_held(batch[i]))
                policy_move(policy, entry_of(batch[i]), QUEUE_HELD);
            else
                found += entry_of(batch[i])->bytes;
        }
    }
    return found;
}

/* Whether the budget and the held values could be brought so low that `bytes` more fit. It evicts nothing. */
static bool could_make_room_for(struct work *work, struct shard *home, uint64_t bytes)
{
    canon_cache *cache = work->cache;
    if (home->unscanned.first)
        work_scan(work, home);
    uint64_t needed = atomic_load(&cache->budget_bytes) + atomic_load(&cache->held_bytes) + bytes;
    uint64_t lacking = excess_of(needed, cache->bound.bytes);
    struct shard *shard = home;
    for (size_t left = cache_shard_count(cache); lacking;
         shard = switch_lock(work, shard, shard_after(cache, shard))) {
        lacking = excess_of(lacking, count_unheld(&shard->policy, QUEUE_SMALL, lacking));
        lacking = excess_of(lacking, count_unheld(&shard->policy, QUEUE_MAIN, lacking));
        if (lacking)
            lacking = excess_of(lacking, review_held(&shard->policy, SIZE_MAX, SIZE_MAX));
        if (!lacking || --left == 0)
            break;
    }
    switch_lock(work, shard, home);
    return !lacking;
}

static canon_status check_reservation(struct work *work, struct shard *home, const canon_claim *claim,
                                      uint64_t bytes)
{
    canon_cache *cache = work->cache;
    if (cache_refuses(cache, claim->entry->owner))
        return CANON_CLOSED;
    if (live_bytes(cache) + bytes <= cache->bound.bytes)
        return CANON_OK;
    uint64_t unevictable = atomic_load(&cache->exempt_bytes) + bytes;
    if (unevictable + claim->reserved_bytes > cache->bound.bytes)
        return CANON_LIMIT;
    if (unevictable + atomic_load(&cache->reserved_bytes) > cache->bound.bytes ||
        destructor_mark_of(this_thread, cache))
        return CANON_BUSY;
    return could_make_room_for(work, home, bytes) ? CANON_OK : CANON_BUSY;
}

/* A claim from before a fork() has lost its reservation, and gets no other. */
uint64_t room_unreserve(struct work *work, canon_claim *claim, uint64_t bytes)
{
    claim->reserved_bytes -= bytes;
    if (claim_is_stale(claim))
        return 0;
    atomic_fetch_sub(&work->cache->reserved_bytes, bytes);
    work->change.bytes -= bytes;
    work->freed.bytes += bytes;
    return bytes;
}

/* Begins under the lock of `home`, and ends the work. */
static canon_status take_reservation(struct work *work, struct shard *home, canon_claim *claim,
                                     uint64_t bytes)
{
    canon_cache *cache = work->cache;
    claim->reserved_bytes += bytes;
    if (!claim_is_stale(claim)) {
        atomic_fetch_add(&cache->reserved_bytes, bytes);
        work->change.bytes += bytes;
        shard_count_made(cache, home, bytes);
    }
    uint64_t bound = cache->bound.bytes;
    if (live_bytes(cache) <= bound) {
        work_unlock(work, home);
        work_finish(work);
        return CANON_OK;
    }
    canon_status status =
        reach_goal(work, home, &(struct goal){atomic_load(&cache->made_bytes) - bound, bound});
    if (status != CANON_OK) {
        work_begin(work, cache, URGENCY_NONE);
        work_lock(work, home);
        shard_count_made(cache, home, -room_unreserve(work, claim, bytes));
        work_unlock(work, home);
        work_finish(work);
    }
    return status;
}

canon_status canon_claim_reserve(canon_claim *claim, uint64_t bytes)
{
    if (!claim)
        return CANON_INVALID_ARGUMENT;
    ASSERT(claim->self == claim && "the claim has ended");
    if (bytes > LARGEST_VALUE)
        return CANON_LIMIT;
    canon_cache *cache = claim->cache;
    struct shard *home = shard_for(cache, claim->entry->hash);
    bytes += claim->reserved_bytes ? 0 : entry_own_bytes(claim->entry);
    begin_counting_live_bytes(cache);
    for (int tries = 1;; tries++) {
        if (!list_is_empty(&cache->released.objects))
            cache_destroy_released(cache, URGENCY_THOROUGH);
        struct work work;
        work_begin(&work, cache, URGENCY_OWN);
        if (room_may_have_expired_exempt(&work))
            room_expire_for(&work, home, bytes);
        work_lock(&work, home);
        canon_status status = check_reservation(&work, home, claim, bytes);
        if (status == CANON_OK)
            return take_reservation(&work, home, claim, bytes);
        bool has_released = !list_is_empty(&cache->released.objects);
        work_unlock(&work, home);
        work_finish(&work);
        if (status != CANON_BUSY || !has_released || tries == MOST_RESERVING_TRIES)
            return status;
    }
}

canon_status canon_cache_evict(canon_cache *cache, uint64_t bytes)
{
    if (!cache)
        return CANON_INVALID_ARGUMENT;
    if (bytes && destructor_mark_of(thread_self(), cache))
        return CANON_BUSY;
    HOLD_CACHE(cache);
    begin_counting_live_bytes(cache);
    struct goal goal = {atomic_load(&cache->destroyed_bytes) + least_of(bytes, INT64_MAX / 2), 0};
    cache_destroy_released(cache, URGENCY_THOROUGH);
    struct work work;
    work_begin(&work, cache, URGENCY_OWN);
    work_lock(&work, cache->shards);
    canon_status status = reach_goal(&work, cache->shards, &goal);
    if (status == CANON_BUSY) /* the host gets the rest as its holders let go */
        evict_down_to(cache, &(struct amount){0, 0});
    return status;
}
