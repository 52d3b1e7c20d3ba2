/* What stays in a bounded cache, and what the bound does for memory. */
#include <stdio.h>

#include "base/compiler.h"
#include "cache/rig.h"

#define MEGABYTE UINT64_C(1000000)

#ifdef SANITIZED /* which is fifty times as slow */
#define FRESH_NAMES 100000
#else
#define FRESH_NAMES 1000000
#endif

enum {
    WORKERS = 8
};

static void test_resident_bytes_stay_within_the_bound(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, CANON_UNLIMITED, 256 * MEGABYTE));
    for (int64_t n = 0; n < 315; n++) {
        struct recipe recipe = {.rig = rig, .number = n, .bytes = 43 * MEGABYTE};
        assert_int_equal(take_number(hold(numbered(&n), recipe)), n);
        assert_in_range(stats_of(rig).bytes, 43 * MEGABYTE, 256 * MEGABYTE);
        assert_in_range(rig->live_bytes, 43 * MEGABYTE, 256 * MEGABYTE);
    }
    assert_int_equal(stats_of(rig).evictions, 310);

    struct recipe huge = {.rig = rig, .number = 1, .bytes = UINT64_MAX};
    assert_int_equal(take_number(hold(named("huge"), huge)), 1);
    huge.bytes = 257 * MEGABYTE;
    assert_int_equal(take_number(hold(named("huge"), huge)), 1);
    assert_int_equal(get(rig, named("huge")), ABSENT);
    assert_int_equal(stats_of(rig).entries, 5);

    assert_ok(canon_cache_clear(rig->cache));
    assert_int_equal(stats_of(rig).bytes, 0);
    assert_int_equal(rig->live_bytes, 0);
}

static void test_keys_count_towards_the_bytes(void **state)
{
    struct rig *rig = *state;
    static int64_t large[10000];
    assert_ok(canon_cache_set_bounds(rig->cache, 0, 3 * sizeof large));
    for (large[0] = 0; large[0] < 10; large[0]++)
        get_or_build(rig, (canon_key){.bytes = {(const char *)large, sizeof large}}, 1);
    assert_int_equal(stats_of(rig).entries, 2);
}

static void test_bounds_change_while_running(void **state)
{
    struct rig *rig = *state;
    fill(rig, 0, 70000);
    assert_int_equal(stats_of(rig).entries, 65536);
    assert_ok(canon_cache_set_bounds(rig->cache, CANON_UNLIMITED, CANON_UNLIMITED));
    fill(rig, 70000, 1000);
    assert_int_equal(stats_of(rig).entries, 66536);
    assert_ok(canon_cache_set_bounds(rig->cache, 10, 0));
    assert_int_equal(rig->made - rig->destroyed, 10);
    trim(rig);
    assert_in_range(rig->fixture->ledger.live_bytes, 0, 200000);
    assert_ok(canon_cache_set_bounds(rig->cache, 0, CANON_ZERO_BOUND));
    assert_int_equal(get_or_build(rig, named("k"), 1), 1);
    assert_int_equal(stats_of(rig).entries, 0);
}

static void test_an_exempt_value_is_never_evicted(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 3, 0));
    canon_ref_release(hold(named("stateful"), (struct recipe){.rig = rig, .keep = CANON_KEEP_ALWAYS}));
    fill(rig, 0, 100);
    assert_int_equal(stats_of(rig).entries, 3);
    assert_ok(canon_cache_set_bounds(rig->cache, CANON_ZERO_BOUND, 0));
    assert_int_equal(get(rig, named("stateful")), 0);
}

/* With enough of them that each shard has some. */
static void test_exempt_values_past_the_bound_leave_no_room_until_they_are_within_it(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 8000, 0));
    for (int64_t n = 0; n < 9000; n++)
        assert_ok(put(numbered(&n), (struct recipe){.rig = rig, .keep = CANON_KEEP_ALWAYS}));
    for (int64_t n = 0; n < 500; n++) {
        canon_key key = numbered(&n);
        assert_ok(canon_cache_invalidate(rig->cache, &key));
    }
    fill(rig, 0, 100);
    assert_int_equal(stats_of(rig).entries, 8500);

    for (int64_t n = 500; n < 1100; n++) {
        canon_key key = numbered(&n);
        assert_ok(canon_cache_invalidate(rig->cache, &key));
    }
    fill(rig, 0, 200);
    assert_int_equal(stats_of(rig).entries, 8000);
}

static void test_a_scan_does_not_flush_what_is_in_use(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 100, 0));
    fill(rig, 0, 50);
    fill(rig, 0, 50);
    fill(rig, 1000, 5000);
    for (int64_t n = 0; n < 50; n++)
        assert_int_equal(get(rig, numbered(&n)), n);
}

static void test_dear_values_outlast_cheap_ones(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 100, 0));
    for (int64_t n = 0; n < 500; n++)
        for (int use = 0; use < 2; use++)
            canon_ref_release(
                hold(numbered(&n), (struct recipe){.rig = rig, .number = n, .cost = n % 10 == 9 ? 100 : 1}));
    for (int64_t n = 0; n < 300; n++)
        assert_int_equal(get(rig, numbered(&n)), n % 10 == 9 ? n : ABSENT);
}

struct worker {
    struct rig *rig;
    int64_t first, count, wrong;
};

/* By interned keys, whose strings the entries keep. */
static void *use_fresh_names(void *argument)
{
    struct worker *worker = argument;
    for (int64_t n = worker->first; n < worker->first + worker->count; n++) {
        char name[32];
        (void)snprintf(name, sizeof name, "function_%07d", (int)n);
        canon_key key = named(name), prepared = {0};
        canon_key_intern(worker->rig->context, &key, &prepared.interned, NULL);
        for (int use = 0; use < 2; use++)
            worker->wrong += get_or_build(worker->rig, prepared, n) != n;
        canon_string_release(prepared.interned);
    }
    return NULL;
}

static size_t live_bytes_after(struct rig *rig, int64_t first, int64_t count)
{
    struct worker workers[WORKERS];
    pthread_t threads[WORKERS];
    for (int64_t i = 0; i < WORKERS; i++) {
        workers[i] = (struct worker){rig, first + i * count / WORKERS, count / WORKERS, 0};
        threads[i] = start_thread(use_fresh_names, &workers[i]);
    }
    for (int64_t i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    for (int64_t i = 0; i < WORKERS; i++)
        assert_int_equal(workers[i].wrong, 0);
    trim(rig);
    assert_ok(canon_context_trim(rig->context));
    return rig->fixture->ledger.live_bytes;
}

static void test_endless_fresh_names_give_flat_memory(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 1000, 0));
    size_t early = live_bytes_after(rig, 0, FRESH_NAMES / 10);
    assert_in_range(live_bytes_after(rig, FRESH_NAMES / 10, FRESH_NAMES - FRESH_NAMES / 10),
                    early - early / 50, early + early / 50);
    assert_int_equal(canon_string_count(rig->context), 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_resident_bytes_stay_within_the_bound),
        rig_test(test_keys_count_towards_the_bytes),
        rig_test(test_bounds_change_while_running),
        rig_test(test_an_exempt_value_is_never_evicted),
        rig_test(test_a_scan_does_not_flush_what_is_in_use),
        rig_test(test_dear_values_outlast_cheap_ones),
        rig_test(test_exempt_values_past_the_bound_leave_no_room_until_they_are_within_it),
        rig_test(test_endless_fresh_names_give_flat_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
