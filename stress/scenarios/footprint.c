/* All that two full caches take from the allocator, against their `max_bytes`. The values are tiny, so nearly
 * all of it is the caches' own memory: entries, keys, indexes, and whatever waits to be freed. */
#include <string.h>

#include "harness/memory.h"
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    LONGEST_KEY = 2048,
    LARGEST_ENTRY = LONGEST_KEY + 512,
    ENTRIES_FOR_CALL = 3,   /* the one that it builds or holds, one that it has released, and a victim */
    UNCOUNTED_BYTES = 4096, /* for each thread: see memory_peak() */
    KEYS = 1 << 16
};

static canon_cache *caches[2]; /* with one shard, and with two */
static int64_t max_bytes, empty_bytes;

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)key;
    (void)error;
    linger();
    *result = kernel_result(*(const uint64_t *)user, 0);
    result->bytes = sizeof(struct payload);
    return CANON_OK;
}

static void use_a_key(canon_cache *cache)
{
    char text[LONGEST_KEY] = {0};
    uint64_t number = random_below(KEYS);
    memcpy(text, &number, sizeof number);
    size_t size = number % 4 ? sizeof number + number % (LONGEST_KEY - sizeof number) : sizeof number;
    canon_status status = CANON_OK;
    canon_ref *ref = canon_cache_get_or_build_bytes(cache, text, size, build, &number, &status).ref;
    EXPECT_OK(status);
    payload_hold(ref, number);
    linger();
    payload_release(ref);
}

static void miss_and_count(void)
{
    use_a_key(caches[random_below(COUNT_OF(caches))]);
    int64_t bounds = (int64_t)COUNT_OF(caches) * max_bytes;
    int64_t for_calls = (int64_t)(run.threads + 1) * (ENTRIES_FOR_CALL * LARGEST_ENTRY + UNCOUNTED_BYTES);
    int64_t taken = memory_peak() - empty_bytes;
    if (taken > bounds + bounds / 16 + for_calls)
        fail("caches of %lld bytes in all took %lld from the allocator", (long long)bounds, (long long)taken);
    CHECK(taken > bounds / 2);
}

static void begin_footprint(void)
{
    max_bytes = sized(2 << 20, 32 << 10);
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        canon_cache_options options = {.size = sizeof options,
                                       .max_entries = i ? KEYS : 0,
                                       .max_bytes = (uint64_t)max_bytes,
                                       .destroy = kernel_destroy};
        EXPECT_OK(canon_cache_create(run.context, &options, &caches[i]));
    }
    empty_bytes = memory_measure().live;
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        while (!kernels_stats(caches[i]).evictions)
            use_a_key(caches[i]);
}

static void end_footprint(void)
{
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        kernels_close(caches[i]);
}

const struct scenario footprint = {
    .name = "footprint",
    .summary = "counts the allocator's bytes against max_bytes, while every lookup evicts",
    .begin = begin_footprint,
    .step = miss_and_count,
    .end = end_footprint,
};
