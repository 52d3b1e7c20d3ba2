/* Everything that the library asks of the operating system. A port replaces os.c and these types. */
#ifndef CANON_LIB_OS_H
#define CANON_LIB_OS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OS_NEVER UINT64_MAX

/* Sleeps while `*word` is `expected`, until a wake or `deadline_ns`. It may also return for no reason. */
void os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline_ns);
void os_wake(_Atomic uint32_t *word, uint32_t most_threads);

/* Zeroed pages, in huge ones where the system gives them, or NULL. */
void *os_map(size_t size);
void os_unmap(void *memory, size_t size);

/* Whether two functions come from the same executable or library. */
bool os_is_same_object(uintptr_t function, uintptr_t other);

int os_process_id(void);
uintptr_t os_thread_id(void); /* never 0 */

uint64_t os_now_ns(void);
uint64_t os_last_tick_ns(void); /* the same clock a few milliseconds ago, and several times cheaper */

/* The time so long after `now_ns`. A duration of 0, or one too long to add, gives OS_NEVER. */
static inline uint64_t deadline_after(uint64_t now_ns, uint64_t duration_ns)
{
    return duration_ns == 0 || duration_ns >= OS_NEVER - now_ns ? OS_NEVER : now_ns + duration_ns;
}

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
