/* No lookup sees a value or a build from before an invalidation. */
#include "base/compiler.h"
#include "cache/rig.h"
#include "support/data.h"

enum {
    OWNER = 0x1000
};

enum reach {
    BY_KEY,
    BY_NAME,
    BY_TOKEN,
    EVERYTHING,
    REACHES
};

static const canon_key_options owned = {.size = sizeof owned, .library = OWNER};
static const canon_key matmul = {.name = {"matmul", 6}, .options = &owned};

static void invalidate(struct rig *rig, enum reach reach)
{
    assert_ok(reach == BY_KEY     ? canon_cache_invalidate(rig->cache, &matmul)
              : reach == BY_NAME  ? canon_cache_invalidate_name(rig->cache, matmul.name)
              : reach == BY_TOKEN ? canon_cache_invalidate_token(rig->cache, OWNER)
                                  : canon_cache_invalidate_all(rig->cache));
}

static void test_invalidation_drops_what_matches_and_no_more(void **state)
{
    struct rig *rig = *state;
    canon_value token = {.kind = CANON_KIND_TOKEN, .token = OWNER};
    canon_attr nested = {canon_text("streams"), {.kind = CANON_KIND_LIST, .list = {&token, 1}}};
    canon_attr lookalike = {canon_text("streams"), {.kind = CANON_KIND_UINT, .u = OWNER}};
    canon_key same_token = {.name = canon_text("add"), .attrs = &nested, .attr_count = 1};
    canon_key unrelated = {.name = canon_text("matmul2"), .attrs = &lookalike, .attr_count = 1};
    for (enum reach reach = 0; reach < REACHES; reach++) {
        canon_ref_release(hold(matmul, (struct recipe){.rig = rig, .keep = CANON_KEEP_ALWAYS}));
        get_or_build(rig, named("matmul"), 1);
        get_or_build(rig, same_token, 2);
        get_or_build(rig, unrelated, 3);
        invalidate(rig, reach);
        assert_int_equal(get(rig, matmul), ABSENT);
        assert_int_equal(get(rig, named("matmul")), reach == BY_KEY || reach == BY_TOKEN ? 1 : ABSENT);
        assert_int_equal(get(rig, same_token), reach == BY_KEY || reach == BY_NAME ? 2 : ABSENT);
        assert_int_equal(get(rig, unrelated), reach != EVERYTHING ? 3 : ABSENT);
    }
    assert_int_equal(rig->causes[CANON_CAUSE_INVALIDATED], rig->made);
}

static void test_a_stale_build_is_neither_joined_nor_kept(void **state)
{
    struct rig *rig = *state;
    for (enum reach reach = 0; reach < REACHES; reach++) {
        struct lookup *stale = start_held_build(matmul, (struct recipe){.rig = rig, .number = 1});
        struct lookup *waiter = start_waiter(matmul, (struct recipe){.rig = rig, .number = 2});
        invalidate(rig, reach);

        assert_int_equal(finish(waiter).number, 2);
        assert_int_equal(get_or_build(rig, matmul, 3), 2);
        assert_int_equal(finish(stale).number, 1);
        assert_int_equal(get(rig, matmul), 2);
        invalidate(rig, reach);
    }
}

static void test_a_stale_build_that_ends_first_is_not_kept(void **state)
{
    struct rig *rig = *state;
    for (enum reach reach = 0; reach < REACHES; reach++) {
        struct lookup *stale = start_held_build(matmul, (struct recipe){.rig = rig, .number = 1});
        invalidate(rig, reach);
        struct lookup *fresh = start_held_build(matmul, (struct recipe){.rig = rig, .number = 2});
        struct lookup *waiter = start_waiter(matmul, (struct recipe){.rig = rig, .number = 3});

        finish(stale);
        assert_int_equal(get(rig, matmul), ABSENT);
        assert_int_equal(stats_of(rig).not_kept, reach + 1);
        finish(fresh);
        assert_int_equal(finish(waiter).number, 2);
        invalidate(rig, reach);
    }
}

static void test_clear_and_other_names_leave_a_build_to_be_kept(void **state)
{
    struct rig *rig = *state;
    struct lookup *build = start_held_build(matmul, (struct recipe){.rig = rig, .number = 1});
    assert_ok(canon_cache_clear(rig->cache));
    assert_ok(canon_cache_invalidate_name(rig->cache, canon_text("add")));
    assert_ok(canon_cache_invalidate_token(rig->cache, OWNER + 1));
    finish(build);
    assert_int_equal(get(rig, matmul), 1);
}

static void test_a_put_overtakes_a_build(void **state)
{
    struct rig *rig = *state;
    struct lookup *build = start_held_build(matmul, (struct recipe){.rig = rig, .number = 1});
    struct lookup *waiter = start_waiter(matmul, (struct recipe){.rig = rig, .number = 2});
    canon_result result = make_result(&(struct recipe){.rig = rig, .number = 3});
    assert_ok(canon_cache_put(rig->cache, &matmul, &result, NULL));
    assert_int_equal(finish(waiter).number, 3);
    assert_int_equal(finish(build).number, 1);
    assert_int_equal(get(rig, matmul), 3);
}

static void test_a_new_owner_at_an_old_address_misses(void **state)
{
    struct rig *rig = *state;
    canon_key_options owner = {.size = sizeof owner};
    canon_key key = {.name = matmul.name, .options = &owner};
    for (int64_t generation = 0; generation < 10; generation++) {
        owner.library = canon_token_new();
        assert_int_equal(get_or_build(rig, key, generation), generation);
    }
}

static void test_a_key_goes_with_any_of_its_tokens_however_it_is_spelled(void **state)
{
    struct rig *rig = *state;
    canon_token tokens[] = {canon_token_new(), canon_token_new(), canon_token_new()};
    canon_key_options options = {.size = sizeof options, .library = tokens[0]};
    canon_attr attrs[] = {{canon_text("a"), {.kind = CANON_KIND_TOKEN, .token = tokens[1]}},
                          {canon_text("b"), {.kind = CANON_KIND_TOKEN, .token = tokens[1]}}};
    canon_key spelled = {.name = canon_text("K"), .attrs = attrs, .attr_count = 2, .options = &options},
              extended = {0};
    canon_args *args = NULL;
    assert_ok(canon_key_intern(rig->context, &spelled, &extended.interned, NULL));
    assert_ok(canon_args_create(rig->context, &args));
    canon_args_begin(args, CANON_ARGS_SHAPES);
    assert_ok(canon_args_token(args, tokens[2]));
    assert_ok(canon_args_finish(args, &extended.args, NULL));
    spelled.args = extended.args;
    for (size_t i = 0; i < 2 * COUNT(tokens); i++) {
        assert_int_equal(get_or_build(rig, i % 2 ? spelled : extended, 1), 1);
        assert_ok(canon_cache_invalidate_token(rig->cache, canon_token_new()));
        assert_true(get(rig, spelled) == 1 && get(rig, extended) == 1);
        assert_ok(canon_cache_invalidate_token(rig->cache, tokens[i / 2]));
        assert_true(get(rig, spelled) == ABSENT && alive(rig) == 0);
    }
    assert_int_equal(canon_cache_invalidate_token(rig->cache, 0), CANON_INVALID_ARGUMENT);
    canon_args_destroy(args);
    canon_string_release(extended.interned);
}

static void test_each_reach_finds_a_remembered_failure_and_a_value_that_was_evicted_while_held(void **state)
{
    struct rig *rig = *state;
    for (enum reach reach = 0; reach < REACHES; reach++) {
        assert_null(hold(matmul, (struct recipe){.rig = rig, .failure = CANON_LIMIT, .ttl_ns = 100}));
        invalidate(rig, reach);
        canon_ref *ref = hold(matmul, (struct recipe){.rig = rig, .number = 1});
        assert_int_equal(canon_cache_evict(rig->cache, CANON_UNLIMITED), CANON_BUSY);
        invalidate(rig, reach);
        assert_int_equal(get(rig, matmul), ABSENT);
        assert_int_equal(take_number(ref), 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_invalidation_drops_what_matches_and_no_more),
        rig_test(test_a_stale_build_is_neither_joined_nor_kept),
        rig_test(test_a_stale_build_that_ends_first_is_not_kept),
        rig_test(test_clear_and_other_names_leave_a_build_to_be_kept),
        rig_test(test_a_put_overtakes_a_build),
        rig_test(test_a_new_owner_at_an_old_address_misses),
        rig_test(test_a_key_goes_with_any_of_its_tokens_however_it_is_spelled),
        rig_test(test_each_reach_finds_a_remembered_failure_and_a_value_that_was_evicted_while_held),
    };
    return run_on_each_table(tests, COUNT_OF(tests));
}
