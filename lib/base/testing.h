/* Assertions, and pause points and knobs for the tests. In a release build they compile to nothing, though
 * the optimiser relies on an ASSUME(). */
#ifndef CANON_LIB_TESTING_H
#define CANON_LIB_TESTING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(CANON_TESTING) && !defined(CANON_CHECKS)
#define CANON_CHECKS
#endif

#ifdef CANON_CHECKS
#undef NDEBUG
#include <assert.h>
#define ASSERT(condition) assert(condition)
#define ASSUME(condition) assert(condition)
#define IF_CHECKING(...) __VA_ARGS__
#else
#define ASSERT(condition) ((void)0)
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define IF_CHECKING(...)
#endif

#ifdef CANON_TESTING

/* Set these while no other thread is in the library; the table's, while no table exists. */
struct testing {
    void (*pause)(const char *point); /* called at each PAUSE() */
    bool (*fail_system_allocation)(
        void);           /* asked before each allocation that bypasses the host's allocator */
    bool constant_hash;  /* every key starts at slot 0, and all content hashes collide */
    bool smallest_table; /* tables and indexes grow by the smallest steps, and every scan makes a summary */
    unsigned shards; /* for the caches that are made, whatever their bounds: 0, or a power of two up to 16 */
};

extern struct testing testing;

#define TESTING(knob) (testing.knob)
#define PAUSE(point) (testing.pause ? testing.pause(#point) : (void)0)
#define SYSTEM_ALLOCATION_FAILS() (testing.fail_system_allocation && testing.fail_system_allocation())

#else

#define TESTING(knob) false
#define PAUSE(point) ((void)0)
#define SYSTEM_ALLOCATION_FAILS() false

#endif
#endif
