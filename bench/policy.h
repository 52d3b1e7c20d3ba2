/* How well canon's eviction chooses, beside LRU. One thread runs these, and nothing is timed. */
#ifndef CANON_BENCH_POLICY_H
#define CANON_BENCH_POLICY_H

#include <stddef.h>
#include <stdint.h>

struct trace {
    uint64_t *keys;
    size_t count;
};

/* One decimal key to a line; `-` is standard input, and a name that ends in .gz is unpacked. Dies on bad
 * input. */
struct trace trace_read(const char *path);

void report_hit_ratios(struct trace trace, size_t capacity);
void report_build_costs(void);

#endif
