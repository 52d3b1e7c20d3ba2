/* Waiting without blocking, and cancelling: a subscription, or a build that nobody wants. */
#include <stdlib.h>
#include <string.h>

#include "base/lock.h"
#include "base/testing.h"
#include "cache/rig.h"
#include "support/data.h"

struct ending {
    struct rig *rig;
    canon_claim *claim;
};

static void fulfil_with_7(void *argument)
{
    struct ending *ending = argument;
    canon_result result = make_result(&(struct recipe){.rig = ending->rig, .number = 7});
    canon_claim_fulfil(ending->claim, &result, NULL);
}

static void abandon(void *claim)
{
    canon_claim_abandon(claim);
}

static void never_called(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                         const canon_error *error)
{
    (void)user, (void)status, (void)ref, (void)claim, (void)error;
    abort();
}

static void test_subscribing_gives_a_claim_or_a_reference_if_it_can(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("K");
    canon_lookup lookup = {.size = sizeof lookup};
    canon_ref *ref = NULL;
    canon_claim *claim = NULL;
    canon_subscription *handle = NULL;
    assert_ok(canon_cache_subscribe(rig->cache, &key, never_called, NULL, &lookup, &ref, &claim, &handle));
    assert_true(claim && !ref && !handle && lookup.outcome == CANON_OUTCOME_BUILT);
    fulfil(claim, (struct recipe){.rig = rig, .number = 1});
    assert_ok(canon_cache_subscribe(rig->cache, &key, never_called, NULL, &lookup, &ref, &claim, &handle));
    assert_true(!claim && !handle && lookup.outcome == CANON_OUTCOME_HIT);
    assert_int_equal(take_number(ref), 1);
    canon_cache_stats stats = stats_of(rig);
    assert_true(stats.hits == 1 && stats.misses == 1 && stats.waits == 0);

    assert_int_equal(canon_cache_subscribe(rig->cache, &key, NULL, NULL, NULL, &ref, &claim, &handle),
                     CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_cache_subscribe(rig->cache, &key, never_called, NULL, NULL, &ref, NULL, &handle),
                     CANON_INVALID_ARGUMENT);
    assert_false(canon_subscription_cancel(NULL));
}

static void test_each_subscriber_gets_the_value_once_even_if_it_is_not_kept(void **state)
{
    struct rig *rig = *state;
    const uint64_t bounds[] = {CANON_ZERO_BOUND, 10};
    for (size_t i = 0; i < COUNT(bounds); i++) {
        struct subscriber subscribers[3];
        assert_ok(canon_cache_set_bounds(rig->cache, bounds[i], 0));
        canon_claim *claim = claim_key(rig, named("K"), NULL);
        for (size_t j = 0; j < COUNT(subscribers); j++)
            subscribe(rig, named("K"), NULL, &subscribers[j]);
        assert_int_equal(subscribers[0].calls, 0);
        fulfil(claim, (struct recipe){.rig = rig, .number = 7});
        for (size_t j = 0; j < COUNT(subscribers); j++) {
            assert_true(subscribers[j].calls == 1 && subscribers[j].number == 7 && !subscribers[j].claim);
            assert_int_equal(canon_cache_destroy(rig->cache), CANON_BUSY);
            assert_false(canon_subscription_cancel(subscribers[j].handle));
        }
        trim(rig);
        assert_int_equal(alive(rig), i);
    }
    assert_int_equal(stats_of(rig).waits, 6);
}

static void test_a_subscriber_gets_the_failure(void **state)
{
    struct rig *rig = *state;
    struct subscriber subscriber;
    struct lookup *build =
        start_held_build(named("K"), (struct recipe){.rig = rig, .number = 42, .failure = CANON_UNSUPPORTED});
    subscribe(rig, named("K"), NULL, &subscriber);
    assert_int_equal(finish(build).status, CANON_UNSUPPORTED);
    assert_true(subscriber.calls == 1 && subscriber.number == ABSENT && !subscriber.claim);
    assert_int_equal(subscriber.status, CANON_UNSUPPORTED);
    assert_int_equal(subscriber.error.code, 42);
    assert_string_equal(subscriber.error.message, "the recipe says to fail");
    assert_false(canon_subscription_cancel(subscriber.handle));
}

static void test_an_abandoned_claim_goes_with_its_key_to_one_subscriber(void **state)
{
    struct rig *rig = *state;
    char name[] = "K";
    struct subscriber first, second;
    canon_claim *claim = claim_key(rig, named(name), NULL);
    subscribe(rig, named(name), NULL, &first);
    subscribe(rig, named(name), NULL, &second);
    name[0] = 'X';
    assert_text(canon_claim_key(claim)->name, "K");
    canon_claim_abandon(claim);
    assert_true(first.calls == 1 && first.status == CANON_OK && first.claim && second.calls == 0);
    assert_text(canon_claim_key(first.claim)->name, "K");
    assert_true(canon_claim_is_wanted(first.claim));
    fulfil(first.claim, (struct recipe){.rig = rig, .number = 2});
    assert_true(first.calls == 1 && second.calls == 1 && second.number == 2);
    assert_false(canon_subscription_cancel(first.handle));
    assert_false(canon_subscription_cancel(second.handle));
}

static void test_a_subscriber_never_gets_the_value_of_a_disowned_build(void **state)
{
    struct rig *rig = *state;
    struct subscriber first, second;
    canon_key key = named("K");
    canon_claim *stale = claim_key(rig, key, NULL);
    subscribe(rig, key, NULL, &first);
    subscribe(rig, key, NULL, &second);
    assert_ok(canon_cache_invalidate(rig->cache, &key));
    assert_non_null(first.claim);
    assert_false(canon_claim_is_wanted(stale));
    fulfil(stale, (struct recipe){.rig = rig, .number = 1});
    assert_int_equal(second.calls, 0);
    assert_ok(put(key, (struct recipe){.rig = rig, .number = 2}));
    assert_true(second.calls == 1 && second.number == 2);
    canon_claim_abandon(first.claim);
    assert_int_equal(get(rig, key), 2);
    assert_false(canon_subscription_cancel(first.handle));
    assert_false(canon_subscription_cancel(second.handle));
}

static void test_a_cancel_that_beats_the_fulfil_stops_the_callback(void **state)
{
    struct rig *rig = *state;
    struct subscriber subscriber;
    struct ending ending = {rig, claim_key(rig, named("K"), NULL)};
    struct held_call fulfiller;
    subscribe(rig, named("K"), NULL, &subscriber);
    held_start(&fulfiller, "cache_locking", fulfil_with_7, &ending);
    assert_true(canon_subscription_cancel(subscriber.handle));
    held_finish(&fulfiller);
    assert_int_equal(subscriber.calls, 0);
    assert_int_equal(trim(rig).held, 0);
}

static void test_a_cancel_that_loses_to_the_fulfil_is_told_that_the_callback_will_run(void **state)
{
    struct rig *rig = *state;
    struct subscriber subscriber;
    canon_key key = {.bytes = {"K", 1}}; /* a first name would let go of the lock, to make the sketch */
    struct ending ending = {rig, claim_key(rig, key, NULL)};
    struct held_call fulfiller;
    subscribe(rig, key, NULL, &subscriber);
    held_start(&fulfiller, "cache_unlocked", fulfil_with_7, &ending);
    assert_false(canon_subscription_cancel(subscriber.handle));
    assert_int_equal(subscriber.calls, 0);
    assert_ok(canon_cache_clear(rig->cache));
    assert_int_equal(rig->destroyed, 0);
    assert_int_equal(canon_cache_destroy(rig->cache), CANON_BUSY);
    held_finish(&fulfiller);
    assert_true(subscriber.calls == 1 && subscriber.number == 7);
}

static void test_a_cancel_that_loses_to_an_abandoned_claim_still_gets_that_claim(void **state)
{
    struct rig *rig = *state;
    struct subscriber subscriber;
    struct held_call abandoner;
    canon_claim *claim = claim_key(rig, named("K"), NULL);
    subscribe(rig, named("K"), NULL, &subscriber);
    held_start(&abandoner, "cache_unlocked", abandon, claim);
    assert_int_equal(status_of(rig, named("K")), CANON_BUSY); /* so no rival can come between */
    assert_false(canon_subscription_cancel(subscriber.handle));
    held_finish(&abandoner);
    assert_true(subscriber.calls == 1 && subscriber.status == CANON_OK);
    assert_false(canon_claim_is_wanted(subscriber.claim));
    canon_claim_abandon(subscriber.claim);
    assert_int_equal(subscriber.calls, 1);
}

/* A request that its callback frees, with the variables that were given to the call. */
struct request {
    struct rig *rig;
    canon_key key;
    canon_lookup lookup;
    canon_ref *ref;
    canon_claim *claim;
    canon_subscription *handle;
};

static void answer_and_free(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                            const canon_error *error)
{
    struct request *request = user;
    (void)status, (void)claim, (void)error;
    if (!lock_any_is_held() && request->handle && !canon_subscription_cancel(request->handle))
        get_or_build(request->rig, named("answer"), take_number(ref));
    free(request);
}

static void send_request(void *rig)
{
    struct request *request = malloc(sizeof *request);
    if (!request)
        return;
    *request = (struct request){.rig = rig, .key = named("K"), .lookup.size = sizeof(canon_lookup)};
    canon_cache_subscribe(request->rig->cache, &request->key, answer_and_free, request, &request->lookup,
                          &request->ref, &request->claim, &request->handle);
}

static struct {
    canon_claim *claim;
    struct gate joined, resume;
    void (*usual_pause)(const char *point);
} early;

static _Thread_local bool is_requester;

static void stop_once_joined(const char *point)
{
    if (is_requester && strcmp(point, "cache_unlocked") == 0) {
        is_requester = false; /* the question takes the lock too */
        is_requester = !canon_claim_is_wanted(early.claim);
        if (!is_requester) {
            gate_open(&early.joined);
            gate_wait(&early.resume);
        }
    }
}

static void *run_requester(void *rig)
{
    is_requester = true;
    send_request(rig);
    return NULL;
}

static void test_a_callback_may_free_the_request_before_the_call_returns(void **state)
{
    struct rig *rig = *state;
    memset(&early, 0, sizeof early);
    early.claim = claim_key(rig, named("K"), NULL);
    early.usual_pause = testing.pause;
    testing.pause = stop_once_joined;
    pthread_t thread = start_thread(run_requester, rig);
    gate_wait(&early.joined);
    fulfil(early.claim, (struct recipe){.rig = rig, .number = 7});
    int64_t answer = get(rig, named("answer"));
    gate_open(&early.resume);
    pthread_join(thread, NULL);
    testing.pause = early.usual_pause;
    assert_int_equal(answer, 7);
}

struct chain {
    int64_t claims;
    int depth, deepest;
};

static void abandon_at_once(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                            const canon_error *error)
{
    struct chain *chain = user;
    (void)status, (void)ref, (void)error;
    chain->claims += claim != NULL;
    if (++chain->depth > chain->deepest)
        chain->deepest = chain->depth;
    canon_claim_abandon(claim);
    chain->depth--;
}

static void test_ten_thousand_subscribers_that_each_abandon_take_linear_time_and_no_stack(void **state)
{
    enum {
        SUBSCRIBERS = 10000
    };
    struct rig *rig = *state;
    struct chain chain = {0};
    canon_key key = named("K");
    canon_claim *first = claim_key(rig, key, NULL), *claim = NULL;
    canon_ref *ref = NULL;
    for (int i = 0; i < SUBSCRIBERS; i++)
        assert_ok(canon_cache_subscribe(rig->cache, &key, abandon_at_once, &chain, NULL, &ref, &claim, NULL));
    count_passes(NULL);
    canon_claim_abandon(first);
    assert_in_range(passes(), SUBSCRIBERS, 100 * SUBSCRIBERS);
    assert_int_equal(chain.claims, SUBSCRIBERS);
    assert_int_equal(chain.deepest, 1);
}

static void test_a_claim_is_wanted_only_while_somebody_waits(void **state)
{
    struct rig *rig = *state;
    struct subscriber subscriber;
    canon_key key = named("K");
    canon_ref *ref = NULL;
    canon_claim *claim = claim_key(rig, key, NULL);
    assert_false(canon_claim_is_wanted(claim));
    subscribe(rig, key, NULL, &subscriber);
    assert_true(canon_claim_is_wanted(claim));
    assert_true(canon_subscription_cancel(subscriber.handle));
    canon_lookup brief = {.size = sizeof brief, .timeout_ns = 1};
    assert_int_equal(canon_cache_wait(rig->cache, &key, &brief, &ref), CANON_TIMED_OUT);
    assert_false(canon_claim_is_wanted(claim));

    /* One that comes just after the question gets no failure. */
    struct lookup *waiter = start_waiter(key, (struct recipe){.rig = rig, .number = 2});
    assert_true(canon_claim_is_wanted(claim));
    canon_claim_fail_for(claim, CANON_CANCELLED, NULL, CANON_UNLIMITED);
    assert_int_equal(finish(waiter).number, 2);
    assert_int_equal(stats_of(rig).failures, 0);
}

static void test_a_builder_that_gives_up_fails_only_its_own_caller(void **state)
{
    struct rig *rig = *state;
    struct lookup *build =
        start_held_build(named("K"), (struct recipe){.rig = rig, .failure = CANON_CANCELLED, .ttl_ns = 100});
    struct lookup *waiter = start_waiter(named("K"), (struct recipe){.rig = rig, .number = 2});
    assert_int_equal(finish(build).status, CANON_CANCELLED);
    assert_int_equal(finish(waiter).number, 2);
    assert_int_equal(stats_of(rig).failures, 0);
}

struct restart {
    int builds, wanted, failures;
};

static void build_and_fail(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                           const canon_error *error)
{
    struct restart *restart = user;
    (void)ref, (void)error;
    restart->failures += status == CANON_UNSUPPORTED;
    restart->builds += claim != NULL;
    restart->wanted += claim && canon_claim_is_wanted(claim);
    canon_claim_fail(claim, CANON_UNSUPPORTED, NULL);
}

static void test_after_an_abandoned_or_invalidated_build_its_subscribers_share_one(void **state)
{
    struct rig *rig = *state;
    canon_key key = named("K");
    for (int is_invalidated = 0; is_invalidated < 2; is_invalidated++) {
        struct restart restart = {0};
        canon_claim *claim = claim_key(rig, key, NULL), *none = NULL;
        canon_ref *ref = NULL;
        for (int i = 0; i < 100; i++)
            assert_ok(
                canon_cache_subscribe(rig->cache, &key, build_and_fail, &restart, NULL, &ref, &none, NULL));
        if (is_invalidated)
            invalidate_key(rig, key);
        canon_claim_abandon(claim);
        assert_true(restart.builds == 1 && restart.wanted == 1 && restart.failures == 99);
    }
}

struct dependent {
    struct rig *rig;
    canon_claim *first, *second;
    int64_t found;
};

static void fulfil_second(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                          const canon_error *error)
{
    struct dependent *dependent = user;
    (void)status, (void)claim, (void)error;
    fulfil(dependent->second, (struct recipe){.rig = dependent->rig, .number = take_number(ref) + 1});
}

static void fulfil_first_and_wait(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                                  const canon_error *error)
{
    struct dependent *dependent = user;
    canon_key key = named("second");
    canon_lookup lookup = {.size = sizeof lookup, .timeout_ns = UINT64_C(5000000000)};
    (void)status, (void)claim, (void)error;
    fulfil(dependent->first, (struct recipe){.rig = dependent->rig, .number = take_number(ref) + 1});
    canon_cache_wait(dependent->rig->cache, &key, &lookup, &ref);
    dependent->found = take_number(ref);
}

static void test_a_subscriber_that_waits_first_runs_those_that_it_has_put_off(void **state)
{
    struct rig *rig = *state;
    canon_key start = named("start"), first = named("first");
    struct dependent dependent = {rig, claim_key(rig, first, NULL), claim_key(rig, named("second"), NULL), 0};
    canon_claim *claim = claim_key(rig, start, NULL), *none = NULL;
    canon_ref *ref = NULL;
    assert_ok(canon_cache_subscribe(rig->cache, &start, fulfil_first_and_wait, &dependent, NULL, &ref, &none,
                                    NULL));
    assert_ok(canon_cache_subscribe(rig->cache, &first, fulfil_second, &dependent, NULL, &ref, &none, NULL));
    fulfil(claim, (struct recipe){.rig = rig, .number = 1});
    assert_int_equal(dependent.found, 3);
}

static void test_a_subscription_and_an_extended_key_share_an_interned_key(void **state)
{
    static const char constants[1 << 20];
    struct rig *rig = *state;
    struct subscriber subscribers[20];
    canon_key spelled = {.name = {constants, sizeof constants}}, key = {0};
    assert_ok(canon_key_intern(rig->context, &spelled, &key.interned, NULL));
    struct ledger *ledger = &rig->fixture->ledger;
    size_t before = ledger->live_bytes;
    ledger->peak_bytes = before;
    canon_claim *claim = claim_key(rig, key, NULL);
    for (int64_t i = 0; i < (int64_t)COUNT(subscribers); i++) {
        subscribe(rig, key, NULL, &subscribers[i]);
        get_or_build(rig, (canon_key){.interned = key.interned, .bytes = {(const char *)&i, sizeof i}}, i);
    }
    fulfil(claim, (struct recipe){.rig = rig});
    for (size_t i = 0; i < COUNT(subscribers); i++)
        assert_false(canon_subscription_cancel(subscribers[i].handle));
    canon_string_release(key.interned);
    assert_in_range(ledger->peak_bytes - before, 1, 2000 * COUNT(subscribers));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_subscribing_gives_a_claim_or_a_reference_if_it_can),
        rig_test(test_each_subscriber_gets_the_value_once_even_if_it_is_not_kept),
        rig_test(test_a_subscriber_gets_the_failure),
        rig_test(test_an_abandoned_claim_goes_with_its_key_to_one_subscriber),
        rig_test(test_a_subscriber_never_gets_the_value_of_a_disowned_build),
        rig_test(test_a_cancel_that_beats_the_fulfil_stops_the_callback),
        rig_test(test_a_cancel_that_loses_to_the_fulfil_is_told_that_the_callback_will_run),
        rig_test(test_a_cancel_that_loses_to_an_abandoned_claim_still_gets_that_claim),
        rig_test(test_a_callback_may_free_the_request_before_the_call_returns),
        rig_test(test_ten_thousand_subscribers_that_each_abandon_take_linear_time_and_no_stack),
        rig_test(test_a_claim_is_wanted_only_while_somebody_waits),
        rig_test(test_a_builder_that_gives_up_fails_only_its_own_caller),
        rig_test(test_after_an_abandoned_or_invalidated_build_its_subscribers_share_one),
        rig_test(test_a_subscriber_that_waits_first_runs_those_that_it_has_put_off),
        rig_test(test_a_subscription_and_an_extended_key_share_an_interned_key),
    };
    return run_on_each_table(tests, COUNT(tests));
}
