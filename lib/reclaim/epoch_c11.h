/* The epoch in C11: see epoch.h. A reader shows the last grace period that had begun when it entered. What
 * that period waits to free was unlinked by then, so the reader holds up only later ones. */
#ifndef CANON_LIB_EPOCH_C11_H
#define CANON_LIB_EPOCH_C11_H

#include <stdbool.h>

#include "base/compiler.h"

#define EPOCH_ENTER_FENCES false

struct epoch_reader {
    _Atomic(uint64_t) first_blocked; /* the first grace period that must wait for it; 0 outside a section */
    struct epoch *epoch;
    struct epoch_reader *next;
};

struct epoch {
    _Alignas(CACHE_LINE) _Atomic(uint64_t) next_grace;
    _Atomic(struct epoch_reader *) readers;
};

static inline void epoch_init(struct epoch *epoch)
{
    atomic_init(&epoch->next_grace, 1);
}

static inline void epoch_join(struct epoch *epoch, struct epoch_reader *reader)
{
    reader->epoch = epoch;
    /* Release: pairs with the load in epoch_has_passed(), which follows `next`. */
    while (!atomic_compare_exchange_weak_explicit(&epoch->readers, &reader->next, reader,
                                                  memory_order_release, memory_order_relaxed)) {
    }
}

static ALWAYS_INLINE void epoch_enter(struct epoch_reader *reader)
{
    uint64_t next_grace = atomic_load_explicit(&reader->epoch->next_grace, memory_order_relaxed);
    atomic_store_explicit(&reader->first_blocked, next_grace, memory_order_relaxed);
}

static ALWAYS_INLINE void epoch_leave(struct epoch_reader *reader)
{
    atomic_store_explicit(&reader->first_blocked, 0, memory_order_relaxed);
}

static inline bool epoch_is_entered(const struct epoch_reader *reader)
{
    return atomic_load_explicit(&reader->first_blocked, memory_order_relaxed) != 0;
}

static inline bool epoch_has_passed(struct epoch *epoch, uint64_t grace, uint64_t latest)
{
    /* The caller's fence precedes this store, and a reader's follows its load: who sees it sees the unlinks.
     */
    if (atomic_load_explicit(&epoch->next_grace, memory_order_relaxed) <= grace)
        atomic_store_explicit(&epoch->next_grace, latest + 1, memory_order_relaxed);
    /* Acquire: pairs with epoch_join(). */
    struct epoch_reader *reader = atomic_load_explicit(&epoch->readers, memory_order_acquire);
    for (; reader; reader = reader->next) {
        uint64_t first_blocked = atomic_load_explicit(&reader->first_blocked, memory_order_relaxed);
        if (first_blocked != 0 && first_blocked <= grace)
            return false;
    }
    return true;
}

#endif
