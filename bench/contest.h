/* Runs implementations side by side. Each has a process of its own for each thread count, with limits on its
 * time and memory, and they take short rounds in turn, so that a noisy machine treats them alike. */
#ifndef CANON_BENCH_CONTEST_H
#define CANON_BENCH_CONTEST_H

#include "round.h"
#include "workloads.h"

enum {
    MAX_THREAD_COUNTS = 16
};

struct contest {
    unsigned threads[MAX_THREAD_COUNTS];
    size_t thread_counts;
    unsigned implementations; /* a bit for each place in implementation_name() */
    enum measure measure;
    double seconds; /* for each row */
};

/* NULL past the last. */
const char *implementation_name(size_t number);

/* Prints the rows. Returns false if an answer was wrong, or one of our own implementations failed. */
bool contest_run(const struct contest *contest, const struct workload *workload, const struct task *task);

#endif
