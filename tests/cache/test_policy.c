/* How well eviction chooses, on the patterns that runtimes have. A cache's hashes are seeded at random, so a
 * hit ratio varies a little from run to run. */
#include <math.h>

#include "support/fixture.h"

enum {
    MEAN_BYTES = 1 << 20,    /* of the uneven values */
    SHARDED_ENTRIES = 50000, /* a cache that is made for so many keeps its shards under a lower bound */
};

enum bound {
    BY_ENTRIES,
    BY_ENTRIES_IN_SHARDS,
    BY_BYTES,
    BY_BYTES_IN_SHARDS
};

struct run {
    canon_cache *cache;
    bool uneven;
    uint64_t bytes, cost; /* of the next build */
    uint64_t requests, builds;
};

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct run *run = user;
    (void)key;
    (void)error;
    run->builds++;
    result->value = run;
    result->bytes = run->bytes;
    result->cost = run->cost;
    return CANON_OK;
}

static struct run begin(void **state, enum bound bound, uint64_t room)
{
    struct fixture *fixture = *state;
    bool by_bytes = bound == BY_BYTES || bound == BY_BYTES_IN_SHARDS;
    bool sharded = bound == BY_ENTRIES_IN_SHARDS || bound == BY_BYTES_IN_SHARDS;
    uint64_t max_entries = by_bytes ? 0 : room, max_bytes = by_bytes ? room * MEAN_BYTES : CANON_UNLIMITED;
    canon_cache_options options = {.size = sizeof options,
                                   .max_entries = sharded ? SHARDED_ENTRIES : max_entries,
                                   .max_bytes = CANON_UNLIMITED};
    struct run run = {.uneven = by_bytes};
    assert_ok(canon_cache_create(fixture->context, &options, &run.cache));
    assert_ok(canon_cache_set_bounds(run.cache, max_entries, max_bytes));
    return run;
}

/* Returns the percentage of hits. */
static double end(struct run *run)
{
    assert_ok(canon_cache_destroy(run->cache));
    return 100 - 100 * (double)run->builds / (double)run->requests;
}

/* Returns whether it built. */
static bool ask_with_size(struct run *run, uint64_t key, uint64_t bytes)
{
    uint64_t before = run->builds;
    run->requests++;
    run->bytes = bytes;
    canon_found found = canon_cache_get_or_build_bytes(run->cache, &key, sizeof key, build, run, NULL);
    assert_non_null(found.ref);
    canon_ref_release(found.ref);
    return run->builds != before;
}

/* Any eight keys in a row have uneven sizes that add up to eight times the mean. */
static bool ask(struct run *run, uint64_t key)
{
    static const uint64_t sixteenths[] = {1, 16, 4, 64, 2, 32, 8, 1};
    return ask_with_size(run, key, run->uneven ? sixteenths[key % 8] * (MEAN_BYTES / 16) : 0);
}

/* The steps of one model, forty times over. */
static void loop(struct run *run, uint64_t keys)
{
    for (uint64_t i = 0; i < 40 * keys; i++)
        ask(run, i % keys);
}

/* Six models one after another, each run twenty times. */
static void phases(struct run *run, uint64_t keys)
{
    for (uint64_t model = 0; model < 6; model++)
        for (uint64_t i = 0; i < 20 * keys; i++)
            ask(run, model * keys + i % keys);
}

/* Each key is built ahead, and used once when `gap` more have been built. */
static void twice(struct run *run, uint64_t gap)
{
    for (uint64_t i = 0; i < 150 * gap; i++) {
        ask(run, i);
        if (i >= gap)
            ask(run, i - gap);
    }
}

/* A forward and a backward pass over new shapes in each step. */
static void there_and_back(struct run *run, uint64_t keys)
{
    for (uint64_t first = 0; first < 100 * keys; first += keys) {
        for (uint64_t i = 0; i < keys; i++)
            ask(run, first + i);
        for (uint64_t i = keys; i-- > 0;)
            ask(run, first + i);
    }
}

static const struct pattern {
    const char *name;
    void (*play)(struct run *run, uint64_t size);
    uint64_t percent_of_room;
    double floor; /* percent of hits, in room for 1,000 */
} patterns[] = {
    {"a loop a little too large", loop, 125, 73},
    {"a loop far too large", loop, 400, 22},
    {"models that fit", phases, 80, 85},
    {"models a little too large", phases, 130, 63},
    {"built ahead", twice, 30, 46},
    {"forward and back", there_and_back, 40, 46},
};

static void assert_floors(void **state, enum bound bound, uint64_t room, double allowance)
{
    for (size_t i = 0; i < sizeof patterns / sizeof patterns[0]; i++) {
        struct run run = begin(state, bound, room);
        patterns[i].play(&run, room * patterns[i].percent_of_room / 100);
        double hits = end(&run), floor = patterns[i].floor - allowance;
        if (hits < floor)
            fail_msg("%s, in room for %.0f: %.1f%% of hits, under %.1f%%", patterns[i].name, (double)room,
                     hits, floor);
    }
}

static void test_each_pattern_reaches_its_floor(void **state)
{
    assert_floors(state, BY_ENTRIES, 1000, 0);
}

static void test_a_small_cache_comes_near_the_floors(void **state)
{
    assert_floors(state, BY_ENTRIES, 16, 8);
    assert_floors(state, BY_ENTRIES, 100, 4);

    struct run run = begin(state, BY_ENTRIES, 16);
    loop(&run, 20);
    assert_true(end(&run) >= 65);
}

static void test_a_sharded_cache_comes_near_the_floors(void **state)
{
    assert_floors(state, BY_ENTRIES_IN_SHARDS, 2000, 3);
}

static void test_uneven_values_come_near_the_floors(void **state)
{
    assert_floors(state, BY_BYTES, 200, 3);
    assert_floors(state, BY_BYTES_IN_SHARDS, 1000, 6);
}

static void test_values_that_were_built_ahead_are_there_for_their_use(void **state)
{
    enum {
        BATCH = 400
    };
    struct run run = begin(state, BY_ENTRIES, 1000);
    for (uint64_t i = 0; i < 3000; i++)
        ask(&run, i % 1000);
    int rebuilt = 0;
    for (uint64_t round = 0, first = 1000; round < 30; round++, first += BATCH) {
        for (uint64_t i = 0; i < BATCH; i++)
            ask(&run, first + i);
        for (uint64_t i = 0; i < BATCH; i++)
            rebuilt += ask(&run, first + i) && round >= 20;
    }
    end(&run);
    assert_in_range(rebuilt, 0, BATCH);
}

/* Each takes an eighth of the bound, and so twice a shard's part of it. */
static void test_large_values_in_use_outlast_small_ones_that_are_not(void **state)
{
    for (enum bound bound = BY_BYTES; bound <= BY_BYTES_IN_SHARDS; bound++) {
        struct run run = begin(state, bound, 16);
        uint64_t fresh = 100;
        while (fresh < 6000)
            ask_with_size(&run, fresh++, 4096);
        int large_builds = 0;
        for (uint64_t round = 0; round < 800; round++) {
            large_builds += ask_with_size(&run, round % 4, UINT64_C(2) * MEAN_BYTES);
            for (int i = 0; i < 20; i++)
                ask_with_size(&run, fresh++, 4096);
        }
        end(&run);
        assert_in_range(large_builds, 4, 16);
    }
}

/* What the builds cost when every tenth key is a hundred times dearer. The keys follow Zipf's law. */
static uint64_t cost_of_skewed_requests(void **state, bool declares_costs)
{
    struct run run = begin(state, BY_ENTRIES, 200);
    uint64_t random = 1, spent = 0;
    for (int i = 0; i < 100000; i++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        uint64_t key = (uint64_t)pow(2000, (double)(random >> 32) / 0x1p32), cost = key % 10 == 0 ? 100 : 1;
        run.cost = declares_costs ? cost : 0;
        if (ask(&run, key))
            spent += cost;
    }
    end(&run);
    return spent;
}

static void test_dear_values_outlast_cheap_ones(void **state)
{
    assert_true(2 * cost_of_skewed_requests(state, true) < cost_of_skewed_requests(state, false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_each_pattern_reaches_its_floor),
        fixture_test(test_a_small_cache_comes_near_the_floors),
        fixture_test(test_a_sharded_cache_comes_near_the_floors),
        fixture_test(test_uneven_values_come_near_the_floors),
        fixture_test(test_values_that_were_built_ahead_are_there_for_their_use),
        fixture_test(test_large_values_in_use_outlast_small_ones_that_are_not),
        fixture_test(test_dear_values_outlast_cheap_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
