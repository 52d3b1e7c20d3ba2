/* The buckets of a histogram of durations. Short ones are exact, and the rest keep their leading bits, so any
 * duration is recorded to a part in a thousand. */
#ifndef CANON_BENCH_BUCKETS_H
#define CANON_BENCH_BUCKETS_H

#include <stddef.h>
#include <stdint.h>

enum {
    BUCKET_BITS = 10, /* kept after the leading one */
    BUCKET_COUNT = (64 - BUCKET_BITS + 1) << BUCKET_BITS
};

static inline size_t bucket_of(uint64_t duration)
{
    size_t dropped = (size_t)(63 - __builtin_clzll(duration >> BUCKET_BITS | 1));
    return (dropped << BUCKET_BITS) + (size_t)(duration >> dropped);
}

static inline uint64_t shortest_in_bucket(size_t bucket)
{
    size_t dropped = bucket >> BUCKET_BITS ? (bucket >> BUCKET_BITS) - 1 : 0;
    return (uint64_t)(bucket - (dropped << BUCKET_BITS)) << dropped;
}

#endif
