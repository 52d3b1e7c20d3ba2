/* Windows 8 and later, on x86-64. */
#include "base/os.h"

#ifdef OS_WINDOWS

#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <malloc.h>
#include <windows.h>

#include <ntsecapi.h>

enum {
    MILLISECOND_NS = 1000000
};

static void (*thread_exit_handler)(void *);
static THREAD_LOCAL(void *, thread_exit_argument);

void os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline_ns)
{
    DWORD milliseconds = INFINITE;
    if (deadline_ns != OS_NEVER) {
        uint64_t now_ns = os_now_ns();
        uint64_t left = now_ns < deadline_ns ? (deadline_ns - now_ns - 1) / MILLISECOND_NS + 1 : 0;
        milliseconds = left < INFINITE ? (DWORD)left : INFINITE - 1;
    }
    DWORD host_error = GetLastError();
    WaitOnAddress((void *)word, &expected, sizeof expected, milliseconds);
    SetLastError(host_error);
}

void os_wake(_Atomic uint32_t *word, uint32_t most_threads)
{
    if (most_threads == 1)
        WakeByAddressSingle((void *)word);
    else
        WakeByAddressAll((void *)word);
}

void os_forget_sleepers(void)
{
}

void *os_map(size_t size)
{
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void os_unmap(void *memory, size_t size)
{
    (void)size;
    VirtualFree(memory, 0, MEM_RELEASE);
}

void *os_alloc_aligned(size_t size, size_t alignment)
{
    return _aligned_malloc(size, alignment);
}

void os_free_aligned(void *memory)
{
    _aligned_free(memory);
}

struct jemalloc os_find_jemalloc(void)
{
    return (struct jemalloc){NULL, NULL};
}

int os_process_id(void)
{
    return (int)GetCurrentProcessId();
}

uintptr_t os_thread_id(void)
{
    return GetCurrentThreadId();
}

uint64_t os_now_ns(void)
{
    LARGE_INTEGER counter, frequency;
    QueryPerformanceCounter(&counter);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)counter.QuadPart, per_second = (uint64_t)frequency.QuadPart;
    return ticks / per_second * OS_SECOND_NS + ticks % per_second * OS_SECOND_NS / per_second;
}

bool os_can_fence_all_threads(void)
{
    return true;
}

void os_fence_all_threads(void)
{
    FlushProcessWriteBuffers();
}

void os_yield(void)
{
    SwitchToThread();
}

uint64_t os_random(void)
{
    uint64_t bits = 0;
    if (RtlGenRandom(&bits, sizeof bits))
        return bits;
    return os_now_ns() ^ ((uint64_t)(uintptr_t)&bits << 16); /* in a sandbox */
}

void os_once(os_once_flag *flag, void (*function)(void))
{
    BOOL is_first = FALSE;
    if (InitOnceBeginInitialize((INIT_ONCE *)flag, 0, &is_first, NULL) && is_first) {
        function();
        InitOnceComplete((INIT_ONCE *)flag, 0, NULL);
    }
}

bool os_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
    (void)before;
    (void)in_parent;
    (void)in_child;
    return true;
}

bool os_set_thread_exit_handler(void (*handler)(void *))
{
    thread_exit_handler = handler;
    return true;
}

bool os_arm_thread_exit(void *argument)
{
    PER_THREAD(thread_exit_argument) = argument;
    return true;
}

/* A DLL that was freed would leak its threads' records each time. */
__attribute__((constructor)) static void stay_loaded(void)
{
    HMODULE module = NULL;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                       (LPCWSTR)(void *)&thread_exit_handler, &module);
}

/* The loader calls this for each thread. FlsAlloc()'s callback would not do: it runs when a fiber is deleted,
 * though its thread lives on, and at the end of the process, when a killed thread may have a lock. */
static void NTAPI on_thread_event(void *module, DWORD event, void *reserved)
{
    (void)module;
    (void)reserved;
    /* The handler may call the library, and so arm itself again. */
    while (event == DLL_THREAD_DETACH && PER_THREAD(thread_exit_argument)) {
        void *argument = PER_THREAD(thread_exit_argument);
        PER_THREAD(thread_exit_argument) = NULL;
        thread_exit_handler(argument);
    }
}

__attribute__((section(".CRT$XLY"), used)) static const PIMAGE_TLS_CALLBACK thread_event_entry =
    on_thread_event;

#endif
