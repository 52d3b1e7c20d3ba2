/* The few compiler features that the library uses beyond C11. */
#ifndef CANON_LIB_COMPILER_H
#define CANON_LIB_COMPILER_H

#include <stddef.h>

#define CACHE_LINE 64

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NO_INLINE __attribute__((noinline))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* For shared variables: lets other files reach them without the indirection of an exported symbol. */
#define HIDDEN __attribute__((visibility("hidden")))

#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
