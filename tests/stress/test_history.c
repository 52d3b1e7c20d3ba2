/* The linearizability checker must reject what is wrong, or its silence would mean nothing. */
#include "support/fixture.h"

#include "base/compiler.h"
#include "harness/random.h"
#include "linear/models.h"

#define CALL(from, to, ...) ((struct call){.began = (from), .ended = (to), .kind = __VA_ARGS__})
#define VERDICT(model, ...)                                                                        \
    history_check((struct call[]){__VA_ARGS__}, COUNT_OF(((struct call[]){__VA_ARGS__})), (model), \
                  &(size_t){0})
#define assert_accepts(...) assert_int_equal(VERDICT(__VA_ARGS__), LINEARIZABLE)
#define assert_rejects(...) assert_int_equal(VERDICT(__VA_ARGS__), NOT_LINEARIZABLE)

static void test_overlapping_calls_may_take_effect_in_any_order(void **state)
{
    (void)state;
    assert_accepts(map_model, CALL(1, 10, MAP_PUT, .value = 7),
                   CALL(2, 3, MAP_GET, .status = CANON_NOT_FOUND), CALL(4, 5, MAP_GET, .value = 7));
    assert_accepts(map_model, CALL(1, 5, MAP_PUT, .value = 7), CALL(2, 6, MAP_PUT, .value = 8),
                   CALL(7, 8, MAP_GET, .value = 7));
}

static void test_wrong_map_histories_are_rejected(void **state)
{
    (void)state;
    /* A lost write; a read from the future; a value that comes and goes within one write. */
    assert_rejects(map_model, CALL(1, 2, MAP_PUT, .value = 7),
                   CALL(3, 4, MAP_GET, .status = CANON_NOT_FOUND));
    assert_rejects(map_model, CALL(1, 2, MAP_GET, .value = 7), CALL(3, 4, MAP_PUT, .value = 7));
    assert_rejects(map_model, CALL(1, 10, MAP_PUT, .value = 7), CALL(2, 3, MAP_GET, .value = 7),
                   CALL(4, 5, MAP_GET, .status = CANON_NOT_FOUND));
    /* Two winners of one insert, and of one swap; a removed key that comes back. */
    assert_rejects(map_model, CALL(1, 3, MAP_INSERT, .value = 7), CALL(2, 4, MAP_INSERT, .value = 8));
    assert_rejects(map_model, CALL(1, 2, MAP_PUT, .value = 7),
                   CALL(3, 5, MAP_COMPARE_SWAP, .value = 8, .expected = 7),
                   CALL(4, 6, MAP_COMPARE_SWAP, .value = 9, .expected = 7));
    assert_rejects(map_model, CALL(1, 2, MAP_PUT, .value = 7), CALL(3, 4, MAP_REMOVE, .value = 7),
                   CALL(5, 6, MAP_GET, .value = 7));
}

static void test_a_held_string_has_one_handle(void **state)
{
    (void)state;
    assert_accepts(interner_model, CALL(1, 2, STRING_INTERN, .value = 7),
                   CALL(3, 6, STRING_RELEASE, .value = 7), CALL(4, 5, STRING_INTERN, .value = 8));
    assert_rejects(interner_model, CALL(1, 3, STRING_INTERN, .value = 7),
                   CALL(2, 4, STRING_INTERN, .value = 8));
    assert_rejects(interner_model, CALL(1, 2, STRING_INTERN, .value = 7),
                   CALL(3, 4, STRING_INTERN, .value = 7), CALL(5, 6, STRING_RELEASE, .value = 7),
                   CALL(7, 8, STRING_FIND, .status = CANON_NOT_FOUND));
    assert_rejects(interner_model, CALL(1, 2, STRING_INTERN, .value = 7),
                   CALL(3, 4, STRING_RELEASE, .value = 7), CALL(5, 6, STRING_FIND, .value = 7));
}

static void test_a_key_has_one_build_until_it_is_invalidated(void **state)
{
    (void)state;
    assert_accepts(cache_model, CALL(1, 2, CACHE_CLAIM, .value = 7), CALL(3, 6, CACHE_INVALIDATE),
                   CALL(4, 5, CACHE_CLAIM, .value = 8), CALL(7, 8, CACHE_GET, .status = CANON_BUSY));
    assert_rejects(cache_model, CALL(1, 3, CACHE_CLAIM, .value = 7), CALL(2, 4, CACHE_CLAIM, .value = 8));
    assert_rejects(cache_model, CALL(1, 2, CACHE_CLAIM, .value = 7), CALL(3, 4, CACHE_CLEAR),
                   CALL(5, 6, CACHE_GET, .status = CANON_NOT_FOUND));
    assert_rejects(cache_model, CALL(1, 2, CACHE_CLAIM, .value = 7), CALL(3, 4, CACHE_ABANDON, .value = 7),
                   CALL(5, 6, CACHE_GET, .status = CANON_BUSY));
}

static void test_stale_cache_values_are_rejected(void **state)
{
    (void)state;
    assert_rejects(cache_model, CALL(1, 2, CACHE_CLAIM, .value = 7), CALL(3, 4, CACHE_INVALIDATE),
                   CALL(5, 6, CACHE_FULFIL, .value = 7), CALL(7, 8, CACHE_GET, .value = 7));
    assert_rejects(cache_model, CALL(1, 2, CACHE_CLAIM, .value = 7), CALL(3, 4, CACHE_PUT, .value = 8),
                   CALL(5, 6, CACHE_FULFIL, .value = 7), CALL(7, 8, CACHE_GET, .value = 7));
    /* A put is one step, with no gap between the old value and the new. */
    assert_rejects(cache_model, CALL(1, 2, CACHE_PUT, .value = 7), CALL(3, 6, CACHE_PUT, .value = 8),
                   CALL(4, 5, CACHE_GET, .status = CANON_NOT_FOUND));
}

static void test_the_call_that_cannot_be_placed_is_named(void **state)
{
    (void)state;
    struct call calls[] = {CALL(7, 8, MAP_GET, .value = 7), CALL(5, 6, MAP_GET, .value = 9),
                           CALL(3, 4, MAP_GET, .value = 7), CALL(1, 2, MAP_PUT, .value = 7)};
    size_t stuck = 0;
    assert_int_equal(history_check(calls, COUNT_OF(calls), map_model, &stuck), NOT_LINEARIZABLE);
    assert_int_equal(calls[stuck].value, 9);
}

static unsigned steps;

static bool counted_interner_model(uint64_t *state, const struct call *call)
{
    assert_in_range(++steps, 1, 100000);
    return interner_model(state, call);
}

/* With far more threads than cores, many calls on one key are preempted together. */
static void test_many_preempted_calls_do_not_make_the_search_exponential(void **state)
{
    (void)state;
    static const int kinds[] = {STRING_INTERN, STRING_FIND, STRING_RELEASE};
    struct call calls[61] = {CALL(1000, 1001, STRING_FIND, .value = 7)};
    for (unsigned i = 1; i < COUNT_OF(calls); i++) {
        calls[i] = CALL(i, 100 + i, kinds[i % 3], .value = 7);
        calls[i].only_reads = call_only_reads(&calls[i]);
    }
    assert_int_equal(history_check(calls, COUNT_OF(calls), counted_interner_model, &(size_t){0}),
                     NOT_LINEARIZABLE);
}

enum {
    RANDOM_CALLS = 6,
    RANDOM_HISTORIES = 20000
};

/* The definition itself, tried on every order. */
static bool some_order_works(const struct call *calls, unsigned left, uint64_t state)
{
    for (unsigned i = 0; i < RANDOM_CALLS; i++) {
        bool may_be_next = left >> i & 1;
        for (unsigned j = 0; j < RANDOM_CALLS; j++)
            may_be_next &= !(left >> j & 1) || calls[j].ended > calls[i].began;
        uint64_t next = state;
        if (may_be_next && map_model(&next, &calls[i]) && some_order_works(calls, left & ~(1U << i), next))
            return true;
    }
    return left == 0;
}

static void test_verdicts_agree_with_trying_every_order(void **state)
{
    (void)state;
    static const int kinds[] = {MAP_PUT, MAP_PUT, MAP_PUT, MAP_GET, MAP_INSERT, MAP_REMOVE};
    uint64_t random = 1;
    unsigned accepted = 0;
    for (unsigned history = 0; history < RANDOM_HISTORIES; history++) {
        struct call calls[RANDOM_CALLS];
        for (unsigned i = 0; i < RANDOM_CALLS; i++) {
            /* The last digit keeps all times distinct. */
            uint64_t began = 1 + random_next(&random) % 20, ended = began + 1 + random_next(&random) % 12;
            calls[i] = CALL(began * 100 + i, ended * 100 + 10 + i, kinds[random_next(&random) % 6]);
            calls[i].value = 1 + random_next(&random) % 3;
            if (calls[i].kind == MAP_INSERT && random_next(&random) % 2)
                calls[i].status = CANON_EXISTS;
            calls[i].only_reads = call_only_reads(&calls[i]);
        }
        bool works = some_order_works(calls, (1U << RANDOM_CALLS) - 1, 0);
        assert_int_equal(history_check(calls, RANDOM_CALLS, map_model, &(size_t){0}),
                         works ? LINEARIZABLE : NOT_LINEARIZABLE);
        accepted += works;
    }
    assert_in_range(accepted, RANDOM_HISTORIES / 10, RANDOM_HISTORIES * 9 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_overlapping_calls_may_take_effect_in_any_order),
        cmocka_unit_test(test_wrong_map_histories_are_rejected),
        cmocka_unit_test(test_a_held_string_has_one_handle),
        cmocka_unit_test(test_a_key_has_one_build_until_it_is_invalidated),
        cmocka_unit_test(test_stale_cache_values_are_rejected),
        cmocka_unit_test(test_the_call_that_cannot_be_placed_is_named),
        cmocka_unit_test(test_many_preempted_calls_do_not_make_the_search_exponential),
        cmocka_unit_test(test_verdicts_agree_with_trying_every_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
