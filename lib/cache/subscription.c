/* A subscription is a waiter that is called back. */
#include <canon/subscription.h>

#include "base/status.h"
#include "cache/event.h"
#include "cache/hit.h"

struct canon_subscription {
    struct waiter waiter;
    canon_cache *cache;
    canon_owner *owner;
    uint64_t since_ns;
    unsigned generation;
    canon_subscriber notify;
    void *user;
    _Atomic unsigned holders; /* the callback to come, and the host's handle */
    canon_error error;
};

static void subscription_let_go(canon_subscription *subscription, unsigned holders)
{
    /* Sequentially consistent: pairs with itself, so that the other holder's use precedes the free. */
    if (atomic_fetch_sub(&subscription->holders, holders) != holders)
        return;
    canon_cache *cache = subscription->cache;
    heap_free(cache_heap(cache), subscription, sizeof *subscription);
    cache_let_go(cache);
}

/* For one that has not been given a build. */
static void end_wait(const canon_subscription *subscription, canon_status status)
{
    canon_cache *cache = subscription->cache;
    canon_key *key = NULL;
    if (cache->options.watch)
        entry_view_key(cache->context, subscription->waiter.claim->entry, &key);
    event_waited(cache, key, subscription->since_ns, status);
    canon_key_free(key);
    claim_discard(subscription->waiter.claim);
}

/* Also runs if an exception or a cancellation leaves the callback. */
static void end_callback(canon_subscription **subscription)
{
    owner_let_go((*subscription)->owner);
    subscription_let_go(*subscription, 1);
}

static void call_subscriber(struct callback *callback)
{
    canon_subscription *subscription ON_LEAVING(end_callback) =
        CONTAINER_OF(callback, canon_subscription, waiter.callback);
    struct waiter *waiter = &subscription->waiter;
    canon_claim *claim = NULL;
    canon_status status = waiter->status;
    if (atomic_load_explicit(&waiter->verdict, memory_order_relaxed) == VERDICT_BUILD) {
        status = error_from_status(&subscription->error, claim_start(waiter->claim));
        claim = status == CANON_OK ? waiter->claim : NULL;
        event_waited(subscription->cache, claim ? claim->key : NULL, subscription->since_ns, status);
    } else {
        end_wait(subscription, status);
    }
    subscription->notify(subscription->user, status, waiter->ref, claim,
                         status == CANON_OK ? NULL : &subscription->error);
}

static canon_subscription *subscription_create(const struct miss *miss, canon_subscriber notify, void *user,
                                               unsigned holders)
{
    canon_subscription *subscription = heap_alloc(cache_heap(miss->cache), sizeof *subscription);
    if (!subscription)
        return NULL;
    *subscription = (canon_subscription){.waiter = {.error = &subscription->error,
                                                    .can_build = true,
                                                    .wants_payload = miss->wants_payload,
                                                    .callback.run = call_subscriber},
                                         .cache = miss->cache,
                                         .owner = miss->owner,
                                         .since_ns = os_now_ns(),
                                         .generation = fork_generation(),
                                         .notify = notify,
                                         .user = user,
                                         .holders = holders};
    cache_retain(miss->cache);
    owner_retain(miss->owner);
    return subscription;
}

/* The callback may run, and free the caller's variables, as soon as the subscription has joined a build. So
 * they are written as for that case first, and again only if it turns out otherwise. */
canon_status canon_cache_subscribe(canon_cache *cache, const canon_key *key, canon_subscriber notify,
                                   void *user, canon_lookup *lookup, canon_ref **out_ref,
                                   canon_claim **out_claim, canon_subscription **out_subscription)
{
    struct miss miss = {.cache = cache, .key = key, .read_key = key_reading_begin, .wants_claim = true};
    if (out_claim)
        *out_claim = NULL;
    if (out_subscription)
        *out_subscription = NULL;
    if (!cache || !key || !notify || !out_ref || !out_claim || !lookup_is_sized(lookup) ||
        !miss_take_options(&miss, lookup))
        return lookup_refuse(lookup, out_ref);
    *out_ref = cache_try_key(cache, key);
    if (lookup)
        lookup->outcome = *out_ref ? CANON_OUTCOME_HIT : CANON_OUTCOME_NONE;
    if (*out_ref)
        return CANON_OK;

    unsigned holders = out_subscription ? 2 : 1;
    canon_subscription *subscription = subscription_create(&miss, notify, user, holders);
    if (!subscription)
        return error_from_status(miss.error, CANON_NO_MEMORY);
    if (lookup)
        lookup->outcome = CANON_OUTCOME_WAITED;
    if (out_subscription)
        *out_subscription = subscription;
    miss.subscriber = &subscription->waiter;
    miss.timeout_ns = 0;
    canon_status status = miss_resolve(&miss);
    if (status == CANON_OK && !miss.ref && !miss.claim)
        return CANON_OK;

    owner_let_go(subscription->owner);
    subscription_let_go(subscription, holders);
    if (out_subscription)
        *out_subscription = NULL;
    *out_ref = miss.ref;
    *out_claim = miss.claim;
    if (lookup)
        lookup->outcome = miss.outcome;
    return status;
}

bool canon_subscription_cancel(canon_subscription *subscription)
{
    if (!subscription)
        return false;
    struct waiter *waiter = &subscription->waiter;
    cache_notice_fork(subscription->cache);
    shard_lock(waiter->shard);
    bool was_waiting = waiter_is_pending(waiter);
    if (was_waiting)
        waiter_leave(waiter->shard, waiter);
    shard_unlock(waiter->shard);
    if (was_waiting) {
        end_wait(subscription, CANON_CANCELLED);
        owner_let_go(subscription->owner);
    }
    subscription_let_go(subscription, was_waiting ? 2 : 1);
    return was_waiting;
}

bool canon_subscription_is_stale(const canon_subscription *subscription)
{
    return subscription->generation != fork_generation();
}
