/* Sections and the limbo, with objects that belong to no map or cache. */
#include "reclaim/limbo.h"
#include "support/fixture.h"
#include "support/gate.h"

static size_t freed;

static void count_free(struct limbo *limbo, struct object *object)
{
    (void)limbo, (void)object;
    freed++;
}

static void pass_through_a_section(void *unused)
{
    (void)unused;
    section_begin(thread_self());
    section_end(thread_self());
}

static void test_nothing_is_freed_while_an_earlier_section_is_open(void **state)
{
    (void)state;
    const char *const points[] = {"section_begun", "section_ending"};
    for (size_t point = 0; point < COUNT_OF(points); point++) {
        struct limbo limbo = {.free = count_free};
        struct object object = {0};
        struct held_call reader;
        freed = 0;
        held_start(&reader, points[point], pass_through_a_section, NULL);
        limbo_retire(&limbo, &object, 0);
        for (int i = 0; i < 10; i++)
            assert_false(limbo_reclaim(&limbo));
        assert_int_equal(freed, 0);
        held_finish(&reader);
        assert_true(limbo_reclaim(&limbo));
        assert_int_equal(freed, 1);
    }
}

/* Some section is open at every moment, as in a busy process. */
static void test_sections_that_overlap_do_not_stop_the_freeing(void **state)
{
    (void)state;
    struct limbo limbo = {.free = count_free};
    struct object object = {0};
    struct held_call readers[2];
    freed = 0;
    held_start(&readers[0], "section_begun", pass_through_a_section, NULL);
    limbo_retire(&limbo, &object, 0);
    size_t turn = 0;
    for (; turn < 4 && !limbo_reclaim(&limbo); turn++) {
        held_start(&readers[(turn + 1) % 2], "section_begun", pass_through_a_section, NULL);
        held_finish(&readers[turn % 2]);
    }
    held_finish(&readers[turn % 2]);
    assert_int_equal(freed, 1);
    assert_in_range(turn, 1, 3);
}

static void test_a_section_in_a_later_group_of_threads_counts(void **state)
{
    (void)state;
    struct limbo limbo = {.free = count_free};
    struct object object = {0};
    static struct held_call readers[GROUP_SIZE + 1];
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        held_start(&readers[i], "section_begun", pass_through_a_section, NULL);
    for (size_t i = 0; i < GROUP_SIZE; i++)
        held_finish(&readers[i]);
    limbo_retire(&limbo, &object, 0);
    assert_false(limbo_reclaim(&limbo));
    held_finish(&readers[GROUP_SIZE]);
    assert_true(limbo_reclaim(&limbo));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_nothing_is_freed_while_an_earlier_section_is_open),
        fixture_test(test_sections_that_overlap_do_not_stop_the_freeing),
        fixture_test(test_a_section_in_a_later_group_of_threads_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
