/* What a call's cost must not depend on. Cost is counted in steps: the pause points that the call passes. */
#include "cache/rig.h"
#include "reclaim/ref.h"
#include "support/data.h"

enum {
    BOUND = 4000,
    MISSES = 2000,
    MANY_THREADS = 300
};

static long fresh_keys = 1000000;

static long steps_of_misses(struct rig *rig, const char *point)
{
    count_passes(point);
    fill(rig, fresh_keys, MISSES);
    fresh_keys += MISSES;
    return passes();
}

/* Fills the cache, and gives the steps of evicting misses with nothing else going on. */
static long plain_steps(struct rig *rig, const char *point)
{
    assert_ok(canon_cache_set_bounds(rig->cache, BOUND, 0));
    fill(rig, 0, 2 * BOUND);
    return steps_of_misses(rig, point);
}

struct crowd {
    struct rig *rig;
    size_t count;
    pthread_t threads[MANY_THREADS];
    struct gate arrived[MANY_THREADS], dismissed;
    _Atomic size_t arrivals;
};

static void *look_up_and_sleep(void *argument)
{
    struct crowd *crowd = argument;
    get(crowd->rig, named("absent"));
    gate_open(&crowd->arrived[crowd->arrivals++]);
    gate_wait(&crowd->dismissed);
    return NULL;
}

static void gather(struct crowd *crowd, struct rig *rig, size_t count)
{
    *crowd = (struct crowd){.rig = rig, .count = count};
    for (size_t i = 0; i < count; i++)
        crowd->threads[i] = start_thread(look_up_and_sleep, crowd);
    for (size_t i = 0; i < count; i++)
        gate_wait(&crowd->arrived[i]);
}

static void dismiss(struct crowd *crowd)
{
    gate_open(&crowd->dismissed);
    for (size_t i = 0; i < crowd->count; i++)
        pthread_join(crowd->threads[i], NULL);
}

static size_t bytes_of_a_new_cache(struct rig *rig)
{
    canon_cache *usual = rig->cache;
    size_t before = rig->fixture->ledger.live_bytes;
    rig->cache = rig_new_cache(rig);
    get_or_build(rig, named("K"), 1);
    get(rig, named("K"));
    size_t bytes = rig->fixture->ledger.live_bytes - before;
    assert_ok(canon_cache_destroy(rig->cache));
    rig->cache = usual;
    return bytes;
}

static void test_a_miss_and_a_new_cache_do_not_pay_for_threads_that_sleep_or_have_ended(void **state)
{
    struct rig *rig = *state;
    struct crowd crowd;
    long plain = plain_steps(rig, "scan_reading_thread");
    size_t bytes = bytes_of_a_new_cache(rig);
    gather(&crowd, rig, MANY_THREADS);
    long asleep = steps_of_misses(rig, "scan_reading_thread");
    dismiss(&crowd);
    assert_in_range(asleep, plain, 2 * MISSES);
    assert_in_range(steps_of_misses(rig, "scan_reading_thread"), 1, plain + plain / 8);
    assert_int_equal(bytes_of_a_new_cache(rig), bytes);
}

static void test_a_miss_does_not_pay_for_references_held_elsewhere(void **state)
{
    enum {
        REFERENCES = 20000
    };
    struct rig *rig = *state;
    static canon_ref *refs[REFERENCES];
    long plain = plain_steps(rig, "scan_reading_thread");
    canon_cache *own = rig->cache, *other = rig->cache = rig_new_cache(rig);
    for (long i = 0; i < REFERENCES; i++)
        refs[i] = hold(numbered(&(long){i % 1000}), (struct recipe){.rig = rig});
    rig->cache = own;
    assert_in_range(steps_of_misses(rig, "scan_reading_thread"), 1, plain + plain / 8);

    for (long i = 0; i < REFERENCES; i++)
        canon_ref_release(refs[i]);
    assert_ok(canon_cache_destroy(other));
}

static void test_a_miss_does_not_pay_for_held_values_that_were_dropped(void **state)
{
    enum {
        HELD = 10000
    };
    struct rig *rig = *state;
    static canon_ref *refs[HELD];
    long plain = plain_steps(rig, "scan_hazards_read");
    for (long i = 0; i < HELD; i++) {
        fill(rig, -1 - i, i % 2);
        refs[i] = hold(numbered(&(long){-1 - i}), (struct recipe){.rig = rig});
    }
    assert_int_equal(canon_cache_evict(rig->cache, CANON_UNLIMITED), CANON_BUSY);
    assert_int_equal(trim(rig).awaiting, HELD);
    assert_in_range(plain_steps(rig, "scan_hazards_read"), 1, plain + plain / 8);
    for (long i = 0; i < HELD; i++)
        canon_ref_release(refs[i]);
}

static void test_no_miss_does_unbounded_queue_work(void **state)
{
    enum {
        ENTRIES = 60000
    };
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, ENTRIES, 0));
    for (int pass = 0; pass < 2; pass++)
        fill(rig, 0, ENTRIES);
    long most = 0;
    for (long number = ENTRIES; number < ENTRIES + 200; number++) {
        count_passes("policy_locked_moving");
        fill(rig, number, 1);
        most = passes() > most ? passes() : most;
    }
    assert_in_range(most, 1, 1024);
}

/* The steps of a warm hit, which must neither lock nor allocate. */
static long steps_of_a_hit(struct rig *rig, canon_key key)
{
    for (int i = 0; i < 3; i++)
        get(rig, key);
    size_t allocations = rig->fixture->ledger.allocations;
    count_passes(NULL);
    canon_ref *ref = NULL;
    canon_cache_get(rig->cache, &key, &ref);
    long steps = passes();
    bool by_hazard = ref && hazard_own(this_thread->at_hand) == (uintptr_t)ref;
    canon_ref_release(ref);
    return by_hazard && rig->fixture->ledger.allocations == allocations ? steps : -1;
}

struct late_hit {
    struct rig *rig;
    canon_key key;
    long steps;
};

static void *hit_late(void *argument)
{
    struct late_hit *hit = argument;
    hit->steps = steps_of_a_hit(hit->rig, hit->key);
    return NULL;
}

static void test_a_hit_is_the_same_on_any_thread_and_whatever_that_holds(void **state)
{
    struct rig *rig = *state;
    canon_key keys[] = {named("K"), {.bytes = {"bare", 4}}, {.interned = NULL}};
    canon_ref *refs[100];
    struct crowd crowd;
    assert_ok(canon_key_intern(rig->context, &keys[0], &keys[2].interned, NULL));
    fill(rig, 0, COUNT(refs));
    gather(&crowd, rig, 99);
    for (size_t k = 0; k < COUNT(keys); k++) {
        get_or_build(rig, keys[k], 1);
        long plain = steps_of_a_hit(rig, keys[k]);
        assert_in_range(plain, 1, 8);
        struct late_hit hit = {rig, keys[k], 0};
        pthread_join(start_thread(hit_late, &hit), NULL);
        assert_int_equal(hit.steps, plain);
        for (long i = 0; i < (long)COUNT(refs); i++) {
            refs[i] = hold(numbered(&i), (struct recipe){.rig = rig});
            assert_int_equal(steps_of_a_hit(rig, keys[k]), plain);
        }
        for (size_t i = 0; i < COUNT(refs); i++)
            canon_ref_release(refs[i]);
    }
    dismiss(&crowd);
    canon_string_release(keys[2].interned);
}

static long steps_of_invalidating(struct rig *rig, int way, bool building)
{
    fill(rig, 0, 2000);
    canon_claim *claim = building ? claim_key(rig, named("unrelated"), NULL) : NULL;
    count_passes(NULL);
    if (way == 0)
        assert_ok(canon_cache_invalidate_name(rig->cache, canon_text("absent")));
    else if (way == 1)
        assert_ok(canon_cache_invalidate_token(rig->cache, canon_token_new()));
    else
        assert_ok(canon_cache_invalidate_all(rig->cache));
    long steps = passes();
    canon_claim_abandon(claim);
    return steps;
}

static void test_bulk_invalidation_costs_the_same_during_a_build(void **state)
{
    for (int way = 0; way < 3; way++) {
        long idle = steps_of_invalidating(*state, way, false);
        assert_in_range(steps_of_invalidating(*state, way, true), 1, idle + idle / 4);
    }
}

/* Each value holds the one before it. */
static long steps_to_clear_a_chain(struct rig *rig, long length)
{
    for (long number = 0; number < length; number++) {
        canon_ref *ref = hold(numbered(&number), (struct recipe){.rig = rig});
        if (number)
            ((struct value *)canon_ref_value(ref))->holds =
                hold(numbered(&(long){number - 1}), (struct recipe){.rig = rig});
        canon_ref_release(ref);
    }
    count_passes(NULL);
    assert_ok(canon_cache_clear(rig->cache));
    assert_int_equal(alive(rig), 0);
    return passes();
}

static void test_clearing_a_chain_of_values_is_linear(void **state)
{
    long few = steps_to_clear_a_chain(*state, 500);
    assert_in_range(steps_to_clear_a_chain(*state, 8000), 8000, 16 * few * 5 / 4);
}

static long steps_to_destroy_caches(struct rig *rig, size_t count)
{
    static canon_cache *caches[1600];
    for (size_t i = 0; i < count; i++)
        caches[i] = rig_new_cache(rig);
    count_passes(NULL);
    for (size_t i = 0; i < count; i++)
        assert_ok(canon_cache_destroy(caches[i]));
    return passes();
}

static void test_destroying_many_caches_is_linear(void **state)
{
    long few = steps_to_destroy_caches(*state, 100);
    assert_in_range(steps_to_destroy_caches(*state, 1600), 1600, 16 * few);
}

struct dominoes {
    struct rig *rig;
    long next;
    int depth, deepest;
};

static void invalidate_next(void *argument)
{
    struct dominoes *dominoes = argument;
    long number = dominoes->next++;
    canon_key key = numbered(&number);
    if (++dominoes->depth > dominoes->deepest)
        dominoes->deepest = dominoes->depth;
    canon_cache_invalidate(dominoes->rig->cache, &key);
    dominoes->depth--;
}

static void test_a_destructor_that_calls_the_cache_does_not_recurse(void **state)
{
    struct rig *rig = *state;
    struct dominoes dominoes = {.rig = rig, .next = 1};
    for (long number = 0; number < 5000; number++) {
        canon_ref *ref = hold(numbered(&number), (struct recipe){.rig = rig});
        struct value *value = canon_ref_value(ref);
        value->then_call = invalidate_next;
        value->argument = &dominoes;
        canon_ref_release(ref);
    }
    canon_key first = numbered(&(long){0});
    assert_ok(canon_cache_invalidate(rig->cache, &first));
    assert_true(alive(rig) == 0 && dominoes.deepest == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_miss_and_a_new_cache_do_not_pay_for_threads_that_sleep_or_have_ended),
        rig_test(test_a_miss_does_not_pay_for_references_held_elsewhere),
        rig_test(test_a_miss_does_not_pay_for_held_values_that_were_dropped),
        rig_test(test_no_miss_does_unbounded_queue_work),
        rig_test(test_a_hit_is_the_same_on_any_thread_and_whatever_that_holds),
        rig_test(test_bulk_invalidation_costs_the_same_during_a_build),
        rig_test(test_clearing_a_chain_of_values_is_linear),
        rig_test(test_destroying_many_caches_is_linear),
        rig_test(test_a_destructor_that_calls_the_cache_does_not_recurse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
