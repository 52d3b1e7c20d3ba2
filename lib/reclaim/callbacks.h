/* What keeps the host's callbacks from running inside each other, so that a chain of them needs no stack.
 *
 * All of it lies in the record of the thread on which a callback began. A fiber that leaves a callback takes
 * its stack along, but not this, which stays with that thread until the callback returns. Each `thread` here
 * is the caller's record, or NULL for want of memory. */
#ifndef CANON_LIB_CALLBACKS_H
#define CANON_LIB_CALLBACKS_H

#include "reclaim/record.h"

void callbacks_init(void); /* once for the process */

/* Destructors. A thread has a mark for each container whose destructor it is in. Marks are relaxed: only
 * their own thread sets and reads them, and a stale one only puts work off. */

/* The mark for `container`, or NULL if the thread is in none of its destructors. */
static inline struct destructor_mark *destructor_mark_of(struct thread *thread, const void *container)
{
    struct destructor_mark *mark = thread ? &thread->marks : NULL;
    while (mark && atomic_load_explicit(&mark->container, memory_order_relaxed) != container)
        mark = mark->next;
    return mark;
}

/* For a call inside that destructor: leaves so many values to the call that is running it. */
static inline void destructor_leave_values(struct destructor_mark *mark, uint64_t count)
{
    atomic_fetch_add_explicit(&mark->values_left, count, memory_order_relaxed);
}

struct destructor_mark *destructor_add_mark(struct thread *thread);

/* Goes before a destructor. NULL if there is no memory for a mark, and the destructor then runs without. */
static inline struct destructor_mark *destructor_begin(struct thread *thread, const void *container)
{
    struct destructor_mark *mark = destructor_mark_of(thread, NULL);
    if (UNLIKELY(!mark) && !(mark = destructor_add_mark(thread)))
        return NULL;
    atomic_store_explicit(&mark->values_left, 0, memory_order_relaxed);
    atomic_store_explicit(&mark->container, container, memory_order_relaxed);
    return mark;
}

/* Goes after it, and gives the number of values that were left meanwhile. */
static inline uint64_t destructor_end(struct destructor_mark *mark)
{
    if (!mark)
        return 0;
    uint64_t left = atomic_load_explicit(&mark->values_left, memory_order_relaxed);
    atomic_store_explicit(&mark->container, NULL, memory_order_relaxed);
    return left;
}

/* Other callbacks. */

struct callback {
    struct callback *next;
    void (*run)(struct callback *callback);
};

struct callback_list {
    struct callback *first, *last;
};

static inline void callback_list_append(struct callback_list *list, struct callback *callback)
{
    callback->next = NULL;
    if (list->last)
        list->last->next = callback;
    else
        list->first = callback;
    list->last = callback;
}

/* Runs a list, which is not empty, in its order. Inside such a callback it only puts them before those that
 * are still to run. */
void callbacks_run(struct thread *thread, struct callback_list list);

/* For a thread that is about to sleep: runs those that it has put off, since it may be waiting for one of
 * them. Only here do callbacks nest, and only to a limited depth. */
void callbacks_catch_up(struct thread *thread);

/* For a thread that is ending, perhaps inside a callback. */
void callbacks_end_thread(struct thread *thread);

#endif
