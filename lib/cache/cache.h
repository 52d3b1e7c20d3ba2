/* The cache: a lock-free set of entries for hits and claims, and one lock for what stays and what goes.
 *
 * A thread takes the lock before it opens a section, and under it calls neither the allocator nor any other
 * code of the host's. Hence the shape of every change: entries are dropped under the lock, and unlinked,
 * retired and destroyed after it. */
#ifndef CANON_LIB_CACHE_H
#define CANON_LIB_CACHE_H

#include "base/context.h"
#include "base/counter.h"
#include "base/os.h"
#include "cache/names.h"
#include "cache/policy.h"

struct canon_cache {
    struct set entries;
    struct counter hits, misses;

    /* Fixed. */
    canon_context *context;
    canon_token id;
    void (*destroy)(void *user, void *value, canon_cause cause);
    void *user;

    canon_cache *next_cache; /* fork.c's, under its lock */

    _Alignas(CACHE_LINE) struct limbo limbo;
    _Atomic uint64_t destroyed_values, destroyed_bytes;

    /* Lowering this is the last that the end of a claim does with the cache. */
    _Alignas(CACHE_LINE) _Atomic uint64_t claims;
    _Atomic uint64_t waits;

    /* The lock, and what it guards. */
    _Alignas(CACHE_LINE) struct os_lock lock;
    struct entry *dropped; /* GONE but still linked, chained by `older` */
    struct amount left;    /* all values that have ever been dropped */
    uint64_t builds, failures, evictions, build_ns;
    struct policy policy;
    struct names names;
};

/* store.c: changes to the cache's contents. */

void cache_lock(canon_cache *cache);

/* Unlocks, then unlinks and retires what was dropped. Without a `thread`, the next caller does. */
void cache_unlock(canon_cache *cache, struct thread *thread);

/* Runs the destructors that are due. Outside the lock and any section. */
void cache_collect(canon_cache *cache, struct thread *thread);

void cache_dispose(struct limbo *limbo, struct object *object);

/* These are called under the lock. */

/* Takes a READY entry out of the cache, or disowns one that is BUILDING. */
void cache_drop(canon_cache *cache, struct entry *entry, canon_cause cause);

/* Drops each entry for `key` from `chain` on. Inside a section. */
void cache_drop_key(canon_cache *cache, struct link *chain, canon_bytes key, canon_cause cause);

/* For an entry that is GONE, in no queue, and no longer being built. */
void cache_discard(canon_cache *cache, struct entry *entry);

void cache_make_room(canon_cache *cache, struct amount extra);

/* The entry for `key`, pinned: a READY one, or else one that is BUILDING, or else NULL. */
struct entry *cache_find_exactly(canon_cache *cache, struct thread *thread, canon_bytes key, uint64_t hash);

/* claim.c: the life of a claim. */

struct claim_request {
    canon_bytes key, transcript;
    uint64_t hash;
    struct thread *builder;
    bool overtake;
};

/* Links a new entry for `key`, pinned for the claimer. With `overtake` it goes before any that the key has;
 * otherwise such an entry makes it fail with CANON_EXISTS. */
canon_status claim_begin(canon_cache *cache, struct thread *thread, const struct claim_request *request,
                         struct entry **out_entry);

/* Runs `build` and ends the claim with what it gives. */
canon_status claim_build(struct entry *entry, const canon_key *key, canon_builder build, void *user,
                         canon_error *error, canon_ref **out_ref);

/* wait.c: waiting for another's claim. */

/* Guards the `awaited` of every thread. */
extern HIDDEN struct os_lock wait_graph_lock;

/* Tells the waiters, unless they have been told. Under the cache's lock. */
void entry_give_verdict(struct entry *entry, enum verdict verdict);

/* The caller has pinned `entry`. Fails with CANON_TIMED_OUT or CANON_CYCLE. */
canon_status entry_await(struct entry *entry, struct thread *thread, uint64_t deadline_ns,
                         enum verdict *out_verdict);

/* fork.c: keeping every cache sound across fork(). */

bool fork_protect(canon_cache *cache); /* false if the system is out of resources */
void fork_forget(canon_cache *cache);

#endif
