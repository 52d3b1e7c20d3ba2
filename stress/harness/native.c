/* The engine of canon-stress: real threads at full speed. */
#include <pthread.h>
#include <sched.h>

#include "harness/engine.h"
#include "harness/system.h"

enum {
    LINGERS_PER_YIELD = 512
};

const struct engine engine = {
    .program = "canon-stress",
    .purpose = "Runs contention scenarios against libcanon, and checks every answer.",
    .default_threads = 8,
};

static pthread_mutex_t sleepers_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t woken = PTHREAD_COND_INITIALIZER;

void engine_prepare(const struct plan *plan)
{
    run.sharded = plan->seed % 2;
}

void engine_enter(void)
{
}

void engine_leave(void)
{
}

void linger(void)
{
    if (one_in(LINGERS_PER_YIELD))
        sched_yield();
}

void engine_sleep(_Atomic uint32_t *word, uint32_t expected)
{
    pthread_mutex_lock(&sleepers_mutex);
    while (atomic_load(word) == expected)
        pthread_cond_wait(&woken, &sleepers_mutex);
    pthread_mutex_unlock(&sleepers_mutex);
}

void engine_wake_all(_Atomic uint32_t *word)
{
    (void)word;
    pthread_mutex_lock(&sleepers_mutex);
    pthread_cond_broadcast(&woken);
    pthread_mutex_unlock(&sleepers_mutex);
}

void *engine_allocate(size_t size, size_t alignment)
{
    return system_allocate(size, alignment);
}

void engine_free(void *memory, size_t size)
{
    (void)size;
    system_free(memory);
}
