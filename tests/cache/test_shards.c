/* Several shards: how many a cache gets, and that they share the bounds and little else. */
#include "cache/cache.h"
#include "cache/rig.h"
#include "support/data.h"

static void test_only_a_cache_for_thousands_of_entries_has_several_shards(void **state)
{
    static const struct {
        uint64_t max_entries, max_bytes;
        size_t shards;
    } caches[] = {{0, 0, 1},
                  {2047, 0, 1},
                  {2048, 0, 2},
                  {1000000, 0, 16},
                  {1000000, 1 << 20, 1},
                  {CANON_UNLIMITED, 1 << 30, 1},
                  {CANON_UNLIMITED, CANON_UNLIMITED, 16},
                  {CANON_ZERO_BOUND, 0, 1}};
    struct rig *rig = *state;
    testing.shards = 0;
    for (size_t i = 0; i < COUNT(caches); i++) {
        canon_cache_options options = {
            .size = sizeof options, .max_entries = caches[i].max_entries, .max_bytes = caches[i].max_bytes};
        canon_cache *cache = NULL;
        assert_ok(canon_cache_create(rig->context, &options, &cache));
        assert_int_equal(cache_shard_count(cache), caches[i].shards);
        assert_ok(canon_cache_destroy(cache));
    }
}

static void use_sixteen_shards(struct rig *rig, uint64_t max_entries, uint64_t max_bytes)
{
    assert_ok(canon_cache_destroy(rig->cache));
    testing.shards = MOST_SHARDS;
    rig->cache = rig_new_cache(rig);
    assert_ok(canon_cache_set_bounds(rig->cache, max_entries, max_bytes));
}

/* The first number from `number` on whose key belongs to that shard. */
static int64_t next_in_shard(struct rig *rig, int64_t number, size_t shard)
{
    for (uint64_t hash = 0;; number++) {
        canon_key key = numbered(&number);
        assert_ok(canon_key_hash(rig->context, &key, &hash, NULL));
        if (shard_number(rig->cache, hash) == shard)
            return number;
    }
}

static void test_keys_of_one_shard_can_have_all_the_room_and_lose_it_to_another(void **state)
{
    struct rig *rig = *state;
    use_sixteen_shards(rig, 64, 0);
    for (size_t shard = 0; shard < 2; shard++) {
        for (int64_t i = 0, number = 0; i < 64; i++, number++)
            fill(rig, number = next_in_shard(rig, number, shard), 1);
        assert_true(stats_of(rig).entries == 64 && stats_of(rig).evictions == 64 * shard);
    }
    assert_true(policy_entries(&rig->cache->shards[1].policy) > 0);
    fill(rig, 10000, 1000);
    for (struct shard *shard = rig->cache->shards; shard < shards_end(rig->cache); shard++)
        assert_in_range(policy_entries(&shard->policy), 0, 32);
}

static void test_a_bound_of_fewer_entries_than_shards_keeps_the_newest(void **state)
{
    struct rig *rig = *state;
    use_sixteen_shards(rig, 1, 0);
    for (int64_t number = 0; number < 100; number++) {
        fill(rig, number, 1);
        assert_true(get(rig, numbered(&number)) == number && alive(rig) == 1);
    }
}

struct miss_of {
    struct rig *rig;
    int64_t number;
};

static void miss(void *argument)
{
    struct miss_of *of = argument;
    fill(of->rig, of->number, 1);
}

static void test_a_thread_that_stalls_with_one_lock_holds_up_no_other_shard(void **state)
{
    struct miss_of stalled = {.rig = *state};
    struct rig *rig = stalled.rig;
    struct held_call held;
    use_sixteen_shards(rig, 0, 0);
    stalled.number = next_in_shard(rig, 0, 0);
    held_start(&held, "cache_locked_admitting", miss, &stalled);
    for (size_t shard = 1; shard < MOST_SHARDS; shard++) {
        int64_t number = next_in_shard(rig, 0, shard);
        assert_true(builds(number, (struct recipe){.rig = rig}));
        invalidate_key(rig, numbered(&number));
    }
    held_finish(&held);
    assert_int_equal(alive(rig), 1);
}

static canon_status reserve_and_build(void *recipe, const canon_key *key, canon_result *result,
                                      canon_error *error)
{
    canon_status status = canon_claim_reserve(result->claim, ((struct recipe *)recipe)->bytes);
    return status == CANON_OK ? follow_recipe(recipe, key, result, error) : status;
}

/* In tenths, for each evicting miss. */
static int64_t locks_of_a_miss(struct rig *rig, canon_builder build)
{
    static int64_t number;
    struct recipe recipe = {.rig = rig, .bytes = 10000};
    for (int i = 0; i < 2000; i++, number++) {
        if (i == 1000)
            count_passes("cache_locking");
        canon_ref_release(
            canon_cache_get_or_build_bytes(rig->cache, &number, sizeof number, build, &recipe, NULL).ref);
    }
    return passes() / 100;
}

static void test_an_evicting_miss_takes_few_locks_even_if_it_reserves(void **state)
{
    struct rig *rig = *state;
    use_sixteen_shards(rig, 800, 0);
    assert_in_range(locks_of_a_miss(rig, follow_recipe), 20, 30);
    assert_in_range(locks_of_a_miss(rig, reserve_and_build), 30, 40);
    use_sixteen_shards(rig, 0, 800 * 10000);
    assert_in_range(locks_of_a_miss(rig, reserve_and_build), 30, 60);
}

static void test_or_if_half_of_the_cache_is_exempt(void **state)
{
    struct rig *rig = *state;
    use_sixteen_shards(rig, 1600, 0);
    for (int64_t number = 0; number < 800; number++)
        builds(number, (struct recipe){.rig = rig, .keep = CANON_KEEP_ALWAYS});
    assert_in_range(locks_of_a_miss(rig, follow_recipe), 20, 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_only_a_cache_for_thousands_of_entries_has_several_shards),
        rig_test(test_keys_of_one_shard_can_have_all_the_room_and_lose_it_to_another),
        rig_test(test_a_bound_of_fewer_entries_than_shards_keeps_the_newest),
        rig_test(test_a_thread_that_stalls_with_one_lock_holds_up_no_other_shard),
        rig_test(test_an_evicting_miss_takes_few_locks_even_if_it_reserves),
        rig_test(test_or_if_half_of_the_cache_is_exempt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
