/* An entry: one key, and one attempt to give it a value. A claim is an entry that is still building.
 *
 *   state:   BUILDING -> READY -> GONE, or BUILDING -> GONE      changed under the cache's lock
 *   verdict: PENDING -> VALUE, FAILURE or START_AGAIN            what its waiters are told, once
 *
 * The two differ because waiters share a value that is not kept, and because an invalidated build tells its
 * waiters to start again while its builder runs on. Lookups pass over a GONE entry, so it can be unlinked
 * after the lock is released. */
#ifndef CANON_LIB_ENTRY_H
#define CANON_LIB_ENTRY_H

#include <canon/cache.h>

#include "base/hash.h"
#include "table/set.h"

enum entry_state {
    ENTRY_BUILDING,
    ENTRY_READY,
    ENTRY_GONE
};
enum verdict {
    VERDICT_PENDING,
    VERDICT_PENDING_WITH_SLEEPERS,
    VERDICT_VALUE,
    VERDICT_FAILURE,
    VERDICT_START_AGAIN
};

enum {
    MAX_HITS = 3
};

struct entry {
    /* Fixed before the entry is linked. */
    canon_cache *cache;
    struct thread *builder; /* whose stack the build is on; NULL for a claim that the host holds */
    uint64_t claimed_ns;
    unsigned generation; /* fork_generation when it was claimed */

    /* Written before the verdict. */
    canon_status failure;
    canon_error *failure_detail; /* may be NULL */
    uint64_t bytes;              /* charged to the bounds; 0 while there is no value */
    _Atomic uint32_t verdict;

    /* Under the cache's lock. */
    uint8_t queue;           /* enum queue_name */
    uint8_t laps, laps_left; /* of the main queue, that it survives without a hit */
    uint8_t cause;           /* canon_cause, once GONE */
    struct entry *newer, *older;

    /* What a hit reads. */
    struct link link;
    struct object object;
    _Atomic(canon_string *) interned; /* the key's handle, counted, once a lookup has brought it */
    uint32_t key_size;
    uint16_t transcript_size;
    _Atomic uint8_t state;
    _Atomic uint8_t hits; /* saturating and relaxed: a hint for eviction */
    char data[];          /* the transcript of the request that claimed it, and then the key's encoding */
};

/* How many fork() calls lie behind this process. It changes only while the process has one thread. */
extern HIDDEN unsigned fork_generation;

static inline struct entry *entry_of(struct link *link)
{
    return CONTAINER_OF(link, struct entry, link);
}

static inline canon_bytes entry_key(const struct entry *entry)
{
    return (canon_bytes){entry->data + entry->transcript_size, entry->key_size};
}

static inline size_t entry_allocation(const struct entry *entry)
{
    return sizeof *entry + entry->transcript_size + entry->key_size;
}

/* A build from before a fork() counts as gone: its thread may not exist any more. */
static ALWAYS_INLINE enum entry_state entry_state(const struct entry *entry)
{
    /* Pairs with entry_set_state(): READY publishes the value, and no lookup that begins after an
     * invalidation can miss its GONE. */
    enum entry_state state = atomic_load(&entry->state);
    return state == ENTRY_BUILDING && entry->generation != fork_generation ? ENTRY_GONE : state;
}

static ALWAYS_INLINE bool entry_is_ready(const struct entry *entry)
{
    return atomic_load(&entry->state) == ENTRY_READY; /* pairs as in entry_state() */
}

static inline void entry_set_state(struct entry *entry, enum entry_state state)
{
    atomic_store(&entry->state, (uint8_t)state);
}

#endif
