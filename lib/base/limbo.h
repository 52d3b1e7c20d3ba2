/* Where unlinked objects wait until no section can reach them and no reference holds them.
 *
 * Each owner has its own limbo, so its destructors run only in its own calls, and destroying it never needs
 * another thread's help. A collector takes a whole list and puts back what must wait: one that stalls delays
 * only the objects that it took. */
#ifndef CANON_LIB_LIMBO_H
#define CANON_LIB_LIMBO_H

#include "base/ref.h"

struct limbo {
    _Atomic(struct object *) fresh;   /* not yet stamped with an epoch */
    _Atomic(struct object *) stamped; /* too young, or held, when last looked at */
    _Atomic size_t fresh_weight;
    _Atomic unsigned swept_epoch; /* `stamped` is not worth another look until the epoch moves */
    void (*dispose)(struct limbo *limbo, struct object *object); /* called outside any section */
};

/* `object` is unlinked already. Its `bytes` decide how soon limbo_tend() collects. */
void limbo_retire(struct limbo *limbo, struct object *object, size_t bytes);

/* The calls below are made outside any section. */

/* Disposes of what it can without waiting: with no other thread in a section, of all that is not held.
 * Returns false if it left something only because a section may still reach it. */
bool limbo_collect(struct limbo *limbo, struct thread *thread);

/* As limbo_collect(), but gives open sections a moment to end. */
void limbo_trim(struct limbo *limbo, struct thread *thread);

/* Relaxed: a hint. */
static inline bool limbo_is_empty(const struct limbo *limbo)
{
    return !atomic_load_explicit(&limbo->fresh, memory_order_relaxed) &&
           !atomic_load_explicit(&limbo->stamped, memory_order_relaxed);
}

void limbo_collect_if_due(struct limbo *limbo, struct thread *thread);

/* For the end of each write: collects often enough to bound the garbage, and seldom enough to be cheap. */
static inline void limbo_tend(struct limbo *limbo, struct thread *thread)
{
    if (!limbo_is_empty(limbo))
        limbo_collect_if_due(limbo, thread);
}

size_t limbo_count_held(struct limbo *limbo, const struct holders *holders);

/* Disposes of everything at once. For an owner that is being destroyed, with nothing held but by bookmarks,
 * which `dispose` erases. */
void limbo_drain(struct limbo *limbo);

#endif
