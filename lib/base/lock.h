/* Locks for short sections, and what keeps them sound across fork().
 *
 * fork() copies only its own thread, so that thread first takes every lock and the child gets nothing half
 * changed. The host's fork handlers may run while it has them all, and may call the library: to that thread,
 * every lock is then open. Locks nest only in the reverse of the order in which they were made. */
#ifndef CANON_LIB_LOCK_H
#define CANON_LIB_LOCK_H

#include "base/compiler.h"
#include "base/os.h"
#include "base/testing.h"

struct lock {
    _Atomic uint32_t state;
    IF_CHECKING(_Atomic uintptr_t holder;)
    struct lock *next, **link; /* in the list of all */
};

/* Once for the process, before any other call here. `in_child` runs after each fork(), before anything else
 * in the library notices, with the one thread that came along. False if the system is out of resources. */
bool locks_init(void (*in_child)(uintptr_t surviving_thread));

void lock_init(struct lock *lock); /* zeroed memory */
void lock_destroy(struct lock *lock);

void lock_acquire(struct lock *lock);
bool lock_try(struct lock *lock);
void lock_release(struct lock *lock);

#ifdef CANON_CHECKS
/* By this thread. */
bool lock_is_held(const struct lock *lock);
bool lock_any_is_held(void);
#endif

/* os_wait(), for a thread that has taken no lock. In a fork handler it lets the other threads work. */
void wait_unlocked(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline_ns);
void sleep_unlocked(uint64_t duration_ns);

/* How many fork() calls lie behind this process. */
unsigned fork_generation(void);

#endif
