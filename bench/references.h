/* What LRU and the best possible policy would build on a trace. Keys are numbered from 0, without gaps. */
#ifndef CANON_BENCH_REFERENCES_H
#define CANON_BENCH_REFERENCES_H

#include <stddef.h>
#include <stdint.h>

struct numbered_trace {
    size_t *keys;
    size_t count, distinct;
    /* By key. */
    uint64_t *sizes; /* in the unit of the bound */
    uint64_t *costs;
};

/* The sum of the costs of the misses. */
uint64_t lru_cost(const struct numbered_trace *trace, uint64_t bound);

/* Belady's rule: evict the key whose next use is the furthest. It ignores sizes and costs. */
uint64_t optimal_misses(const struct numbered_trace *trace, size_t capacity);

#endif
