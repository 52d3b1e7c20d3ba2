/* Waiting for another's build without blocking. */
#ifndef CANON_SUBSCRIPTION_H
#define CANON_SUBSCRIPTION_H

#include <canon/cache.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct canon_subscription canon_subscription;

/* Runs once, with no lock held, on the thread whose call ends or disowns the build. That may be before
 * canon_cache_subscribe() has returned. It may use the cache, and should be brief. It runs inside that call,
 * unless the call is made by another subscriber: then it runs when that one returns or waits for a build.
 *
 * If its thread ends inside it, the other subscribers are still called. Only glibc then unwinds the call that
 * ran it; elsewhere that call stays outstanding.
 *
 * On CANON_OK it owns exactly one of `ref` and `claim`. It gets a claim when the build was abandoned or
 * invalidated, and the other waiters then wait for that. Otherwise `error`, which is valid for the call, has
 * the detail of the build's failure, of CANON_CLOSED or of CANON_NO_MEMORY, and both are NULL but for a
 * payload that the lookup wanted. */
typedef void (*canon_subscriber)(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                                 const canon_error *error);

/* As canon_cache_claim(), but subscribes where that would wait. On CANON_OK with neither `*out_ref` nor
 * `*out_claim` set, `notify` will run; in no other case does it. The lookup's timeout is not used.
 *
 * Ownership: `out_subscription` may be NULL. If it is not, and the call subscribed, the caller gives the
 *   handle to canon_subscription_cancel() once, before, during or after the callback. The call writes its
 *   results before the callback can run, and uses none of its arguments afterwards.
 * Progress:  never waits for a build. */
CANON_API canon_status canon_cache_subscribe(canon_cache *cache, const canon_key *key,
                                             canon_subscriber notify, void *user, canon_lookup *lookup,
                                             canon_ref **out_ref, canon_claim **out_claim,
                                             canon_subscription **out_subscription);

/* Frees the handle. Returns true if the callback will never run, and false if it has run, is running or is
 * about to. It does not wait for the callback. NULL gives false.
 *
 * In the child of a fork(), none that was still waiting is called back, and cancelling it gives true. */
CANON_API bool canon_subscription_cancel(canon_subscription *subscription);

/* Whether the subscription was made before a fork() of which this process is the child. Never blocks. */
CANON_API bool canon_subscription_is_stale(const canon_subscription *subscription);

#ifdef __cplusplus
}
#endif
#endif
