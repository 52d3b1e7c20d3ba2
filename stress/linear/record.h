/* Records what the workers' calls returned, a round at a time, and has each key's history checked. */
#ifndef CANON_STRESS_RECORD_H
#define CANON_STRESS_RECORD_H

#include "harness/stress.h"
#include "linear/models.h"

struct recording {
    sequential_model *model;
    void (*act)(unsigned key);   /* makes and records a few calls */
    void (*leave)(void);         /* may be NULL; lets go of what this worker holds */
    void (*reset)(unsigned key); /* may be NULL; records a last look at the key, and makes it absent */
};

/* The step of a lockstep scenario. */
void record_round(const struct recording *recording);

unsigned record_key_count(void);

/* A number that no other call gives, never 0. */
uint64_t record_unique(void);

/* Take the first just before the library is called, and pass it to the second just after. */
struct call call_begin(enum call_kind kind, unsigned key);
void call_end(struct call call);

#endif
