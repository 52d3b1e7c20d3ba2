/* The few compiler features that the library uses beyond C11. */
#ifndef CANON_LIB_COMPILER_H
#define CANON_LIB_COMPILER_H

#include <stddef.h>
#include <stdint.h>

#define CACHE_LINE 64

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NO_INLINE __attribute__((noinline))
#define FLATTEN __attribute__((flatten))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* For shared variables: lets other files reach them without the indirection of an exported symbol. */
#define HIDDEN __attribute__((visibility("hidden")))

#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* `a == b ? equal : different`, with no branch. GCC would make one for x86, and it would be mispredicted. */
static ALWAYS_INLINE uint64_t select_by_equality(uint64_t a, uint64_t b, uint64_t equal, uint64_t different)
{
#ifdef __x86_64__
    __asm__("cmp %1, %2\n\tcmove %3, %0" : "+r"(different) : "r"(a), "r"(b), "r"(equal) : "cc");
    return different;
#else
    return a == b ? equal : different;
#endif
}

#endif
