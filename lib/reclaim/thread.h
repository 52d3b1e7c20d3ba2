/* Giving a thread its record at its first call, and taking it back at its end or after a fork(). */
#ifndef CANON_LIB_THREAD_H
#define CANON_LIB_THREAD_H

#include "reclaim/section.h"

/* Once for the process, before any other call of this folder. False if the system is out of resources. */
bool threads_init(void);

struct thread *thread_attach(void);

/* The calling thread's record, or NULL if it has none and none can be allocated. Ask again after any of the
 * host's callbacks: a fiber may come back on another thread. */
static ALWAYS_INLINE struct thread *thread_self(void)
{
    struct thread *thread = this_thread;
    return LIKELY(thread) ? thread : thread_attach();
}

/* The same, for a function that has run such a callback itself, or has been inlined in one that has. A
 * compiler may keep the address of a thread's variables across calls, but cannot see into this one. */
struct thread *thread_now(void);

#endif
