/* A wait that would deadlock becomes a second build, as under work stealing. Only a build that goes on
 * needing itself is a cycle. */
#include "cache/rig.h"
#include "support/data.h"

/* A request whose builder first does other work. */
struct request {
    struct recipe recipe;
    const char *name;
    void (*work)(struct request *request);
    struct request *stolen;
    struct gate entered;
    int builds;

    canon_status status;
    int64_t number;
};

static canon_status work_and_build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct request *request = user;
    request->builds++;
    gate_open(&request->entered);
    if (request->work)
        request->work(request);
    return follow_recipe(&request->recipe, key, result, error);
}

static void *serve(void *argument)
{
    struct request *request = argument;
    canon_key key = named(request->name ? request->name : "K");
    canon_ref *ref = NULL;
    canon_lookup lookup = {.size = sizeof lookup, .owner = request->recipe.owner};
    request->status =
        canon_cache_get_or_build(request->recipe.rig->cache, &key, work_and_build, request, &lookup, &ref);
    request->number = take_number(ref);
    return NULL;
}

static void steal(struct request *request)
{
    serve(request->stolen);
}

static void test_the_first_value_to_be_built_goes_to_both_callers(void **state)
{
    struct rig *rig = *state;
    struct request inner = {.recipe = {.rig = rig, .number = 2}};
    struct request outer = {.recipe = {.rig = rig, .number = 1}, .work = steal, .stolen = &inner};
    serve(&outer);
    assert_true(inner.number == 2 && outer.number == 2 && get(rig, named("K")) == 2);
    assert_true(rig->made == 2 && rig->causes[CANON_CAUSE_NOT_KEPT] == 1 && stats_of(rig).entries == 1);
}

static void test_a_failure_of_either_gives_way_to_the_value_of_the_other(void **state)
{
    struct rig *rig = *state;
    const canon_status failures[] = {CANON_UNSUPPORTED, CANON_CANCELLED};
    for (size_t i = 0; i < 2 * COUNT(failures); i++) {
        struct recipe good = {.rig = rig, .number = 1},
                      bad = {.rig = rig, .failure = failures[i / 2], .ttl_ns = 100};
        struct request inner = {.recipe = i % 2 ? bad : good};
        struct request outer = {.recipe = i % 2 ? good : bad, .work = steal, .stolen = &inner};
        serve(&outer);
        assert_int_equal(inner.status, inner.recipe.failure);
        assert_true(outer.status == CANON_OK && outer.number == 1 && get(rig, named("K")) == 1);
        invalidate_key(rig, named("K"));
    }
}

static struct lookup *bystander;

static void gain_a_waiter_and_steal(struct request *request)
{
    bystander = start_waiter(named("K"), (struct recipe){.rig = request->recipe.rig, .number = 9});
    steal(request);
}

static void steal_and_invalidate(struct request *request)
{
    steal(request);
    invalidate_key(request->recipe.rig, named("K"));
}

static void gain_a_waiter_steal_and_join_it(struct request *request)
{
    gain_a_waiter_and_steal(request);
    request->recipe.number = finish(bystander).number;
}

static void test_those_who_wait_for_the_outer_build_get_the_inner_value_at_once(void **state)
{
    struct rig *rig = *state;
    struct request inner = {.recipe = {.rig = rig, .number = 2}};
    struct request outer = {.recipe.rig = rig, .work = gain_a_waiter_steal_and_join_it, .stolen = &inner};
    serve(&outer);
    assert_int_equal(outer.recipe.number, 2);
}

static void gain_a_waiter(struct request *request)
{
    bystander = start_waiter(named("K"), (struct recipe){.rig = request->recipe.rig, .number = 9});
}

static void test_those_who_wait_while_one_of_two_builds_gives_up_share_the_other(void **state)
{
    struct rig *rig = *state;
    for (int i = 0; i < 4; i++) { /* a waiter may choose either build, by where they lie in the index */
        struct request inner = {.recipe = {.rig = rig, .failure = CANON_CANCELLED},
                                .work = i % 2 ? gain_a_waiter : NULL};
        struct request outer = {.recipe = {.rig = rig, .number = 1},
                                .work = i % 2 ? steal : gain_a_waiter_and_steal,
                                .stolen = &inner};
        serve(&outer);
        assert_int_equal(finish(bystander).number, 1);
        invalidate_key(rig, named("K"));
    }
}

static void test_an_invalidation_between_the_two_ends_leaves_neither_value(void **state)
{
    struct rig *rig = *state;
    struct request inner = {.recipe = {.rig = rig, .number = 2}};
    struct request outer = {
        .recipe = {.rig = rig, .number = 1}, .work = steal_and_invalidate, .stolen = &inner};
    serve(&outer);
    assert_true(outer.number == 2 && get(rig, named("K")) == ABSENT);
    trim(rig);
    assert_int_equal(alive(rig), 0);
}

static void test_each_of_the_two_values_belongs_to_its_own_owner(void **state)
{
    struct rig *rig = *state;
    struct request inner = {.recipe = {.rig = rig, .number = 2, .owner = new_owner(rig)}};
    struct request outer = {.recipe = {.rig = rig, .owner = new_owner(rig)}, .work = steal, .stolen = &inner};
    serve(&outer);
    assert_ok(canon_owner_destroy(outer.recipe.owner));
    assert_int_equal(usage_of(inner.recipe.owner).entries, 1);
    canon_owner_release(inner.recipe.owner);
}

struct crossing {
    struct request request; /* first, so that its work can find the rest */
    struct request *other;
};

static void meet_and_steal(struct request *request)
{
    gate_wait(&((struct crossing *)request)->other->entered);
    steal(request);
}

static void test_two_builders_that_each_steal_a_request_for_the_others_key_succeed(void **state)
{
    struct rig *rig = *state;
    struct request for_a = {.recipe = {.rig = rig, .number = 3}, .name = "A"};
    struct request for_b = {.recipe = {.rig = rig, .number = 4}, .name = "B"};
    struct crossing a = {
        .request = {
            .recipe = {.rig = rig, .number = 1}, .name = "A", .work = meet_and_steal, .stolen = &for_b}};
    struct crossing b = {
        {.recipe = {.rig = rig, .number = 2}, .name = "B", .work = meet_and_steal, .stolen = &for_a},
        &a.request};
    a.other = &b.request;
    pthread_t thread = start_thread(serve, &b.request);
    serve(&a.request);
    pthread_join(thread, NULL);
    assert_true(a.request.number == for_a.number && for_a.number == get(rig, named("A")));
    assert_true(b.request.number == for_b.number && for_b.number == get(rig, named("B")));
    assert_true(for_a.status == CANON_OK && for_b.status == CANON_OK && rig->made == 3);
}

static void test_builds_of_one_key_nest_as_deep_as_is_stated_and_no_deeper(void **state)
{
    struct rig *rig = *state;
    static struct request requests[CANON_MAX_SELF_NESTING + 1];
    for (size_t i = 0; i < COUNT(requests); i++)
        requests[i] = (struct request){
            .recipe = {.rig = rig, .number = (int64_t)i}, .work = steal, .stolen = &requests[i + 1]};
    serve(requests);
    assert_true(requests[CANON_MAX_SELF_NESTING].status == CANON_CYCLE &&
                requests[CANON_MAX_SELF_NESTING].builds == 0);
    for (size_t i = 0; i < CANON_MAX_SELF_NESTING; i++)
        assert_int_equal(requests[i].number, CANON_MAX_SELF_NESTING - 1);
    assert_int_equal(alive(rig), 1);
}

static void ask_twice_for_itself(struct request *request)
{
    for (int i = 0; i < 2 && request->builds < 1000; i++)
        serve(request);
    request->recipe.failure = request->status;
}

static void test_a_builder_that_asks_twice_for_its_own_key_takes_linear_time(void **state)
{
    struct request request = {.recipe.rig = *state, .work = ask_twice_for_itself};
    serve(&request);
    assert_true(request.status == CANON_CYCLE && request.builds == CANON_MAX_SELF_NESTING);
    assert_int_equal(get_or_build(*state, named("K"), 1), 1);
}

static void wait_for_itself(struct request *request)
{
    canon_key key = named("K");
    canon_ref *ref = NULL;
    request->recipe.number = canon_cache_wait(request->recipe.rig->cache, &key, NULL, &ref);
}

static void test_a_wait_that_cannot_build_is_told_of_the_cycle(void **state)
{
    struct request request = {.recipe.rig = *state, .work = wait_for_itself};
    serve(&request);
    assert_int_equal(request.number, CANON_CYCLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_the_first_value_to_be_built_goes_to_both_callers),
        rig_test(test_a_failure_of_either_gives_way_to_the_value_of_the_other),
        rig_test(test_those_who_wait_for_the_outer_build_get_the_inner_value_at_once),
        rig_test(test_those_who_wait_while_one_of_two_builds_gives_up_share_the_other),
        rig_test(test_an_invalidation_between_the_two_ends_leaves_neither_value),
        rig_test(test_each_of_the_two_values_belongs_to_its_own_owner),
        rig_test(test_two_builders_that_each_steal_a_request_for_the_others_key_succeed),
        rig_test(test_builds_of_one_key_nest_as_deep_as_is_stated_and_no_deeper),
        rig_test(test_a_builder_that_asks_twice_for_its_own_key_takes_linear_time),
        rig_test(test_a_wait_that_cannot_build_is_told_of_the_cycle),
    };
    return run_on_each_table(tests, COUNT(tests));
}
