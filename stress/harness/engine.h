/* How threads get to run. canon-stress leaves that to the system (native.c), and canon-explore decides it
 * from the seed (explore.c). The engine also defines linger(). */
#ifndef CANON_STRESS_ENGINE_H
#define CANON_STRESS_ENGINE_H

#include "harness/run.h"

struct engine {
    const char *program;
    const char *purpose;
    unsigned default_threads;
    bool explores; /* a scenario's time goes to many small cases, each with the next seed */
};

extern const struct engine engine;

/* In the run's process, before the library is first called. */
void engine_prepare(const struct plan *plan);

/* A worker's first and last calls. */
void engine_enter(void);
void engine_leave(void);

/* Sleeps while `*word` is `expected`, until a wake. It may return for no reason. */
void engine_sleep(_Atomic uint32_t *word, uint32_t expected);
void engine_wake_all(_Atomic uint32_t *word);

void *engine_allocate(size_t size, size_t alignment);
void engine_free(void *memory, size_t size);

#endif
