/* The calls that take bytes read their keys apart from the others, and must do all that a cache does without
 * the code for any other key. So the first test runs in a process that has seen none. */
#include "key/format.h"
#include "support/data.h"

static const size_t sizes[] = {0, 1, 128, 129, 600, 100000};
static _Alignas(uint64_t) char bytes[100000];
static canon_bytes current;
static unsigned told[32], wrong_keys;

static canon_status build(void *size, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)key, (void)error;
    result->value = bytes;
    result->bytes = (uintptr_t)size;
    return CANON_OK;
}

static void watch(void *user, const canon_event *event)
{
    (void)user;
    told[event->kind]++;
    const canon_key *key = event->key;
    wrong_keys += !key || !same_bytes(key->bytes, current) || key->name.size || key->attr_count ||
                  (uintptr_t)key->bytes.data % _Alignof(uint64_t) != 0;
}

static void build_current(canon_cache *cache, uintptr_t value_size)
{
    canon_found found =
        canon_cache_get_or_build_bytes(cache, current.data, current.size, build, (void *)value_size, NULL);
    assert_ptr_equal(found.value, bytes);
    canon_ref_release(found.ref);
}

static void test_events_have_their_keys_where_no_other_key_was_ever_used(void **state)
{
    struct fixture *f = *state;
    canon_cache_options options = {.size = sizeof options, .max_bytes = 1 << 30, .watch = watch};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        canon_cache *cache = NULL;
        assert_ok(canon_cache_create(f->context, &options, &cache));
        current = (canon_bytes){bytes, sizes[i]};
        build_current(cache, (uintptr_t)1 << 31);
        build_current(cache, 1);
        assert_ok(canon_cache_destroy(cache));
    }
    assert_int_equal(told[CANON_EVENT_TOO_LARGE], COUNT(sizes));
    assert_int_equal(told[CANON_EVENT_DROPPED], 2 * COUNT(sizes));
    assert_int_equal(wrong_keys, 0);
}

static void test_both_readers_agree_on_what_they_find_and_what_they_refuse(void **state)
{
    struct fixture *f = *state;
    canon_cache *cache = NULL;
    assert_ok(canon_cache_create(f->context, NULL, &cache));
    canon_ref *ref = NULL;
    for (size_t i = 0; i < COUNT(sizes); i++) {
        current = (canon_bytes){bytes, sizes[i]};
        build_current(cache, 1);
        assert_ok(canon_cache_get(cache, &(canon_key){.bytes = current}, &ref));
        canon_found found = canon_cache_try_bytes(cache, current.data, current.size);
        assert_ptr_equal(found.ref, ref);
        canon_ref_release(found.ref);
        canon_ref_release(ref);
    }
    const canon_bytes refused[] = {{bytes, KEY_LONGEST_RUN + 1}, {NULL, 1}, {NULL, SIZE_MAX}};
    for (size_t i = 0; i < COUNT(refused); i++) {
        canon_status status = CANON_OK;
        assert_null(canon_cache_get_bytes(cache, refused[i].data, refused[i].size, &status).ref);
        assert_int_equal(status, refused[i].data ? CANON_LIMIT : CANON_INVALID_ARGUMENT);
        assert_int_equal(canon_cache_get(cache, &(canon_key){.bytes = refused[i]}, &ref), status);
    }
    assert_ok(canon_cache_destroy(cache));
}

int main(void)
{
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i % 127);
    const struct CMUnitTest tests[] = {
        fixture_test(test_events_have_their_keys_where_no_other_key_was_ever_used),
        fixture_test(test_both_readers_agree_on_what_they_find_and_what_they_refuse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
