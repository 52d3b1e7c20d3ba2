/* What Linux shares with every other POSIX system. */
#include "base/os.h"

#ifdef OS_UNIX

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static pthread_key_t thread_exit_key;

void os_unmap(void *memory, size_t size)
{
    munmap(memory, size);
}

void *os_alloc_aligned(size_t size, size_t alignment)
{
    void *memory = NULL;
    return posix_memalign(&memory, alignment, size) == 0 ? memory : NULL;
}

void os_free_aligned(void *memory)
{
    free(memory);
}

int os_process_id(void)
{
    return getpid();
}

uintptr_t os_thread_id(void)
{
    return (uintptr_t)pthread_self();
}

uint64_t os_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * OS_SECOND_NS + (uint64_t)now.tv_nsec;
}

void os_yield(void)
{
    sched_yield();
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

#endif
