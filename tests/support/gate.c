#include "support/gate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "base/testing.h"

#define PATIENCE_NS (120 * UINT64_C(1000000000))

static _Thread_local struct hold {
    const char *point;
    struct gate *reached, *resume;
} hold;

static _Thread_local struct tally {
    const char *point;
    long passes;
} tally;

/* Not a cmocka failure, which only the test's own thread may raise. */
static void give_up(const char *reason)
{
    (void)fprintf(stderr, "%s\n", reason);
    abort();
}

void gate_open(struct gate *gate)
{
    /* Release: pairs with gate_is_open(). */
    atomic_store_explicit(&gate->open, 1, memory_order_release);
    os_wake(&gate->open, INT32_MAX);
}

bool gate_is_open(const struct gate *gate)
{
    return atomic_load_explicit(&gate->open, memory_order_acquire) != 0;
}

void gate_wait(struct gate *gate)
{
    uint64_t deadline = os_now_ns() + PATIENCE_NS;
    while (!gate_is_open(gate)) {
        if (os_now_ns() > deadline)
            give_up("a gate was never opened");
        os_wait(&gate->open, 0, deadline);
    }
}

/* Sequentially consistent, so all that precedes an arrival precedes all that follows the wait. */
void barrier_wait(struct barrier *barrier)
{
    uint32_t arrivals = atomic_fetch_add(&barrier->arrivals, 1) + 1;
    uint32_t wanted = (arrivals + barrier->threads - 1) / barrier->threads * barrier->threads;
    if (arrivals == wanted)
        os_wake(&barrier->arrivals, INT32_MAX);
    for (; arrivals < wanted; arrivals = atomic_load(&barrier->arrivals))
        os_wait(&barrier->arrivals, arrivals, OS_NEVER);
}

void hold_at(const char *point, struct gate *reached, struct gate *resume)
{
    hold = (struct hold){point, reached, resume};
}

void count_passes(const char *point)
{
    tally = (struct tally){point, 0};
}

long passes(void)
{
    return tally.passes;
}

static void stop_if_held(const char *point)
{
    tally.passes += !tally.point || strcmp(tally.point, point) == 0;
    if (!hold.point || strcmp(hold.point, point) != 0)
        return;
    hold.point = NULL;
    gate_open(hold.reached);
    if (hold.resume)
        gate_wait(hold.resume);
}

/* Before main(), because the hook may be set only while no other thread is in the library. */
__attribute__((constructor)) static void install_hook(void)
{
    testing.pause = stop_if_held;
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0)
        give_up("a thread could not be started");
    return thread;
}

static void *run_held(void *argument)
{
    struct held_call *held = argument;
    hold_at(held->point, &held->reached, &held->resume);
    held->call(held->argument);
    if (!gate_is_open(&held->reached))
        give_up("a call ended without passing its pause point");
    return NULL;
}

void held_start(struct held_call *held, const char *point, void (*call)(void *), void *argument)
{
    *held = (struct held_call){.point = point, .call = call, .argument = argument};
    held->thread = start_thread(run_held, held);
    gate_wait(&held->reached);
}

void held_finish(struct held_call *held)
{
    gate_open(&held->resume);
    pthread_join(held->thread, NULL);
}
