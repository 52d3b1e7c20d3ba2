/* A count that each thread raises in a cache line of its own. A line belongs to a thread's record, so its
 * count outlives the thread, and the next one to have that record carries on. */
#ifndef CANON_LIB_COUNTER_H
#define CANON_LIB_COUNTER_H

#include "base/heap.h"
#include "reclaim/record.h"

struct counter_line {
    _Alignas(CACHE_LINE) _Atomic uint64_t count; /* relaxed: it publishes nothing */
    const struct thread *thread;
    struct counter_line *next;
};

/* From the low bits of a thread's index to its line. It is replaced by a larger one when two threads meet. */
struct counter_index {
    size_t mask;
    struct counter_index *outgrown;
    _Atomic(struct counter_line *) lines[];
};

struct counter {
    _Atomic(struct counter_index *) index;
    _Atomic(struct counter_line *) lines;
    const struct heap *heap;
    struct counter_line shared; /* for a thread that has no line for want of memory; also stands for none */
};

/* `counter` is zeroed memory, which may be destroyed whether or not this succeeds. */
bool counter_init(struct counter *counter, const struct heap *heap);
void counter_destroy(struct counter *counter);

uint64_t counter_read(struct counter *counter);

/* NULL when out of memory. */
struct counter_line *counter_add_line(struct counter *counter, const struct thread *thread);

/* `thread` is the caller's. Its first call allocates its line. */
static ALWAYS_INLINE struct counter_line *counter_line_of(struct counter *counter,
                                                          const struct thread *thread)
{
    /* Acquire: pairs with the swaps in counter.c, which publish an index and a line. */
    struct counter_index *index = atomic_load_explicit(&counter->index, memory_order_acquire);
    struct counter_line *line =
        atomic_load_explicit(index->lines + (thread->index & index->mask), memory_order_acquire);
    return LIKELY(line->thread == thread) ? line : counter_add_line(counter, thread);
}

/* Gives the thread's own count. */
static ALWAYS_INLINE uint64_t counter_raise(struct counter *counter, const struct thread *thread)
{
    struct counter_line *line = counter_line_of(counter, thread);
    if (UNLIKELY(!line))
        return atomic_fetch_add_explicit(&counter->shared.count, 1, memory_order_relaxed) + 1;
    uint64_t count = atomic_load_explicit(&line->count, memory_order_relaxed) + 1;
    atomic_store_explicit(&line->count, count, memory_order_relaxed);
    return count;
}

#endif
