/* How well canon's eviction chooses, beside LRU and the optimum. One thread runs these, and nothing is timed.
 */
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

/* These two free the trace. By bytes, each key gets a size from 1 KiB to 1 MiB, as many in each doubling. */
void report_hit_ratios(struct trace given, size_t capacity);
void report_hit_ratios_by_bytes(struct trace given, uint64_t max_bytes);

void report_build_costs(void);

#endif
