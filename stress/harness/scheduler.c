#include "harness/scheduler.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <time.h>

#include "harness/run.h"

enum {
    LONGEST_STALL_BITS = 13,
    POINTS_PER_SECOND = 1000000, /* time is the number of points passed, so that a deadline repeats too */
    POINT_NS = 1000
};

#define NEVER UINT64_MAX

struct seat {
    sem_t turn;
    const void *awaited; /* the futex that it sleeps on, or NULL */
    uint64_t wakes_at;   /* even if nobody wakes it; may be NEVER */
    uint64_t stalled_until;
    bool left;
};

/* Only the thread whose turn it is touches these. */
static struct seat seats[MAX_THREADS];
static unsigned seat_count;
static uint64_t random_state, points_passed;

/* The manner of this case. A race needs one thread to stop at one point while others do much, so a few
 * points, chosen by name, are traps that stall whoever reaches them. */
static uint64_t switch_odds, trap_odds, trap_salt;

static bool refuses_membarrier;
static pthread_barrier_t leaving;
static _Thread_local struct seat *own_seat;

static uint64_t draw(uint64_t limit)
{
    return random_next(&random_state) % limit;
}

/* Handing over is several times faster within one CPU. */
static void stay_on_this_cpu(void)
{
    int cpu = sched_getcpu();
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)(cpu < 0 ? 0 : cpu), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

void scheduler_refuse_membarrier(void)
{
    refuses_membarrier = true;
}

void scheduler_prepare(unsigned threads, uint64_t seed)
{
    seat_count = threads;
    random_state = seed;
    switch_odds = UINT64_C(4) << draw(8);
    trap_odds = UINT64_C(4) << draw(3);
    trap_salt = random_next(&random_state);
    uint64_t first = draw(threads);
    for (unsigned i = 0; i < threads; i++)
        sem_init(&seats[i].turn, 0, i == first);
    pthread_barrier_init(&leaving, NULL, threads);
    stay_on_this_cpu();
}

static void await_turn(void)
{
    while (sem_wait(&own_seat->turn) != 0) {
    }
}

/* Any thread that can run, and a stalled one only if there is no other. If all sleep, time passes until the
 * first deadline. NULL once all have left. */
static struct seat *choose(void)
{
    struct seat *stalled = NULL, *sleeper = NULL;
    for (uint64_t i = 0, first = draw(seat_count); i < seat_count; i++) {
        struct seat *seat = &seats[(first + i) % seat_count];
        if (seat->left)
            continue;
        if (seat->awaited && seat->wakes_at > points_passed) {
            if (!sleeper || seat->wakes_at < sleeper->wakes_at)
                sleeper = seat;
        } else if (seat->stalled_until <= points_passed) {
            return seat;
        } else if (!stalled || seat->stalled_until < stalled->stalled_until) {
            stalled = seat;
        }
    }
    if (stalled || !sleeper)
        return stalled;
    if (sleeper->wakes_at == NEVER)
        fail("deadlock: every thread sleeps, and nobody is left to wake them");
    points_passed = sleeper->wakes_at;
    return sleeper;
}

static void hand_over(void)
{
    struct seat *next = choose();
    if (next == own_seat)
        return;
    sem_post(&next->turn);
    await_turn();
}

void scheduler_enter(unsigned index)
{
    own_seat = &seats[index];
    await_turn();
}

void scheduler_leave(void)
{
    own_seat->left = true;
    own_seat = NULL;
    struct seat *next = choose();
    if (next)
        sem_post(&next->turn);
    /* A thread's exit frees its record for reuse, at a moment that the seed does not decide. */
    pthread_barrier_wait(&leaving);
}

static uint64_t hash_name(const char *name)
{
    uint64_t hash = trap_salt;
    while (*name)
        hash = hash * 31 + (unsigned char)*name++;
    return random_next(&hash);
}

void scheduler_pause(const char *point)
{
    if (!own_seat)
        return;
    uint64_t name = hash_name(point);
    board->outcome.trace = board->outcome.trace * 31 + name + (uint64_t)(own_seat - seats);
    points_passed++;
    if (name % trap_odds == 0 && draw(4) == 0)
        own_seat->stalled_until = points_passed + draw(UINT64_C(2) << draw(LONGEST_STALL_BITS));
    else if (draw(switch_odds) != 0)
        return;
    hand_over();
}

static uint64_t point_at(const struct timespec *time)
{
    return (uint64_t)(time->tv_sec - 1) * POINTS_PER_SECOND +
           (uint64_t)(time->tv_nsec + POINT_NS - 1) / POINT_NS;
}

static void futex_wait(const _Atomic uint32_t *word, uint32_t expected, const struct timespec *deadline)
{
    scheduler_pause("futex_wait");
    if (atomic_load(word) != expected)
        return;
    own_seat->awaited = word;
    own_seat->wakes_at = deadline ? point_at(deadline) : NEVER;
    hand_over();
    own_seat->awaited = NULL;
}

static void futex_wake(const void *word, uint32_t most)
{
    for (uint64_t i = 0, first = draw(seat_count); i < seat_count && most > 0; i++) {
        struct seat *seat = &seats[(first + i) % seat_count];
        if (seat->awaited == word) {
            seat->awaited = NULL;
            most--;
        }
    }
    scheduler_pause("futex_wake");
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names. */
long __real_syscall(long number, ...);
long __wrap_syscall(long number, ...);
int __real_sched_yield(void);
int __wrap_sched_yield(void);
int __real_clock_gettime(clockid_t clock, struct timespec *out_time);
int __wrap_clock_gettime(clockid_t clock, struct timespec *out_time);

int __wrap_sched_yield(void)
{
    if (!own_seat)
        return __real_sched_yield();
    points_passed++;
    hand_over();
    return 0;
}

/* It starts at one second, as no real one reads zero. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *out_time)
{
    if (!seat_count)
        return __real_clock_gettime(clock, out_time);
    *out_time = (struct timespec){(time_t)(1 + points_passed / POINTS_PER_SECOND),
                                  (long)(points_passed % POINTS_PER_SECOND * POINT_NS)};
    return 0;
}

static long membarrier(int command)
{
    if (!refuses_membarrier)
        return seat_count ? 0 : __real_syscall(SYS_membarrier, command, 0, 0); /* a hand-over is a fence */
    errno = ENOSYS;
    return -1;
}

long __wrap_syscall(long number, ...)
{
    va_list arguments;
    if (number == SYS_membarrier) {
        va_start(arguments, number);
        int command = va_arg(arguments, int);
        va_end(arguments);
        return membarrier(command);
    }
    if (number != SYS_futex)
        fail("the scheduler does not know system call %ld", number);
    va_start(arguments, number);
    _Atomic uint32_t *word = va_arg(arguments, _Atomic uint32_t *);
    int command = va_arg(arguments, int);
    uint32_t value = va_arg(arguments, uint32_t);
    const struct timespec *deadline = va_arg(arguments, const struct timespec *);
    va_end(arguments);

    if (!own_seat)
        return __real_syscall(number, word, command, value, deadline, NULL, FUTEX_BITSET_MATCH_ANY);
    if ((command & FUTEX_CMD_MASK) == FUTEX_WAKE)
        futex_wake(word, value);
    else
        futex_wait(word, value, deadline);
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
