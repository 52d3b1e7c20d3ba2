/* Waiting for another's claim. A waiter is a thread that sleeps, or a subscription. Both are in the claim's
 * list, under the lock, until they are told how it ended or give up. */
#ifndef CANON_LIB_WAIT_H
#define CANON_LIB_WAIT_H

#include "cache/state.h"

enum verdict {
    VERDICT_PENDING,
    VERDICT_ENDED, /* with `status`, and `ref` or `*error` */
    VERDICT_START_AGAIN
};

struct waiter {
    struct waiter *next, **link; /* `link` is NULL while it is in no claim's list */
    unsigned generation;
    bool cancelled;
    _Atomic uint32_t verdict;
    canon_status status;
    canon_ref *ref;
    canon_error *error; /* may be NULL */

    /* For a subscription: called with its verdict, once the locks are released. */
    void (*notify)(struct waiter *waiter);

    /* For a thread: its edge in the graph of who waits for whom. */
    const struct thread *thread, *builder;
    struct waiter *next_asleep;
};

void waits_init(void); /* once for the process */

/* These three are called under the lock. */

void waiter_join(struct waiter *waiter, canon_claim *claim);
bool waiter_leave(struct waiter *waiter); /* false if it has been told */

/* Tells all the claim's waiters, and adds the subscriptions among them to `*told`. `error` is for a status
 * other than CANON_OK. */
void waiters_tell(canon_claim *claim, enum verdict verdict, canon_status status, const canon_error *error,
                  struct waiter **told);

/* Returns CANON_OK once it has been told, or CANON_TIMED_OUT or CANON_CYCLE. */
canon_status waiter_sleep(struct waiter *waiter, const struct thread *thread, uint64_t deadline_ns);

#endif
