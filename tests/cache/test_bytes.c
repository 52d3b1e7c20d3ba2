/* The calls that take only bytes, and their agreement with every other way of writing the same key. */
#include "cache/rig.h"
#include "support/data.h"

static const size_t sizes[] = {0, 1, 7, 8, 16, 17, 48, 64, 65, 127, 128, 129, 256, 5000, 100000};
static char bytes[100001];

enum spelling {
    BYTES_CALL,
    KEY,
    EMPTY_OPTIONS,
    INTERNED,
    INTERNED_PLUS_BYTES,
    SPELLINGS
};

static int64_t take_found(canon_found found)
{
    assert_ptr_equal(found.value, found.ref ? canon_ref_value(found.ref) : NULL);
    return take_number(found.ref);
}

static int64_t look_up(struct rig *rig, enum spelling spelling, canon_bytes data, int64_t number)
{
    struct recipe recipe = {.rig = rig, .number = number};
    if (spelling == BYTES_CALL)
        return take_found(
            canon_cache_get_or_build_bytes(rig->cache, data.data, data.size, follow_recipe, &recipe, NULL));
    canon_key_options options = {.size = sizeof options};
    canon_key key = {.bytes = data, .options = spelling == EMPTY_OPTIONS ? &options : NULL};
    canon_string *interned = NULL;
    if (spelling >= INTERNED) {
        assert_ok(
            canon_key_intern(rig->context, spelling == INTERNED ? &key : &(canon_key){0}, &interned, NULL));
        key = (canon_key){.interned = interned, .bytes = spelling == INTERNED ? (canon_bytes){0} : data};
    }
    int64_t found = take_number(hold(key, recipe));
    assert_int_equal(get(rig, key), found);
    canon_string_release(interned);
    return found;
}

static void test_whichever_spelling_builds_every_other_hits(void **state)
{
    struct rig *rig = *state;
    for (enum spelling first = 0; first < SPELLINGS; first++) {
        for (size_t i = 0; i < COUNT(sizes); i++) {
            canon_bytes data = {bytes + first % 2,
                                sizes[i]}; /* all zero, so only the size tells them apart */
            assert_int_equal(look_up(rig, first, data, (int64_t)i), i);
            for (enum spelling other = 0; other < SPELLINGS; other++)
                assert_int_equal(look_up(rig, other, (canon_bytes){bytes, sizes[i]}, 1000), i);
            assert_int_equal(take_found(canon_cache_try_bytes(rig->cache, bytes, sizes[i])), i);
        }
        assert_int_equal(stats_of(rig).misses, (first + 1) * COUNT(sizes));
        for (size_t i = 0; i < COUNT(sizes); i++)
            assert_ok(canon_cache_invalidate(rig->cache, &(canon_key){.bytes = {bytes, sizes[i]}}));
        assert_int_equal(alive(rig), 0);
    }
}

static void test_every_byte_counts_and_so_does_a_name(void **state)
{
    struct rig *rig = *state;
    for (size_t i = 0; sizes[i] <= 256; i++) {
        assert_ok(put((canon_key){.bytes = {bytes, sizes[i]}}, (struct recipe){.rig = rig}));
        for (size_t at = 0; at < sizes[i]; at++) {
            bytes[at] = 1;
            int64_t by_bytes = take_found(canon_cache_get_bytes(rig->cache, bytes, sizes[i], NULL));
            bytes[at] = 0;
            assert_int_equal(by_bytes, ABSENT);
        }
        assert_int_equal(get(rig, (canon_key){.name = canon_text("f"), .bytes = {bytes, sizes[i]}}), ABSENT);
    }
    assert_ok(put(named("name"), (struct recipe){.rig = rig}));
    assert_null(canon_cache_get_bytes(rig->cache, "name", 4, NULL).ref);
}

static bool is_the_request(const canon_key *key)
{
    return !key->name.size && !key->interned && same_bytes(key->bytes, canon_text("request"));
}

static canon_status build_request(void *recipe, const canon_key *key, canon_result *result,
                                  canon_error *error)
{
    return is_the_request(key) ? follow_recipe(recipe, key, result, error) : CANON_MALFORMED;
}

static bool count_requests(void *count, const canon_key *key, void *value)
{
    (void)value;
    *(int *)count += is_the_request(key);
    return true;
}

static void test_the_bytes_calls_give_the_statuses_of_the_others(void **state)
{
    struct rig *rig = *state;
    canon_status status = CANON_OK;
    struct recipe recipe = {.rig = rig, .number = 1, .failure = CANON_UNSUPPORTED, .ttl_ns = 10};
    assert_int_equal(take_found(canon_cache_get_bytes(rig->cache, "request", 7, &status)), ABSENT);
    assert_int_equal(status, CANON_NOT_FOUND);
    canon_claim *claim = claim_key(rig, (canon_key){.bytes = canon_text("request")}, NULL);
    assert_true(is_the_request(canon_claim_key(claim)));
    assert_true(!canon_cache_get_bytes(rig->cache, "request", 7, &status).ref && status == CANON_BUSY);
    assert_null(canon_cache_try_bytes(rig->cache, "request", 7).ref);
    canon_claim_abandon(claim);

    canon_found found =
        canon_cache_get_or_build_bytes(rig->cache, "request", 7, build_request, &recipe, &status);
    assert_true(!found.value && !found.ref && status == CANON_UNSUPPORTED);
    found = canon_cache_try_bytes(rig->cache, "request", 7);
    assert_true(!found.value && !found.ref);
    assert_true(!canon_cache_get_bytes(rig->cache, "request", 7, &status).value &&
                status == CANON_UNSUPPORTED);
    assert_int_equal(stats_of(rig).misses, 5);

    rig->now_ns = 10;
    recipe.failure = CANON_OK;
    for (int i = 0; i < 2; i++) {
        status = CANON_BUSY;
        found = canon_cache_get_or_build_bytes(rig->cache, "request", 7, build_request, &recipe, &status);
        assert_true(take_found(found) == 1 && status == CANON_OK && rig->made == 1);
    }
    int count = 0;
    assert_ok(canon_cache_each(rig->cache, count_requests, &count));
    assert_int_equal(count, 1);
}

static void test_missing_arguments_are_refused(void **state)
{
    struct rig *rig = *state;
    canon_status statuses[3] = {CANON_OK};
    assert_ok(put((canon_key){.bytes = {"x", 1}}, (struct recipe){.rig = rig}));
    assert_null(canon_cache_get_bytes(NULL, "x", 1, &statuses[0]).ref);
    assert_null(canon_cache_get_bytes(rig->cache, NULL, 1, &statuses[1]).ref);
    assert_null(canon_cache_get_or_build_bytes(rig->cache, "x", 1, NULL, NULL, &statuses[2]).ref);
    for (size_t i = 0; i < COUNT(statuses); i++)
        assert_int_equal(statuses[i], CANON_INVALID_ARGUMENT);
    assert_null(canon_cache_try_bytes(NULL, "x", 1).ref);
    assert_null(canon_cache_try_bytes(rig->cache, NULL, 1).ref);
    assert_int_equal(look_up(rig, BYTES_CALL, (canon_bytes){NULL, 0}, 5), 5);
    assert_int_equal(look_up(rig, BYTES_CALL, (canon_bytes){"", 0}, 6), 5);
}

static void *try_first(void *rig)
{
    return canon_cache_try_bytes(((struct rig *)rig)->cache, "x", 1).ref;
}

static void test_a_try_hits_as_the_first_call_of_a_thread(void **state)
{
    void *ref = NULL;
    assert_ok(put((canon_key){.bytes = {"x", 1}}, (struct recipe){.rig = *state, .number = 3}));
    pthread_join(start_thread(try_first, *state), &ref);
    assert_int_equal(take_number(ref), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_whichever_spelling_builds_every_other_hits),
        rig_test(test_every_byte_counts_and_so_does_a_name),
        rig_test(test_the_bytes_calls_give_the_statuses_of_the_others),
        rig_test(test_missing_arguments_are_refused),
        rig_test(test_a_try_hits_as_the_first_call_of_a_thread),
    };
    return run_on_each_table(tests, COUNT(tests));
}
