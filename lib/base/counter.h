/* A counter that each thread raises in a cache line of its own. The lines belong to thread records, which
 * are reused, so a count outlives its thread and memory follows the peak number of threads. */
#ifndef CANON_LIB_COUNTER_H
#define CANON_LIB_COUNTER_H

#include "base/heap.h"
#include "base/thread.h"

enum {
    COUNTER_FIRST_CELLS = 16,
    COUNTER_BLOCKS = 24
};

struct counter_cell {
    _Alignas(CACHE_LINE) _Atomic uint64_t count;
};

/* Zero when zeroed. Every access to a count is relaxed: it orders nothing. */
struct counter {
    struct counter_cell first[COUNTER_FIRST_CELLS];
    _Atomic(struct counter_cell *) blocks[COUNTER_BLOCKS]; /* block n: the records from 16 << n to 32 << n */
    _Atomic uint64_t shared;                               /* for when a block cannot be allocated */
};

static ALWAYS_INLINE void counter_cell_raise(struct counter_cell *cell)
{
    uint64_t count = atomic_load_explicit(&cell->count, memory_order_relaxed);
    atomic_store_explicit(&cell->count, count + 1, memory_order_relaxed);
}

void counter_raise_further(struct counter *counter, const struct thread *thread, const struct heap *heap);

/* Whether counter_raise() makes no call for this thread. */
static ALWAYS_INLINE bool counter_is_near(const struct thread *thread)
{
    return thread->index < COUNTER_FIRST_CELLS;
}

static ALWAYS_INLINE void counter_raise(struct counter *counter, const struct thread *thread,
                                        const struct heap *heap)
{
    if (LIKELY(counter_is_near(thread)))
        counter_cell_raise(&counter->first[thread->index]);
    else
        counter_raise_further(counter, thread, heap);
}

uint64_t counter_read(const struct counter *counter);
void counter_free(struct counter *counter, const struct heap *heap);

#endif
