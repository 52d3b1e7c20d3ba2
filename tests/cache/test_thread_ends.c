/* A thread that is cancelled, or ends, inside a builder or a subscriber. */
#include "cache/rig.h"
#include "support/data.h"

struct doomed {
    struct rig *rig;
    canon_owner *owner;
    int64_t depth; /* of the builds inside each other, whose keys count down to 0 */
    bool is_cancelled;
    struct gate entered, may_end;
};

static void *ask(void *argument);

static canon_status never_return(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct doomed *doomed = user;
    (void)key, (void)error;
    canon_claim_reserve(result->claim, 1000);
    if (doomed->depth-- > 0)
        ask(doomed);
    gate_open(&doomed->entered);
    gate_wait(&doomed->may_end);
    if (doomed->is_cancelled) {
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
        pthread_testcancel();
    }
    pthread_exit(NULL);
    return CANON_BUILD_FAILED; /* MinGW does not know that this is not reached */
}

static void *ask(void *argument)
{
    struct doomed *doomed = argument;
    int64_t number = doomed->depth;
    canon_key key = numbered(&number);
    canon_ref *ref = NULL;
    canon_lookup lookup = {.size = sizeof lookup, .owner = doomed->owner};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    canon_cache_get_or_build(doomed->rig->cache, &key, never_return, doomed, &lookup, &ref);
    return NULL;
}

static void end_inside_three_builders(struct rig *rig, bool is_cancelled)
{
    static const int64_t numbers[] = {0, 1, 2};
    struct doomed doomed = {.rig = rig, .owner = new_owner(rig), .depth = 2, .is_cancelled = is_cancelled};
    struct subscriber subscriber;
    pthread_t thread = start_thread(ask, &doomed);
    gate_wait(&doomed.entered);
    struct lookup *waiter = start_waiter(numbered(&numbers[0]), (struct recipe){.rig = rig, .number = 7});
    subscribe(rig, numbered(&numbers[1]), NULL, &subscriber);
    if (is_cancelled)
        assert_int_equal(pthread_cancel(thread), 0);
    gate_open(&doomed.may_end);
    void *returned = NULL;
    pthread_join(thread, &returned);
    assert_ptr_equal(returned, is_cancelled ? PTHREAD_CANCELED : NULL);

    assert_int_equal(finish(waiter).number, 7);
    assert_non_null(subscriber.claim);
    canon_claim_abandon(subscriber.claim);
    assert_false(canon_subscription_cancel(subscriber.handle));
    assert_int_equal(status_of(rig, numbered(&numbers[2])), CANON_NOT_FOUND);
    assert_true(stats_of(rig).reserved_bytes == 0 && stats_of(rig).failures == 0 && trim(rig).building == 0);
    assert_ok(canon_owner_destroy(doomed.owner));
}

static void test_a_thread_that_ends_in_its_builders_abandons_them(void **state)
{
    end_inside_three_builders(*state, false);
}

static void test_so_does_one_that_is_cancelled(void **state)
{
    end_inside_three_builders(*state, true);
}

static _Atomic int abandoned_with_key;

static void note_abandoned(void *rig, const canon_event *event)
{
    (void)rig;
    abandoned_with_key += event->kind == CANON_EVENT_BUILD_ENDED && event->status == CANON_CANCELLED &&
                          same_bytes(event->key->name, canon_text("numbered"));
}

static void test_a_watch_is_told_of_them_with_keys_that_outlast_the_stack(void **state)
{
    abandoned_with_key = 0;
    rig_watch(*state, note_abandoned);
    end_inside_three_builders(*state, false);
    assert_int_equal(abandoned_with_key, 4); /* with the subscriber's */
}

static void end_thread(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                       const canon_error *error)
{
    (void)user, (void)status, (void)ref, (void)claim, (void)error;
    pthread_exit(NULL);
}

static void *fail_claim(void *claim)
{
    canon_claim_fail(claim, CANON_UNSUPPORTED, NULL);
    return claim;
}

static void test_a_thread_that_ends_in_a_subscriber_still_calls_the_others(void **state)
{
    struct rig *rig = *state;
    struct subscriber later;
    canon_cache *const checked = rig->cache;
#ifndef __GLIBC__
    /* Here the end of a thread unwinds nothing, so the call that it was in keeps its cache for good. */
    canon_context *context = NULL;
    assert_ok(canon_context_create(NULL, &context));
    assert_ok(canon_cache_create(context, NULL, &rig->cache));
#endif
    canon_key key = named("K");
    canon_ref *ref = NULL;
    canon_claim *claim = claim_key(rig, key, NULL), *none = NULL;
    assert_ok(canon_cache_subscribe(rig->cache, &key, end_thread, NULL, NULL, &ref, &none, NULL));
    subscribe(rig, key, NULL, &later);
    void *returned = rig;
    pthread_join(start_thread(fail_claim, claim), &returned);
    assert_true(!returned && later.calls == 1 && later.status == CANON_UNSUPPORTED);
    assert_false(canon_subscription_cancel(later.handle));
    rig->cache = checked;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_thread_that_ends_in_its_builders_abandons_them),
        rig_test(test_so_does_one_that_is_cancelled),
        rig_test(test_a_watch_is_told_of_them_with_keys_that_outlast_the_stack),
        rig_test(test_a_thread_that_ends_in_a_subscriber_still_calls_the_others),
    };
    return run_on_each_table(tests, COUNT(tests));
}
