/* What a cache tells the `watch` in its options. A hit is no event. */
#ifndef CANON_EVENT_H
#define CANON_EVENT_H

#include <canon/cache.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add kinds, so ignore those that you do not know. */
typedef int32_t canon_event_kind;

enum {
    CANON_EVENT_MISS = 1,        /* with its `reason` */
    CANON_EVENT_BUILD_BEGUN = 2, /* a builder is about to run, or a claim is handed out */
    CANON_EVENT_BUILD_ENDED = 3, /* with a value of `bytes`, or with CANON_CANCELLED if it was given up */
    CANON_EVENT_FAILURE = 4,     /* a build ended with `status` and `error` */
    CANON_EVENT_WAIT = 5,        /* a wait or a subscription ended, with `status` */
    CANON_EVENT_DROPPED = 6,     /* a value left for `cause`, such as eviction, and is destroyed next */
    CANON_EVENT_TOO_LARGE = 7,   /* a value of `bytes` could never fit, and will be built again and again */
    CANON_EVENT_STORE = 256,     /* from here on, libcanon-store's */
    CANON_EVENT_HOST = 65536     /* from here on, the host's own */
};

/* It and all that it points to are valid for the callback. Fields that its kind does not use are zero. */
struct canon_event {
    size_t size;
    canon_event_kind kind;
    canon_status status;
    const canon_key *key; /* spelled out; NULL if there was no memory for that */
    uint64_t time_ns;     /* on the monotonic clock */
    uint64_t duration_ns; /* of the build or the wait that has just ended */
    uint64_t bytes;       /* as declared */
    canon_miss reason;    /* never CANON_MISS_DIFFERS, which takes canon_cache_explain() */
    canon_cause cause;
    const canon_error *error;
};

/* Passes an event of another library's, or of the host's, to the cache's `watch`, if it has one. A `time_ns`
 * of 0 becomes now. */
CANON_API canon_status canon_cache_report(canon_cache *cache, const canon_event *event);

#ifdef __cplusplus
}
#endif
#endif
