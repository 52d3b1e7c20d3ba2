/* Threads that miss together: shared builds, failures, claims and cycles. */
#include "base/compiler.h"
#include "cache/rig.h"

enum {
    CROWD = 32,
    WAITERS = 8
};

static void start_waiters(struct rig *rig, const char *name, struct lookup **waiters)
{
    for (int64_t i = 0; i < WAITERS; i++)
        waiters[i] = start_waiter(named(name), (struct recipe){.rig = rig, .number = 100 + i});
}

static canon_claim *claim(struct rig *rig, canon_key key)
{
    canon_ref *ref = NULL;
    canon_claim *claimed = NULL;
    assert_ok(canon_cache_claim(rig->cache, &key, NULL, &ref, &claimed));
    assert_null(ref);
    return claimed;
}

struct runner {
    struct recipe recipe;
    struct barrier *barrier;
    struct gate stopped; /* in the builder, or waiting for it */
    pthread_t thread;
    canon_ref *ref;
};

static void *run_for_cold_key(void *argument)
{
    struct runner *runner = argument;
    hold_at("cache_sleeping", &runner->stopped, NULL);
    barrier_wait(runner->barrier);
    runner->ref = hold(named("cold"), runner->recipe);
    return NULL;
}

static void test_a_stampede_builds_once_and_holds_up_no_other_key(void **state)
{
    struct rig *rig = *state;
    struct runner runners[CROWD];
    struct gate proceed = {0};
    struct barrier barrier = {.threads = CROWD};
    get_or_build(rig, named("warm"), 1);
    for (int64_t i = 0; i < CROWD; i++) {
        runners[i] = (struct runner){
            .recipe = {.rig = rig, .number = i, .entered = &runners[i].stopped, .proceed = &proceed},
            .barrier = &barrier};
        runners[i].thread = start_thread(run_for_cold_key, &runners[i]);
    }
    for (int64_t i = 0; i < CROWD; i++)
        gate_wait(&runners[i].stopped);

    assert_int_equal(get(rig, named("warm")), 1);
    assert_int_equal(get_or_build(rig, named("other"), 2), 2);
    gate_open(&proceed);
    for (int64_t i = 0; i < CROWD; i++) {
        pthread_join(runners[i].thread, NULL);
        assert_ptr_equal(canon_ref_value(runners[i].ref), canon_ref_value(runners[0].ref));
    }
    for (int64_t i = 0; i < CROWD; i++)
        canon_ref_release(runners[i].ref);
    assert_int_equal(rig->made, 3);
    assert_int_equal(stats_of(rig).waits, CROWD - 1);
}

static void assert_failed_by_recipe(struct lookup lookup, canon_outcome outcome)
{
    assert_int_equal(lookup.status, CANON_UNSUPPORTED);
    assert_int_equal(lookup.outcome, outcome);
    assert_int_equal(lookup.error.code, 42);
    assert_string_equal(lookup.error.message, "the recipe says to fail");
}

static void test_a_failure_reaches_every_waiter_and_is_not_kept(void **state)
{
    struct rig *rig = *state;
    struct lookup *waiters[WAITERS];
    struct lookup *builder =
        start_held_build(named("k"), (struct recipe){.rig = rig, .number = 42, .failure = CANON_UNSUPPORTED});
    start_waiters(rig, "k", waiters);

    assert_failed_by_recipe(finish(builder), CANON_OUTCOME_BUILT);
    for (int i = 0; i < WAITERS; i++)
        assert_failed_by_recipe(finish(waiters[i]), CANON_OUTCOME_WAITED);
    assert_int_equal(stats_of(rig).entries, 0);
    assert_int_equal(stats_of(rig).failures, 1);
    assert_int_equal(get_or_build(rig, named("k"), 2), 2);
}

static void test_after_an_abandoned_claim_one_waiter_builds(void **state)
{
    struct rig *rig = *state;
    struct lookup *waiters[WAITERS];
    canon_claim *claimed = claim(rig, named("k"));
    start_waiters(rig, "k", waiters);
    canon_claim_abandon(claimed);

    int builders = 0;
    for (int i = 0; i < WAITERS; i++) {
        struct lookup waiter = finish(waiters[i]);
        builders += waiter.outcome == CANON_OUTCOME_BUILT;
        assert_ok(waiter.status);
        assert_int_equal(waiter.number, get(rig, named("k")));
    }
    assert_int_equal(builders, 1);
    assert_int_equal(rig->made, 1);
}

static void test_a_failed_claim_fails_its_waiters(void **state)
{
    struct rig *rig = *state;
    canon_claim *claimed = claim(rig, named("k"));
    struct lookup *waiter = start_waiter(named("k"), (struct recipe){.rig = rig});
    canon_claim_fail(claimed, CANON_OK, NULL);
    struct lookup ended = finish(waiter);
    assert_int_equal(ended.status, CANON_BUILD_FAILED);
    assert_string_equal(ended.error.message, canon_status_text(CANON_BUILD_FAILED));
}

static void test_waiters_share_a_value_that_is_not_kept(void **state)
{
    struct rig *rig = *state;
    struct lookup *builder =
        start_held_build(named("k"), (struct recipe){.rig = rig, .number = 1, .keep = CANON_KEEP_NEVER});
    struct lookup *waiter = start_waiter(named("k"), (struct recipe){.rig = rig, .number = 2});
    assert_int_equal(finish(builder).number, 1);
    assert_int_equal(finish(waiter).number, 1);
    assert_int_equal(get(rig, named("k")), ABSENT);
    assert_int_equal(rig->causes[CANON_CAUSE_NOT_KEPT], 1);
}

static void test_a_lookup_need_not_wait_for_a_claim(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("k");
    canon_claim *claimed = claim(rig, key), *second = NULL;
    canon_lookup at_once = {.size = sizeof at_once, .timeout_ns = CANON_NO_WAIT};
    canon_lookup briefly = {.size = sizeof briefly, .timeout_ns = 1000};
    canon_ref *ref = NULL;
    assert_int_equal(canon_cache_get(rig->cache, &key, &ref), CANON_BUSY);
    assert_int_equal(canon_cache_claim(rig->cache, &key, &at_once, &ref, &second), CANON_BUSY);
    assert_null(second);
    assert_int_equal(canon_cache_wait(rig->cache, &key, &briefly, &ref), CANON_TIMED_OUT);

    canon_result result = make_result(&(struct recipe){.rig = rig, .number = 5});
    assert_ok(canon_claim_fulfil(claimed, &result, &ref));
    assert_int_equal(take_number(ref), 5);
    assert_ok(canon_cache_claim(rig->cache, &key, &at_once, &ref, &second));
    assert_null(second);
    assert_int_equal(take_number(ref), 5);
}

struct handover {
    struct gate claimer_waits;
    canon_claim *claim;
    canon_result result;
};

static void *fulfil_later(void *argument)
{
    struct handover *handover = argument;
    gate_wait(&handover->claimer_waits);
    canon_claim_fulfil(handover->claim, &handover->result, NULL);
    return NULL;
}

static void test_a_claimer_may_wait_for_its_own_claim(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("k");
    struct handover handover = {.claim = claim(rig, key),
                                .result = make_result(&(struct recipe){.rig = rig, .number = 5})};
    pthread_t thread = start_thread(fulfil_later, &handover);
    canon_ref *ref = NULL;
    hold_at("cache_sleeping", &handover.claimer_waits, NULL);
    assert_ok(canon_cache_wait(rig->cache, &key, NULL, &ref));
    assert_int_equal(take_number(ref), 5);
    pthread_join(thread, NULL);
}

/* A build that needs another. */
struct step {
    struct rig *rig;
    canon_cache *cache;
    int64_t number;
    struct step *needs;
    struct gate entered;
    bool meets; /* it goes on only once the build that it needs has begun */
    canon_status status;
};

static canon_status take_step(struct step *step);

static canon_status build_step(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct step *step = user;
    (void)key;
    (void)error;
    gate_open(&step->entered);
    if (step->meets)
        gate_wait(&step->needs->entered);
    canon_status status = step->needs ? take_step(step->needs) : CANON_OK;
    if (status == CANON_OK)
        *result = make_result(&(struct recipe){.rig = step->rig, .number = step->number});
    return status;
}

static canon_status take_step(struct step *step)
{
    canon_key key = numbered(&step->number);
    canon_ref *ref = NULL;
    canon_status status = canon_cache_get_or_build(step->cache, &key, build_step, step, NULL, &ref);
    canon_ref_release(ref);
    return status;
}

static void *run_step(void *step)
{
    ((struct step *)step)->status = take_step(step);
    return NULL;
}

static void test_builds_nest_a_hundred_deep(void **state)
{
    struct rig *rig = *state;
    struct step steps[101];
    for (int64_t n = 0; n <= 100; n++)
        steps[n] =
            (struct step){.rig = rig, .cache = rig->cache, .number = n, .needs = n ? &steps[n - 1] : NULL};
    assert_ok(take_step(&steps[100]));
    assert_int_equal(stats_of(rig).entries, 101);
}

static void test_a_build_that_needs_itself_is_a_cycle(void **state)
{
    struct rig *rig = *state;
    struct step a = {.rig = rig, .cache = rig->cache, .needs = &a};
    assert_int_equal(take_step(&a), CANON_CYCLE);
    a.needs = NULL;
    assert_ok(take_step(&a));
}

static void test_a_long_ring_of_builds_is_not_gone_round_again_and_again(void **state)
{
    struct rig *rig = *state;
    struct step steps[100];
    for (size_t n = 0; n < COUNT_OF(steps); n++)
        steps[n] = (struct step){.rig = rig,
                                 .cache = rig->cache,
                                 .number = (int64_t)n,
                                 .needs = &steps[(n + 1) % COUNT_OF(steps)]};
    for (uint64_t round = 1; round <= 2; round++) {
        assert_int_equal(take_step(&steps[0]), CANON_CYCLE);
        assert_int_equal(stats_of(rig).failures, round * (COUNT_OF(steps) + CANON_MAX_SELF_NESTING));
    }
}

static void cross_builds(struct rig *rig, canon_cache *second_cache)
{
    struct step a = {.rig = rig, .cache = rig->cache, .number = 1, .meets = true};
    struct step b = {.rig = rig, .cache = second_cache, .number = 2, .meets = true, .needs = &a};
    a.needs = &b;
    pthread_t thread = start_thread(run_step, &b);
    run_step(&a);
    pthread_join(thread, NULL);
    assert_int_equal(a.status, CANON_CYCLE);
    assert_int_equal(b.status, CANON_CYCLE);
}

static void test_builds_that_need_each_other_both_return(void **state)
{
    struct rig *rig = *state;
    canon_cache *second = rig_new_cache(rig);
    cross_builds(rig, rig->cache);
    cross_builds(rig, second);
    assert_ok(canon_cache_destroy(second));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_stampede_builds_once_and_holds_up_no_other_key),
        rig_test(test_a_failure_reaches_every_waiter_and_is_not_kept),
        rig_test(test_after_an_abandoned_claim_one_waiter_builds),
        rig_test(test_a_failed_claim_fails_its_waiters),
        rig_test(test_waiters_share_a_value_that_is_not_kept),
        rig_test(test_a_lookup_need_not_wait_for_a_claim),
        rig_test(test_a_claimer_may_wait_for_its_own_claim),
        rig_test(test_builds_nest_a_hundred_deep),
        rig_test(test_a_build_that_needs_itself_is_a_cycle),
        rig_test(test_a_long_ring_of_builds_is_not_gone_round_again_and_again),
        rig_test(test_builds_that_need_each_other_both_return),
    };
    return run_on_each_table(tests, COUNT_OF(tests));
}
