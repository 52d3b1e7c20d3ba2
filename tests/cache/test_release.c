/* Giving up a cache or an owner that is still in use. Whatever lets go last frees it. */
#include "base/testing.h"
#include "cache/rig.h"
#include "support/data.h"

static void release_cache(void *argument)
{
    struct rig *rig = argument;
    canon_cache *cache = rig->cache;
    rig->cache = NULL;
    canon_cache_release(cache);
}

static void renew(struct rig *rig)
{
    rig->caches_freed = 0;
    rig->cache = rig_new_cache(rig);
}

#define assert_freed(rig) assert_true((rig)->caches_freed == 1 && (rig)->alive_when_freed == 0)
#define assert_not_freed(rig) assert_int_equal((rig)->caches_freed, 0)

static void test_a_cache_that_is_not_in_use_is_freed_at_once(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 100, 0));
    fill(rig, 0, 150);
    canon_ref *ref = hold(named("dropped"), (struct recipe){.rig = rig});
    invalidate_key(rig, named("dropped"));
    canon_ref_release(ref); /* it waits in the inbox */
    release_cache(rig);
    assert_freed(rig);
    canon_cache_release(NULL);
    canon_owner_release(NULL);
    renew(rig);
    assert_ok(canon_cache_destroy(rig->cache));
    rig->cache = NULL;
    assert_freed(rig);
}

static void test_each_last_release_runs_its_destructor_and_the_last_of_all_frees(void **state)
{
    struct rig *rig = *state;
    canon_ref *refs[20];
    for (int64_t i = 0; i < (int64_t)COUNT(refs); i++) {
        fill(rig, i, i % 2); /* so that some are held by hazards, and some by counts */
        refs[i] = hold(numbered(&i), (struct recipe){.rig = rig, .number = i});
    }
    release_cache(rig);
    canon_ref *copy = canon_ref_duplicate(refs[0]);
    canon_ref_release(refs[0]);
    refs[0] = copy;
    for (size_t i = 0; i < COUNT(refs); i++) {
        assert_not_freed(rig);
        assert_int_equal(alive(rig), COUNT(refs) - i);
        assert_int_equal(take_number(refs[i]), i);
    }
    assert_freed(rig);
}

static void hit_and_release(void *rig)
{
    get(rig, named("K"));
}

static void test_the_last_release_may_be_of_a_hazard_on_another_thread(void **state)
{
    struct rig *rig = *state;
    struct held_call holder;
    get_or_build(rig, named("K"), 1);
    held_start(&holder, "ref_clearing", hit_and_release, rig);
    release_cache(rig);
    assert_true(rig->caches_freed == 0 && alive(rig) == 1);
    held_finish(&holder);
    assert_freed(rig);
}

static void release_ref(void *ref)
{
    canon_ref_release(ref);
}

static void test_a_release_that_is_under_way_finds_the_cache_given_up(void **state)
{
    struct rig *rig = *state;
    struct held_call holder;
    canon_ref *ref = hold(named("K"), (struct recipe){.rig = rig});
    invalidate_key(rig, named("K"));
    held_start(&holder, "ref_returning", release_ref, ref);
    release_cache(rig);
    assert_not_freed(rig);
    held_finish(&holder);
    assert_freed(rig);
}

static void test_a_reference_may_be_released_at_any_step_of_giving_up(void **state)
{
    struct rig *rig = *state;
    const char *const points[] = {"cache_locking",   "cache_locked_dropped", "scan_requesting",
                                  "scan_fencing",    "scan_hazards_read",    "cache_unlocked",
                                  "cache_destroying"};
    for (size_t i = 0; i < COUNT(points); i++) {
        struct held_call releaser;
        if (i > 0)
            renew(rig);
        fill(rig, 0, 2);
        canon_ref *ref = hold(numbered(&(int64_t){0}), (struct recipe){.rig = rig});
        held_start(&releaser, points[i], release_cache, rig);
        canon_ref_release(ref);
        held_finish(&releaser);
        assert_freed(rig);
    }
}

static void test_the_end_of_a_claim_frees(void **state)
{
    struct rig *rig = *state;
    for (int way = 0; way < 4; way++) {
        if (way > 0)
            renew(rig);
        canon_ref *ref = NULL;
        canon_claim *claim = claim_key(rig, named("K"), NULL);
        assert_ok(canon_claim_reserve(claim, 1000));
        release_cache(rig);
        assert_not_freed(rig);
        if (way < 2) {
            canon_result result = make_result(&(struct recipe){.rig = rig, .number = 1});
            assert_ok(canon_claim_fulfil(claim, &result, way ? &ref : NULL));
        } else {
            canon_claim_fail_for(claim, way == 2 ? CANON_UNSUPPORTED : CANON_CANCELLED, NULL, 100);
        }
        assert_int_equal(rig->caches_freed, way != 1);
        assert_int_equal(take_number(ref), way == 1 ? 1 : ABSENT);
        assert_freed(rig);
    }
}

static void test_a_builder_keeps_the_cache_and_its_waiters_are_turned_away(void **state)
{
    struct rig *rig = *state;
    struct lookup *build = start_held_build(named("K"), (struct recipe){.rig = rig, .number = 1});
    struct lookup *waiter = start_waiter(named("K"), (struct recipe){.rig = rig});
    release_cache(rig);
    assert_int_equal(finish(waiter).status, CANON_CLOSED);
    assert_not_freed(rig);
    assert_int_equal(finish(build).number, 1);
    assert_freed(rig);
}

static void wait_for_key(void *rig)
{
    get_or_build(rig, named("K"), 1);
}

static void test_a_waiter_that_wakes_last_frees(void **state)
{
    struct rig *rig = *state;
    struct held_call waiter;
    canon_claim *claim = claim_key(rig, named("K"), NULL);
    held_start(&waiter, "cache_sleeping", wait_for_key, rig);
    release_cache(rig);
    canon_claim_abandon(claim);
    assert_not_freed(rig);
    held_finish(&waiter);
    assert_freed(rig);
}

static void forget_nothing(void *user, canon_forget what, const canon_key *key)
{
    (void)user, (void)what, (void)key;
}

static void test_a_subscription_an_owner_or_a_tier_may_be_the_last(void **state)
{
    struct rig *rig = *state;
    for (int last = 0; last < 3; last++) {
        if (last > 0)
            renew(rig);
        struct subscriber subscriber;
        canon_tier *tier = NULL;
        canon_owner *owner = new_owner(rig);
        canon_claim *claim = claim_key(rig, named("K"), owner);
        subscribe(rig, named("K"), owner, &subscriber);
        assert_ok(canon_tier_attach(rig->cache, forget_nothing, NULL, &tier));
        release_cache(rig);
        assert_true(subscriber.calls == 1 && subscriber.status == CANON_CLOSED);
        canon_claim_abandon(claim);
        for (int turn = last + 1; turn <= last + 3; turn++) {
            assert_not_freed(rig);
            if (turn % 3 == 0)
                assert_false(canon_subscription_cancel(subscriber.handle));
            else if (turn % 3 == 1)
                canon_owner_release(owner);
            else
                canon_tier_detach(tier);
        }
        assert_freed(rig);
    }
}

static void test_a_destructor_may_give_up_its_own_cache(void **state)
{
    struct rig *rig = *state;
    for (int way = 0; way < 4; way++) {
        if (way > 0)
            renew(rig);
        canon_key key = named("K");
        canon_ref *ref = hold(key, (struct recipe){.rig = rig});
        struct value *value = canon_ref_value(ref);
        value->then_call = release_cache;
        value->argument = rig;
        canon_ref_release(ref);
        fill(rig, 0, 5);
        assert_ok(way == 0   ? canon_cache_invalidate(rig->cache, &key)
                  : way == 1 ? put(key, (struct recipe){.rig = rig})
                  : way == 2 ? canon_cache_set_bounds(rig->cache, CANON_ZERO_BOUND, 0)
                             : canon_cache_clear(rig->cache));
        assert_freed(rig);
    }
}

static canon_status build_and_release(void *rig, const canon_key *key, canon_result *result,
                                      canon_error *error)
{
    release_cache(rig);
    return follow_recipe(&(struct recipe){.rig = rig, .number = 1}, key, result, error);
}

static void test_a_builder_may_give_up_its_own_cache(void **state)
{
    struct rig *rig = *state;
    canon_ref *ref = canon_cache_get_or_build_bytes(rig->cache, "K", 1, build_and_release, rig, NULL).ref;
    assert_not_freed(rig);
    assert_int_equal(take_number(ref), 1);
    assert_freed(rig);
}

static int depth, deepest;

static void release_and_measure(void *ref)
{
    if (++depth > deepest)
        deepest = depth;
    canon_ref_release(ref);
    depth--;
}

static void test_a_chain_of_values_goes_with_its_last_release_and_needs_no_stack(void **state)
{
    struct rig *rig = *state;
    canon_ref *chain = NULL;
    deepest = 0;
    for (int64_t number = 0; number < 300; number++) {
        canon_ref *link = hold(numbered(&number), (struct recipe){.rig = rig});
        struct value *value = canon_ref_value(link);
        value->then_call = release_and_measure;
        value->argument = chain;
        chain = link;
    }
    release_cache(rig);
    assert_int_equal(alive(rig), 300);
    canon_ref_release(chain);
    assert_freed(rig);
    assert_int_equal(deepest, 1);
}

static void test_a_value_of_another_cache_may_have_the_last_reference(void **state)
{
    struct rig *rig = *state;
    canon_ref *inner = hold(named("inner"), (struct recipe){.rig = rig});
    release_cache(rig);
    rig->cache = rig_new_cache(rig);
    canon_ref *outer = hold(named("outer"), (struct recipe){.rig = rig});
    ((struct value *)canon_ref_value(outer))->holds = inner;
    canon_ref_release(outer);
    assert_not_freed(rig);
    invalidate_key(rig, named("outer"));
    assert_true(rig->caches_freed == 1 && alive(rig) == 0);
}

static void destroy_context(void *place)
{
    canon_context **context = place;
    if (canon_context_destroy(*context) == CANON_OK)
        *context = NULL;
}

static void test_the_last_callback_may_destroy_the_context(void **state)
{
    struct ledger ledger = {0};
    canon_context *context = NULL;
    canon_cache *cache = NULL;
    canon_ref *ref = NULL;
    canon_key key = named("K"), interned = {0};
    (void)state;
    assert_ok(canon_context_create(&(canon_context_options){.size = sizeof(canon_context_options),
                                                            .allocator = ledger_allocator(&ledger)},
                                   &context));
    assert_ok(canon_cache_create(context,
                                 &(canon_cache_options){.size = sizeof(canon_cache_options),
                                                        .user = &context,
                                                        .freed = destroy_context},
                                 &cache));
    assert_ok(canon_key_intern(context, &key, &interned.interned, NULL));
    assert_ok(canon_cache_put(cache, &interned, &(canon_result){.size = sizeof(canon_result)}, &ref));
    canon_string_release(interned.interned);
    canon_cache_release(cache);
    canon_ref_release(ref);
    assert_true(!context && ledger.live_bytes == 0);
}

static void test_a_released_owner_goes_with_its_last_value_or_build(void **state)
{
    struct rig *rig = *state;
    struct subscriber subscriber;
    canon_owner *owner = new_owner(rig);
    canon_ref *ref = hold(named("held"), (struct recipe){.rig = rig, .number = 1, .owner = owner});
    assert_ok(put(named("unheld"), (struct recipe){.rig = rig, .owner = owner}));
    canon_claim *own = claim_key(rig, named("own"), owner), *other = claim_key(rig, named("other"), NULL);
    subscribe(rig, named("other"), owner, &subscriber);
    canon_owner_release(owner);
    assert_true(alive(rig) == 1 && get(rig, named("held")) == ABSENT && subscriber.status == CANON_CLOSED);
    assert_false(canon_subscription_cancel(subscriber.handle));
    fulfil(other, (struct recipe){.rig = rig, .number = 2});
    fulfil(own, (struct recipe){.rig = rig});
    assert_true(get(rig, named("own")) == ABSENT && get(rig, named("other")) == 2);
    assert_int_equal(canon_cache_destroy(rig->cache), CANON_BUSY);
    assert_int_equal(take_number(ref), 1); /* and then the teardown can destroy the cache */
}

static void release_owner(void *owner)
{
    canon_owner_release(owner);
}

static void test_a_destructor_may_give_up_its_own_owner(void **state)
{
    struct rig *rig = *state;
    canon_owner *owner = new_owner(rig);
    for (int64_t number = 0; number < 10; number++)
        builds(number, (struct recipe){.rig = rig, .owner = owner});
    canon_ref *ref = hold(named("K"), (struct recipe){.rig = rig, .owner = owner});
    struct value *value = canon_ref_value(ref);
    value->then_call = release_owner;
    value->argument = owner;
    canon_ref_release(ref);
    invalidate_key(rig, named("K"));
    assert_int_equal(alive(rig), 0);
}

static void test_a_destructor_that_a_lookup_runs_may_give_up_the_cache(void **state)
{
    struct rig *rig = *state;
    for (int way = 0; way < 4; way++) {
        if (way > 0)
            renew(rig);
        canon_ref *ref = hold(named("K"), (struct recipe){.rig = rig, .ttl_ns = 10});
        struct value *value = canon_ref_value(ref);
        value->then_call = release_cache;
        value->argument = rig;
        if (way % 2) /* it then waits in the inbox, and otherwise expires */
            invalidate_key(rig, named("K"));
        canon_ref_release(ref);
        rig->now_ns += 10;
        canon_key key = named(testing.shards ? "K" : "other"); /* a miss expires only in its own shard */
        assert_int_equal(way < 2 ? get(rig, key) : get_or_build(rig, key, 1), ABSENT);
        assert_freed(rig);
    }
}

static bool visit_and_release(void *rig, const canon_key *key, void *value)
{
    (void)key, (void)value;
    release_cache(rig);
    return true;
}

static void abandon_and_release(void *rig, canon_status status, canon_ref *ref, canon_claim *claim,
                                const canon_error *error)
{
    (void)status, (void)ref, (void)error;
    canon_claim_abandon(claim);
    release_cache(rig);
}

static void test_a_visitor_or_a_subscriber_may_give_up_its_own_cache(void **state)
{
    struct rig *rig = *state;
    fill(rig, 0, 5);
    assert_ok(canon_cache_each(rig->cache, visit_and_release, rig));
    assert_freed(rig);

    renew(rig);
    canon_key key = named("K");
    canon_ref *ref = NULL;
    canon_claim *claim = claim_key(rig, key, NULL), *none = NULL;
    assert_ok(canon_cache_subscribe(rig->cache, &key, abandon_and_release, rig, NULL, &ref, &none, NULL));
    canon_claim_abandon(claim);
    assert_freed(rig);
}

/* The value reaches the inbox only after the lookup has looked there. */
static void test_a_lookup_that_expires_a_parked_value_outlives_its_destructor(void **state)
{
    struct rig *rig = *state;
    struct held_call lookup;
    canon_ref *ref = hold(named("K"), (struct recipe){.rig = rig, .ttl_ns = 10});
    struct value *value = canon_ref_value(ref);
    value->then_call = release_cache;
    value->argument = rig;
    assert_ok(canon_cache_set_bounds(rig->cache, CANON_ZERO_BOUND, 0));
    rig->now_ns += 10;
    held_start(&lookup, "cache_locking", hit_and_release, rig);
    canon_ref_release(ref);
    held_finish(&lookup);
    assert_freed(rig);
}

static void subscribe_to_release(void *argument)
{
    struct rig *rig = argument;
    canon_key key = named("K");
    canon_ref *ref = NULL;
    canon_claim *none = NULL;
    canon_cache_subscribe(rig->cache, &key, abandon_and_release, rig, NULL, &ref, &none, NULL);
}

static void test_a_subscriber_may_give_up_the_cache_before_subscribing_has_returned(void **state)
{
    struct rig *rig = *state;
    struct held_call subscribing;
    canon_claim *claim = claim_key(rig, named("K"), NULL);
    trim(rig);
    held_start(&subscribing, "cache_unlocked", subscribe_to_release, rig);
    assert_true(canon_claim_is_wanted(claim));
    canon_claim_abandon(claim);
    assert_not_freed(rig);
    held_finish(&subscribing);
    assert_freed(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_cache_that_is_not_in_use_is_freed_at_once),
        rig_test(test_each_last_release_runs_its_destructor_and_the_last_of_all_frees),
        rig_test(test_the_last_release_may_be_of_a_hazard_on_another_thread),
        rig_test(test_a_release_that_is_under_way_finds_the_cache_given_up),
        rig_test(test_a_reference_may_be_released_at_any_step_of_giving_up),
        rig_test(test_the_end_of_a_claim_frees),
        rig_test(test_a_builder_keeps_the_cache_and_its_waiters_are_turned_away),
        rig_test(test_a_waiter_that_wakes_last_frees),
        rig_test(test_a_subscription_an_owner_or_a_tier_may_be_the_last),
        rig_test(test_a_destructor_may_give_up_its_own_cache),
        rig_test(test_a_builder_may_give_up_its_own_cache),
        rig_test(test_a_chain_of_values_goes_with_its_last_release_and_needs_no_stack),
        rig_test(test_a_value_of_another_cache_may_have_the_last_reference),
        rig_test(test_the_last_callback_may_destroy_the_context),
        rig_test(test_a_released_owner_goes_with_its_last_value_or_build),
        rig_test(test_a_destructor_may_give_up_its_own_owner),
        rig_test(test_a_destructor_that_a_lookup_runs_may_give_up_the_cache),
        rig_test(test_a_visitor_or_a_subscriber_may_give_up_its_own_cache),
        rig_test(test_a_lookup_that_expires_a_parked_value_outlives_its_destructor),
        rig_test(test_a_subscriber_may_give_up_the_cache_before_subscribing_has_returned),
    };
    return run_on_each_table(tests, COUNT(tests));
}
