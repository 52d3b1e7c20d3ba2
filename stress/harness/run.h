/* One run of one scenario: made in a child process (run.c), and watched from its parent (watch.c). */
#ifndef CANON_STRESS_RUN_H
#define CANON_STRESS_RUN_H

#include "harness/stress.h"

struct plan {
    const struct scenario *scenario;
    unsigned threads;
    uint64_t seed;
    double seconds;      /* how long to run, or 0 */
    uint64_t operations; /* or else how many to make */
};

struct outcome {
    uint64_t operations, checks;
    int64_t early_bytes, late_bytes, peak_bytes; /* live after a tenth of the run, at its end, and at most */
    uint64_t trace;                              /* a digest of the schedule, if there was a scheduler */
};

/* The memory that the two processes share. */
struct board {
    struct outcome outcome;
    struct worker workers[MAX_THREADS + 1]; /* the one after the last worker is the main thread's */
};

extern struct board *board;

/* Returns only if every check held. */
void run_plan(const struct plan *plan);

/* Calls run_plan() in a child. If that fails, crashes or hangs, says so and returns false. */
bool supervise(const struct plan *plan, struct outcome *out_outcome);

/* For supervise(). watch() returns when the child has ended, or reports that it hangs and returns false. */
bool watch(unsigned threads, bool (*ends_within_a_second)(void));
bool report_failure(const char *what, const char *detail); /* always false */
struct outcome outcome_so_far(unsigned threads);

double seconds_now(void);

#endif
