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

/* The caller's line if its `thread` is the caller's record. */
static ALWAYS_INLINE struct counter_line *counter_line_at_hand(struct counter *counter,
                                                               const struct thread *thread)
{
    /* Acquire: pairs with the swaps in counter.c, which publish an index and a line. */
    struct counter_index *index = atomic_load_explicit(&counter->index, memory_order_acquire);
    return atomic_load_explicit(index->lines + (thread->index & index->mask), memory_order_acquire);
}

/* Gives the thread a line, or NULL when out of memory. */
struct counter_line *counter_add_line(struct counter *counter, const struct thread *thread);

/* These two are for the line's own thread. */

static ALWAYS_INLINE uint64_t counter_line_count(const struct counter_line *line)
{
    return LOAD_OWN(uint64_t, &line->count);
}

static ALWAYS_INLINE void counter_line_raise(struct counter_line *line)
{
    atomic_store_explicit(&line->count, counter_line_count(line) + 1, memory_order_relaxed);
}

/* `thread` is the caller's, or NULL. Gives that thread's own count. */
uint64_t counter_raise(struct counter *counter, const struct thread *thread);

#endif
