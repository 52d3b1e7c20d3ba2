#include "base/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Linux's numbers, for which musl has no header. */
    FUTEX_WAKE_PRIVATE = 1 | 128,
    FUTEX_WAIT_UNTIL_PRIVATE = 9 | 128,
    FUTEX_ANY_WAITER = -1,

    NS_PER_SECOND = 1000000000,
    HUGE_PAGE = 2 << 20
};

static pthread_key_t thread_exit_key;

static void futex(_Atomic uint32_t *word, int operation, uint32_t value, const struct timespec *deadline)
{
    int host_errno = errno;
    syscall(SYS_futex, word, operation, value, deadline, NULL, FUTEX_ANY_WAITER);
    errno = host_errno;
}

void os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline_ns)
{
    struct timespec deadline = {(time_t)(deadline_ns / NS_PER_SECOND), (long)(deadline_ns % NS_PER_SECOND)};
    futex(word, FUTEX_WAIT_UNTIL_PRIVATE, expected, deadline_ns == OS_NEVER ? NULL : &deadline);
}

void os_wake(_Atomic uint32_t *word, uint32_t most_threads)
{
    futex(word, FUTEX_WAKE_PRIVATE, most_threads, NULL);
}

/* Only an aligned range can be a huge page, so this maps more and gives the ends back. */
void *os_map(size_t size)
{
    int host_errno = errno;
    size_t whole = size + -size % (size_t)sysconf(_SC_PAGESIZE);
    char *start = mmap(NULL, whole + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t skipped = -(uintptr_t)start % HUGE_PAGE;
    if (start != MAP_FAILED) {
        if (skipped)
            munmap(start, skipped);
        munmap(start + skipped + whole, HUGE_PAGE - skipped);
        madvise(start + skipped, whole, MADV_HUGEPAGE);
    }
    errno = host_errno;
    return start == MAP_FAILED ? NULL : start + skipped;
}

void os_unmap(void *memory, size_t size)
{
    munmap(memory, size);
}

/* In a static executable neither is found. */
bool os_is_same_object(uintptr_t function, uintptr_t other)
{
    Dl_info first = {0}, second = {0};
    dladdr((void *)function, &first);
    dladdr((void *)other, &second);
    return first.dli_fbase == second.dli_fbase;
}

int os_process_id(void)
{
    return getpid();
}

uintptr_t os_thread_id(void)
{
    return (uintptr_t)pthread_self();
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t os_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t os_last_tick_ns(void)
{
    return read_clock(CLOCK_MONOTONIC_COARSE);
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
