/* Hits, misses and puts on one thread. */
#include <string.h>

#include "base/compiler.h"
#include "cache/rig.h"

static const canon_attr attrs[] = {{{"T", 1}, {.kind = CANON_KIND_DTYPE, .dtype = CANON_DTYPE_FLOAT}},
                                   {{"N", 1}, {.kind = CANON_KIND_INT, .i = 3}}};
static const canon_key request = {.name = {"AddN", 4}, .attrs = attrs, .attr_count = 2};

static canon_key prepare(struct rig *rig, canon_key key)
{
    canon_key prepared = {0};
    assert_ok(canon_key_intern(rig->context, &key, &prepared.interned, NULL));
    return prepared;
}

static void test_a_key_is_built_once_and_then_hit(void **state)
{
    struct rig *rig = *state;
    for (int64_t i = 0; i < 3; i++) {
        canon_lookup lookup = {.size = sizeof lookup};
        struct recipe recipe = {.rig = rig, .number = 7 + i};
        canon_ref *ref = NULL;
        assert_ok(canon_cache_get_or_build(rig->cache, &request, follow_recipe, &recipe, &lookup, &ref));
        assert_int_equal(take_number(ref), 7);
        assert_int_equal(lookup.outcome, i == 0 ? CANON_OUTCOME_BUILT : CANON_OUTCOME_HIT);
    }
    canon_cache_stats stats = stats_of(rig);
    assert_int_equal(stats.hits, 2);
    assert_int_equal(stats.misses, 1);
    assert_int_equal(stats.builds, 1);
    assert_int_equal(stats.entries, 1);
    assert_true(stats.build_ns > 0);
}

static void test_every_spelling_of_a_key_reaches_one_entry(void **state)
{
    struct rig *rig = *state;
    canon_attr reversed[] = {attrs[1], attrs[0]};
    canon_key prepared = prepare(rig, request), other = prepare(rig, named("other"));

    assert_int_equal(get_or_build(rig, request, 1), 1);
    assert_int_equal(get(rig, (canon_key){.name = request.name, .attrs = reversed, .attr_count = 2}), 1);
    assert_int_equal(get(rig, prepared), 1);
    assert_int_equal(get_or_build(rig, other, 2), 2);
    assert_int_equal(get(rig, named("other")), 2);

    canon_string_release(prepared.interned);
    canon_string_release(other.interned);
}

static void test_a_stored_encoding_is_a_key_and_other_strings_are_not(void **state)
{
    struct rig *rig = *state;
    canon_key first = prepare(rig, request), second = {0};
    char encoding[256];
    canon_bytes bytes = canon_string_bytes(first.interned);
    assert_in_range(bytes.size, 1, sizeof encoding);
    bytes.data = memcpy(encoding, bytes.data, bytes.size);
    canon_string_release(first.interned);
    get_or_build(rig, request, 1);

    assert_ok(canon_intern(rig->context, bytes, &second.interned));
    assert_int_equal(get(rig, second), 1);
    canon_string_release(second.interned);

    canon_ref *ref = NULL;
    assert_ok(canon_intern(rig->context, canon_text("no key"), &second.interned));
    assert_int_equal(canon_cache_get(rig->cache, &second, &ref), CANON_INVALID_ARGUMENT);
    canon_string_release(second.interned);
}

static canon_status build_from_attr(void *rig, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)error;
    *result = make_result(&(struct recipe){.rig = rig, .number = canon_key_attr(key, canon_text("N"))->i});
    return CANON_OK;
}

static void test_a_builder_reads_the_fields_of_an_interned_key(void **state)
{
    struct rig *rig = *state;
    canon_key prepared = prepare(rig, request);
    canon_ref *ref = NULL;
    assert_ok(canon_cache_get_or_build(rig->cache, &prepared, build_from_attr, rig, NULL, &ref));
    assert_int_equal(take_number(ref), 3);
    canon_string_release(prepared.interned);
}

static void test_a_warm_hit_allocates_nothing(void **state)
{
    struct rig *rig = *state;
    canon_key prepared = prepare(rig, request);
    get_or_build(rig, request, 1);
    size_t before = rig->fixture->ledger.allocations;
    for (int i = 0; i < 1000; i++)
        assert_int_equal(get_or_build(rig, i % 2 ? request : prepared, 2), 1);
    assert_int_equal(rig->fixture->ledger.allocations, before);
    canon_string_release(prepared.interned);
}

static void test_get_and_wait_never_build(void **state)
{
    struct rig *rig = *state;
    canon_ref *ref = NULL;
    assert_int_equal(canon_cache_get(rig->cache, &request, &ref), CANON_NOT_FOUND);
    assert_int_equal(canon_cache_wait(rig->cache, &request, NULL, &ref), CANON_NOT_FOUND);
    assert_null(ref);
    assert_int_equal(stats_of(rig).misses, 2);
    assert_int_equal(trim(rig).building, 0);
}

static void test_put_replaces_a_value_that_stays_alive_for_its_holder(void **state)
{
    struct rig *rig = *state;
    canon_ref *old = hold(request, (struct recipe){.rig = rig, .number = 1});
    canon_result result = make_result(&(struct recipe){.rig = rig, .number = 2});
    assert_ok(canon_cache_put(rig->cache, &request, &result, NULL));
    assert_int_equal(get(rig, request), 2);
    assert_int_equal(stats_of(rig).entries, 1);
    assert_int_equal(trim(rig).awaiting, 1);
    assert_int_equal(take_number(old), 1);
    trim(rig);
    assert_int_equal(rig->causes[CANON_CAUSE_REPLACED], 1);
}

static void test_a_bad_key_is_refused_with_its_cause(void **state)
{
    struct rig *rig = *state;
    canon_attr repeated[] = {attrs[0], attrs[0]};
    canon_key key = {.name = request.name, .attrs = repeated, .attr_count = 2};
    canon_error error = {0};
    canon_lookup lookup = {.size = sizeof lookup, .error = &error};
    canon_ref *ref = NULL;
    get_or_build(rig, request, 1);
    assert_int_equal(canon_cache_get_or_build(rig->cache, &key, follow_recipe, NULL, &lookup, &ref),
                     CANON_INVALID_ARGUMENT);
    assert_non_null(strstr(error.message, "T"));
    assert_int_equal(canon_cache_invalidate(rig->cache, &key), CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_cache_put(rig->cache, &key, &(canon_result){.size = sizeof(canon_result)}, NULL),
                     CANON_INVALID_ARGUMENT);
}

static void test_missing_arguments_are_refused(void **state)
{
    struct rig *rig = *state;
    canon_ref *ref = NULL;
    canon_cache *cache = NULL;
    canon_result unknown_keep = {.size = sizeof unknown_keep, .keep = (canon_keep)3};
    canon_status statuses[] = {
        canon_cache_create(NULL, NULL, &cache),
        canon_cache_create(rig->context, &(canon_cache_options){0}, &cache),
        canon_cache_get(NULL, &request, &ref),
        canon_cache_get(rig->cache, NULL, &ref),
        canon_cache_get(rig->cache, &request, NULL),
        canon_cache_wait(rig->cache, &request, &(canon_lookup){0}, &ref),
        canon_cache_get_or_build(rig->cache, &request, NULL, NULL, NULL, &ref),
        canon_cache_claim(rig->cache, &request, NULL, &ref, NULL),
        canon_cache_put(rig->cache, &request, NULL, NULL),
        canon_cache_put(rig->cache, &request, &unknown_keep, NULL),
        canon_claim_fulfil(NULL, &unknown_keep, NULL),
        canon_cache_invalidate(rig->cache, NULL),
        canon_cache_invalidate_name(rig->cache, (canon_bytes){NULL, 1}),
        canon_cache_invalidate_token(rig->cache, 0),
        canon_cache_clear(NULL),
        canon_cache_set_bounds(NULL, 0, 0),
        canon_cache_trim(rig->cache, &(canon_cache_usage){0}),
        canon_cache_each(rig->cache, NULL, NULL),
        canon_cache_get_stats(rig->cache, &(canon_cache_stats){0}),
        canon_cache_explain(rig->cache, &request, NULL, NULL),
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        assert_int_equal(statuses[i], CANON_INVALID_ARGUMENT);
}

static void test_an_interned_key_follows_each_change_in_two_caches(void **state)
{
    struct rig *rig = *state;
    canon_key fresh = named("K"), key = {0};
    canon_cache *caches[] = {rig_new_cache(rig), rig->cache};
    assert_ok(canon_key_intern(rig->context, &fresh, &key.interned, NULL));
    for (int64_t step = 0; step < 12; step++) {
        if (step == 8) {
            assert_ok(canon_cache_destroy(caches[0]));
            caches[0] = rig_new_cache(rig);
        }
        rig->cache = caches[step % 2];
        canon_result result = make_result(&(struct recipe){.rig = rig, .number = step});
        if (step % 3 == 0)
            assert_ok(canon_cache_invalidate(rig->cache, &fresh));
        else
            assert_ok(canon_cache_put(rig->cache, &fresh, &result, NULL));
        for (int again = 0; again < 4; again++)
            assert_int_equal(get_or_build(rig, key, -2 - step), step % 3 ? step : -2 - step);
        if (step % 3 == 0)
            assert_ok(canon_cache_put(rig->cache, &fresh, &result, NULL));
    }
    assert_ok(canon_cache_destroy(caches[0]));
    canon_string_release(key.interned);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_key_is_built_once_and_then_hit),
        rig_test(test_every_spelling_of_a_key_reaches_one_entry),
        rig_test(test_a_stored_encoding_is_a_key_and_other_strings_are_not),
        rig_test(test_a_builder_reads_the_fields_of_an_interned_key),
        rig_test(test_an_interned_key_follows_each_change_in_two_caches),
        rig_test(test_a_warm_hit_allocates_nothing),
        rig_test(test_get_and_wait_never_build),
        rig_test(test_put_replaces_a_value_that_stays_alive_for_its_holder),
        rig_test(test_a_bad_key_is_refused_with_its_cause),
        rig_test(test_missing_arguments_are_refused),
    };
    return run_on_each_table(tests, COUNT_OF(tests));
}
