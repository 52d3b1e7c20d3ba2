/* Sections, hazards and counts, on objects that belong to no map or cache. */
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

static struct subject {
    struct object object;
    struct inbox inbox;
    struct scanned scanned;
} subject;

static canon_ref *take(struct object *object)
{
    hazard_publish(thread_self(), object);
    return ref_from(object);
}

static void scan(void *unused)
{
    (void)unused;
    subject.scanned = (struct scanned){0};
    object_set_next(&subject.object, NULL);
    scan_dropped(&subject.scanned, &subject.object, &subject.inbox, SCAN_QUICK);
}

static bool scan_finds_it_unheld(void)
{
    scan(NULL);
    return subject.scanned.unheld.first;
}

static void *release(void *ref)
{
    canon_ref_release(ref);
    return NULL;
}

static void test_a_reference_that_is_duplicated_behind_a_scan_still_holds(void **state)
{
    (void)state;
    const char *const points[] = {"scan_between_threads", "scan_hazards_read"};
    for (size_t point = 0; point < COUNT_OF(points); point++) {
        subject = (struct subject){0};
        canon_ref *first = take(&subject.object);
        struct held_call scanner;
        held_start(&scanner, points[point], scan, NULL);
        canon_ref *second = canon_ref_duplicate(first);
        canon_ref_release(first);
        held_finish(&scanner);
        assert_null(subject.scanned.unheld.first);
        canon_ref_release(second);
        assert_true(scan_finds_it_unheld());
    }
}

static void test_the_last_release_of_a_parked_object_returns_it(void **state)
{
    (void)state;
    subject = (struct subject){0};
    canon_ref *first = ref_by_count(&subject.object), *second = canon_ref_duplicate(first);
    scan(NULL);
    assert_true(!subject.scanned.held.first && !subject.scanned.unheld.first);
    canon_ref_release(first);
    assert_true(list_is_empty(&subject.inbox.objects));
    assert_false(inbox_is_idle(&subject.inbox));
    canon_ref_release(second);
    assert_null(ref_if_parked(&subject.object));
    assert_ptr_equal(list_take(&subject.inbox.objects), &subject.object);
    assert_true(scan_finds_it_unheld());
    assert_true(inbox_is_idle(&subject.inbox));
}

static void test_a_hazard_whose_reference_went_elsewhere_is_erased(void **state)
{
    (void)state;
    subject = (struct subject){0};
    canon_ref *ref = take(&subject.object);
    assert_false(scan_finds_it_unheld());
    pthread_join(start_thread(release, ref), NULL);
    assert_true(scan_finds_it_unheld());
    subject = (struct subject){0}; /* another object at the same address */
    assert_false(object_is_held(&subject.object, SCAN_QUICK));
}

/* Its hazard moves to a count when the thread ends. */
static void take_and_end(void *out_ref)
{
    *(canon_ref **)out_ref = take(&subject.object);
    hazards_move_to_counts(thread_self());
}

static void test_an_object_outlives_a_thread_that_is_moving_its_hazard(void **state)
{
    (void)state;
    const char *const points[] = {"ref_moving", "ref_counted"};
    for (size_t point = 0; point < COUNT_OF(points); point++) {
        subject = (struct subject){0};
        canon_ref *ref = NULL;
        struct held_call mover;
        held_start(&mover, points[point], take_and_end, &ref);
        assert_false(scan_finds_it_unheld());
        canon_ref_release(ref);
        assert_false(scan_finds_it_unheld());
        held_finish(&mover);
        assert_true(scan_finds_it_unheld());
    }
}

static void test_a_thread_that_holds_thousands_has_a_short_record(void **state)
{
    (void)state;
    static struct object objects[5000];
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        take(&objects[i]);
    assert_int_equal(objects[COUNT_OF(objects) - 1].count, 0); /* the latest is still a hazard */
    struct census census = {0};
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        if (i % 2)
            canon_ref_release((canon_ref *)(void *)&objects[i]);
        census_add(&census, &objects[i]);
    }
    assert_int_equal(census_finish(&census), COUNT_OF(objects) / 2);
    for (size_t i = 0; i < COUNT_OF(objects); i += 2)
        canon_ref_release((canon_ref *)(void *)&objects[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_nothing_is_freed_while_an_earlier_section_is_open),
        fixture_test(test_sections_that_overlap_do_not_stop_the_freeing),
        fixture_test(test_a_section_in_a_later_group_of_threads_counts),
        fixture_test(test_a_reference_that_is_duplicated_behind_a_scan_still_holds),
        fixture_test(test_the_last_release_of_a_parked_object_returns_it),
        fixture_test(test_a_hazard_whose_reference_went_elsewhere_is_erased),
        fixture_test(test_an_object_outlives_a_thread_that_is_moving_its_hazard),
        fixture_test(test_a_thread_that_holds_thousands_has_a_short_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
