/* Giving a thread its record at its first call, and taking it back at its end or after a fork(). */
#ifndef CANON_LIB_THREAD_H
#define CANON_LIB_THREAD_H

#include "reclaim/ref.h"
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

struct thread *thread_free_a_hazard(void);

/* As thread_self(), and the record's hazard at hand is free. Outside any section and lock, since it may
 * release. */
static ALWAYS_INLINE struct thread *thread_with_hazard(void)
{
    struct thread *thread = this_thread;
    return LIKELY(thread && !hazard_own(thread->at_hand)) ? thread : thread_free_a_hazard();
}

/* The fork_generation() of the latest child that lost threads which were using the library, or 0. */
unsigned threads_vanished_generation(void);

/* What must be done if the thread ends inside a callback of the host's. Where that unwinds the stack, an
 * ON_LEAVING() does it, and these two calls do nothing. It starts zeroed, and does not lie on the stack. */
struct exit_duty {
    void (*run)(struct exit_duty *duty);
    struct exit_duty *next, **link;
};

static inline void exit_duty_add(struct thread *thread, struct exit_duty *duty,
                                 void (*run)(struct exit_duty *))
{
    if (THREAD_EXIT_UNWINDS || !thread)
        return;
    *duty = (struct exit_duty){run, thread->exit_duties, &thread->exit_duties};
    if (duty->next)
        duty->next->link = &duty->next;
    thread->exit_duties = duty;
}

static inline void exit_duty_remove(struct exit_duty *duty)
{
    if (THREAD_EXIT_UNWINDS || !duty->link)
        return;
    *duty->link = duty->next;
    if (duty->next)
        duty->next->link = duty->link;
}

#endif
