/* A fiber leaves a visitor or a destructor, of a cache or a map, and comes back on another thread. */
#include "base/compiler.h"
#include "cache/rig.h"
#include "support/data.h"

/* musl has no swapcontext(), and the sanitizers must be told of each switch. */
#if defined(__GLIBC__) && !defined(SANITIZED)
#include <ucontext.h>

enum {
    VALUES = 20
};

static struct {
    ucontext_t context, scheduler;
    _Alignas(16) char stack[256 << 10];
    struct rig *rig;
    canon_map *map;
    canon_status (*call)(void);
    canon_status status;
    bool is_inside, is_done;
    int yields, faults;
} fiber;

static void yield(void *unused)
{
    (void)unused;
    if (!fiber.is_inside)
        return;
    fiber.yields++;
    swapcontext(&fiber.context, &fiber.scheduler);
}

static void run_fiber(void)
{
    fiber.status = fiber.call();
    fiber.is_done = true;
}

static void resume(void)
{
    fiber.is_inside = true;
    swapcontext(&fiber.scheduler, &fiber.context);
    fiber.is_inside = false;
}

static void hit_another_cache(void *rig)
{
    fiber.faults += get(rig, named("other")) != 1;
}

static void *take_turn(void *unused)
{
    resume();
    return unused;
}

/* Each turn of the fiber is on a new thread, which then ends. Meanwhile a reader, which has the record of the
 * thread before, is stopped with its hazard on a value that is then dropped. That value must stay alive. */
static void run_across_threads(struct rig *rig, canon_status (*call)(void))
{
    struct rig other = {.fixture = rig->fixture, .context = rig->context};
    other.cache = rig_new_cache(&other);
    fiber.rig = rig;
    fiber.call = call;
    fiber.is_done = false;
    fiber.yields = fiber.faults = 0;
    getcontext(&fiber.context);
    fiber.context.uc_stack = (stack_t){.ss_sp = fiber.stack, .ss_size = sizeof fiber.stack};
    fiber.context.uc_link = &fiber.scheduler;
    makecontext(&fiber.context, run_fiber, 0);
    while (!fiber.is_done) {
        struct held_call reader;
        assert_int_equal(get_or_build(&other, named("other"), 1), 1);
        held_start(&reader, "cache_hit_taken", hit_another_cache, &other);
        pthread_join(start_thread(take_turn, NULL), NULL);
        held_finish(&reader);
        held_start(&reader, "cache_hit_taken", hit_another_cache, &other);
        if (!fiber.is_done)
            resume();
        assert_ok(canon_cache_clear(other.cache));
        assert_int_equal(alive(&other), 1);
        held_finish(&reader);
    }
    assert_ok(canon_cache_destroy(other.cache));
    assert_ok(fiber.status);
    assert_true(fiber.yields == VALUES && fiber.faults == 0);
}

static bool visit_entry(void *user, const canon_key *key, void *value)
{
    int64_t number = ((struct value *)value)->number;
    canon_cache_invalidate(fiber.rig->cache, key);
    yield(user);
    canon_cache_trim(fiber.rig->cache, NULL);
    fiber.faults +=
        alive(fiber.rig) != VALUES + 1 - fiber.yields || ((struct value *)value)->number != number;
    return true;
}

static canon_status walk_the_cache(void)
{
    return canon_cache_each(fiber.rig->cache, visit_entry, NULL);
}

static void test_a_fiber_may_leave_the_visitor_of_a_cache(void **state)
{
    fill(*state, 0, VALUES);
    run_across_threads(*state, walk_the_cache);
    assert_int_equal(trim(*state).awaiting, 0);
}

static canon_status clear_the_cache(void)
{
    return canon_cache_clear(fiber.rig->cache);
}

static void test_a_fiber_may_leave_the_destructor_of_a_cache(void **state)
{
    struct rig *rig = *state;
    for (int64_t number = 0; number < VALUES; number++) {
        canon_ref *ref = hold(numbered(&number), (struct recipe){.rig = rig});
        ((struct value *)canon_ref_value(ref))->then_call = yield;
        canon_ref_release(ref);
    }
    run_across_threads(rig, clear_the_cache);
    assert_int_equal(alive(rig), 0);

    /* This thread is not left thinking that it is inside a destructor. */
    fill(rig, 0, 1);
    assert_ok(canon_cache_clear(rig->cache));
    assert_int_equal(alive(rig), 0);
}

static bool is_destroyed[VALUES];

static void mark_destroyed(void *yields, void *value)
{
    if (yields)
        yield(NULL);
    fiber.faults += *(bool *)value;
    *(bool *)value = true;
}

static void fill_map(struct rig *rig, bool destructor_yields)
{
    canon_map_options options = {sizeof options, mark_destroyed, destructor_yields ? rig : NULL};
    assert_ok(canon_map_create(rig->context, &options, &fiber.map));
    for (size_t i = 0; i < VALUES; i++) {
        canon_string *key = NULL;
        is_destroyed[i] = false;
        assert_ok(canon_intern(rig->context, (canon_bytes){(const char *)&i, sizeof i}, &key));
        assert_ok(canon_map_put(fiber.map, key, &is_destroyed[i]));
        canon_string_release(key);
    }
}

static bool visit_pair(void *user, canon_string *key, void *value)
{
    canon_map_remove(fiber.map, key, NULL);
    yield(user);
    canon_map_trim(fiber.map);
    fiber.faults += *(bool *)value;
    return true;
}

static canon_status walk_the_map(void)
{
    return canon_map_each(fiber.map, visit_pair, NULL);
}

static canon_status destroy_the_map(void)
{
    return canon_map_destroy(fiber.map);
}

static void test_a_fiber_may_leave_the_visitor_or_the_destructor_of_a_map(void **state)
{
    fill_map(*state, false);
    run_across_threads(*state, walk_the_map);
    assert_ok(canon_map_destroy(fiber.map));
    fill_map(*state, true);
    run_across_threads(*state, destroy_the_map);
    for (size_t i = 0; i < VALUES; i++)
        assert_true(is_destroyed[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_a_fiber_may_leave_the_visitor_of_a_cache),
        rig_test(test_a_fiber_may_leave_the_destructor_of_a_cache),
        rig_test(test_a_fiber_may_leave_the_visitor_or_the_destructor_of_a_map),
    };
    return run_on_each_table(tests, COUNT(tests));
}
#else
int main(void)
{
    return 77; /* skipped: see CMakeLists.txt */
}
#endif
