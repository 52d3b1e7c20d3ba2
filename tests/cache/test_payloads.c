/* What the host hangs on a value or a failure: a keeper, or a payload. */
#include "cache/rig.h"
#include "support/data.h"

/* Each payload is its own count of destructions. */
static void count_destruction(void *count)
{
    ++*(_Atomic int *)count;
}

static canon_payload counted(_Atomic int *count)
{
    return (canon_payload){(void *)count, count_destruction};
}

struct plan {
    canon_result result;
    canon_status status;
};

static canon_status follow_plan(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    const struct plan *plan = user;
    (void)key, (void)error;
    *result = plan->result;
    return plan->status;
}

/* The rig's destructor would crash on this value. */
static canon_result kept_by(_Atomic int *count)
{
    return (canon_result){.size = sizeof(canon_result), .value = (void *)8, .keeper = counted(count)};
}

static void test_a_keeper_is_destroyed_in_place_of_its_value(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("K");
    for (int way = 0; way < 6; way++) {
        _Atomic int destroyed = 0;
        canon_ref *ref = NULL;
        struct plan plan = {kept_by(&destroyed), CANON_OK};
        plan.result.keep = way < 3 ? CANON_KEEP_EVICTABLE : CANON_KEEP_NEVER;
        assert_ok(way % 3 == 0   ? canon_cache_get_or_build(rig->cache, &key, follow_plan, &plan, NULL, &ref)
                  : way % 3 == 1 ? canon_claim_fulfil(claim_key(rig, key, NULL), &plan.result, &ref)
                                 : canon_cache_put(rig->cache, &key, &plan.result, &ref));
        assert_ptr_equal(canon_ref_value(ref), plan.result.value);
        invalidate_key(rig, key);
        assert_true(trim(rig).awaiting == 1 && destroyed == 0);
        canon_ref_release(ref);
        trim(rig);
        assert_int_equal(destroyed, 1);
    }
}

static void test_the_keeper_of_a_refused_value_stays_with_the_caller(void **state)
{
    struct rig *rig = *state;
    _Atomic int destroyed = 0;
    canon_key key = named("K");
    canon_ref *ref = NULL;
    struct plan plan = {kept_by(&destroyed), CANON_UNSUPPORTED};
    assert_int_equal(canon_cache_get_or_build(rig->cache, &key, follow_plan, &plan, NULL, &ref),
                     CANON_UNSUPPORTED);
    assert_ok(canon_cache_close(rig->cache));
    assert_int_equal(canon_cache_put(rig->cache, &key, &plan.result, NULL), CANON_CLOSED);
    trim(rig);
    assert_int_equal(destroyed, 0);
}

/* The payload that a lookup of a failing key is given, or NULL. */
static canon_ref *payload_of(struct rig *rig, struct plan plan, bool wants_payload)
{
    canon_key key = named("K");
    canon_ref *ref = NULL;
    canon_lookup lookup = {.size = sizeof lookup, .wants_payload = wants_payload};
    assert_int_equal(canon_cache_get_or_build(rig->cache, &key, follow_plan, &plan, &lookup, &ref),
                     CANON_UNSUPPORTED);
    return ref;
}

static struct plan failing_with(_Atomic int *count, uint64_t ttl_ns)
{
    return (struct plan){
        {.size = sizeof(canon_result), .failure_ttl_ns = ttl_ns, .failure_payload = counted(count)},
        CANON_UNSUPPORTED};
}

static void test_a_payload_that_nobody_shares_is_destroyed_inside_the_call(void **state)
{
    struct rig *rig = *state;
    _Atomic int destroyed = 0;
    assert_null(payload_of(rig, failing_with(&destroyed, 0), true));
    assert_int_equal(destroyed, 1);
    canon_claim_fail_with(claim_key(rig, named("K"), NULL), CANON_UNSUPPORTED, NULL, 0, counted(&destroyed));
    assert_int_equal(destroyed, 2);
    canon_claim_fail_with(claim_key(rig, named("K"), NULL), CANON_CANCELLED, NULL, 100, counted(&destroyed));
    assert_int_equal(destroyed, 3);
    canon_claim_fail_with(NULL, CANON_UNSUPPORTED, NULL, 0, counted(&destroyed));
    assert_int_equal(destroyed, 4);
}

static void test_a_builder_that_succeeds_has_no_payload(void **state)
{
    struct rig *rig = *state;
    _Atomic int destroyed = 0;
    canon_key key = named("K");
    canon_ref *ref = NULL;
    struct plan plan = {make_result(&(struct recipe){.rig = rig, .number = 1}), CANON_OK};
    plan.result.failure_payload = counted(&destroyed);
    assert_ok(canon_cache_get_or_build(rig->cache, &key, follow_plan, &plan, NULL, &ref));
    assert_int_equal(take_number(ref), 1);
    invalidate_key(rig, key);
    assert_true(alive(rig) == 0 && destroyed == 0);
}

static void test_a_remembered_payload_goes_to_those_who_ask_and_outlives_its_failure(void **state)
{
    struct rig *rig = *state;
    _Atomic int destroyed = 0, unused = 0;
    assert_null(payload_of(rig, failing_with(&destroyed, 100), true)); /* its own builder has it already */
    canon_ref *later = payload_of(rig, failing_with(&unused, 0), true);
    assert_null(payload_of(rig, failing_with(&unused, 0), false));
    assert_true(canon_ref_value(later) == &destroyed);
    rig->now_ns = 100;
    assert_int_equal(get_or_build(rig, named("K"), 1), 1);
    assert_true(trim(rig).held == 1 && destroyed == 0);
    assert_int_equal(canon_cache_destroy(rig->cache), CANON_BUSY);
    canon_ref_release(later);
    trim(rig);
    assert_true(destroyed == 1 && unused == 0);
}

static void test_a_failure_without_a_payload_gives_none(void **state)
{
    struct plan plan = {{.size = sizeof(canon_result), .failure_ttl_ns = 100}, CANON_UNSUPPORTED};
    assert_null(payload_of(*state, plan, true));
    assert_null(payload_of(*state, plan, true));
}

struct receiver {
    struct rig *rig;
    canon_lookup lookup;
    canon_status status;
    canon_ref *ref;
};

static void receive(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                    const canon_error *error)
{
    struct receiver *receiver = user;
    (void)claim, (void)error;
    receiver->status = status;
    receiver->ref = ref;
}

static void wait_and_receive(void *argument)
{
    struct receiver *receiver = argument;
    canon_key key = named("K");
    receiver->status = canon_cache_wait(receiver->rig->cache, &key, &receiver->lookup, &receiver->ref);
}

static void test_waiters_share_a_payload_and_unloading_waits_for_it(void **state)
{
    struct rig *rig = *state;
    _Atomic int destroyed = 0;
    canon_key key = named("K");
    canon_owner *owner = new_owner(rig);
    canon_claim *claim = claim_key(rig, key, owner), *none = NULL;
    struct receiver receivers[4];
    struct held_call sleepers[2];
    for (size_t i = 0; i < COUNT(receivers); i++) {
        receivers[i] =
            (struct receiver){rig, {.size = sizeof(canon_lookup), .wants_payload = i % 2}, CANON_OK, NULL};
        if (i < COUNT(sleepers))
            held_start(&sleepers[i], "cache_sleeping", wait_and_receive, &receivers[i]);
        else
            assert_ok(canon_cache_subscribe(rig->cache, &key, receive, &receivers[i], &receivers[i].lookup,
                                            &receivers[i].ref, &none, NULL));
    }
    canon_claim_fail_with(claim, CANON_UNSUPPORTED, NULL, 0, counted(&destroyed));
    held_finish(&sleepers[0]);
    held_finish(&sleepers[1]);
    for (size_t i = 0; i < COUNT(receivers); i++) {
        assert_int_equal(canon_owner_unload(owner, CANON_NO_WAIT), CANON_BUSY);
        assert_true(destroyed == 0 && receivers[i].status == CANON_UNSUPPORTED);
        assert_true(i % 2 ? canon_ref_value(receivers[i].ref) == &destroyed : !receivers[i].ref);
        canon_ref_release(receivers[i].ref);
    }
    assert_ok(canon_owner_unload(owner, CANON_NO_WAIT));
    assert_int_equal(destroyed, 1);
    assert_ok(canon_owner_destroy(owner));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_keeper_is_destroyed_in_place_of_its_value),
        rig_test(test_the_keeper_of_a_refused_value_stays_with_the_caller),
        rig_test(test_a_payload_that_nobody_shares_is_destroyed_inside_the_call),
        rig_test(test_a_builder_that_succeeds_has_no_payload),
        rig_test(test_a_remembered_payload_goes_to_those_who_ask_and_outlives_its_failure),
        rig_test(test_a_failure_without_a_payload_gives_none),
        rig_test(test_waiters_share_a_payload_and_unloading_waits_for_it),
    };
    return run_on_each_table(tests, COUNT(tests));
}
