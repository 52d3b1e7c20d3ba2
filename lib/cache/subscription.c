/* A subscription is a waiter that is called back. When its build is abandoned or disowned, the thread that
 * tells it looks the key up again on its behalf. Subscribers are served one after another, so a callback that
 * abandons the claim it is given has nobody waiting for that, and does not recurse. */
#include <canon/subscription.h>

#include "base/status.h"
#include "cache/event.h"
#include "cache/lookup.h"
#include "cache/miss.h"
#include "cache/shard.h"

struct canon_subscription {
    struct waiter waiter;
    canon_cache *cache;
    canon_key *key;
    uint64_t hash, since_ns;
    canon_owner *owner;
    canon_subscriber notify;
    void *user;
    _Atomic unsigned holders; /* the callback to come, and the host's handle */
    canon_error error;
};

static void let_go(canon_subscription *subscription, unsigned holders)
{
    /* Sequentially consistent: pairs with itself, so that the other holder's use precedes the free. */
    if (atomic_fetch_sub(&subscription->holders, holders) != holders)
        return;
    canon_cache *cache = subscription->cache;
    canon_key_free(subscription->key);
    heap_free(cache_heap(cache), subscription, sizeof *subscription);
    atomic_fetch_sub(&cache->dependents, 1); /* pairs with canon_cache_destroy() */
}

static void stop_waiting(canon_subscription *subscription)
{
    if (subscription->owner)
        atomic_fetch_sub(&subscription->owner->subscriptions, 1);
}

static struct miss miss_for(canon_subscription *subscription, canon_error *error)
{
    return (struct miss){.cache = subscription->cache,
                         .key = subscription->key,
                         .options = {.error = error, .owner = subscription->owner},
                         .wants_claim = true,
                         .subscriber = &subscription->waiter};
}

static bool has_subscribed(canon_status status, const struct miss *miss)
{
    return status == CANON_OK && !miss->ref && !miss->claim;
}

static void call_back(struct waiter *waiter)
{
    canon_subscription *subscription = CONTAINER_OF(waiter, canon_subscription, waiter);
    struct miss miss = miss_for(subscription, &subscription->error);
    canon_status status = waiter->status;
    miss.ref = waiter->ref;
    miss.is_counted = true;
    if (atomic_load_explicit(&waiter->verdict, memory_order_relaxed) == VERDICT_START_AGAIN) {
        status = miss_by_key(&miss);
        if (has_subscribed(status, &miss))
            return;
    }
    event_waited(subscription->cache, subscription->key, subscription->since_ns, status);
    stop_waiting(subscription);
    subscription->notify(subscription->user, status, miss.ref, miss.claim,
                         status == CANON_OK ? NULL : &subscription->error);
    let_go(subscription, 1);
}

static canon_status create(canon_cache *cache, const canon_key *key, const canon_lookup *options,
                           canon_subscription **out_subscription)
{
    canon_key *copy = NULL;
    canon_status status = canon_key_copy(cache->context, key, &copy, options->error);
    canon_subscription *subscription = copy ? heap_alloc(cache_heap(cache), sizeof *subscription) : NULL;
    if (!subscription) {
        canon_key_free(copy);
        return status == CANON_OK ? error_from_status(options->error, CANON_NO_MEMORY) : status;
    }
    *subscription = (canon_subscription){.waiter = {.error = &subscription->error, .notify = call_back},
                                         .cache = cache,
                                         .key = copy,
                                         .hash = key_hash(copy),
                                         .since_ns = os_now_ns(),
                                         .owner = options->owner};
    atomic_fetch_add(&cache->dependents, 1);
    if (options->owner)
        atomic_fetch_add(&options->owner->subscriptions, 1);
    *out_subscription = subscription;
    return CANON_OK;
}

/* The callback may run, and free the caller's variables, as soon as the subscription has joined a build. So
 * they are written as for that case first, and again only if it turns out otherwise. */
canon_status canon_cache_subscribe(canon_cache *cache, const canon_key *key, canon_subscriber notify,
                                   void *user, canon_lookup *lookup, canon_ref **out_ref,
                                   canon_claim **out_claim, canon_subscription **out_subscription)
{
    canon_lookup options;
    if (out_claim)
        *out_claim = NULL;
    if (out_subscription)
        *out_subscription = NULL;
    if (!cache || !key || !notify || !out_ref || !out_claim || !lookup_read(cache, lookup, &options))
        return lookup_refuse(lookup, out_ref);
    canon_subscription *subscription = NULL;
    *out_ref = cache_try_key(cache, key);
    canon_status status = *out_ref ? CANON_OK : create(cache, key, &options, &subscription);
    if (lookup)
        lookup->outcome = subscription ? CANON_OUTCOME_WAITED
                          : *out_ref   ? CANON_OUTCOME_HIT
                                       : CANON_OUTCOME_NONE;
    if (!subscription)
        return status;

    unsigned holders = out_subscription ? 2 : 1;
    subscription->notify = notify;
    subscription->user = user;
    atomic_init(&subscription->holders, holders);
    if (out_subscription)
        *out_subscription = subscription;
    struct miss miss = miss_for(subscription, options.error);
    miss.key = key;
    status = miss_by_key(&miss);
    if (has_subscribed(status, &miss)) {
        atomic_fetch_add_explicit(&cache->waits, 1, memory_order_relaxed);
        return CANON_OK;
    }

    stop_waiting(subscription);
    let_go(subscription, holders);
    if (out_subscription)
        *out_subscription = NULL;
    *out_ref = miss.ref;
    *out_claim = miss.claim;
    if (lookup)
        lookup->outcome = miss.options.outcome;
    return status;
}

bool canon_subscription_cancel(canon_subscription *subscription)
{
    if (!subscription)
        return false;
    struct locked locked = lock_key(subscription->cache, subscription->hash);
    bool was_waiting = waiter_leave(&subscription->waiter);
    subscription->waiter.cancelled = true; /* one that is starting again is then called back at once */
    unlock(&locked);
    if (was_waiting) {
        event_waited(subscription->cache, subscription->key, subscription->since_ns, CANON_CANCELLED);
        stop_waiting(subscription);
    }
    let_go(subscription, was_waiting ? 2 : 1);
    return was_waiting;
}
