/* One implementation at one thread count, within its own process: a round of it at a time. */
#ifndef CANON_BENCH_ROUND_H
#define CANON_BENCH_ROUND_H

#include "subject.h"

enum measure {
    MEASURE_THROUGHPUT,
    MEASURE_LATENCY,
    MEASURE_PAUSE,
    MEASURE_MEMORY,
    MEASURE_MARKS
};

enum {
    MAX_THREADS = 256,
    MAX_FIGURES = 3
};

/* Of one round. Throughput has the rate and the percentage of hits, latency has three percentiles, and memory
 * has the usual and the worst. */
struct figures {
    double values[MAX_FIGURES];
};

struct audit {
    uint64_t wrong, builds;
    size_t distinct_keys;
};

/* Opens the subject and warms it up, with all threads racing for its cold keys. A measure of memory does its
 * own filling. */
void rounds_begin(const struct subject *chosen, const struct task *given, unsigned threads,
                  enum measure measure);
struct figures rounds_next(enum measure measure, double seconds);
struct audit rounds_end(void);

double now_seconds(void);

#endif
