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

/* The thread's cell if it is one of the first, which take no call to find; or else NULL. */
static ALWAYS_INLINE struct counter_cell *counter_near_cell(struct counter *counter,
                                                            const struct thread *thread)
{
    return LIKELY(thread->index < COUNTER_FIRST_CELLS) ? &counter->first[thread->index] : NULL;
}

static ALWAYS_INLINE void counter_raise(struct counter *counter, const struct thread *thread,
                                        const struct heap *heap)
{
    struct counter_cell *cell = counter_near_cell(counter, thread);
    if (LIKELY(cell))
        counter_cell_raise(cell);
    else
        counter_raise_further(counter, thread, heap);
}

uint64_t counter_read(const struct counter *counter);
void counter_free(struct counter *counter, const struct heap *heap);

#endif
