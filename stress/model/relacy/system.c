/* The model's stand-ins for lib/base/os_*.c and lib/base/heap.c. No time passes, and nobody forks. */
#include <string.h>

#include "base/hash.h"
#include "base/heap.h"
#include "cache/sleep.h"
#include "reclaim/thread.h"

const struct heap system_heap;
unsigned model_shards;

static bool has_fence_for_all;
static void (*exit_handler)(void *);
static _Thread_local void *exit_argument;

void process_begin(void)
{
    hash_set_seed(1);
    CHECK(threads_init());
    sleeps_init();
}

void use_fence_for_all(void)
{
    has_fence_for_all = true;
    hazards_choose_fence();
}

void thread_end(void)
{
    if (exit_argument)
        exit_handler(exit_argument);
    exit_argument = NULL;
}

void *heap_alloc(const struct heap *heap, size_t size)
{
    return model_allocate(size);
}

void *heap_alloc_lines(const struct heap *heap, size_t size)
{
    return model_allocate(size);
}

void heap_free(const struct heap *heap, void *memory, size_t size)
{
    if (memory)
        model_free(memory, size);
}

void heap_free_lines(const struct heap *heap, void *memory, size_t size)
{
    heap_free(heap, memory, size);
}

canon_allocator heap_as_allocator(const struct heap *heap)
{
    return heap->host;
}

void os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline_ns)
{
    if (deadline_ns == OS_NEVER)
        model_sleep((void *)word, expected);
    else
        model_yield();
}

void os_wake(_Atomic uint32_t *word, uint32_t most_threads)
{
    model_wake((void *)word, most_threads);
}

void os_forget_sleepers(void)
{
}

void os_yield(void)
{
    model_yield();
}

int os_process_id(void)
{
    return 1;
}

uintptr_t os_thread_id(void)
{
    return model_thread() + 1;
}

uint64_t os_now_ns(void)
{
    return 1;
}

bool os_can_fence_all_threads(void)
{
    return has_fence_for_all;
}

void os_fence_all_threads(void)
{
    model_fence_all_threads();
}

uint64_t os_random(void)
{
    return UINT64_C(0x2545f4914f6cdd1d);
}

void os_once(os_once_flag *flag, void (*function)(void))
{
    pthread_once(flag, function);
}

bool os_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
    return true;
}

bool os_set_thread_exit_handler(void (*handler)(void *))
{
    exit_handler = handler;
    return true;
}

bool os_arm_thread_exit(void *argument)
{
    exit_argument = argument;
    return true;
}
