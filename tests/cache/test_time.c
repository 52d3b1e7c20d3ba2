/* Idle times; and what has expired goes first, and unasked. */
#include "cache/entry.h"
#include "cache/rig.h"
#include "support/data.h"

enum {
    IDLE = 800,
    KERNEL = 1 << 20
};

static void test_a_value_stays_while_it_is_used_and_goes_when_it_is_idle(void **state)
{
    struct rig *rig = *state;
    struct recipe recipe = {.rig = rig, .idle_ns = IDLE};
    assert_true(builds(0, recipe) && builds(1, recipe));
    for (int turn = 0; turn < 100; turn++) {
        rig->now_ns += (uint64_t)(turn % 2 ? IDLE - 1 : 1);
        trim(rig);
        assert_false(builds(0, recipe));
    }
    assert_true(alive(rig) == 1 && rig->causes[CANON_CAUSE_EXPIRED] == 1);
    assert_int_equal(explain(rig, numbered(&(int64_t){1})).reason, CANON_MISS_EXPIRED);
    rig->now_ns += IDLE + IDLE / 8;
    assert_true(builds(0, recipe));
}

static void test_use_does_not_put_off_the_end_of_a_time_to_live(void **state)
{
    struct rig *rig = *state;
    struct recipe recipe = {.rig = rig, .idle_ns = IDLE, .ttl_ns = 3 * IDLE};
    assert_true(builds(0, recipe));
    for (rig->now_ns = 99; rig->now_ns < 3 * IDLE; rig->now_ns += 100)
        assert_false(builds(0, recipe));
    rig->now_ns = 3 * IDLE;
    assert_true(builds(0, recipe));
}

static void test_an_idle_time_near_the_end_of_the_clock_does_not_wrap(void **state)
{
    struct rig *rig = *state;
    struct recipe recipe = {.rig = rig, .idle_ns = UINT64_MAX - 1000};
    assert_true(builds(0, recipe));
    for (uint64_t now_ns = 1; now_ns < UINT64_MAX / 8; now_ns *= 8) {
        rig->now_ns = now_ns;
        assert_false(builds(0, recipe));
        trim(rig);
    }
}

static bool go_on(void *user, const canon_key *key, void *value)
{
    (void)user, (void)key, (void)value;
    return true;
}

static void test_holding_visiting_and_explaining_are_no_use(void **state)
{
    struct rig *rig = *state;
    canon_ref *ref = hold(named("K"), (struct recipe){.rig = rig, .number = 1, .idle_ns = IDLE});
    rig->now_ns = IDLE - 1;
    assert_ok(canon_cache_each(rig->cache, go_on, NULL));
    assert_int_equal(explain(rig, named("K")).reason, CANON_MISS_NONE);
    rig->now_ns = IDLE + IDLE / 8;
    assert_int_equal(get(rig, named("K")), ABSENT);
    assert_int_equal(take_number(ref), 1);
}

static void test_hits_write_once_in_each_eighth_of_an_idle_time(void **state)
{
    struct rig *rig = *state;
    canon_ref *ref = hold(named("K"), (struct recipe){.rig = rig, .idle_ns = IDLE});
    const struct extra *extra = entry_of(object_of(ref))->extra;
    int writes = 0;
    for (rig->now_ns = 1; rig->now_ns <= IDLE; rig->now_ns++) {
        uint64_t deadline_ns = extra->deadline_ns;
        assert_ok(status_of(rig, named("K")));
        writes += extra->deadline_ns != deadline_ns;
    }
    canon_ref_release(ref);
    assert_in_range(writes, 1, 8);
}

/* The odd ones have expired, and are of every kind. All have been used, so the policy would keep any. */
static void fill_half_expired(struct rig *rig, int64_t count, uint64_t bytes)
{
    for (int64_t number = 0; number < count; number++) {
        struct recipe recipe = {.rig = rig, .bytes = bytes};
        recipe.ttl_ns = number % 4 == 1 ? IDLE : 0;
        recipe.idle_ns = number % 4 == 3 ? IDLE : 0;
        recipe.keep = number % 6 == 1 ? CANON_KEEP_ALWAYS : CANON_KEEP_EVICTABLE;
        assert_true(builds(number, recipe) && !builds(number, recipe));
    }
    rig->now_ns += 2 * IDLE;
}

static void assert_only_expired_went(struct rig *rig, int64_t count)
{
    assert_int_equal(stats_of(rig).evictions, 0);
    assert_int_equal(rig->causes[CANON_CAUSE_EXPIRED], count / 2);
    for (int64_t number = 0; number < count; number += 2)
        assert_int_equal(get(rig, numbered(&number)), number);
}

static void test_new_values_take_the_room_of_the_expired_before_any_other(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 1000, 0));
    fill_half_expired(rig, 1000, 0);
    fill(rig, 1000, 500);
    assert_only_expired_went(rig, 1000);
}

static void test_so_do_a_large_value_a_reservation_and_a_lower_bound(void **state)
{
    struct rig *rig = *state;
    for (int way = 0; way < 4; way++) {
        assert_ok(canon_cache_set_bounds(rig->cache, 0, 100 * KERNEL + KERNEL / 2));
        canon_claim *claim = claim_key(rig, named("K"), NULL); /* first, or its miss would expire some */
        fill_half_expired(rig, 100, KERNEL);
        assert_ok(way == 0   ? put(named("large"), (struct recipe){.rig = rig, .bytes = 50 * KERNEL})
                  : way == 1 ? canon_claim_reserve(claim, 50 * KERNEL)
                  : way == 2 ? canon_cache_evict(rig->cache, 50 * KERNEL)
                             : canon_cache_set_bounds(rig->cache, 50, 0));
        canon_claim_abandon(claim);
        assert_only_expired_went(rig, 100);
        assert_ok(canon_cache_clear(rig->cache));
        rig->causes[CANON_CAUSE_EXPIRED] = 0;
    }
}

static void test_a_reservation_takes_the_room_of_exempt_values_that_have_expired(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 0, 10 * KERNEL + KERNEL / 2));
    canon_claim *claim = claim_key(rig, named("K"), NULL);
    for (int64_t number = 0; number < 10; number++)
        builds(number, (struct recipe){.rig = rig, .bytes = KERNEL, .keep = CANON_KEEP_ALWAYS, .ttl_ns = 10});
    rig->now_ns = 10;
    canon_status status = canon_claim_reserve(claim, 8 * KERNEL);
    canon_claim_abandon(claim);
    assert_ok(status);
    assert_in_range(rig->causes[CANON_CAUSE_EXPIRED], 8, 10);
}

static void test_the_values_alive_follow_the_number_that_are_unexpired(void **state)
{
    struct rig *rig = *state;
    for (int64_t number = 0; number < 3000; number++, rig->now_ns++) {
        builds(number, (struct recipe){.rig = rig, .ttl_ns = 100});
        assert_in_range(alive(rig), 1, 200);
    }
}

static void test_a_key_is_there_for_a_second_use_within_its_time(void **state)
{
    struct rig *rig = *state;
    struct recipe recipe = {.rig = rig, .ttl_ns = 225};
    assert_ok(canon_cache_set_bounds(rig->cache, 230, 0));
    for (int64_t number = 0; number < 2000; number++, rig->now_ns++) {
        builds(number, recipe);
        assert_false(number >= 200 && builds(number - 200, recipe));
    }
}

static void test_brief_failures_do_not_flush_the_values(void **state)
{
    struct rig *rig = *state;
    struct recipe failing = {.rig = rig, .failure = CANON_UNSUPPORTED, .ttl_ns = 40};
    assert_ok(canon_cache_set_bounds(rig->cache, 200, 0));
    fill(rig, 0, 100);
    for (int64_t number = 100; number < 2000; number++, rig->now_ns++)
        assert_true(builds(number, failing) && !builds(number, failing));
    fill(rig, 0, 100);
    assert_int_equal(rig->made, 100);
}

static void test_each_call_destroys_a_few_of_many_that_expire_together(void **state)
{
    struct rig *rig = *state;
    for (int64_t number = 0; number < 2000; number++)
        builds(number, (struct recipe){.rig = rig, .ttl_ns = 10});
    rig->now_ns = 10;
    for (int64_t number = 2000; number < 3500; number++) {
        int64_t before = rig->destroyed;
        fill(rig, number, 1);
        assert_in_range(rig->destroyed - before, 0, 16);
    }
    assert_int_equal(rig->destroyed, 2000);
}

static void test_a_cache_that_only_hits_destroys_what_has_expired(void **state)
{
    struct rig *rig = *state;
    get_or_build(rig, named("hot"), 1);
    for (int64_t number = 0; number < 20; number++)
        builds(number, (struct recipe){.rig = rig, .ttl_ns = 10});
    rig->now_ns = 10;
    for (int hits = 0; hits < 100000 && alive(rig) > 1; hits++)
        get(rig, named("hot"));
    assert_int_equal(rig->causes[CANON_CAUSE_EXPIRED], 20);
}

static void test_a_large_value_takes_the_room_of_exempt_values_that_have_expired(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 0, 10 * KERNEL + KERNEL / 2));
    canon_claim *claim = claim_key(rig, named("K"), NULL);
    for (int64_t number = 0; number < 10; number++)
        builds(number, (struct recipe){.rig = rig, .bytes = KERNEL, .keep = CANON_KEEP_ALWAYS, .ttl_ns = 10});
    rig->now_ns = 10;
    fulfil(claim, (struct recipe){.rig = rig, .number = 1, .bytes = 8 * KERNEL});
    assert_int_equal(get(rig, named("K")), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_value_stays_while_it_is_used_and_goes_when_it_is_idle),
        rig_test(test_use_does_not_put_off_the_end_of_a_time_to_live),
        rig_test(test_an_idle_time_near_the_end_of_the_clock_does_not_wrap),
        rig_test(test_holding_visiting_and_explaining_are_no_use),
        rig_test(test_hits_write_once_in_each_eighth_of_an_idle_time),
        rig_test(test_new_values_take_the_room_of_the_expired_before_any_other),
        rig_test(test_so_do_a_large_value_a_reservation_and_a_lower_bound),
        rig_test(test_a_reservation_takes_the_room_of_exempt_values_that_have_expired),
        rig_test(test_the_values_alive_follow_the_number_that_are_unexpired),
        rig_test(test_a_key_is_there_for_a_second_use_within_its_time),
        rig_test(test_brief_failures_do_not_flush_the_values),
        rig_test(test_each_call_destroys_a_few_of_many_that_expire_together),
        rig_test(test_a_cache_that_only_hits_destroys_what_has_expired),
        rig_test(test_a_large_value_takes_the_room_of_exempt_values_that_have_expired),
    };
    return run_with_and_without_shards(tests, COUNT(tests));
}
