/* What a scenario is, and what it may call. Each run has a process of its own, so a scenario keeps its state
 * in static variables, and a failed check simply ends the process.
 *
 * Oracles use relaxed atomics where they can: stronger ones would order the threads, and hide the library's
 * races from ThreadSanitizer. */
#ifndef CANON_STRESS_H
#define CANON_STRESS_H

#include <stdatomic.h>

#include <canon/canon.h>

#include "harness/random.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    MAX_THREADS = 256
};

struct scenario {
    const char *name;
    const char *summary;
    void (*begin)(void); /* may be NULL, like `end` */
    void (*step)(void);  /* what every worker repeats */
    void (*end)(void);
    bool lockstep;       /* the workers take each step together, and may meet() within it */
    bool unscheduled;    /* it starts threads or processes, which a scheduler could not follow */
    uint64_t operations; /* how many to make when no time is given; 0 for a default time */
    int64_t swing_bytes; /* how much more than usual its memory may vary without a leak */
};

/* One thread's share of a run. It lies in memory that the supervising process reads too. */
struct worker {
    _Alignas(64) unsigned index;
    uint64_t random;
    _Atomic uint64_t operations, checks;
    uint64_t destructors; /* how many have run on this thread */
    int64_t unbooked_bytes;
};

struct run {
    canon_context *context;
    unsigned threads; /* the most workers that run at once */
    unsigned active;  /* how many run now: those with a lower index */
    bool sharded;     /* caches are to have several shards, whatever their bounds */
    bool small;       /* a case for the scheduler: keep it to a few keys */
};

extern struct run run;
extern _Thread_local struct worker *self;

static inline unsigned sized(unsigned usual, unsigned small)
{
    return run.small ? small : usual;
}

static inline unsigned random_below(unsigned limit)
{
    return (unsigned)(((random_next(&self->random) >> 32) * limit) >> 32);
}

static inline bool one_in(unsigned odds)
{
    return random_below(odds) == 0;
}

#define LOAD(place) atomic_load_explicit(place, memory_order_relaxed)
#define STORE(place, value) atomic_store_explicit(place, value, memory_order_relaxed)
#define ADD(place, amount) atomic_fetch_add_explicit(place, amount, memory_order_relaxed)

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline void check_equal(uint64_t found, uint64_t expected, const char *file, int line,
                               const char *text)
{
    STORE(&self->checks, LOAD(&self->checks) + 1);
    if (found != expected)
        fail("%s:%d: %s is %lld, not %lld", file, line, text, (long long)found, (long long)expected);
}

/* Counts a call of the library whose answer is checked. */
static inline canon_status operation(canon_status status)
{
    STORE(&self->operations, LOAD(&self->operations) + 1);
    return status;
}

#define CHECK_EQUAL(found, expected) \
    check_equal((uint64_t)(found), (uint64_t)(expected), __FILE__, __LINE__, #found)
#define CHECK(condition) check_equal(!!(condition), true, __FILE__, __LINE__, #condition)
#define EXPECT(call, status) check_equal(operation(call), (status), __FILE__, __LINE__, #call)
#define EXPECT_OK(call) check_equal(operation(call), CANON_OK, __FILE__, __LINE__, #call)

/* Waits for all active workers. The last to arrive first runs `alone`, unless that is NULL. */
void meet(void (*alone)(void));

/* A good moment for another thread to run, such as while this one builds or holds a value. */
void linger(void);

#endif
