#include "harness/run.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "harness/engine.h"
#include "harness/memory.h"

enum {
    MEETING_SPINS = 20000,
    STACK_BYTES = 8 << 20, /* glibc's usual size. musl's 128 KiB is too small for 67 of our builders. */
    SETTLING_OPERATIONS = 8192,
    LIVE_SLACK = 256 << 10,
    PROCESS_SLACK = 4 << 20 /* jemalloc's count includes its caches */
};

struct run run;
_Thread_local struct worker *self;

/* A stretch of the run with one set of threads. */
static struct {
    const struct scenario *scenario;
    uint64_t operations; /* for each worker */
    _Atomic bool time_is_up;
    bool over; /* in lockstep: agreed at the last meeting */
} phase;

static _Thread_local uint64_t operations_before_phase;

void fail(const char *format, ...)
{
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&reported))
        sleep(1);
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "%s: %s\n", engine.program, message);
    _exit(EXIT_FAILURE);
}

/* Spinning first lets two threads leave together. Each
 * access is sequentially consistent, so all that precedes a meeting precedes all that follows it. */
void meet(void (*alone)(void))
{
    static _Atomic uint32_t arrived, meetings;
    uint32_t meeting = atomic_load(&meetings);
    if (atomic_fetch_add(&arrived, 1) + 1 == run.active) {
        if (alone)
            alone();
        atomic_store(&arrived, 0);
        atomic_store(&meetings, meeting + 1);
        engine_wake_all(&meetings);
        return;
    }
    for (unsigned spins = sized(MEETING_SPINS, 0); spins > 0 && LOAD(&meetings) == meeting; spins--) {
    }
    while (atomic_load(&meetings) == meeting)
        engine_sleep(&meetings, meeting);
}

static bool has_done_enough(void)
{
    return LOAD(&phase.time_is_up) || LOAD(&self->operations) - operations_before_phase >= phase.operations;
}

static void agree_whether_over(void)
{
    phase.over = has_done_enough();
}

static void *work(void *worker)
{
    self = worker;
    operations_before_phase = LOAD(&self->operations);
    engine_enter();
    meet(NULL);
    do {
        phase.scenario->step();
        if (phase.scenario->lockstep)
            meet(agree_whether_over);
    } while (phase.scenario->lockstep ? !phase.over : !has_done_enough());
    engine_leave();
    return NULL;
}

static void sleep_for(double seconds)
{
    struct timespec left = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    while (nanosleep(&left, &left) != 0) {
    }
}

/* For `seconds`, or if that is 0, until the workers have made `operations` between them. */
static void run_phase(unsigned threads, double seconds, uint64_t operations)
{
    pthread_t handles[MAX_THREADS];
    if (threads == 0)
        fail("a phase needs a thread");
    run.active = threads;
    phase.operations = seconds > 0 ? UINT64_MAX : (operations + threads - 1) / threads;
    STORE(&phase.time_is_up, false);
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0 || pthread_attr_setstacksize(&attributes, STACK_BYTES) != 0)
        fail("cannot choose the size of a stack");
    for (unsigned i = 0; i < threads; i++)
        if (pthread_create(&handles[i], &attributes, work, &board->workers[i]) != 0)
            fail("cannot start %u threads", threads);
    pthread_attr_destroy(&attributes);
    if (seconds > 0) {
        sleep_for(seconds);
        STORE(&phase.time_is_up, true);
    }
    for (unsigned i = 0; i < threads; i++)
        pthread_join(handles[i], NULL);
}

/* How much garbage waits at any moment depends on who was preempted where. So one worker goes on alone for a
 * while, and its ordinary calls collect it. A trim would hide a failure to do that. */
static struct memory run_tenths(const struct plan *plan, unsigned tenths)
{
    run_phase(plan->threads, plan->seconds * tenths / 10, plan->operations * tenths / 10);
    run_phase(1, 0, SETTLING_OPERATIONS);
    return memory_measure();
}

static void require_flat(const char *what, int64_t early, int64_t late, int64_t slack)
{
    if (late > early + early / 10 + slack)
        fail("memory is not flat: %s grew from %lld bytes after a tenth of the run to %lld", what,
             (long long)early, (long long)late);
}

static void run_watching_memory(const struct plan *plan)
{
    struct memory early = run_tenths(plan, 1);
    struct memory late = run_tenths(plan, 9);
    require_flat("the context", early.live, late.live, LIVE_SLACK + plan->scenario->swing_bytes);
    require_flat("the process", early.process, late.process, PROCESS_SLACK + plan->scenario->swing_bytes);
    board->outcome.early_bytes = early.live;
    board->outcome.late_bytes = late.live;
}

void run_plan(const struct plan *plan)
{
    uint64_t random = ~plan->seed;
    for (unsigned i = 0; i <= plan->threads; i++) {
        board->workers[i].index = i;
        board->workers[i].random = random_next(&random);
    }
    self = &board->workers[plan->threads];
    run = (struct run){.threads = plan->threads, .small = engine.explores};
    phase.scenario = plan->scenario;
    engine_prepare(plan);

    canon_context_options options = {.size = sizeof options, .allocator = counting_allocator};
    EXPECT_OK(canon_context_create(&options, &run.context));
    if (plan->scenario->begin)
        plan->scenario->begin();
    if (run.small)
        run_phase(plan->threads, 0, plan->operations);
    else
        run_watching_memory(plan);
    if (plan->scenario->end)
        plan->scenario->end();

    CHECK_EQUAL(canon_string_count(run.context), 0);
    EXPECT_OK(canon_context_destroy(run.context));
    int64_t leaked_bytes = memory_measure().live;
    CHECK_EQUAL(leaked_bytes, 0);
    board->outcome.peak_bytes = memory_peak();
}
