/* The workloads, and the making of their inputs. */
#ifndef CANON_BENCH_WORKLOADS_H
#define CANON_BENCH_WORKLOADS_H

#include "subject.h"

struct workload {
    const char *name;
    const char *summary;
    enum operation operation;
    size_t size; /* keys, or attrs */
    double skew; /* Zipf's exponent, for those that evict; 0 is uniform */
    /* As in struct task. */
    size_t resident;
    bool by_bytes;
    unsigned lookup_percent;
};

/* Ended by one without a name. */
extern const struct workload workloads[];

struct prepared {
    struct task task;
    char description[256]; /* may be empty */
};

/* What it allocates lasts as long as the process. `model` may be NULL, for the bundled one. With
 * `only_malloc`, canon maps no memory for itself, and so the allocator's statistics cover all that it uses.
 */
void prepare(const struct workload *workload, const char *model, bool only_malloc, struct prepared *out);

/* `count` draws from 1 to `ranks`, the first the likeliest. */
uint32_t *draw_zipf(size_t count, size_t ranks, double exponent);

#endif
