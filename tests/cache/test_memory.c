/* What a cache really takes from its allocator, against its bound on bytes. */
#include <string.h>

#include "base/compiler.h"
#include "cache/rig.h"
#include "support/data.h"

enum form {
    BARE,
    NAMED,
    INTERNED,
    FORMS
};

static canon_status build_nothing(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user, (void)key, (void)result, (void)error;
    return CANON_OK;
}

/* The host releases an interned key at once, so that only the entry keeps it. */
static void use_key(struct rig *rig, canon_cache *cache, enum form form, int64_t number, size_t size)
{
    static char bytes[64 << 10];
    memcpy(bytes, &number, sizeof number);
    canon_key key = {.name = canon_text(form == BARE ? "" : "op"), .bytes = {bytes, size}};
    canon_string *interned = NULL;
    if (form == INTERNED) {
        assert_ok(canon_key_intern(rig->context, &key, &interned, NULL));
        key = (canon_key){.interned = interned};
    }
    canon_ref *ref = NULL;
    assert_ok(canon_cache_get_or_build(cache, &key, build_nothing, NULL, NULL, &ref));
    canon_ref_release(ref);
    canon_string_release(interned);
}

static canon_cache *new_cache(struct rig *rig, uint64_t max_entries, uint64_t max_bytes)
{
    canon_cache_options options = {
        .size = sizeof options, .max_entries = max_entries, .max_bytes = max_bytes};
    canon_cache *cache = NULL;
    assert_ok(canon_context_trim(rig->context));
    assert_ok(canon_cache_create(rig->context, &options, &cache));
    return cache;
}

/* Turns the cache over. Gives the most that it took at any moment, in hundredths of its bound. */
static size_t peak_percent(struct rig *rig, uint64_t max_bytes, enum form form, size_t key_size)
{
    struct ledger *ledger = &rig->fixture->ledger;
    assert_ok(canon_context_trim(rig->context));
    size_t before = ledger->live_bytes;
    ledger->peak_bytes = before;
    canon_cache *cache = new_cache(rig, CANON_UNLIMITED, max_bytes);
    canon_cache_stats stats = {.size = sizeof stats};
    for (int64_t number = 0; stats.evictions <= (max_bytes < 4 << 20 ? 2 : 1) * stats.entries; number++) {
        use_key(rig, cache, form, number, key_size);
        if (number % 64 == 0)
            assert_ok(canon_cache_get_stats(cache, &stats));
    }
    assert_ok(canon_cache_destroy(cache));
    return ((ledger->peak_bytes - before) * 100 + max_bytes - 1) / max_bytes;
}

static void test_small_values_take_at_most_three_tenths_more_than_the_bound(void **state)
{
    /* Tables come in powers of two, so the bounds do not. */
    static const uint64_t kibibytes[] = {64, 90, 128, 200, 256, 400, 700, 1024, 2048};
    for (enum form form = 0; form < FORMS; form++)
        for (size_t i = 0; i < COUNT(kibibytes); i++)
            for (size_t key_size = 8; key_size <= 48; key_size += 40)
                assert_in_range(peak_percent(*state, kibibytes[i] << 10, form, key_size), 50, 130);
}

static void test_so_do_those_of_a_large_cache(void **state)
{
    for (enum form form = 0; form < FORMS; form++)
        assert_in_range(peak_percent(*state, 16 << 20, form, form == BARE ? 8 : 48), 50, 130);
}

static void test_the_bound_charges_a_large_interned_key(void **state)
{
    assert_in_range(peak_percent(*state, 4 << 20, INTERNED, 16 << 10), 50, 125);
}

static size_t settled_bytes(struct rig *rig, uint64_t max_entries, uint64_t max_bytes, int64_t entries_before)
{
    canon_cache *cache = new_cache(rig, CANON_UNLIMITED, CANON_UNLIMITED);
    for (int64_t number = 0; number < entries_before; number++)
        use_key(rig, cache, BARE, number, 8);
    if (entries_before) /* a first eviction, so that the ghosts have the old size */
        assert_ok(canon_cache_evict(cache, 1));
    assert_ok(canon_cache_set_bounds(cache, max_entries, max_bytes));
    for (int64_t number = 0; number < 2000; number++)
        use_key(rig, cache, BARE, -1 - number, 8);
    assert_ok(canon_cache_trim(cache, NULL));
    size_t with_cache = rig->fixture->ledger.live_bytes;
    assert_ok(canon_cache_destroy(cache));
    return with_cache - rig->fixture->ledger.live_bytes;
}

static void test_the_table_and_the_ghosts_shrink_with_the_bound(void **state)
{
    const uint64_t bounds[][2] = {{300, CANON_UNLIMITED}, {CANON_UNLIMITED, 64 << 10}};
    for (size_t i = 0; i < COUNT(bounds); i++) {
        size_t always_low = settled_bytes(*state, bounds[i][0], bounds[i][1], 0);
        assert_in_range(settled_bytes(*state, bounds[i][0], bounds[i][1], 40000), 1, always_low * 3 / 2);
    }
}

struct crowd {
    canon_cache *cache;
    struct ledger *ledger;
    struct barrier start;
    _Atomic int64_t threads;
    _Atomic size_t most_bytes;
};

static void *miss_and_measure(void *argument)
{
    struct crowd *crowd = argument;
    int64_t first = crowd->threads++ << 32;
    barrier_wait(&crowd->start);
    for (int64_t number = first; number < first + 1000; number++) {
        canon_ref_release(
            canon_cache_get_or_build_bytes(crowd->cache, &number, sizeof number, build_nothing, NULL, NULL)
                .ref);
        size_t bytes = crowd->ledger->live_bytes, most = crowd->most_bytes;
        while (bytes > most && !atomic_compare_exchange_weak(&crowd->most_bytes, &most, bytes)) {
        }
    }
    return NULL;
}

static void hit_once(void *cache)
{
    canon_ref_release(canon_cache_try_bytes(cache, "K", 1).ref);
}

static void test_so_do_they_on_sixty_four_threads_with_others_frozen_in_hits(void **state)
{
    enum {
        BOUND = 1 << 20
    };
    struct rig *rig = *state;
    const char *const points[] = {"index_reading", "ref_taking", "ref_published", "cache_hit_taken"};
    struct held_call frozen[COUNT(points)];
    pthread_t threads[64];
    size_t before = rig->fixture->ledger.live_bytes;
    struct crowd crowd = {
        new_cache(rig, CANON_UNLIMITED, BOUND), &rig->fixture->ledger, {.threads = COUNT(threads)}, 0, 0};
    canon_ref_release(canon_cache_get_or_build_bytes(crowd.cache, "K", 1, build_nothing, NULL, NULL).ref);
    for (size_t i = 0; i < COUNT(points); i++)
        held_start(&frozen[i], points[i], hit_once, crowd.cache);
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(miss_and_measure, &crowd);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT(points); i++)
        held_finish(&frozen[i]);
    assert_ok(canon_cache_destroy(crowd.cache));
    assert_in_range(crowd.most_bytes - before, BOUND / 2, BOUND * 13 / 10);
}

int main(void)
{
#ifdef THREAD_SANITIZER
    return 77; /* skipped: there is one thread, and it would take half a minute */
#endif
    const struct CMUnitTest tests[] = {
        rig_test(test_small_values_take_at_most_three_tenths_more_than_the_bound),
        rig_test(test_so_do_those_of_a_large_cache),
        rig_test(test_the_bound_charges_a_large_interned_key),
        rig_test(test_the_table_and_the_ghosts_shrink_with_the_bound),
        rig_test(test_so_do_they_on_sixty_four_threads_with_others_frozen_in_hits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
