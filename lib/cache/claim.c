#include "cache/claim.h"

#include "base/status.h"

canon_claim *claim_create(canon_cache *cache, const struct stored_key *key, canon_owner *owner)
{
    const struct heap *heap = cache_heap(cache);
    struct entry *entry = entry_create(cache->context, key);
    if (UNLIKELY(!entry))
        return NULL;
    if (UNLIKELY(owner) && !entry->extra)
        entry->extra = extra_create(heap, 0);
    canon_claim *claim = !owner || entry->extra ? heap_alloc(heap, sizeof *claim) : NULL;
    if (UNLIKELY(!claim)) {
        entry_free(heap, entry);
        return NULL;
    }
    *claim = (canon_claim){.cache = cache, .entry = entry, .timeout_ns = CANON_UNLIMITED};
    claim->waiters = (struct ring){&claim->waiters, &claim->waiters};
    IF_CHECKING(claim->self = claim;)
    entry->claim = claim;
    entry->owner = owner;
    owner_retain(owner);
    return claim;
}

void claim_free(canon_claim *claim)
{
    if (claim->view)
        canon_key_free(claim->view);
    heap_free(cache_heap(claim->cache), claim, sizeof *claim);
}

void claim_discard(canon_claim *claim)
{
    if (!claim)
        return;
    canon_owner *owner = claim->entry->owner;
    entry_free(cache_heap(claim->cache), claim->entry);
    claim_free(claim);
    owner_let_go(owner);
}

static struct waiter *waiter_at(struct ring *link)
{
    return CONTAINER_OF(link, struct waiter, link);
}

static bool is_sleeper(const struct waiter *waiter)
{
    return !waiter->callback.run;
}

static void ring_insert_before(struct ring *place, struct ring *first, struct ring *last)
{
    first->previous = place->previous;
    last->next = place;
    place->previous->next = first;
    place->previous = last;
}

void waiter_join(struct shard *shard, struct waiter *waiter, canon_claim *awaited)
{
    ASSERT(lock_is_held(&shard->lock) && entry_state(awaited->entry) == ENTRY_BUILDING);
    /* Relaxed, both: the lock publishes them, and then the one in sleep.c. */
    atomic_store_explicit(&waiter->verdict, VERDICT_PENDING, memory_order_relaxed);
    atomic_store_explicit(&waiter->awaited, awaited->builder, memory_order_relaxed);
    ring_insert_before(is_sleeper(waiter) ? awaited->waiters.next : &awaited->waiters, &waiter->link,
                       &waiter->link);
    waiter->shard = shard;
    waiter->claim->waiter = waiter;
    waiter->claim->generation = awaited->generation;
    shard_tie_owner(shard, waiter->claim->entry);
}

void waiter_leave(struct shard *shard, struct waiter *waiter)
{
    ASSERT(lock_is_held(&shard->lock) && waiter_is_pending(waiter));
    if (!claim_is_stale(waiter->claim)) {
        waiter->link.previous->next = waiter->link.next;
        waiter->link.next->previous = waiter->link.previous;
    }
    waiter->claim->waiter = NULL;
    shard_untie_owner(shard, waiter->claim->entry);
}

/* For a waiter that has left. A sleeper may return at once, so only its address is used afterwards. */
static void give_verdict(struct waiter *waiter, enum verdict verdict, struct callback_list *due)
{
    bool sleeps = is_sleeper(waiter);
    if (!sleeps)
        callback_list_append(due, &waiter->callback);
    atomic_store_explicit(&waiter->verdict, verdict,
                          memory_order_release); /* pairs with waiter_is_pending() */
    if (sleeps)
        os_wake(&waiter->verdict, 1);
}

static void end_wait_with(struct shard *shard, struct waiter *waiter, canon_status status,
                          struct callback_list *due)
{
    waiter_leave(shard, waiter);
    waiter->status = error_from_status(waiter->error, status);
    give_verdict(waiter, VERDICT_ENDED, due);
}

void claim_stop_waiting(struct shard *shard, canon_claim *claim, struct callback_list *due)
{
    if (claim_is_stale(claim))
        shard_untie_owner(shard, claim->entry);
    else
        end_wait_with(shard, claim->waiter, CANON_CLOSED, due);
}

void claim_tell_waiters(struct shard *shard, canon_claim *claim, canon_status status,
                        const canon_error *error, struct callback_list *due)
{
    struct entry *entry = claim->entry;
    bool has_payload = entry_failure(entry) && entry->extra->payload.destroy;
    while (claim_has_waiters(claim)) {
        struct waiter *waiter = waiter_at(claim->waiters.next);
        waiter_leave(shard, waiter);
        waiter->status = status;
        if (status == CANON_OK || (has_payload && waiter->wants_payload))
            waiter->ref = ref_by_count(&entry->object);
        if (status != CANON_OK && waiter->error)
            *waiter->error = *error;
        give_verdict(waiter, VERDICT_ENDED, due);
    }
}

void claim_take_waiters(canon_claim *claim, canon_claim *rival)
{
    if (!claim_has_waiters(rival))
        return;
    ring_insert_before(&claim->waiters, rival->waiters.next, rival->waiters.previous);
    rival->waiters = (struct ring){&rival->waiters, &rival->waiters};
}

/* The first of the sleepers, or else of the subscriptions, that can build; or NULL. */
static struct waiter *find_heir(canon_claim *claim)
{
    for (struct ring *link = claim->waiters.next; link != &claim->waiters; link = link->next)
        if (waiter_at(link)->can_build)
            return waiter_at(link);
    return NULL;
}

/* The heir is waiting for nobody, so no wait for it closes a cycle. */
static void begin_heir(struct shard *shard, canon_claim *claim, struct waiter *heir,
                       struct callback_list *due)
{
    canon_claim *successor = heir->claim;
    waiter_leave(shard, heir);
    claim_begin(shard, successor);
    successor->has_rivals = claim->has_rivals;
    claim_take_waiters(successor, claim);
    for (struct ring *link = successor->waiters.next;
         link != &successor->waiters && is_sleeper(waiter_at(link));
         link = link->next) /* relaxed: the heir's verdict publishes it */
        atomic_store_explicit(&waiter_at(link)->awaited, successor->builder, memory_order_relaxed);
    give_verdict(heir, VERDICT_BUILD, due);
}

/* A wait for the rival might close a cycle, so the sleepers look for themselves. */
static void hand_on_to_rival(struct shard *shard, canon_claim *claim, canon_claim *rival,
                             struct callback_list *due)
{
    while (claim_has_waiters(claim) && is_sleeper(waiter_at(claim->waiters.next))) {
        struct waiter *waiter = waiter_at(claim->waiters.next);
        waiter_leave(shard, waiter);
        give_verdict(waiter, VERDICT_LOOK_AGAIN, due);
    }
    claim_take_waiters(rival, claim);
}

void claim_hand_on(struct shard *shard, canon_claim *claim, struct callback_list *due)
{
    if (!claim_has_waiters(claim))
        return;
    bool is_closed = cache_is_closed(claim->cache);
    struct entry *rival = claim->has_rivals ? shard_find_same_key(shard, claim->entry).build : NULL;
    struct waiter *heir = is_closed ? NULL : find_heir(claim);
    if (rival)
        hand_on_to_rival(shard, claim, rival->claim, due);
    else if (heir)
        begin_heir(shard, claim, heir, due);
    while (claim_has_waiters(claim))
        end_wait_with(shard, waiter_at(claim->waiters.next), is_closed ? CANON_CLOSED : CANON_NOT_FOUND, due);
}
