/* All threads miss the same keys together. Some attempts fail or are abandoned; exactly one may succeed. */
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    BATCH = 64
};

static canon_cache *cache;
static uint64_t first_number, builds_expected;

static struct cold_key {
    _Atomic unsigned attempts_under_way, successes;
    _Atomic(void *) value; /* the first that anyone got */
} cold_keys[BATCH];

/* Returns whether to succeed. */
static bool attempt(uint64_t number)
{
    struct cold_key *cold = &cold_keys[number - first_number];
    unsigned rival_builders = ADD(&cold->attempts_under_way, 1);
    CHECK_EQUAL(rival_builders, 0);
    linger();
    bool succeeds = !one_in(4);
    unsigned earlier_builds = ADD(&cold->successes, succeeds);
    CHECK_EQUAL(earlier_builds, 0);
    STORE(&cold->attempts_under_way, 0);
    return succeeds;
}

static canon_status build_or_fail(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    uint64_t number = request_read(key);
    if (attempt(number))
        return kernel_build(user, key, result, error);
    error->code = (int64_t)number;
    return CANON_BUILD_FAILED;
}

static canon_status get_by_claim(uint64_t number, canon_lookup *lookup, canon_ref **out_ref)
{
    struct request request;
    canon_claim *claim = NULL;
    canon_status status =
        operation(canon_cache_claim(cache, request_write(&request, number), lookup, out_ref, &claim));
    if (claim && attempt(number)) {
        canon_result result = kernel_result(number, ~number);
        EXPECT_OK(canon_claim_fulfil(claim, &result, out_ref));
    } else if (claim && one_in(2)) {
        canon_claim_fail(claim, CANON_BUILD_FAILED, &(canon_error){.code = (int64_t)number});
    } else {
        canon_claim_abandon(claim);
    }
    if (*out_ref)
        payload_hold(*out_ref, number);
    return status;
}

static void get_in_the_end(uint64_t number)
{
    canon_ref *ref = NULL;
    while (!ref) {
        canon_error error;
        canon_lookup lookup = {.size = sizeof lookup, .error = &error, .timeout_ns = one_in(8) ? 20000 : 0};
        canon_status status = one_in(3) ? get_by_claim(number, &lookup, &ref)
                                        : kernel_get(cache, number, build_or_fail, &lookup, &ref);
        CHECK(status == CANON_OK || (status == CANON_BUILD_FAILED && error.code == (int64_t)number) ||
              (status == CANON_TIMED_OUT && lookup.timeout_ns));
    }
    void *first_value = NULL;
    atomic_compare_exchange_strong_explicit(&cold_keys[number - first_number].value, &first_value,
                                            canon_ref_value(ref), memory_order_relaxed, memory_order_relaxed);
    CHECK(!first_value || first_value == canon_ref_value(ref));
    payload_release(ref);
}

static void cool_down(void)
{
    unsigned batch = sized(BATCH, 3);
    for (unsigned i = 0; i < batch; i++) {
        CHECK_EQUAL(LOAD(&cold_keys[i].successes), 1);
        STORE(&cold_keys[i].successes, 0);
        STORE(&cold_keys[i].value, NULL);
    }
    builds_expected += batch;
    canon_cache_stats stats = kernels_stats(cache);
    CHECK_EQUAL(stats.builds, builds_expected);
    CHECK_EQUAL(stats.entries, batch);
    EXPECT_OK(canon_cache_invalidate_all(cache));
    first_number += random_below(batch);
}

static void rush(void)
{
    for (unsigned i = 0; i < sized(BATCH, 3); i++)
        get_in_the_end(first_number + i);
    meet(cool_down);
}

static void begin(void)
{
    cache = kernels_open(0, 0);
}

static void end(void)
{
    kernels_close(cache);
}

const struct scenario stampede = {
    .name = "stampede",
    .summary = "all threads miss the same cold keys: one build at a time, and one value",
    .begin = begin,
    .step = rush,
    .end = end,
    .lockstep = true,
};
