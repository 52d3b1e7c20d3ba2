#include "base/os.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <ck_pr.h>

enum {
    UNLOCKED,
    LOCKED,
    LOCKED_WITH_SLEEPERS
};
enum {
    LOCK_SPINS = 100,
    NS_PER_SECOND = 1000000000
};

static pthread_key_t thread_exit_key;

static void futex(_Atomic uint32_t *word, int operation, uint32_t value, const struct timespec *deadline)
{
    int host_errno = errno;
    syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, deadline, NULL, FUTEX_BITSET_MATCH_ANY);
    errno = host_errno;
}

void os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline_ns)
{
    struct timespec deadline = {(time_t)(deadline_ns / NS_PER_SECOND), (long)(deadline_ns % NS_PER_SECOND)};
    futex(word, FUTEX_WAIT_BITSET, expected, deadline_ns == OS_NEVER ? NULL : &deadline);
}

void os_wake_all(_Atomic uint32_t *word)
{
    futex(word, FUTEX_WAKE, INT_MAX, NULL);
}

/* Both acquires pair with the release in os_unlock(). */
bool os_try_lock(struct os_lock *lock)
{
    uint32_t state = UNLOCKED;
    return atomic_compare_exchange_strong_explicit(&lock->state, &state, LOCKED, memory_order_acquire,
                                                   memory_order_relaxed);
}

void os_lock(struct os_lock *lock)
{
    for (int spin = 0; spin < LOCK_SPINS; spin++) {
        if ((spin == 0 || atomic_load_explicit(&lock->state, memory_order_relaxed) == UNLOCKED) &&
            os_try_lock(lock))
            return;
        ck_pr_stall();
    }
    while (atomic_exchange_explicit(&lock->state, LOCKED_WITH_SLEEPERS, memory_order_acquire) != UNLOCKED)
        os_wait(&lock->state, LOCKED_WITH_SLEEPERS, OS_NEVER);
}

void os_unlock(struct os_lock *lock)
{
    if (atomic_exchange_explicit(&lock->state, UNLOCKED, memory_order_release) == LOCKED_WITH_SLEEPERS)
        futex(&lock->state, FUTEX_WAKE, 1, NULL);
}

void os_prefer_huge_pages(void *memory, size_t size)
{
    int host_errno = errno;
    size_t skipped = -(uintptr_t)memory % OS_HUGE_PAGE;
    if (size >= skipped + OS_HUGE_PAGE)
        madvise((char *)memory + skipped, (size - skipped) / OS_HUGE_PAGE * OS_HUGE_PAGE, MADV_HUGEPAGE);
    errno = host_errno;
}

uint64_t os_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void os_yield(void)
{
    sched_yield();
}

uint64_t os_random(void)
{
    uint64_t bits = 0;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == (ssize_t)sizeof bits)
        return bits;
    /* Early in boot, or in a sandbox. */
    return os_now_ns() ^ ((uint64_t)(uintptr_t)&bits << 16);
}

void os_once(os_once_flag *flag, void (*function)(void))
{
    pthread_once(flag, function);
}

bool os_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
    return pthread_atfork(before, in_parent, in_child) == 0;
}

bool os_set_thread_exit_handler(void (*handler)(void *))
{
    return pthread_key_create(&thread_exit_key, handler) == 0;
}

bool os_arm_thread_exit(void *argument)
{
    return pthread_setspecific(thread_exit_key, argument) == 0;
}
