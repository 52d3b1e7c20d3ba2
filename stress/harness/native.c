/* The engine of canon-stress: real threads at full speed. */
#include <sched.h>
#include <stdlib.h>

#include "harness/engine.h"

enum {
    LINGERS_PER_YIELD = 512
};

const struct engine engine = {
    .program = "canon-stress",
    .purpose = "Runs contention scenarios against libcanon, and checks every answer.",
    .default_threads = 8,
};

void engine_prepare(const struct plan *plan)
{
    (void)plan;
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

void *engine_allocate(size_t size, size_t alignment)
{
    void *memory = NULL;
    return posix_memalign(&memory, alignment, size) == 0 ? memory : NULL;
}

void engine_free(void *memory, size_t size)
{
    (void)size;
    free(memory);
}
