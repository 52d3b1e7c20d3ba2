/* Unloading one owner, and closing the whole cache, while other threads are using them. */
#include "cache/rig.h"
#include "support/data.h"

/* A lookup, for held_start(). */
struct call {
    struct recipe recipe;
    canon_status status;
    int64_t number;
};

static void look_up(void *argument)
{
    struct call *call = argument;
    canon_key key = named("K");
    canon_lookup lookup = {.size = sizeof lookup, .owner = call->recipe.owner};
    canon_ref *ref = NULL;
    call->status =
        canon_cache_get_or_build(call->recipe.rig->cache, &key, follow_recipe, &call->recipe, &lookup, &ref);
    call->number = take_number(ref);
}

struct unloading {
    canon_owner *owner;
    canon_status status;
};

static void unload(void *argument)
{
    struct unloading *unloading = argument;
    unloading->status = canon_owner_unload(unloading->owner, 0);
}

static void *unload_on_thread(void *unloading)
{
    unload(unloading);
    return NULL;
}

static void test_unloading_drops_one_owner_and_leaves_the_others(void **state)
{
    struct rig *rig = *state;
    canon_owner *a = new_owner(rig), *b = new_owner(rig);
    for (int64_t number = 0; number < 20; number++)
        assert_ok(
            put(numbered(&number),
                (struct recipe){.rig = rig, .number = number, .bytes = 10000, .owner = number % 4 ? a : b}));
    assert_null(
        hold(named("F"), (struct recipe){.rig = rig, .failure = CANON_LIMIT, .ttl_ns = 9, .owner = a}));
    assert_true(usage_of(a).entries == 16 && usage_of(b).entries == 5 && usage_of(b).bytes / 10000 == 5);
    assert_int_equal(usage_of(a).bytes + usage_of(b).bytes, stats_of(rig).bytes);
    assert_int_equal(take_number(hold(numbered(&(int64_t){1}), (struct recipe){.rig = rig, .owner = b})), 1);
    assert_int_equal(canon_owner_destroy(a), CANON_BUSY);

    assert_ok(canon_owner_unload(a, CANON_NO_WAIT));
    assert_true(rig->causes[CANON_CAUSE_INVALIDATED] == 15 && usage_of(a).bytes == 0);
    assert_int_equal(status_of(rig, named("F")), CANON_NOT_FOUND);
    for (int64_t number = 0; number < 20; number++)
        assert_int_equal(get(rig, numbered(&number)), number % 4 ? ABSENT : number);
    struct call late = {.recipe = {.rig = rig, .owner = a}};
    look_up(&late);
    assert_true(late.status == CANON_CLOSED && rig->made == 20);
    assert_int_equal(put(numbered(&(int64_t){0}), late.recipe), CANON_CLOSED);
    assert_int_equal(get(rig, numbered(&(int64_t){0})), 0);
    assert_ok(canon_owner_destroy(a));

    assert_ok(canon_cache_clear(rig->cache));
    assert_int_equal(canon_cache_destroy(rig->cache), CANON_BUSY);
    assert_ok(canon_owner_destroy(b));
    assert_ok(canon_owner_destroy(NULL));
}

static void test_an_owner_of_another_cache_is_refused(void **state)
{
    struct rig *rig = *state;
    canon_cache *other = rig_new_cache(rig);
    struct call call = {.recipe.rig = rig};
    assert_ok(canon_owner_create(other, &call.recipe.owner));
    look_up(&call);
    assert_int_equal(call.status, CANON_INVALID_ARGUMENT);
    assert_int_equal(put(named("K"), call.recipe), CANON_INVALID_ARGUMENT);
    assert_ok(canon_owner_destroy(call.recipe.owner));
    assert_ok(canon_cache_destroy(other));
}

static void test_unloading_waits_for_a_held_value_even_an_evicted_one(void **state)
{
    struct rig *rig = *state;
    struct unloading unloading = {new_owner(rig), CANON_BUSY};
    struct held_call held;
    canon_ref *ref = hold(named("K"), (struct recipe){.rig = rig, .number = 1, .owner = unloading.owner});
    assert_ok(canon_cache_set_bounds(rig->cache, CANON_ZERO_BOUND, 0));
    assert_int_equal(canon_owner_unload(unloading.owner, CANON_NO_WAIT), CANON_BUSY);
    assert_int_equal(canon_owner_unload(unloading.owner, 1000), CANON_TIMED_OUT);
    assert_true(usage_of(unloading.owner).awaiting == 1 && usage_of(unloading.owner).entries == 0);
    assert_int_equal(get(rig, named("K")), ABSENT);
    held_start(&held, "cache_polling", unload, &unloading);
    assert_int_equal(take_number(ref), 1);
    held_finish(&held);
    assert_true(unloading.status == CANON_OK && rig->destroyed == 1);
    assert_ok(canon_owner_destroy(unloading.owner));
}

static void test_unloading_is_not_over_until_the_last_destructor_has_returned(void **state)
{
    struct rig *rig = *state;
    struct unloading first = {new_owner(rig), CANON_BUSY};
    struct stop stop = {0};
    stop_destructor(hold(named("K"), (struct recipe){.rig = rig, .owner = first.owner}), &stop);
    pthread_t thread = start_thread(unload_on_thread, &first);
    gate_wait(&stop.reached);
    assert_int_equal(canon_owner_unload(first.owner, CANON_NO_WAIT), CANON_BUSY);
    assert_int_equal(canon_owner_destroy(first.owner), CANON_BUSY);
    gate_open(&stop.resume);
    pthread_join(thread, NULL);
    assert_ok(first.status);
    assert_ok(canon_owner_destroy(first.owner));
}

static void test_unloading_in_a_destructor_does_not_wait_for_itself(void **state)
{
    struct rig *rig = *state;
    struct unloading inner = {new_owner(rig), CANON_OK};
    canon_ref *ref = hold(named("K"), (struct recipe){.rig = rig, .owner = inner.owner});
    struct value *value = canon_ref_value(ref);
    value->then_call = unload;
    value->argument = &inner;
    canon_ref_release(ref);
    assert_ok(canon_cache_clear(rig->cache));
    assert_int_equal(inner.status, CANON_BUSY);
    assert_ok(canon_owner_destroy(inner.owner));
}

static void test_a_hit_that_races_an_unload_gets_a_live_value_or_none(void **state)
{
    static const struct {
        const char *point;
        canon_status unloading;
        int64_t number;
    } races[] = {{"ref_taking", CANON_OK, ABSENT},
                 {"ref_published", CANON_BUSY, ABSENT},
                 {"cache_hit_taken", CANON_BUSY, 1}};
    struct rig *rig = *state;
    for (size_t i = 0; i < COUNT(races); i++) {
        struct call hit = {.recipe = {.rig = rig, .number = 1, .owner = new_owner(rig)}};
        struct held_call held;
        assert_ok(put(named("K"), hit.recipe));
        held_start(&held, races[i].point, look_up, &hit);
        assert_int_equal(canon_owner_unload(hit.recipe.owner, CANON_NO_WAIT), races[i].unloading);
        assert_int_equal(alive(rig), races[i].unloading == CANON_BUSY);
        held_finish(&held);
        assert_int_equal(hit.number, races[i].number);
        assert_ok(canon_owner_unload(hit.recipe.owner, CANON_NO_WAIT));
        assert_ok(canon_owner_destroy(hit.recipe.owner));
    }
}

static void test_a_build_that_is_about_to_begin_is_refused_by_an_unload(void **state)
{
    struct rig *rig = *state;
    struct call late = {.recipe = {.rig = rig, .owner = new_owner(rig)}};
    struct held_call held;
    held_start(&held, "cache_locking", look_up, &late);
    assert_int_equal(canon_owner_unload(late.recipe.owner, CANON_NO_WAIT), CANON_BUSY);
    held_finish(&held);
    assert_true(late.status == CANON_CLOSED && rig->made == 0);
    assert_ok(canon_owner_destroy(late.recipe.owner));
}

static void test_unloading_disowns_a_build_and_passes_its_key_to_another_owner(void **state)
{
    struct rig *rig = *state;
    canon_owner *a = new_owner(rig), *b = new_owner(rig);
    struct subscriber of_a, of_b;
    struct lookup *build = start_held_build(named("K"), (struct recipe){.rig = rig, .number = 1, .owner = a});
    struct lookup *waiter = start_waiter(named("K"), (struct recipe){.rig = rig, .owner = a});
    subscribe(rig, named("K"), a, &of_a);
    assert_int_equal(canon_owner_unload(a, CANON_NO_WAIT), CANON_BUSY);
    assert_int_equal(finish(waiter).status, CANON_CLOSED);
    assert_true(of_a.calls == 1 && of_a.status == CANON_CLOSED && usage_of(a).building == 1);
    assert_int_equal(finish(build).number, 1);
    assert_ok(canon_owner_unload(a, CANON_NO_WAIT));
    assert_true(rig->destroyed == 1 && get(rig, named("K")) == ABSENT);
    assert_false(canon_subscription_cancel(of_a.handle));
    assert_ok(canon_owner_destroy(a));

    a = new_owner(rig);
    canon_claim *claim = claim_key(rig, named("K"), a);
    subscribe(rig, named("K"), b, &of_b);
    assert_int_equal(canon_owner_destroy(b), CANON_BUSY);
    assert_int_equal(canon_owner_unload(a, CANON_NO_WAIT), CANON_BUSY);
    assert_int_equal(canon_claim_reserve(claim, 1), CANON_CLOSED);
    canon_claim_abandon(claim);
    fulfil(of_b.claim, (struct recipe){.rig = rig, .number = 2, .owner = a}); /* the lookup's owner wins */
    assert_true(get(rig, named("K")) == 2 && usage_of(b).entries == 1);
    assert_false(canon_subscription_cancel(of_b.handle));

    fulfil(claim_key(rig, named("late"), NULL), (struct recipe){.rig = rig, .owner = a});
    assert_int_equal(get(rig, named("late")), ABSENT);
    assert_ok(canon_owner_unload(b, 0));
    assert_ok(canon_owner_destroy(a));
    assert_ok(canon_owner_destroy(b));
}

static void test_closing_destroys_what_nobody_holds_and_refuses_every_lookup(void **state)
{
    struct rig *rig = *state;
    canon_key interned = {0}, key = named("held");
    assert_ok(canon_key_intern(rig->context, &key, &interned.interned, NULL));
    fill(rig, 0, 20);
    assert_ok(put((canon_key){.bytes = {"b", 1}}, (struct recipe){.rig = rig, .keep = CANON_KEEP_ALWAYS}));
    canon_ref *ref = hold(key, (struct recipe){.rig = rig, .number = 1});
    assert_true(get(rig, interned) == 1 && get(rig, interned) == 1);
    assert_ok(canon_cache_close(rig->cache));
    assert_true(alive(rig) == 1 && rig->causes[CANON_CAUSE_CLEARED] == 21);

    assert_ok(canon_cache_invalidate_all(rig->cache));
    assert_ok(canon_cache_close(rig->cache));
    canon_status status = CANON_OK;
    assert_null(canon_cache_get_bytes(rig->cache, "b", 1, &status).ref);
    assert_int_equal(status, CANON_CLOSED);
    assert_int_equal(status_of(rig, key), CANON_CLOSED);
    assert_int_equal(status_of(rig, interned), CANON_CLOSED);
    assert_int_equal(get_or_build(rig, named("new"), 1), ABSENT);
    assert_int_equal(put(key, (struct recipe){.rig = rig}), CANON_CLOSED);
    assert_int_equal(canon_cache_destroy(rig->cache), CANON_BUSY);
    assert_int_equal(take_number(ref), 1);
    assert_true(trim(rig).awaiting == 0 && alive(rig) == 0);
    canon_string_release(interned.interned);
}

static void test_closing_wakes_waiters_and_disowns_the_build(void **state)
{
    struct rig *rig = *state;
    struct subscriber subscriber;
    struct lookup *build = start_held_build(named("K"), (struct recipe){.rig = rig, .number = 1});
    struct lookup *waiter = start_waiter(named("K"), (struct recipe){.rig = rig});
    canon_claim *claim = claim_key(rig, named("claimed"), NULL);
    subscribe(rig, named("K"), NULL, &subscriber);
    assert_ok(canon_cache_close(rig->cache));
    assert_int_equal(finish(waiter).status, CANON_CLOSED);
    assert_true(subscriber.calls == 1 && subscriber.status == CANON_CLOSED && subscriber.error.message[0]);
    assert_false(canon_subscription_cancel(subscriber.handle));
    assert_int_equal(canon_claim_reserve(claim, 1), CANON_CLOSED);
    assert_int_equal(trim(rig).building, 2);
    fulfil(claim, (struct recipe){.rig = rig});
    assert_int_equal(finish(build).number, 1);
    assert_true(trim(rig).building == 0 && alive(rig) == 0 && stats_of(rig).entries == 0);
}

static void test_a_build_that_is_about_to_begin_is_refused_by_a_close(void **state)
{
    struct rig *rig = *state;
    struct call late = {.recipe.rig = rig};
    struct held_call held;
    held_start(&held, "cache_locking", look_up, &late);
    assert_ok(canon_cache_close(rig->cache));
    held_finish(&held);
    assert_true(late.status == CANON_CLOSED && rig->made == 0);
}

static void release(void *ref)
{
    canon_ref_release(ref);
}

static void test_destroy_is_refused_until_the_last_release_has_let_go_of_the_cache(void **state)
{
    struct rig *rig = *state;
    struct held_call held;
    canon_ref *built = hold(named("K"), (struct recipe){.rig = rig});
    canon_ref *ref = canon_ref_duplicate(built); /* a count, whose release hands the value back */
    canon_ref_release(built);
    assert_ok(canon_cache_close(rig->cache));
    held_start(&held, "ref_returning", release, ref);
    assert_int_equal(canon_cache_destroy(rig->cache), CANON_BUSY);
    held_finish(&held);
}

static void test_unloading_turns_away_those_who_wait_in_its_name_for_anothers_build(void **state)
{
    struct rig *rig = *state;
    struct subscriber own, other;
    struct call sleeper = {.recipe = {.rig = rig, .owner = new_owner(rig)}};
    struct held_call held;
    canon_claim *claim = claim_key(rig, named("K"), NULL);
    subscribe(rig, named("K"), sleeper.recipe.owner, &own);
    subscribe(rig, named("K"), NULL, &other);
    held_start(&held, "cache_sleeping", look_up, &sleeper);
    assert_int_equal(canon_owner_unload(sleeper.recipe.owner, CANON_NO_WAIT), CANON_BUSY);
    assert_true(own.calls == 1 && own.status == CANON_CLOSED && other.calls == 0);
    held_finish(&held);
    assert_int_equal(sleeper.status, CANON_CLOSED);
    assert_ok(canon_owner_unload(sleeper.recipe.owner, CANON_NO_WAIT));
    assert_ok(canon_owner_destroy(sleeper.recipe.owner));
    fulfil(claim, (struct recipe){.rig = rig, .number = 1});
    assert_true(own.calls == 1 && other.number == 1);
    assert_false(canon_subscription_cancel(own.handle) || canon_subscription_cancel(other.handle));
}

static void stop_in_callback(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                             const canon_error *error)
{
    struct stop *stop = user;
    (void)status, (void)ref, (void)claim, (void)error;
    gate_open(&stop->reached);
    gate_wait(&stop->resume);
}

static void *fail_claim(void *claim)
{
    canon_claim_fail(claim, CANON_UNSUPPORTED, NULL);
    return NULL;
}

static void test_unloading_is_not_over_until_the_last_subscriber_has_returned(void **state)
{
    struct rig *rig = *state;
    struct stop stop = {0};
    canon_key key = named("K");
    canon_lookup lookup = {.size = sizeof lookup, .owner = new_owner(rig)};
    canon_claim *claim = claim_key(rig, key, NULL), *none = NULL;
    canon_ref *ref = NULL;
    assert_ok(canon_cache_subscribe(rig->cache, &key, stop_in_callback, &stop, &lookup, &ref, &none, NULL));
    pthread_t thread = start_thread(fail_claim, claim);
    gate_wait(&stop.reached);
    assert_int_equal(canon_owner_unload(lookup.owner, CANON_NO_WAIT), CANON_BUSY);
    hold_at("cache_polling", &stop.resume, NULL);
    assert_ok(canon_owner_unload(lookup.owner, 0));
    pthread_join(thread, NULL);
    assert_ok(canon_owner_destroy(lookup.owner));
}

static void put_key(void *argument)
{
    struct call *call = argument;
    call->status = put((canon_key){.bytes = {"K", 1}}, call->recipe);
}

static void test_a_put_that_races_an_unload_is_refused_or_has_dropped_the_old_value(void **state)
{
    struct rig *rig = *state;
    canon_key key = {.bytes = {"K", 1}};
    for (int is_late = 0; is_late < 2; is_late++) {
        struct call call = {.recipe = {.rig = rig, .number = 2, .owner = new_owner(rig)}};
        struct held_call held;
        assert_ok(put(key, (struct recipe){.rig = rig, .number = 1}));
        held_start(&held, is_late ? "cache_locking" : "cache_unlocked", put_key, &call);
        canon_owner_unload(call.recipe.owner, CANON_NO_WAIT);
        held_finish(&held);
        assert_int_equal(call.status, is_late ? CANON_CLOSED : CANON_OK);
        assert_int_equal(get(rig, key), is_late ? 1 : ABSENT);
        canon_owner_release(call.recipe.owner);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_unloading_drops_one_owner_and_leaves_the_others),
        rig_test(test_an_owner_of_another_cache_is_refused),
        rig_test(test_unloading_waits_for_a_held_value_even_an_evicted_one),
        rig_test(test_unloading_is_not_over_until_the_last_destructor_has_returned),
        rig_test(test_unloading_in_a_destructor_does_not_wait_for_itself),
        rig_test(test_a_hit_that_races_an_unload_gets_a_live_value_or_none),
        rig_test(test_a_build_that_is_about_to_begin_is_refused_by_an_unload),
        rig_test(test_unloading_disowns_a_build_and_passes_its_key_to_another_owner),
        rig_test(test_closing_destroys_what_nobody_holds_and_refuses_every_lookup),
        rig_test(test_closing_wakes_waiters_and_disowns_the_build),
        rig_test(test_a_build_that_is_about_to_begin_is_refused_by_a_close),
        rig_test(test_destroy_is_refused_until_the_last_release_has_let_go_of_the_cache),
        rig_test(test_unloading_turns_away_those_who_wait_in_its_name_for_anothers_build),
        rig_test(test_unloading_is_not_over_until_the_last_subscriber_has_returned),
        rig_test(test_a_put_that_races_an_unload_is_refused_or_has_dropped_the_old_value),
    };
    return run_on_each_table(tests, COUNT(tests));
}
