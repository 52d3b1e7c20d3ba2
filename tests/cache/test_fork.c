/* What a child of fork() makes of subscriptions, reservations and owners; and the host's own fork handlers.
 */
#include <unistd.h>

#include "base/lock.h"
#include "cache/rig.h"
#include "support/child.h"
#include "support/data.h"

static void test_a_child_calls_no_subscriber_from_before(void **state)
{
    struct rig *rig = *state;
    struct subscriber first, second;
    canon_claim *claim = claim_key(rig, named("K"), NULL);
    subscribe(rig, named("K"), NULL, &first);
    subscribe(rig, named("K"), NULL, &second);
    pid_t child = fork_child();
    if (child == 0) {
        REQUIRE(canon_subscription_is_stale(first.handle));
        REQUIRE(!canon_claim_is_wanted(claim) && canon_subscription_cancel(first.handle));
        canon_result result = make_result(&(struct recipe){.rig = rig, .number = 1});
        REQUIRE(canon_claim_fulfil(claim, &result, NULL) == CANON_OK && get(rig, named("K")) == ABSENT);
        REQUIRE(canon_subscription_cancel(second.handle) && first.calls + second.calls == 0);
        REQUIRE(canon_cache_destroy(rig->cache) == CANON_OK && alive(rig) == 0);
        _exit(0);
    }
    assert_exits_cleanly(child);
    assert_false(canon_subscription_is_stale(first.handle));
    fulfil(claim, (struct recipe){.rig = rig, .number = 2});
    assert_true(first.number == 2 && second.number == 2);
    assert_false(canon_subscription_cancel(first.handle));
    assert_false(canon_subscription_cancel(second.handle));
}

static void test_a_child_gets_back_the_room_that_was_reserved(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_set_bounds(rig->cache, 0, 100000));
    fill(rig, 0, 20);
    canon_claim *old = claim_key(rig, named("old"), NULL);
    assert_ok(canon_claim_reserve(old, 90000));
    pid_t child = fork_child();
    if (child == 0) {
        canon_key key = named("new");
        canon_ref *ref = NULL;
        canon_claim *claim = NULL;
        REQUIRE(canon_cache_claim(rig->cache, &key, NULL, &ref, &claim) == CANON_OK);
        REQUIRE(canon_claim_reserve(claim, 50000) == CANON_OK);
        canon_claim_abandon(old);
        REQUIRE(stats_of(rig).reserved_bytes / 10000 == 5);
        canon_claim_abandon(claim);
        REQUIRE(stats_of(rig).reserved_bytes == 0);
        _exit(0);
    }
    assert_exits_cleanly(child);
    assert_int_equal(stats_of(rig).reserved_bytes / 10000, 9);
    canon_claim_abandon(old);
}

static void test_a_child_unloads_and_closes_under_a_build_that_has_vanished(void **state)
{
    struct rig *rig = *state;
    canon_owner *idle = new_owner(rig), *busy = new_owner(rig);
    assert_ok(put(named("A"), (struct recipe){.rig = rig, .owner = idle}));
    assert_ok(put(named("B"), (struct recipe){.rig = rig}));
    assert_null(hold(named("F"), (struct recipe){.rig = rig, .failure = CANON_LIMIT, .ttl_ns = 10}));
    struct lookup *build =
        start_held_build(named("K"), (struct recipe){.rig = rig, .number = 1, .owner = busy});
    struct lookup *waiter = start_waiter(named("K"), (struct recipe){.rig = rig});
    pid_t child = fork_child();
    if (child == 0) {
        REQUIRE(status_of(rig, named("F")) == CANON_LIMIT);
        REQUIRE(canon_owner_unload(idle, 0) == CANON_OK && alive(rig) == 1);
        REQUIRE(canon_owner_unload(busy, CANON_NO_WAIT) == CANON_BUSY);
        if (!testing.smallest_table) /* once is enough, since it takes a second */
            REQUIRE(canon_owner_unload(busy, 0) == CANON_BUSY);
        REQUIRE(canon_cache_close(rig->cache) == CANON_OK && alive(rig) == 0);
        REQUIRE(status_of(rig, named("K")) == CANON_CLOSED);
        _exit(0);
    }
    assert_exits_cleanly(child);
    assert_true(finish(build).number == 1 && finish(waiter).number == 1);
    assert_ok(canon_cache_clear(rig->cache));
    assert_ok(canon_owner_destroy(idle));
    assert_ok(canon_owner_destroy(busy));
}

/* The host's handlers are registered twice: before the library's, and after. */
enum order {
    EARLY,
    LATE
};

enum moment {
    PREPARE,
    PARENT,
    CHILD
};

static struct plan {
    enum order order;
    enum moment moment;
    bool (*act)(struct rig *rig);
    struct rig *rig;
    int successes;
} plan;

#define HANDLER(name, its_order, its_moment)                                      \
    static void name(void)                                                        \
    {                                                                             \
        if (plan.act && plan.order == (its_order) && plan.moment == (its_moment)) \
            plan.successes += plan.act(plan.rig);                                 \
    }
HANDLER(early_prepare, EARLY, PREPARE)
HANDLER(early_parent, EARLY, PARENT)
HANDLER(early_child, EARLY, CHILD)
HANDLER(late_prepare, LATE, PREPARE)
HANDLER(late_parent, LATE, PARENT)
HANDLER(late_child, LATE, CHILD)

/* The library's constructor has this priority too, and comes later in the link. */
__attribute__((constructor(101))) static void register_early(void)
{
    pthread_atfork(early_prepare, early_parent, early_child);
}

__attribute__((constructor)) static void register_late(void)
{
    pthread_atfork(late_prepare, late_parent, late_child);
}

static void fork_with(struct plan chosen)
{
    struct rig *rig = chosen.rig;
    plan = chosen;
    pid_t child = fork_child();
    plan.act = NULL;
    bool works = get_or_build(rig, named("after"), 5) == 5 && canon_cache_clear(rig->cache) == CANON_OK;
    if (child == 0) {
        REQUIRE(works && plan.successes == (plan.moment != PARENT));
        _exit(0);
    }
    assert_exits_cleanly(child);
    assert_true(works);
    assert_int_equal(plan.successes, plan.moment != CHILD);
}

static bool clear_and_refill(struct rig *rig)
{
    bool cleared = canon_cache_clear(rig->cache) == CANON_OK && alive(rig) == 0;
    fill(rig, 0, 20);
    return cleared && stats_of(rig).entries == 20 && canon_cache_trim(rig->cache, NULL) == CANON_OK;
}

static struct lock probe;

static bool runs_in_its_order(struct rig *rig)
{
    bool is_free = lock_try(&probe);
    (void)rig;
    if (is_free)
        lock_release(&probe);
    return is_free == (plan.order == LATE);
}

static void test_only_the_early_handlers_run_while_the_library_has_its_locks(void **state)
{
    lock_init(&probe);
    for (enum order order = EARLY; order <= LATE; order++)
        fork_with((struct plan){order, PREPARE, runs_in_its_order, *state, 0});
    lock_destroy(&probe);
}

static canon_cache *spare_cache;

static bool replace_the_spare_cache(struct rig *rig)
{
    canon_key key = named("K");
    return canon_cache_destroy(spare_cache) == CANON_OK &&
           canon_cache_create(rig->context, NULL, &spare_cache) == CANON_OK &&
           canon_cache_put(spare_cache, &key, &(canon_result){.size = sizeof(canon_result)}, NULL) ==
               CANON_OK;
}

static void test_a_handler_may_use_create_and_destroy_caches(void **state)
{
    struct rig *rig = *state;
    spare_cache = rig_new_cache(rig);
    for (enum order order = EARLY; order <= LATE; order++)
        for (enum moment moment = PREPARE; moment <= CHILD; moment++) {
            fill(rig, 0, 20);
            fork_with((struct plan){order, moment, clear_and_refill, rig, 0});
            fork_with((struct plan){order, moment, replace_the_spare_cache, rig, 0});
            assert_ok(canon_cache_clear(spare_cache));
        }
    assert_ok(canon_cache_destroy(spare_cache));
}

static struct other_build {
    struct gate entered, proceed, may_end;
    int64_t number;
} other_build;

/* It outlives the fork, or ThreadSanitizer would have the child report it as never joined. */
static void *build_and_linger(void *rig)
{
    struct recipe recipe = {
        .rig = rig, .number = 1, .entered = &other_build.entered, .proceed = &other_build.proceed};
    other_build.number = take_number(hold(named("K"), recipe));
    gate_wait(&other_build.may_end);
    return NULL;
}

/* The other thread's build goes on only once this one sleeps. A child has no such thread, and builds. */
static bool wait_for_the_build(struct rig *rig)
{
    if (plan.moment != CHILD)
        hold_at("cache_sleeping", &other_build.proceed, NULL);
    return get_or_build(rig, named("K"), 2) == (plan.moment == CHILD ? 2 : 1);
}

static void test_a_handler_may_wait_for_the_build_of_another_thread(void **state)
{
    struct rig *rig = *state;
    for (enum order order = EARLY; order <= LATE; order++)
        for (enum moment moment = PREPARE; moment <= CHILD; moment++) {
            assert_ok(canon_cache_clear(rig->cache));
            other_build = (struct other_build){0};
            pthread_t thread = start_thread(build_and_linger, rig);
            gate_wait(&other_build.entered);
            fork_with((struct plan){order, moment, wait_for_the_build, rig, 0});
            gate_open(&other_build.proceed);
            gate_open(&other_build.may_end);
            pthread_join(thread, NULL);
            assert_int_equal(other_build.number, 1);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_child_calls_no_subscriber_from_before),
        rig_test(test_a_child_gets_back_the_room_that_was_reserved),
        rig_test(test_a_child_unloads_and_closes_under_a_build_that_has_vanished),
        rig_test(test_only_the_early_handlers_run_while_the_library_has_its_locks),
        rig_test(test_a_handler_may_use_create_and_destroy_caches),
        rig_test(test_a_handler_may_wait_for_the_build_of_another_thread),
    };
    return run_on_each_table(tests, COUNT(tests));
}
