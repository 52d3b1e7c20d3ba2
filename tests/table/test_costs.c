/* What a table costs one thread, counted in slots and moves. */

#include "table/bare_table.h"
#include "table/shapes.h"

static void test_tombstones_are_dropped_and_an_emptied_table_shrinks(void **state)
{
    struct fixture *f = *state;
    size_t empty_bytes = f->ledger.live_bytes, count = many();
    add_others(0, count);
    for (size_t i = 0; i < 10 * count; i++) {
        add_others(count + i, count + i + 1);
        assert_ok(swap(FIRST_OTHER + i, OLD, TABLE_ABSENT));
        assert_true(current()->capacity < 6 * count);
    }
    for (size_t i = 10 * count; i < 11 * count; i++)
        assert_ok(swap(FIRST_OTHER + i, OLD, TABLE_ABSENT));
    /* At one slot for each write, an earlier move may still be under way. */
    if (!testing.smallest_table)
        assert_true(current()->capacity < 2 * count);
    table_trim(&table, thread_self());
    assert_true(f->ledger.live_bytes <= empty_bytes + 64 * sizeof(struct slot));
}

static uint64_t step(struct table_cursor *cursor)
{
    uint64_t key = 0;
    enter();
    uint64_t word = table_step(&table, cursor, &key);
    leave();
    return word == TABLE_ABSENT ? KEY_EMPTY : key;
}

static size_t longest_run(const struct array *array)
{
    size_t longest = 0;
    for (size_t at = 0, run = 0; at < array->capacity; at++) {
        run = atomic_load(&array->slots[at].key) > KEY_SEALED ? run + 1 : 0;
        longest = run > longest ? run : longest;
    }
    return longest;
}

static void test_removing_keys_as_they_are_visited_does_not_crowd_the_rest(void **state)
{
    (void)state;
    enum {
        ENTRIES = 40000,
        KEPT = 4000
    };
    add_others(0, ENTRIES);
    for (struct table_cursor cursor = {0}; table_count(&table) > KEPT;) {
        uint64_t key = step(&cursor);
        if (key != KEY_EMPTY)
            assert_ok(swap(key, OLD, TABLE_ABSENT));
    }
    migrate(NULL);
    assert_in_range(longest_run(current()), 1, KEPT / 10);
}

static void test_a_table_with_turnover_moves_seldom(void **state)
{
    (void)state;
    const uint64_t live = 1500, turnover = 20 * live;
    for (uint64_t key = FIRST_OTHER; key < FIRST_OTHER + live; key++)
        assert_ok(swap(key, TABLE_ABSENT, OLD));
    const uint64_t before = current()->generation, capacity = current()->capacity;
    for (uint64_t key = FIRST_OTHER; key < FIRST_OTHER + turnover; key++) {
        assert_ok(swap(key + live, TABLE_ABSENT, OLD));
        assert_ok(swap(key, OLD, TABLE_ABSENT));
    }
    assert_int_equal(current()->capacity, capacity);
    assert_in_range(current()->generation - before, 1, turnover / live);
}

int main(void)
{
    const struct CMUnitTest as_shipped[] = {
        table_test(test_removing_keys_as_they_are_visited_does_not_crowd_the_rest),
        table_test(test_a_table_with_turnover_moves_seldom),
    };
    const struct CMUnitTest tests[] = {
        table_test(test_tombstones_are_dropped_and_an_emptied_table_shrinks),
    };
    int failed = cmocka_run_group_tests(as_shipped, NULL, NULL);
    return run_in_every_shape(tests) || failed;
}
