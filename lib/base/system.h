/* Which system this is, and the words that its compilers spell differently. The calls are in os.h.
 *
 *     Linux             os_linux.c and os_unix.c
 *     macOS and others  os_posix.c and os_unix.c, which CANON_PLAIN_POSIX also chooses on Linux
 *     Windows           os_windows.c
 *
 * A build compiles all four, and those of other systems come out empty. */
#ifndef CANON_LIB_SYSTEM_H
#define CANON_LIB_SYSTEM_H

#include <stdio.h>

#ifdef _WIN32

#define OS_WINDOWS
#define HIDDEN
#define PRINTF_FORMAT __MINGW_PRINTF_FORMAT
#define THREAD_LOCAL _Thread_local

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
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define THREAD_LOCAL _Thread_local
#endif

typedef pthread_once_t os_once_flag;
#define OS_ONCE_INIT PTHREAD_ONCE_INIT

#endif
#endif
