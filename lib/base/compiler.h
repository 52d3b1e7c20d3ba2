/* The few compiler features that the library uses beyond C11. */
#ifndef CANON_LIB_COMPILER_H
#define CANON_LIB_COMPILER_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "base/system.h"

/* A host may build this library under its own sanitizer flags. */
#ifdef __has_feature
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif
#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#define THREAD_SANITIZER
#endif
#if defined(THREAD_SANITIZER) || defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#define SANITIZED
#endif
#if defined(__SANITIZE_THREAD__) && __GNUC__ >= 11
#pragma GCC diagnostic ignored "-Wtsan" /* it ignores fences, and none of ours is what orders plain data */
#endif

#define CACHE_LINE 64

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NO_INLINE __attribute__((noinline))
#define FLATTEN __attribute__((flatten))
/* For a variable: `function` gets its address when its scope is left, also by an exception. */
#define ON_LEAVING(function) __attribute__((cleanup(function)))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(PRINTF_FORMAT, format_at, first_at)))

#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A sequentially consistent fence. On x86 any locked instruction is one, and the compilers' own choices are
 * slower. A macro, so that the model of the orderings can tell its uses apart. */
#if defined(__x86_64__) && !defined(SANITIZED)
#define FULL_FENCE() __asm__ volatile("lock orl $0, -128(%%rsp)" : : : "cc", "memory")
#else
#define FULL_FENCE() atomic_thread_fence(memory_order_seq_cst)
#endif

/* A relaxed load of an atomic that only the calling thread writes. That is no race as a plain load either,
 * which GCC can fold into the instruction that uses it. */
#if defined(__x86_64__) && !defined(SANITIZED)
#define LOAD_OWN(type, place) (*(const type *)(uintptr_t)(place))
#else
#define LOAD_OWN(type, place) atomic_load_explicit((place), memory_order_relaxed)
#endif

/* For each turn of a loop that waits for another thread. */
static inline void spin_pause(void)
{
#if defined(__x86_64__)
    __asm__ volatile("pause");
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Of bits that are not all zero. GCC would clear a register first, and widen the result afterwards. */
static ALWAYS_INLINE size_t lowest_bit(size_t bits)
{
#if defined(__x86_64__) && !defined(SANITIZED)
    __asm__("rep bsf %0, %0" : "+r"(bits) : : "cc");
    return bits;
#else
    return (size_t)__builtin_ctzll(bits);
#endif
}

static inline uint64_t least_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* `*place == wanted ? *then : otherwise`, by two sequentially consistent loads in that order, and with no
 * branch. For x86 GCC would make one, which would be mispredicted. Sanitizers cannot see into assembly. */
static ALWAYS_INLINE uint64_t load_if_equal(const _Atomic uint64_t *place, uint64_t wanted,
                                            const _Atomic uint64_t *then, uint64_t otherwise)
{
#if defined(__x86_64__) && !defined(SANITIZED)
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
