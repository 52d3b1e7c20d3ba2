/* Iteration, the names built most often, and why a key misses. */
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "cache/rig.h"

struct tour {
    struct rig *rig;
    int visits[100];
    int64_t stop_after;
};

static bool visit_and_invalidate(void *user, const canon_key *key, void *value)
{
    struct tour *tour = user;
    int64_t number = 0;
    assert_ok(canon_cache_invalidate(tour->rig->cache, key));
    memcpy(&number, key->bytes.data, sizeof number);
    assert_int_equal(((const struct value *)value)->number, number);
    tour->visits[number]++;
    return --tour->stop_after != 0;
}

static void test_each_visits_every_entry_once_and_may_change_the_cache(void **state)
{
    struct tour tour = {.rig = *state, .stop_after = 10};
    fill(tour.rig, 0, 100);
    assert_ok(canon_cache_each(tour.rig->cache, visit_and_invalidate, &tour));
    assert_int_equal(stats_of(tour.rig).entries, 90);
    assert_ok(canon_cache_each(tour.rig->cache, visit_and_invalidate, &tour));
    for (int i = 0; i < 100; i++)
        assert_int_equal(tour.visits[i], 1);
    assert_int_equal(stats_of(tour.rig).hits, 0);
}

static void test_a_retracing_storm_tops_the_names(void **state)
{
    struct rig *rig = *state;
    for (int64_t n = 0; n < 5000; n++) {
        char name[200];
        (void)snprintf(name, sizeof name, "%0150d", (int)n);
        get_or_build(rig, named(name), n);
        if (n % 10 == 0)
            fill(rig, n, 1);
    }
    canon_name_count top[CANON_TOP_NAMES + 1];
    assert_int_equal(canon_cache_top_names(rig->cache, CANON_TOP_NAMES + 1, top), CANON_TOP_NAMES);
    assert_string_equal(top[0].name, "numbered");
    assert_int_equal(top[0].builds - top[0].overcount, 500);
    assert_int_equal(top[1].name_size, 150);
    assert_int_equal(strlen(top[1].name), sizeof top[1].name - 1);
    for (int i = 1; i < CANON_TOP_NAMES; i++)
        assert_in_range(top[i].builds, top[i].overcount + 1, top[i - 1].builds);
}

static canon_status take_a_millisecond(void *recipe, const canon_key *key, canon_result *result,
                                       canon_error *error)
{
    for (uint64_t began_ns = os_now_ns(); os_now_ns() - began_ns < 1000000;) {
    }
    return follow_recipe(recipe, key, result, error);
}

static void test_a_slow_build_among_trivial_ones_is_timed(void **state)
{
    struct rig *rig = *state;
    fill(rig, 0, 200);
    uint64_t before_ns = stats_of(rig).build_ns;
    struct recipe recipe = {.rig = rig};
    canon_ref_release(
        canon_cache_get_or_build_bytes(rig->cache, "K", 1, take_a_millisecond, &recipe, NULL).ref);
    assert_true(stats_of(rig).build_ns - before_ns >= 1000000);
}

static canon_miss reason(struct rig *rig, canon_key key)
{
    canon_explanation explanation = {.size = sizeof explanation};
    assert_ok(canon_cache_explain(rig->cache, &key, &explanation, NULL));
    assert_true(explanation.text[0] != '\0');
    return explanation.reason;
}

static void test_a_miss_is_explained_by_what_happened_to_the_key(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("k");
    assert_int_equal(reason(rig, key), CANON_MISS_NEVER_SEEN);
    struct lookup *build = start_held_build(key, (struct recipe){.rig = rig});
    assert_int_equal(reason(rig, key), CANON_MISS_BUILDING);
    finish(build);
    assert_int_equal(reason(rig, key), CANON_MISS_NONE);
    assert_ok(canon_cache_invalidate(rig->cache, &key));
    assert_int_equal(reason(rig, key), CANON_MISS_INVALIDATED);
    canon_ref_release(hold(key, (struct recipe){.rig = rig, .keep = CANON_KEEP_NEVER}));
    assert_int_equal(reason(rig, key), CANON_MISS_NOT_KEPT);
    get_or_build(rig, key, 1);
    assert_ok(canon_cache_set_bounds(rig->cache, 1, 0));
    fill(rig, 0, 2);
    assert_int_equal(reason(rig, key), CANON_MISS_EVICTED);
}

static void test_a_key_that_keeps_leaving_does_not_push_out_its_neighbours(void **state)
{
    struct rig *rig = *state;
    canon_key neighbour = named("neighbour"), restless = named("restless");
    get_or_build(rig, neighbour, 1);
    assert_ok(canon_cache_invalidate(rig->cache, &neighbour));
    for (int i = 0; i < 100; i++)
        canon_ref_release(hold(restless, (struct recipe){.rig = rig, .keep = CANON_KEEP_NEVER}));
    assert_int_equal(reason(rig, neighbour), CANON_MISS_INVALIDATED);
    assert_int_equal(reason(rig, restless), CANON_MISS_NOT_KEPT);
}

static void test_a_value_that_only_its_holder_keeps_is_not_called_cached(void **state)
{
    struct rig *rig = *state;
    canon_ref *ref = hold(named("k"), (struct recipe){.rig = rig});
    assert_string_equal(explain(rig, named("k")).text, "cached");
    assert_int_equal(canon_cache_evict(rig->cache, CANON_UNLIMITED), CANON_BUSY);
    assert_int_equal(reason(rig, named("k")), CANON_MISS_NONE);
    assert_non_null(strstr(explain(rig, named("k")).text, "evicted, but"));
    canon_ref_release(ref);
    assert_int_equal(reason(rig, named("k")), CANON_MISS_EVICTED);
}

static void test_a_new_shape_is_explained_by_the_closest_key(void **state)
{
    struct rig *rig = *state;
    int64_t dims[] = {8, 128};
    canon_attr attrs[] = {{canon_text("input"), {.kind = CANON_KIND_SHAPE, .shape = {dims, 2}}},
                          {canon_text("T"), {.kind = CANON_KIND_DTYPE, .dtype = CANON_DTYPE_FLOAT}}};
    canon_key key = {.name = canon_text("relu"), .attrs = attrs, .attr_count = 2}, *closest = NULL;
    for (attrs[1].value.dtype = 1; attrs[1].value.dtype <= 3; attrs[1].value.dtype++)
        get_or_build(rig, key, 1);
    attrs[1].value.dtype = CANON_DTYPE_DOUBLE;
    dims[1] = 129;

    canon_explanation explanation = {.size = sizeof explanation};
    assert_ok(canon_cache_explain(rig->cache, &key, &explanation, &closest));
    assert_int_equal(explanation.reason, CANON_MISS_DIFFERS);
    const char *const words[] = {"input", "dimension 1", "128", "129"};
    for (int i = 0; i < 4; i++)
        if (!strstr(explanation.text, words[i]))
            fail_msg("no '%s' in: %s", words[i], explanation.text);
    assert_int_equal(canon_key_attr(closest, canon_text("T"))->dtype, CANON_DTYPE_DOUBLE);
    canon_key_free(closest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_each_visits_every_entry_once_and_may_change_the_cache),
        rig_test(test_a_retracing_storm_tops_the_names),
        rig_test(test_a_slow_build_among_trivial_ones_is_timed),
        rig_test(test_a_miss_is_explained_by_what_happened_to_the_key),
        rig_test(test_a_key_that_keeps_leaving_does_not_push_out_its_neighbours),
        rig_test(test_a_value_that_only_its_holder_keeps_is_not_called_cached),
        rig_test(test_a_new_shape_is_explained_by_the_closest_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
