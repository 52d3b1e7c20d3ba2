/* When a value is destroyed, and when it is not. */
#include "base/compiler.h"
#include "cache/rig.h"

static struct value *value_of(const canon_ref *ref)
{
    return canon_ref_value(ref);
}

/* The second lookup is a hit, so its reference lies in the record of this thread. */
static void *hit_and_exit(void *rig)
{
    get_or_build(rig, named("held"), 1000);
    return hold(named("held"), (struct recipe){.rig = rig});
}

static void *release(void *ref)
{
    canon_ref_release(ref);
    return NULL;
}

static void test_a_held_value_outlives_its_eviction_and_its_thread(void **state)
{
    struct rig *rig = *state;
    void *ref = NULL;
    assert_ok(canon_cache_set_bounds(rig->cache, 2, 0));
    pthread_join(start_thread(hit_and_exit, rig), &ref);
    fill(rig, 0, 100);
    assert_ok(canon_cache_set_bounds(rig->cache, CANON_ZERO_BOUND, 0));

    assert_int_equal(value_of(ref)->number, 1000);
    assert_int_equal(rig->causes[CANON_CAUSE_EVICTED], 100);
    pthread_join(start_thread(release, ref), NULL);
    assert_int_equal(rig->destroyed, 100);
    assert_int_equal(get(rig, named("held")), ABSENT);
    assert_int_equal(rig->causes[CANON_CAUSE_EVICTED], 101);
}

static void test_one_held_value_delays_no_other(void **state)
{
    struct rig *rig = *state;
    canon_ref *for_ever = hit_and_exit(rig);
    assert_ok(canon_cache_clear(rig->cache));
    assert_ok(canon_cache_set_bounds(rig->cache, 2, 0));
    fill(rig, 0, 2);
    for (int64_t n = 2; n < 100; n++) {
        fill(rig, n, 1);
        assert_int_equal(rig->made - rig->destroyed, 3);
    }
    assert_int_equal(take_number(for_ever), 1000);
}

static void test_neither_a_release_nor_the_first_thousand_hits_run_a_destructor(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("dropped");
    get_or_build(rig, named("kept"), 1);
    canon_ref *ref = hold(key, (struct recipe){.rig = rig, .bytes = 5000});
    assert_ok(canon_cache_invalidate(rig->cache, &key));
    canon_ref_release(ref);
    for (int i = 0; i < 1000; i++)
        assert_int_equal(get_or_build(rig, named("kept"), 2), 1);
    assert_int_equal(rig->destroyed, 0);
    assert_in_range(stats_of(rig).awaiting_bytes, 5000, 6000);
    trim(rig);
    assert_int_equal(rig->destroyed, 1);
    assert_int_equal(stats_of(rig).awaiting_bytes, 0);
}

static void test_a_destructor_may_release_references_and_use_the_cache(void **state)
{
    struct rig *rig = *state;
    canon_ref *chain = NULL;
    for (int64_t n = 0; n < 10; n++) {
        canon_ref *link = hold(numbered(&n), (struct recipe){.rig = rig, .number = n});
        value_of(link)->holds = chain;
        value_of(link)->then_build = "from a destructor";
        chain = link;
    }
    canon_ref_release(chain);
    assert_ok(canon_cache_clear(rig->cache));
    assert_int_equal(rig->causes[CANON_CAUSE_CLEARED], 10);
    assert_int_equal(get(rig, named("from a destructor")), 9);

    canon_ref *last = hold(named("last"), (struct recipe){.rig = rig});
    value_of(last)->then_build = "during destroy";
    canon_ref_release(last);
}

static void test_trim_says_what_keeps_a_backend_in_use(void **state)
{
    struct rig *rig = *state;
    canon_ref *ref = hit_and_exit(rig);
    struct lookup *build = start_held_build(named("slow"), (struct recipe){.rig = rig});
    canon_cache_usage usage = trim(rig);
    assert_true(usage.held == 1 && usage.awaiting == 0 && usage.building == 1);

    assert_ok(canon_cache_invalidate_all(rig->cache));
    usage = trim(rig);
    assert_true(usage.held == 1 && usage.awaiting == 1 && usage.building == 1);

    canon_ref_release(ref);
    finish(build);
    usage = trim(rig);
    assert_true(usage.held == 0 && usage.awaiting == 0 && usage.building == 0);
    assert_int_equal(rig->destroyed, 2);
}

static void test_destroy_is_refused_while_anything_is_outstanding(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("claimed");
    canon_ref *ref = hit_and_exit(rig);
    assert_int_equal(canon_cache_destroy(rig->cache), CANON_BUSY);
    assert_int_equal(get(rig, named("held")), 1000);
    assert_ok(canon_cache_clear(rig->cache));
    assert_int_equal(canon_cache_destroy(rig->cache), CANON_BUSY);
    assert_int_equal(take_number(ref), 1000);

    canon_claim *claim = NULL;
    assert_ok(canon_cache_claim(rig->cache, &key, NULL, &ref, &claim));
    assert_int_equal(canon_cache_destroy(rig->cache), CANON_BUSY);
    assert_int_equal(canon_context_destroy(rig->context), CANON_BUSY);
    canon_claim_abandon(claim);
}

static void test_a_destructor_does_not_wait_for_a_claim_that_is_not_yet_handed_out(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("K");
    canon_ref *ref = hold(key, (struct recipe){.rig = rig, .number = 1});
    ((struct value *)canon_ref_value(ref))->then_build = "K";
    assert_ok(canon_cache_invalidate(rig->cache, &key));
    canon_ref_release(ref);

    canon_claim *claim = NULL;
    assert_ok(canon_cache_claim(rig->cache, &key, NULL, &ref, &claim));
    assert_int_equal(rig->destroyed, 1);
    assert_null(claim); /* the destructor ran first, and built the key */
    assert_int_equal(take_number(ref), 1);
}

static void test_a_value_takes_the_room_of_the_exempt_one_that_it_replaces(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("K");
    assert_ok(canon_cache_set_bounds(rig->cache, 1, 0));
    canon_ref_release(hold(key, (struct recipe){.rig = rig, .number = 1, .keep = CANON_KEEP_ALWAYS}));
    canon_result result = make_result(&(struct recipe){.rig = rig, .number = 2});
    assert_ok(canon_cache_put(rig->cache, &key, &result, NULL));
    assert_int_equal(get(rig, key), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_held_value_outlives_its_eviction_and_its_thread),
        rig_test(test_a_destructor_does_not_wait_for_a_claim_that_is_not_yet_handed_out),
        rig_test(test_a_value_takes_the_room_of_the_exempt_one_that_it_replaces),
        rig_test(test_one_held_value_delays_no_other),
        rig_test(test_neither_a_release_nor_the_first_thousand_hits_run_a_destructor),
        rig_test(test_a_destructor_may_release_references_and_use_the_cache),
        rig_test(test_trim_says_what_keeps_a_backend_in_use),
        rig_test(test_destroy_is_refused_while_anything_is_outstanding),
    };
    return run_on_each_table(tests, COUNT_OF(tests));
}
