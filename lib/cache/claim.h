/* A claim, and those who wait for it.
 *
 * Every miss that may build or wait first makes a claim, with an entry. If the key is being built, its claim
 * waits and does not begin. When a build is abandoned or disowned, the first waiter's claim begins in its
 * place, and the others go on waiting: for that one. Calls that take a shard are made under its lock. */
#ifndef CANON_LIB_CLAIM_H
#define CANON_LIB_CLAIM_H

#include "cache/lifetime.h"
#include "cache/shard.h"
#include "reclaim/callbacks.h"

/* A circular list, whose head is one of its links. */
struct ring {
    struct ring *previous, *next;
};

enum verdict {
    VERDICT_PENDING,
    VERDICT_ENDED, /* with `status`, and perhaps `ref` */
    VERDICT_BUILD, /* the waiter's own claim has begun */
    VERDICT_LOOK_AGAIN
};

/* A thread that sleeps, on whose stack it lies, or a subscription. */
struct waiter {
    struct ring link; /* while its verdict is pending */
    canon_claim *claim;
    struct shard *shard;
    canon_error *error; /* may be NULL */
    bool can_build, wants_payload;
    struct callback callback; /* a subscription's; a sleeper has no `run` */

    _Atomic uint32_t verdict;
    canon_status status;
    canon_ref *ref;

    /* sleep.c's. */
    const struct thread *thread;
    _Atomic(const struct thread *) awaited; /* the `builder` of the claim that it waits for */
    struct waiter *next_asleep;
};

struct canon_claim {
    canon_cache *cache;
    struct entry *entry;
    unsigned generation; /* the fork_generation() in which it began or began to wait */
    bool is_refresh, has_given_up;

    /* Under the lock. */
    bool has_rivals;        /* the key may have other entries */
    bool is_cyclic;         /* a build inside this one has gone past the limit */
    bool is_repeat;         /* it began because waiting would have deadlocked */
    struct ring waiters;    /* the sleepers, and then the subscriptions from the earliest */
    struct waiter *waiter;  /* its own, while it waits */
    struct thread *builder; /* the one that runs its builder; NULL if it is handed out */
    canon_ref *winner;      /* the value of a rival that ended first */
    canon_claim *next_disowned;
    uint64_t reserved_bytes;

    /* Its holder's. */
    const canon_key *key; /* spelled out */
    canon_key *view;      /* or NULL */
    uint64_t began_ns;    /* 0 unless its build has started */
    uint64_t timeout_ns;
    struct exit_duty duty;
    IF_CHECKING(const canon_claim *self;) /* until it ends */
};

/* With a new entry, which belongs to `owner` unless that is NULL. NULL when out of memory. */
canon_claim *claim_create(canon_cache *cache, const struct stored_key *key, canon_owner *owner);

/* For one that has ended: its entry is the cache's. */
void claim_free(canon_claim *claim);

/* For one that never began, with its entry. Ignores NULL. */
void claim_discard(canon_claim *claim);

/* The index has a free slot. */
static inline void claim_begin(struct shard *shard, canon_claim *claim)
{
    claim->generation = atomic_load_explicit(&claim->cache->generation, memory_order_relaxed);
    shard->claims++;
    if (UNLIKELY(claim->entry->owner))
        atomic_fetch_add(&claim->entry->owner->claims, 1);
    shard_link(shard, claim->entry);
}

/* Whether it is from before a fork(). Its waiters' stacks may then be gone, and nothing touches them. */
static inline bool claim_is_stale(const canon_claim *claim)
{
    return claim->generation != atomic_load_explicit(&claim->cache->generation, memory_order_relaxed);
}

static inline bool claim_has_waiters(const canon_claim *claim)
{
    return claim->waiters.next != &claim->waiters && !claim_is_stale(claim);
}

static inline bool waiter_is_pending(const struct waiter *waiter)
{
    /* Acquire: pairs with the verdict's store, which publishes the reference or the failure. */
    return atomic_load_explicit(&waiter->verdict, memory_order_acquire) == VERDICT_PENDING;
}

void waiter_join(struct shard *shard, struct waiter *waiter, canon_claim *awaited);
void waiter_leave(struct shard *shard, struct waiter *waiter); /* for one that is pending */

/* Those that follow give verdicts. They wake the sleepers, and add the subscriptions to `due`. */

/* For a claim that waits: ends the wait with CANON_CLOSED. */
void claim_stop_waiting(struct shard *shard, canon_claim *claim, struct callback_list *due);

/* Gives each waiter the claim's value, or else its failure, with `error`. */
void claim_tell_waiters(struct shard *shard, canon_claim *claim, canon_status status,
                        const canon_error *error, struct callback_list *due);

/* For a claim that is about to tell its waiters. */
void claim_take_waiters(canon_claim *claim, canon_claim *rival);

/* For a claim whose entry has just left the index without a result: finds its waiters another build. */
void claim_hand_on(struct shard *shard, canon_claim *claim, struct callback_list *due);

#endif
