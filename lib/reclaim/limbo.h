/* Where the library's own objects wait, once unlinked, until no section can reach them. Each container has
 * its own limbo, so destroying it never needs another thread's help. */
#ifndef CANON_LIB_LIMBO_H
#define CANON_LIB_LIMBO_H

#include "reclaim/scan.h"
#include "reclaim/thread.h"

struct limbo {
    struct inbox fresh;
    _Atomic size_t fresh_bytes; /* a hint: relaxed, and raised without a swap */
    shared_list waiting;        /* for `grace`. Both are changed under grace_lock. */
    uint64_t grace;

    /* Set by the container. */
    void (*free)(struct limbo *limbo, struct object *object);
    /* NULL, or for objects that can outlast a section: puts those that are still in use back, or parks them,
     * and gives the rest. */
    struct object *(*sift)(struct limbo *limbo, struct object *list);
};

/* `bytes` decide how soon it comes due. */
#define LIMBO_DUE_AT_ONCE ((size_t)1 << 32)
void limbo_retire(struct limbo *limbo, struct object *object, size_t bytes);

static inline size_t limbo_bytes(const struct limbo *limbo)
{
    return atomic_load_explicit(&limbo->fresh_bytes, memory_order_relaxed);
}

static inline bool limbo_is_empty(struct limbo *limbo)
{
    return list_is_empty(&limbo->fresh.objects) && list_is_empty(&limbo->waiting);
}

/* The calls below are made outside any section and lock. */

/* Frees what it can without waiting. Returns false if it left something that a section may still reach. */
bool limbo_reclaim(struct limbo *limbo);

/* The same, but gives open sections a moment to end. */
void limbo_trim(struct limbo *limbo);

bool limbo_is_due(struct limbo *limbo, struct thread *thread);

/* For the end of each write: often enough to bound the garbage, and seldom enough to be cheap. */
static inline void limbo_reclaim_if_due(struct limbo *limbo, struct thread *thread)
{
    if (!limbo_is_empty(limbo) && limbo_is_due(limbo, thread))
        limbo_reclaim(limbo);
}

/* For a container that no other thread is using: frees at once all that is not held. False if some is. */
bool limbo_reclaim_all(struct limbo *limbo);

#endif
