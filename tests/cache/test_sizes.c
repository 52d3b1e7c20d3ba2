/* Sizes that cannot be right. */
#include <stdlib.h>

#include "cache/rig.h"
#include "support/absurd.h"
#include "support/data.h"

static void test_a_struct_of_another_size_is_refused_and_left_alone(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("K");
    canon_claim *claim = claim_key(rig, key, NULL);
    canon_cache *cache = NULL;
    for (int change = -8; change <= 8; change += 16) {
        canon_cache_options options[2] = {{.size = sizeof *options + (size_t)change}};
        canon_result result[2] = {{.size = sizeof *result + (size_t)change}};
        canon_cache_stats stats[2] = {{.size = sizeof *stats + (size_t)change}};
        assert_int_equal(canon_cache_create(rig->context, options, &cache), CANON_INVALID_ARGUMENT);
        assert_int_equal(canon_claim_fulfil(claim, result, NULL), CANON_INVALID_ARGUMENT);
        assert_int_equal(canon_cache_put(rig->cache, &key, result, NULL), CANON_INVALID_ARGUMENT);
        assert_int_equal(canon_cache_get_stats(rig->cache, stats), CANON_INVALID_ARGUMENT);
        assert_int_equal(stats->misses, 0);
    }
    canon_claim_abandon(claim);
}

static void ignore(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                   const canon_error *error)
{
    (void)user, (void)status, (void)ref, (void)claim, (void)error;
}

static void assert_lookups_refuse(struct rig *rig, canon_key key, canon_lookup *lookup)
{
    canon_ref *ref = NULL;
    canon_claim *claim = NULL;
    assert_int_equal(
        canon_cache_get_or_build(rig->cache, &key, follow_recipe, &(struct recipe){.rig = rig}, lookup, &ref),
        CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_cache_wait(rig->cache, &key, lookup, &ref), CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_cache_claim(rig->cache, &key, lookup, &ref, &claim), CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_cache_subscribe(rig->cache, &key, ignore, NULL, lookup, &ref, &claim, NULL),
                     CANON_INVALID_ARGUMENT);
}

static void test_a_wrong_lookup_is_refused_on_a_hit_as_on_a_miss(void **state)
{
    struct rig *rig = *state;
    canon_key keys[] = {named("absent"), named("K"), {.interned = NULL}};
    assert_ok(canon_key_intern(rig->context, &keys[1], &keys[2].interned, NULL));
    assert_true(get_or_build(rig, keys[2], 1) == 1 && get(rig, keys[2]) == 1);
    struct {
        canon_lookup known;
        uint64_t later;
    } newer = {{.size = sizeof newer}, 0};
    for (size_t k = 0; k < COUNT(keys); k++) {
        for (size_t i = 0; i < COUNT(absurd_sizes); i++)
            assert_lookups_refuse(rig, keys[k], &(canon_lookup){.size = absurd_sizes[i]});
        assert_lookups_refuse(rig, keys[k], &(canon_lookup){.size = 0});
        assert_lookups_refuse(rig, keys[k], &(canon_lookup){.size = 1});
        assert_lookups_refuse(rig, keys[k], &(canon_lookup){.size = offsetof(canon_lookup, owner)});
        assert_lookups_refuse(rig, keys[k], &newer.known);
    }
    canon_string_release(keys[2].interned);
}

static void test_every_struct_with_an_absurd_size_is_refused(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("K");
    canon_claim *claim = claim_key(rig, key, NULL);
    canon_owner *owner = new_owner(rig);
    for (size_t i = 0; i <= COUNT(absurd_sizes); i++) {
        size_t size = i < COUNT(absurd_sizes) ? absurd_sizes[i] : 0;
        canon_cache *cache = NULL;
        canon_map *map = NULL;
        canon_context *context = NULL;
        const canon_status statuses[] = {
            canon_context_create(&(canon_context_options){.size = size}, &context),
            canon_map_create(rig->context, &(canon_map_options){.size = size}, &map),
            canon_cache_create(rig->context, &(canon_cache_options){.size = size}, &cache),
            canon_cache_put(rig->cache, &key, &(canon_result){.size = size}, NULL),
            canon_claim_fulfil(claim, &(canon_result){.size = size}, NULL),
            canon_cache_trim(rig->cache, &(canon_cache_usage){.size = size}),
            canon_cache_get_stats(rig->cache, &(canon_cache_stats){.size = size}),
            canon_cache_explain(rig->cache, &key, &(canon_explanation){.size = size}, NULL),
            canon_cache_report(rig->cache, &(canon_event){.size = size}),
            canon_owner_get_usage(owner, &(canon_owner_usage){.size = size})};
        for (size_t call = 0; call < COUNT(statuses); call++)
            assert_int_equal(statuses[call], CANON_INVALID_ARGUMENT);
    }
    canon_claim_abandon(claim);
    assert_ok(canon_owner_destroy(owner));
}

static void test_a_key_of_an_absurd_size_is_refused_unread(void **state)
{
    struct rig *rig = *state;
    fill(rig, 0, 3);
    for (size_t i = 0; i < COUNT(absurd_sizes); i++) {
        canon_bytes bytes = {unreadable(), absurd_sizes[i]};
        canon_key key = {.bytes = bytes};
        canon_ref *ref = NULL;
        canon_claim *claim = NULL;
        canon_status got = CANON_OK, built = CANON_OK;
        assert_null(canon_cache_try_bytes(rig->cache, bytes.data, bytes.size).ref);
        canon_cache_get_bytes(rig->cache, bytes.data, bytes.size, &got);
        canon_cache_get_or_build_bytes(rig->cache, bytes.data, bytes.size, follow_recipe, NULL, &built);
        const canon_status statuses[] = {
            got,
            built,
            status_of(rig, key),
            status_of(rig, (canon_key){.name = bytes}),
            canon_cache_get_or_build(rig->cache, &key, follow_recipe, NULL, NULL, &ref),
            canon_cache_claim(rig->cache, &key, NULL, &ref, &claim),
            canon_cache_subscribe(rig->cache, &key, ignore, NULL, NULL, &ref, &claim, NULL),
            put(key, (struct recipe){.rig = rig}),
            canon_cache_invalidate(rig->cache, &key),
            canon_cache_explain(rig->cache, &key, &(canon_explanation){.size = sizeof(canon_explanation)},
                                NULL)};
        for (size_t call = 0; call < COUNT(statuses); call++)
            assert_int_equal(statuses[call], CANON_LIMIT);
    }
}

/* The first few of the sizes could be real for a text, which has no limit but memory. */
static void test_a_text_or_a_stack_that_no_memory_could_hold_is_refused_unread(void **state)
{
    struct rig *rig = *state;
    canon_map *map = NULL;
    const canon_device *device = NULL, *out = NULL;
    assert_ok(canon_map_create(rig->context, NULL, &map));
    assert_ok(canon_device_parse(rig->context, CANON_DIALECT_PYTHON, canon_text("/gpu:0"), &device, NULL));
    fill(rig, 0, 3);
    for (size_t i = 0; i < COUNT(absurd_sizes); i++) {
        canon_bytes text = {unreadable(), absurd_sizes[i]};
        canon_string *string = NULL;
        canon_ref *ref = NULL;
        canon_found found;
        assert_int_equal(canon_merger_apply_stack(unreadable(), text.size, device, &out), CANON_LIMIT);
        assert_int_equal(canon_device_parse(rig->context, CANON_DIALECT_RUNTIME, text, &out, NULL),
                         CANON_LIMIT);
        if (text.size <= (size_t)1 << 32)
            continue;
        assert_int_equal(canon_intern(rig->context, text, &string), CANON_LIMIT);
        assert_int_equal(canon_string_find(rig->context, text, &ref), CANON_LIMIT);
        assert_int_equal(canon_map_get_text(map, text, &found), CANON_LIMIT);
        assert_int_equal(canon_cache_invalidate_name(rig->cache, text), CANON_LIMIT);
    }
    assert_ok(canon_map_destroy(map));
}

static void test_an_absurd_count_of_bytes_does_not_wrap_the_accounts(void **state)
{
    struct rig *rig = *state;
    canon_name_count *names = calloc(CANON_TOP_NAMES, sizeof *names);
    canon_claim *claim = claim_key(rig, named("claimed"), NULL);
    for (size_t i = 0; i < COUNT(absurd_sizes); i++) {
        fill(rig, 0, 3);
        uint64_t bytes = stats_of(rig).bytes;
        assert_in_range(canon_cache_top_names(rig->cache, absurd_sizes[i], names), 1, 2);
        assert_int_equal(canon_claim_reserve(claim, absurd_sizes[i]), CANON_LIMIT);
        assert_ok(put(named("K"), (struct recipe){.rig = rig, .bytes = absurd_sizes[i]}));
        canon_ref *ref = hold(named("K"), (struct recipe){.rig = rig});
        assert_ok(canon_cache_resize_value(rig->cache, ref, absurd_sizes[i]));
        canon_ref_release(ref);
        trim(rig);
        assert_true(stats_of(rig).bytes == bytes && stats_of(rig).awaiting_bytes == 0 && alive(rig) == 3);
        assert_int_equal(canon_cache_evict(rig->cache, absurd_sizes[i]), CANON_BUSY);
        assert_int_equal(alive(rig), 0);
    }
    canon_claim_abandon(claim);
    free(names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_struct_of_another_size_is_refused_and_left_alone),
        rig_test(test_a_wrong_lookup_is_refused_on_a_hit_as_on_a_miss),
        rig_test(test_every_struct_with_an_absurd_size_is_refused),
        rig_test(test_a_key_of_an_absurd_size_is_refused_unread),
        rig_test(test_a_text_or_a_stack_that_no_memory_could_hold_is_refused_unread),
        rig_test(test_an_absurd_count_of_bytes_does_not_wrap_the_accounts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
