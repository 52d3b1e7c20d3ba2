/* Which system this is, and the words that its compilers spell differently. The calls are in os.h.
 *
 *     Linux             os_linux.c and os_unix.c
 *     macOS and others  os_posix.c and os_unix.c, which CANON_PLAIN_POSIX also chooses on Linux
 *     Windows           os_windows.c
 *
 * A build compiles all four, and those of other systems come out empty.
 *
 * THREAD_LOCAL(type, name) declares a variable for each thread, and PER_THREAD(name) is the caller's. */
#ifndef CANON_LIB_SYSTEM_H
#define CANON_LIB_SYSTEM_H

#include <stdint.h>
#include <stdio.h>

#ifdef _WIN32

#define OS_WINDOWS
#define HIDDEN
#define PRINTF_FORMAT __MINGW_PRINTF_FORMAT

/* The loader's own storage. GCC would emulate _Thread_local with calls that allocate, abort if they cannot,
 * and free a thread's variables before the library hears of its end. */
#define THREAD_LOCAL(type, name) __attribute__((section(".tls$"))) type per_thread_##name
#define PER_THREAD(name) (*(__typeof__(per_thread_##name) *)this_threads_copy(&per_thread_##name))

static inline void *this_threads_copy(void *variable)
{
    extern unsigned long _tls_index;
    extern char *_tls_start;
    char **blocks = NULL;
    __asm__ volatile("movq %%gs:0x58, %0" : "=r"(blocks));
    return blocks[_tls_index] + ((uintptr_t)variable - (uintptr_t)&_tls_start);
}

typedef void *os_once_flag;
#define OS_ONCE_INIT NULL

#else

#include <pthread.h>

#define OS_UNIX
#if defined(__linux__) && !defined(CANON_PLAIN_POSIX)
#define OS_LINUX
#else
#define OS_POSIX
#endif

/* For shared variables: lets other files reach them without the indirection of an exported symbol. */
#define HIDDEN __attribute__((visibility("hidden")))
#define PRINTF_FORMAT printf

/* Only glibc can dlopen() a library with the faster initial-exec storage. */
#if defined(__GLIBC__) && !defined(CANON_DYNAMIC_TLS)
#define THREAD_LOCAL(type, name) \
    _Thread_local __attribute__((tls_model("initial-exec"))) type per_thread_##name
#else
#define THREAD_LOCAL(type, name) _Thread_local type per_thread_##name
#endif
#define PER_THREAD(name) per_thread_##name

typedef pthread_once_t os_once_flag;
#define OS_ONCE_INIT PTHREAD_ONCE_INIT

#endif

/* Whether a thread that is cancelled, or calls pthread_exit(), runs the cleanups of the library's frames. */
#if defined(__GLIBC__) && defined(__EXCEPTIONS)
#define THREAD_EXIT_UNWINDS 1
#else
#define THREAD_EXIT_UNWINDS 0
#endif

#endif
