/* Hot values stay and cold ones go, whatever their sizes and however many entries there are. */
#include "base/compiler.h"
#include "cache/rig.h"
#include "support/data.h"

static bool builds_sized(struct rig *rig, int64_t number, uint64_t bytes)
{
    return builds(number, (struct recipe){.rig = rig, .bytes = bytes});
}

static void test_large_values_in_use_outlast_small_and_middling_ones_that_are_not(void **state)
{
    enum {
        HOT = 4
    };
    struct rig *rig = *state;
    int64_t fresh = HOT, hot_builds = 0;
    for (int round = 0; round < 100; round++) {
        for (int64_t use = 0; use < 2 * HOT; use++)
            hot_builds += builds_sized(rig, use / 2, 100000000);
        for (int i = 0; i < 300; i++)
            builds_sized(rig, fresh++, 10000000 / 300);
        builds_sized(rig, fresh++, 10000000);
    }
    assert_true(stats_of(rig).entries > 8192 && stats_of(rig).evictions > 8192);
    assert_int_equal(hot_builds, HOT);
}

static void test_two_large_values_that_are_used_in_turn_do_not_evict_each_other(void **state)
{
    struct rig *rig = *state;
    int64_t fresh = 2, large_builds = 0;
    assert_ok(canon_cache_set_bounds(rig->cache, 0, 64 << 20));
    while (fresh < 16000)
        builds_sized(rig, fresh++, 4096);
    for (int turn = 0; turn < 400; turn++) {
        large_builds += builds_sized(rig, turn % 2, 8 << 20);
        for (int i = 0; i < 20; i++)
            builds_sized(rig, fresh++, 4096);
    }
    assert_in_range(large_builds, 2, 10);
}

static void test_hits_change_no_charge_and_so_evict_nothing(void **state)
{
    struct rig *rig = *state;
    canon_key interned[200] = {0};
    for (int64_t number = 0; number < (int64_t)COUNT(interned); number++) {
        canon_key key = numbered(&number);
        assert_ok(canon_key_intern(rig->context, &key, &interned[number].interned, NULL));
        get_or_build(rig, number % 2 ? key : interned[number], number);
    }
    uint64_t bytes = stats_of(rig).bytes;
    assert_ok(canon_cache_set_bounds(rig->cache, 0, bytes));
    for (int64_t number = 0; number < (int64_t)COUNT(interned); number++) {
        for (int use = 0; use < 3; use++)
            assert_true(get(rig, interned[number]) == number && get(rig, numbered(&number)) == number);
        canon_string_release(interned[number].interned);
    }
    assert_true(stats_of(rig).evictions == 0 && stats_of(rig).bytes == bytes);
}

static void test_a_loop_of_twice_the_room_hits_a_third_of_the_time(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 400, 0));
    for (int lap = 0; lap < 15; lap++)
        fill(rig, 0, 800);
    int64_t before = rig->made;
    fill(rig, 0, 800);
    assert_in_range(rig->made - before, 400, 800 * 2 / 3);
}

static void test_explain_remembers_as_much_of_many_keys_as_of_few(void **state)
{
    struct rig *rig = *state;
    for (int64_t keys = 90; keys <= 9000; keys *= 10) {
        fill(rig, keys, keys);
        assert_ok(canon_cache_invalidate_all(rig->cache));
        int64_t forgotten = 0;
        for (int64_t number = keys; number < 2 * keys; number++)
            forgotten += explain(rig, numbered(&number)).reason != CANON_MISS_INVALIDATED;
        assert_in_range(forgotten, 0, keys / 10);
    }
}

int main(void)
{
#ifdef THREAD_SANITIZER
    return 77; /* skipped: there is one thread */
#endif
    const struct CMUnitTest tests[] = {
        rig_test(test_large_values_in_use_outlast_small_and_middling_ones_that_are_not),
        rig_test(test_two_large_values_that_are_used_in_turn_do_not_evict_each_other),
        rig_test(test_hits_change_no_charge_and_so_evict_nothing),
        rig_test(test_a_loop_of_twice_the_room_hits_a_third_of_the_time),
        rig_test(test_explain_remembers_as_much_of_many_keys_as_of_few),
    };
    return run_with_and_without_shards(tests, COUNT(tests));
}
