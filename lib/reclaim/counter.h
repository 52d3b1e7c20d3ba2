/* A few counters that each thread raises in a cache line of its own. A line belongs to a thread's record, so
 * its counts outlive the thread, and the next one to have that record carries on. */
#ifndef CANON_LIB_COUNTER_H
#define CANON_LIB_COUNTER_H

#include "base/heap.h"
#include "reclaim/record.h"

enum {
    COUNTERS = 5
};

struct counter_line {
    _Alignas(CACHE_LINE) _Atomic uint64_t counts[COUNTERS];
    const struct thread *thread;
    struct counter_line *next;
};

/* From the low bits of a thread's index to its line. It is replaced by a larger one when two threads meet. */
struct counter_index {
    size_t mask;
    struct counter_index *outgrown;
    _Atomic(struct counter_line *) lines[];
};

struct counters {
    _Atomic(struct counter_index *) index;
    _Atomic(struct counter_line *) lines;
    const struct heap *heap;
    struct counter_line shared; /* for a thread that has no line for want of memory; also stands for none */
};

/* `counters` is zeroed memory, which may be destroyed whether or not this succeeds. */
bool counters_init(struct counters *counters, const struct heap *heap);
void counters_destroy(struct counters *counters);

/* Pairs with each raise: what a thread did before it is seen by who reads the count. */
uint64_t counter_read(struct counters *counters, size_t which);

/* `thread` is the caller's, or NULL. Raising the count is the last that this does with `counters`. */
void counter_raise_in_any_case(struct counters *counters, const struct thread *thread, size_t which);

static ALWAYS_INLINE void counter_line_raise(struct counter_line *line, size_t which)
{
#if defined(__x86_64__) && !defined(SANITIZED)
    __asm__ volatile("incq %0"
                     : "+m"(line->counts[which])
                     :
                     : "cc", "memory"); /* the same in one instruction */
#else
    uint64_t count = atomic_load_explicit(&line->counts[which], memory_order_relaxed);
    atomic_store_explicit(&line->counts[which], count + 1, memory_order_release);
#endif
}

/* The thread's line, if it is at hand. */
static ALWAYS_INLINE struct counter_line *counter_line_of(struct counters *counters,
                                                          const struct thread *thread)
{
    /* Acquire: pairs with the swaps in counter.c, which publish an index and a line. */
    struct counter_index *index = atomic_load_explicit(&counters->index, memory_order_acquire);
    struct counter_line *line =
        atomic_load_explicit(index->lines + (thread->index & index->mask), memory_order_acquire);
    return LIKELY(line->thread == thread) ? line : NULL;
}

static ALWAYS_INLINE void counter_raise(struct counters *counters, const struct thread *thread, size_t which)
{
    struct counter_line *line = thread ? counter_line_of(counters, thread) : NULL;
    if (LIKELY(line))
        counter_line_raise(line, which);
    else
        counter_raise_in_any_case(counters, thread, which);
}

#endif
