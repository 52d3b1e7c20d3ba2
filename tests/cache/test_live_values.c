/* The bound on the values that are alive, whatever other threads do; and the shards that share it. */
#include <sched.h>

#include "base/testing.h"
#include "cache/rig.h"
#include "support/data.h"

static canon_status note_alive(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct recipe *recipe = user;
    recipe->number = alive(recipe->rig);
    return follow_recipe(recipe, key, result, error);
}

/* Builds fresh keys, and gives the most values that were alive when one of the builders started. */
static int64_t most_alive_at_a_build(struct rig *rig, int64_t first, int64_t count)
{
    int64_t most = 0;
    for (int64_t number = first; number < first + count; number++) {
        canon_key key = numbered(&number);
        canon_ref *ref = NULL;
        struct recipe recipe = {.rig = rig};
        canon_cache_get_or_build(rig->cache, &key, note_alive, &recipe, NULL, &ref);
        canon_ref_release(ref);
        most = recipe.number > most ? recipe.number : most;
    }
    return most;
}

static int64_t with_sixteenth(int64_t bound)
{
    return bound + bound / 16;
}

static void read_first(void *rig)
{
    get(rig, numbered(&(int64_t){0}));
}

static void test_a_reader_frozen_at_any_point_keeps_one_value_at_most(void **state)
{
    static const struct {
        const char *point;
        int64_t keeps;
    } stops[] = {{"index_bookmarking", 0},
                 {"index_reading", 0},
                 {"ref_taking", 0},
                 {"ref_published", 1},
                 {"cache_hit_taken", 1}};
    struct rig *rig = *state;
    for (int64_t bound = 10; bound <= 100; bound *= 10)
        for (size_t i = 0; i < COUNT(stops); i++) {
            struct held_call reader;
            assert_ok(canon_cache_clear(rig->cache));
            assert_ok(canon_cache_set_bounds(rig->cache, (uint64_t)bound, 0));
            fill(rig, 0, bound);
            held_start(&reader, stops[i].point, read_first, rig);
            int64_t most = most_alive_at_a_build(rig, 1000, 3 * bound);
            held_finish(&reader);
            assert_in_range(most, bound, with_sixteenth(bound) + stops[i].keeps);
        }
}

static void *fill_until_stopped(void *rig)
{
    for (int64_t number = 1000; number < 2000; number++)
        put(numbered(&number), (struct recipe){.rig = rig}); /* which, unlike a build, holds no value */
    return NULL;
}

static void test_a_thread_frozen_in_a_destructor_keeps_only_that_value(void **state)
{
    struct rig *rig = *state;
    for (int64_t bound = 10; bound <= 160; bound *= 4) {
        struct stop stop = {0};
        assert_ok(canon_cache_clear(rig->cache));
        assert_ok(canon_cache_set_bounds(rig->cache, (uint64_t)bound, 0));
        stop_destructor(hold(named("slow"), (struct recipe){.rig = rig}), &stop);
        pthread_t thread = start_thread(fill_until_stopped, rig);
        gate_wait(&stop.reached);
        int64_t most = most_alive_at_a_build(rig, 5000, 3 * bound);
        gate_open(&stop.resume);
        pthread_join(thread, NULL);
        assert_in_range(most, bound, with_sixteenth(bound) + 1);
    }
}

static void test_values_that_were_released_are_destroyed_before_the_next_builder_starts(void **state)
{
    struct rig *rig = *state;
    canon_ref *refs[40];
    assert_ok(canon_cache_set_bounds(rig->cache, 10, 0));
    for (int by_hit = 0; by_hit < 2; by_hit++) {
        for (int64_t number = 0; number < (int64_t)COUNT(refs); number++) {
            if (by_hit)
                fill(rig, number, 1);
            refs[number] = hold(numbered(&number), (struct recipe){.rig = rig});
        }
        assert_in_range(alive(rig), COUNT(refs), COUNT(refs) + 10);
        for (size_t i = 0; i < COUNT(refs); i++)
            canon_ref_release(refs[i]);
        assert_int_equal(most_alive_at_a_build(rig, 100 + by_hit, 1), 10);
    }
}

static void test_a_value_that_is_evicted_while_held_is_not_built_again(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("kernel");
    assert_ok(canon_cache_set_bounds(rig->cache, 10, 0));
    canon_ref *ref = hold(key, (struct recipe){.rig = rig, .number = 1});
    for (int64_t round = 1; round <= 5; round++) {
        assert_int_equal(canon_cache_evict(rig->cache, CANON_UNLIMITED), CANON_BUSY);
        assert_int_equal(stats_of(rig).entries, 0);
        fill(rig, 100 * round, 100);
        canon_ref_release(hold(key, (struct recipe){.rig = rig, .number = 2}));
        canon_ref *again = hold(key, (struct recipe){.rig = rig, .number = 2}); /* by a hazard, this time */
        assert_int_equal(take_number(ref), 1);
        ref = again;
        assert_int_equal(stats_of(rig).entries, 10);
    }
    assert_int_equal(canon_cache_evict(rig->cache, CANON_UNLIMITED), CANON_BUSY);
    assert_ok(canon_cache_invalidate(rig->cache, &key));
    assert_int_equal(get_or_build(rig, key, 3), 3);
    assert_int_equal(take_number(ref), 1);
}

static bool turn_over(void *user, const canon_key *key, void *value)
{
    struct rig *rig = user;
    int64_t number = ((struct value *)value)->number;
    assert_in_range(most_alive_at_a_build(rig, 1000, 400), 100, with_sixteenth(100) + 1);
    assert_memory_equal(key->bytes.data, &number, sizeof number);
    assert_int_equal(((struct value *)value)->number, number);
    return false;
}

static void test_iteration_holds_only_what_it_is_visiting(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 100, 0));
    fill(rig, 0, 100);
    assert_ok(canon_cache_each(rig->cache, turn_over, rig));
    assert_int_equal(rig->made, 500);
}

enum {
    CROWD = 64,
    CROWD_BOUND = 256
};

struct crowd {
    struct rig *rig;
    _Atomic int64_t seeds, excesses;
    struct gate go;
};

static void *hit_and_miss(void *argument)
{
    struct crowd *crowd = argument;
    int64_t own = ++crowd->seeds;
    uint64_t seed = (uint64_t)own;
    gate_wait(&crowd->go);
    for (int64_t i = 0; i < (testing.constant_hash ? 10 : 100); i++) {
        canon_ref *ref = hold(numbered(&(int64_t){random_below(&seed, CROWD_BOUND / 4)}),
                              (struct recipe){.rig = crowd->rig});
        if (i % 8 == 0)
            sched_yield();
        canon_ref_release(ref);
        /* A call that is under way counts once; so does the value that it has just built and holds. */
        crowd->excesses +=
            most_alive_at_a_build(crowd->rig, 1000 * own + i, 1) > with_sixteenth(CROWD_BOUND) + 2 * CROWD;
    }
    return NULL;
}

static void test_the_bound_holds_with_far_more_threads_than_cores(void **state)
{
    struct crowd crowd = {.rig = *state};
    pthread_t threads[CROWD];
    assert_ok(canon_cache_set_bounds(crowd.rig->cache, CROWD_BOUND, 0));
    for (size_t i = 0; i < CROWD; i++)
        threads[i] = start_thread(hit_and_miss, &crowd);
    gate_open(&crowd.go);
    for (size_t i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(crowd.excesses, 0);
    assert_int_equal(stats_of(crowd.rig).entries, CROWD_BOUND);
}

static void test_bounds_and_held_values_survive_growing_and_shrinking(void **state)
{
    struct rig *rig = *state;
    int64_t large = testing.smallest_table ? 100 : 9000;
    canon_ref *refs[40];
    for (int64_t round = 0; round < 2; round++) {
        assert_ok(canon_cache_set_bounds(rig->cache, 1, 0));
        for (int64_t i = 0; i < (int64_t)COUNT(refs); i++) {
            fill(rig, -1 - i, i % 2); /* so that some are held by hazards, and some by counts */
            refs[i] = hold(numbered(&(int64_t){-1 - i}), (struct recipe){.rig = rig, .number = -1 - i});
        }

        assert_ok(canon_cache_set_bounds(rig->cache, (uint64_t)large, 0));
        for (int64_t number = 0; number < large + large / 4; number++) {
            fill(rig, number, 1);
            if (number % (large / 50) == 0)
                assert_in_range(stats_of(rig).entries, number < large ? number + 1 : large - large / 16,
                                large);
            assert_in_range(alive(rig), 1, with_sixteenth(large) + (int64_t)COUNT(refs) + 1);
        }

        for (uint64_t bound = (uint64_t)large / 2; bound; bound /= 7) {
            int64_t made = rig->made;
            assert_ok(canon_cache_set_bounds(rig->cache, bound, 0));
            assert_int_equal(stats_of(rig).entries, bound);
            for (int64_t i = 0; i < (int64_t)COUNT(refs); i += 3)
                assert_int_equal(get_or_build(rig, numbered(&(int64_t){-1 - i}), 0), -1 - i);
            assert_true(rig->made == made && stats_of(rig).entries <= bound);
            assert_int_equal(trim(rig).held, COUNT(refs));
        }
        for (size_t i = 0; i < COUNT(refs); i++)
            canon_ref_release(refs[i]);
        assert_ok(canon_cache_clear(rig->cache));
        assert_true(alive(rig) == 0 && stats_of(rig).bytes == 0 && stats_of(rig).awaiting_bytes == 0);
    }
}

static void build_late(void *rig)
{
    get_or_build(rig, named("late"), 7);
}

static void test_a_build_that_sleeps_while_the_cache_fills_is_kept_within_the_bound(void **state)
{
    struct rig *rig = *state;
    struct held_call builder;
    assert_ok(canon_cache_set_bounds(rig->cache, 40, 0));
    held_start(&builder, "cache_locking", build_late, rig);
    fill(rig, 0, 100);
    held_finish(&builder);
    assert_int_equal(get(rig, named("late")), 7);
    assert_int_equal(stats_of(rig).entries, 40);
}

static void test_a_cache_that_only_hits_destroys_a_replaced_value_soon_after_its_release(void **state)
{
    struct rig *rig = *state;
    for (int by_hit = 0; by_hit < 2; by_hit++) {
        fill(rig, 0, by_hit);
        canon_ref *request = hold(numbered(&(int64_t){0}), (struct recipe){.rig = rig});
        assert_ok(put(numbered(&(int64_t){0}), (struct recipe){.rig = rig}));
        canon_ref_release(request);
        for (int hits = 0; hits < 10000 && alive(rig) > 1; hits++)
            read_first(rig);
        assert_int_equal(alive(rig), 1);
    }
}

static void test_and_the_evicted_values_that_were_waiting_for_a_scan(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 128, 0));
    fill(rig, 1, 200);
    for (int hits = 0; hits < 20000 && (hits == 0 || alive(rig) > 128); hits++)
        fill(rig, 0, 1);
    assert_int_equal(alive(rig), 128);
}

static void release_owner(void *owner)
{
    canon_owner_release(owner);
}

static void test_a_lookup_runs_only_a_few_destructors_of_anothers_unloading(void **state)
{
    struct rig *rig = *state;
    struct held_call unloader;
    canon_owner *owner = new_owner(rig);
    assert_ok(canon_cache_set_bounds(rig->cache, 512, 0));
    for (int64_t number = 0; number < 500; number++)
        builds(number, (struct recipe){.rig = rig, .owner = owner});
    held_start(&unloader, "cache_destroying", release_owner, owner);
    assert_int_equal(status_of(rig, named("other")), CANON_NOT_FOUND);
    assert_int_equal(get_or_build(rig, named("other"), 1), 1);
    for (int hits = 0; hits < 4096; hits++)
        get(rig, named("other"));
    int64_t destroyed = rig->destroyed;
    held_finish(&unloader);
    assert_in_range(destroyed, 0, 32);
    assert_int_equal(rig->destroyed, 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_reader_frozen_at_any_point_keeps_one_value_at_most),
        rig_test(test_a_thread_frozen_in_a_destructor_keeps_only_that_value),
        rig_test(test_values_that_were_released_are_destroyed_before_the_next_builder_starts),
        rig_test(test_a_value_that_is_evicted_while_held_is_not_built_again),
        rig_test(test_iteration_holds_only_what_it_is_visiting),
        rig_test(test_the_bound_holds_with_far_more_threads_than_cores),
        rig_test(test_bounds_and_held_values_survive_growing_and_shrinking),
        rig_test(test_a_build_that_sleeps_while_the_cache_fills_is_kept_within_the_bound),
        rig_test(test_a_cache_that_only_hits_destroys_a_replaced_value_soon_after_its_release),
        rig_test(test_and_the_evicted_values_that_were_waiting_for_a_scan),
        rig_test(test_a_lookup_runs_only_a_few_destructors_of_anothers_unloading),
    };
    return run_on_each_table(tests, COUNT(tests));
}
