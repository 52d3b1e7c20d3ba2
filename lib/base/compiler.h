/* The few compiler features that the library uses beyond C11. */
#ifndef CANON_LIB_COMPILER_H
#define CANON_LIB_COMPILER_H

#include <stdatomic.h>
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

/* `*place == wanted ? *then : otherwise`, by two sequentially consistent loads in that order, and with no
 * branch. For x86 GCC would make one, which would be mispredicted. Sanitizers cannot see into assembly. */
static ALWAYS_INLINE uint64_t load_if_equal(const _Atomic uint64_t *place, uint64_t wanted,
                                            const _Atomic uint64_t *then, uint64_t otherwise)
{
#if defined(__x86_64__) && !defined(CANON_SANITIZED)
    __asm__ volatile("cmp %1, %2\n\tcmove %3, %0"
                     : "+r"(otherwise)
                     : "m"(*place), "r"(wanted), "m"(*then)
                     : "cc", "memory");
    return otherwise;
#else
    uint64_t found = atomic_load(place), loaded = atomic_load(then);
    return found == wanted ? loaded : otherwise;
#endif
}

#endif
