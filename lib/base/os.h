/* Everything that the library asks of the operating system. A port replaces os.c and these types. */
#ifndef CANON_LIB_OS_H
#define CANON_LIB_OS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OS_NEVER UINT64_MAX

/* Unlocked when zeroed. Meant for short sections: it spins briefly before it sleeps. */
struct os_lock {
    _Atomic uint32_t state;
};

void os_lock(struct os_lock *lock);
bool os_try_lock(struct os_lock *lock);
void os_unlock(struct os_lock *lock);

/* Sleeps while `*word` is `expected`, until a wake or `deadline_ns`. It may also return for no reason. */
void os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline_ns);
void os_wake_all(_Atomic uint32_t *word);

#define OS_HUGE_PAGE ((size_t)2 << 20)

/* A hint, for the huge pages that lie wholly within the block. */
void os_prefer_huge_pages(void *memory, size_t size);

uint64_t os_now_ns(void);
void os_yield(void);
uint64_t os_random(void);

typedef pthread_once_t os_once_flag;
#define OS_ONCE_INIT PTHREAD_ONCE_INIT
void os_once(os_once_flag *flag, void (*function)(void));

/* Each of these returns false when the system is out of resources. */
bool os_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));
bool os_set_thread_exit_handler(void (*handler)(void *));
bool os_arm_thread_exit(void *argument);

#endif
