/* A bounded cache from key to whatever is built for it, with one build for each key.
 *
 * A hit is lock-free; once warm it allocates nothing and writes only to the memory of its own thread. Every
 * other call, and a lookup that meets a put of its key halfway, may take a short lock, which is never held
 * around a callback. Only the calls that take a canon_lookup can wait for another build. A call that takes a
 * key can fail as key.h says.
 *
 * After fork() the child keeps the entries, and treats the builds that were under way as invalidated. What
 * the other threads held or were building stays outstanding there, so destroying the cache may be refused. */
#ifndef CANON_CACHE_H
#define CANON_CACHE_H

#include <canon/key.h>
#include <canon/ref.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct canon_cache canon_cache;

/* The right to build one key. It belongs to no thread. */
typedef struct canon_claim canon_claim;

/* Why a value is destroyed. */
typedef enum canon_cause {
    CANON_CAUSE_EVICTED = 1,
    CANON_CAUSE_INVALIDATED = 2,
    CANON_CAUSE_REPLACED = 3,
    CANON_CAUSE_CLEARED = 4, /* by clear or destroy */
    CANON_CAUSE_NOT_KEPT = 5 /* its builder said so, or it did not fit */
} canon_cause;

/* For a bound: keep no value. Threads that miss together still share one build. */
#define CANON_ZERO_BOUND (UINT64_MAX - 1)

typedef struct canon_cache_options {
    size_t size;
    uint64_t max_entries; /* default 65,536; or CANON_UNLIMITED, or CANON_ZERO_BOUND */
    uint64_t max_bytes;   /* values as declared, with keys and entries; default 1 GiB; or as above */
    /* Runs once for each value, when it has left the cache and no reference holds it, inside a miss, write,
     * trim, clear or destroy of this cache. It may release references and call the cache. */
    void (*destroy)(void *user, void *value, canon_cause cause);
    void *user;
} canon_cache_options;

typedef enum canon_keep {
    CANON_KEEP_EVICTABLE = 0,
    CANON_KEEP_NEVER = 1, /* only this caller and those already waiting get the value */
    CANON_KEEP_ALWAYS = 2 /* never evicted, even past the bounds, towards which it counts */
} canon_keep;

/* What a build made. */
typedef struct canon_result {
    size_t size;
    void *value;
    uint64_t bytes; /* what the value occupies */
    uint64_t cost;  /* what it cost, in any one unit; dear entries outlast cheap ones. Default: average */
    canon_keep keep;
} canon_result;

/* Makes the value for `key`, whose fields are spelled out even if the caller's key was interned. `result`
 * arrives with its defaults. To fail, return any other status than CANON_OK, usually CANON_BUILD_FAILED,
 * and optionally fill `error`. A builder may use any cache, and must return on the thread that called it:
 * no longjmp, exception or migrating fiber. Those who need more take a claim. */
typedef canon_status (*canon_builder)(void *user, const canon_key *key, canon_result *result,
                                      canon_error *error);

typedef enum canon_outcome {
    CANON_OUTCOME_NONE = 0,
    CANON_OUTCOME_HIT = 1,
    CANON_OUTCOME_BUILT = 2, /* this call ran its builder, or got the claim */
    CANON_OUTCOME_WAITED = 3
} canon_outcome;

/* For a timeout: return CANON_BUSY rather than wait. */
#define CANON_NO_WAIT (UINT64_MAX - 1)

/* How long one call may wait, and what happened in it. */
typedef struct canon_lookup {
    size_t size;
    uint64_t timeout_ns;   /* for others' builds, on the monotonic clock; default CANON_UNLIMITED */
    canon_error *error;    /* receives the detail of a failure, a builder's included */
    canon_outcome outcome; /* set by the call */
} canon_lookup;

/* Ownership: the caller destroys `*out_cache`, before its context. */
CANON_API canon_status canon_cache_create(canon_context *context, const canon_cache_options *options,
                                          canon_cache **out_cache);

/* Destroys the values and frees the cache. NULL is ignored. If values hold references to each other, clear
 * the cache first.
 *
 * Errors: CANON_BUSY, with nothing harmed, while a reference or a claim is outstanding. */
CANON_API canon_status canon_cache_destroy(canon_cache *cache);

/* Returns the value for `key`, running `build` if there is none.
 *
 * Ownership: the cache owns what is built. The caller releases `*out_ref`.
 * Progress:  a miss waits if the key is being built, and then shares that build's value or failure.
 * Errors:    the builder's status, which is not cached; CANON_CYCLE if builders would wait for each other;
 *   CANON_TIMED_OUT; CANON_BUSY under CANON_NO_WAIT. */
CANON_API canon_status canon_cache_get_or_build(canon_cache *cache, const canon_key *key, canon_builder build,
                                                void *user, canon_lookup *lookup, canon_ref **out_ref);

/* Returns the value for `key`, and neither builds nor waits. The caller releases `*out_ref`.
 *
 * Errors: CANON_NOT_FOUND; CANON_BUSY if the key is being built. */
CANON_API canon_status canon_cache_get(canon_cache *cache, const canon_key *key, canon_ref **out_ref);

/* As canon_cache_get_or_build(), but fails with CANON_NOT_FOUND where that would build. */
CANON_API canon_status canon_cache_wait(canon_cache *cache, const canon_key *key, canon_lookup *lookup,
                                        canon_ref **out_ref);

/* As canon_cache_get_or_build(), but hands out a claim where that would build.
 *
 * Ownership: on CANON_OK exactly one of `*out_ref` and `*out_claim` is set. The caller ends a claim once,
 *   on any thread, with fulfil, fail or abandon. Cycle detection does not see claims: use a timeout. */
CANON_API canon_status canon_cache_claim(canon_cache *cache, const canon_key *key, canon_lookup *lookup,
                                         canon_ref **out_ref, canon_claim **out_claim);

/* Ends the claim with a value, and wakes its waiters. If the key was invalidated or replaced meanwhile, the
 * value is not kept. `out_ref` may be NULL.
 *
 * Ownership: on CANON_OK the cache owns the value; otherwise the caller keeps both it and the claim. */
CANON_API canon_status canon_claim_fulfil(canon_claim *claim, const canon_result *result,
                                          canon_ref **out_ref);

/* Ends the claim with a failure, which its waiters get. CANON_OK is read as CANON_BUILD_FAILED. */
CANON_API void canon_claim_fail(canon_claim *claim, canon_status status, const canon_error *error);

/* Ends the claim without a result, so that one of its waiters builds. NULL is ignored. */
CANON_API void canon_claim_abandon(canon_claim *claim);

/* Stores a value for `key` in one step, in place of any value or build that it has. `out_ref` may be NULL.
 * To store only where there is none, claim with CANON_NO_WAIT and fulfil.
 *
 * Ownership: on CANON_OK the cache owns the value. */
CANON_API canon_status canon_cache_put(canon_cache *cache, const canon_key *key, const canon_result *result,
                                       canon_ref **out_ref);

/* Each drops the values that match, CANON_KEEP_ALWAYS included, and disowns the builds that match: such a
 * build's value goes to its own caller alone, and its waiters start again. No lookup begun after the call
 * returns sees either. No match is no error.
 *
 * Progress: all but the first, like clear, each and explain, hold up misses for a time in proportion to the
 *   entries. */
CANON_API canon_status canon_cache_invalidate(canon_cache *cache, const canon_key *key);
CANON_API canon_status canon_cache_invalidate_name(canon_cache *cache, canon_bytes name);
CANON_API canon_status canon_cache_invalidate_token(canon_cache *cache, canon_token token);
CANON_API canon_status canon_cache_invalidate_all(canon_cache *cache);

/* Drops every value, and leaves the builds under way to be kept. */
CANON_API canon_status canon_cache_clear(canon_cache *cache);

/* Changes the bounds, given as in canon_cache_options, and evicts down to them. */
CANON_API canon_status canon_cache_set_bounds(canon_cache *cache, uint64_t max_entries, uint64_t max_bytes);

/* What keeps the host's code in use. After a clear, all zero means that no value is left. */
typedef struct canon_cache_usage {
    size_t size;
    uint64_t held;     /* values that a reference holds, in the cache or out of it */
    uint64_t awaiting; /* values out of the cache whose destructor has not finished */
    uint64_t building; /* builds and claims that have not ended */
} canon_cache_usage;

/* Destroys now the dropped values that nobody holds. `out_usage` may be NULL.
 *
 * Progress: as canon_context_trim(). */
CANON_API canon_status canon_cache_trim(canon_cache *cache, canon_cache_usage *out_usage);

/* Returns false to stop. `key`, spelled out, and `value` stay alive for the call, which may use the cache. */
typedef bool (*canon_cache_visitor)(void *user, const canon_key *key, void *value);

/* Visits, in no particular order, exactly once each entry that is present throughout. It counts no hits. */
CANON_API canon_status canon_cache_each(canon_cache *cache, canon_cache_visitor visit, void *user);

typedef struct canon_cache_stats {
    size_t size;
    uint64_t hits;
    uint64_t misses;   /* lookups that found no value at once, whether they then built, waited or gave up */
    uint64_t builds;   /* builds and claims that ended with a value */
    uint64_t failures; /* those that ended with a failure */
    uint64_t waits;    /* lookups that waited for another's build */
    uint64_t evictions;
    uint64_t entries;
    uint64_t bytes;
    uint64_t awaiting_bytes; /* out of the cache and not yet destroyed */
    uint64_t build_ns;       /* from claim to end, summed over builds and failures */
} canon_cache_stats;

/* Fills `out_stats`, whose `size` the caller has set. Counts of events never fall. */
CANON_API canon_status canon_cache_get_stats(canon_cache *cache, canon_cache_stats *out_stats);

#define CANON_TOP_NAMES 64

/* The cache follows 256 names at a time. With more, a count can be too high, by `overcount` at most. */
typedef struct canon_name_count {
    uint64_t builds; /* failures included */
    uint64_t overcount;
    size_t name_size; /* of the whole name */
    char name[104];   /* its start, NUL-terminated */
} canon_name_count;

/* Writes the names built most often, the most first, and returns how many: at most `capacity`, and at most
 * CANON_TOP_NAMES. */
CANON_API size_t canon_cache_top_names(canon_cache *cache, size_t capacity, canon_name_count *out_names);

typedef enum canon_miss {
    CANON_MISS_NONE = 0, /* the key would hit */
    CANON_MISS_BUILDING = 1,
    CANON_MISS_EVICTED = 2,
    CANON_MISS_INVALIDATED = 3, /* or cleared */
    CANON_MISS_NOT_KEPT = 4,
    CANON_MISS_DIFFERS = 5,   /* not seen lately, but a key of the same name is cached */
    CANON_MISS_NEVER_SEEN = 6 /* or dropped too long ago to remember */
} canon_miss;

typedef struct canon_explanation {
    size_t size;
    canon_miss reason;
    char text[500]; /* one line; for CANON_MISS_DIFFERS, the first place where the closest key differs */
} canon_explanation;

/* Says why `key` misses, in time proportional to the entries. The caller has set `out_explanation->size`.
 *
 * Ownership: `out_closest` may be NULL. For CANON_MISS_DIFFERS it receives the closest cached key, which the
 *   caller frees with canon_key_free(); otherwise NULL. */
CANON_API canon_status canon_cache_explain(canon_cache *cache, const canon_key *key,
                                           canon_explanation *out_explanation, canon_key **out_closest);

#ifdef __cplusplus
}
#endif
#endif
