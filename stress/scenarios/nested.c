/* Builders that use two caches. A key of the tree needs two smaller ones and keeps a reference to one, which
 * its destructor releases. A key of the ring needs the next, so it can never be built. */
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    TREE_DEPTH = 8,
    TREE_KEYS = 1 << TREE_DEPTH,
    RING_KEYS = 3
};

static canon_cache *caches[2];
static uint64_t sums[TREE_KEYS];

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error);

static canon_status get(uint64_t number, canon_ref **out_ref)
{
    return kernel_get(caches[number % 2], number, build, NULL, out_ref);
}

/* A false alarm of the cycle detection would show here. */
static canon_ref *get_from_tree(uint64_t number)
{
    canon_ref *ref = NULL;
    CHECK_EQUAL(get(number, &ref), CANON_OK);
    CHECK_EQUAL(payload_content(ref), sums[number]);
    return ref;
}

static canon_status get_from_ring(uint64_t place)
{
    canon_ref *ref = NULL;
    canon_status status = get(TREE_KEYS + place % RING_KEYS, &ref);
    CHECK_EQUAL(status, CANON_CYCLE);
    return status;
}

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user;
    (void)error;
    uint64_t number = request_read(key);
    linger();
    if (number >= TREE_KEYS)
        return get_from_ring(number - TREE_KEYS + 1);
    if (number == 0) {
        *result = kernel_result(0, 0);
        return CANON_OK;
    }
    canon_ref *half = get_from_tree(number / 2), *third = get_from_tree(number / 3);
    *result = kernel_result(number, number + payload_content(half) + payload_content(third));
    payload_check(result->value)->part = half;
    payload_release(third);
    return CANON_OK;
}

static void get_any(void)
{
    uint64_t number = random_below(sized(TREE_KEYS, 8));
    if (one_in(sized(256, 24))) /* seldom, since it goes to the limit of nesting */
        get_from_ring(number);
    else
        payload_release(get_from_tree(number));
    if (one_in(sized(256, 8)))
        EXPECT_OK(canon_cache_invalidate_token(caches[random_below(2)], request_owner(number)));
}

static void begin(void)
{
    for (unsigned number = 1; number < TREE_KEYS; number++)
        sums[number] = number + sums[number / 2] + sums[number / 3];
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        caches[i] = kernels_open(sized(TREE_KEYS / 4, 2), 0);
}

static void end(void)
{
    /* Each turn frees at least one level of the values that hold each other. */
    for (unsigned turn = 0; turn < 2 * (TREE_DEPTH + 1); turn++)
        EXPECT_OK(canon_cache_clear(caches[turn % 2]));
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        kernels_close(caches[i]);
}

const struct scenario nested = {
    .name = "nested",
    .summary = "builds need other builds, across two caches; cycles, and only cycles, must fail",
    .begin = begin,
    .step = get_any,
    .end = end,
};
