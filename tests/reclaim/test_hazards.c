/* Hazards and counts, and the scan that takes the first over into the second, on objects that belong to no
 * map or cache. */
#include "reclaim/scan.h"
#include "reclaim/thread.h"
#include "support/data.h"
#include "support/gate.h"

static struct subject {
    struct object object;
    struct inbox inbox;
    bool was_unheld; /* at the scan */
} subject;

static canon_ref *take(struct object *object)
{
    hazard_publish(thread_with_hazard(), object);
    return ref_from(object);
}

static void collect(struct object *object)
{
    objects_collect(&object, 1, SCAN_PUBLISHED);
}

static void drop(void *unused)
{
    (void)unused;
    collect(&subject.object);
    subject.was_unheld = !object_park(&subject.object, &subject.inbox);
}

/* Whether its container would now destroy it. */
static bool is_dead(void)
{
    return subject.was_unheld || !list_is_empty(&subject.inbox.objects);
}

/* No reference is left or owed, and it reached its container once. */
static void assert_dead_once(void)
{
    assert_ptr_equal(inbox_pop(&subject.inbox), subject.was_unheld ? NULL : &subject.object);
    object_unpark(&subject.object, &subject.inbox);
    assert_true(inbox_is_idle(&subject.inbox));
    collect(&subject.object);
    assert_int_equal(subject.object.count, 0);
    subject = (struct subject){0};
}

static void *release(void *ref)
{
    canon_ref_release(ref);
    return NULL;
}

static const char *const scan_points[] = {"scan_reading_thread", "scan_requesting", "scan_fencing",
                                          "scan_hazards_read"};

static void test_a_reference_that_is_duplicated_behind_a_scan_still_holds(void **state)
{
    (void)state;
    for (size_t point = 0; point < COUNT(scan_points); point++) {
        canon_ref *first = take(&subject.object);
        struct held_call scanner;
        held_start(&scanner, scan_points[point], drop, NULL);
        canon_ref *second = canon_ref_duplicate(first);
        canon_ref_release(first);
        held_finish(&scanner);
        assert_false(is_dead());
        canon_ref_release(second);
        assert_dead_once();
    }
}

static void test_a_release_at_any_step_of_a_scan_counts_once(void **state)
{
    (void)state;
    for (size_t point = 0; point < COUNT(scan_points); point++) {
        canon_ref *ref = take(&subject.object);
        struct held_call scanner;
        held_start(&scanner, scan_points[point], drop, NULL);
        canon_ref_release(ref);
        held_finish(&scanner);
        assert_true(subject.was_unheld);
        assert_dead_once();
    }
}

/* The scan may have left its request on the hazard, which by then names another object. */
static void test_a_hazard_that_is_used_again_behind_a_scan_holds_only_its_new_object(void **state)
{
    (void)state;
    for (size_t point = 0; point < COUNT(scan_points); point++) {
        struct object other = {0};
        canon_ref *ref = take(&subject.object);
        struct held_call scanner;
        held_start(&scanner, scan_points[point], drop, NULL);
        canon_ref_release(ref);
        ref = take(&other);
        held_finish(&scanner);
        assert_dead_once();
        collect(&other);
        assert_int_equal(other.count, COUNT_ONE);
        canon_ref_release(ref);
        assert_int_equal(other.count, 0);
    }
}

static void take_and_release(void *unused)
{
    (void)unused;
    canon_ref_release(take(&subject.object));
}

static void test_a_hazard_that_is_taken_over_just_before_its_release_holds_until_then(void **state)
{
    (void)state;
    struct held_call holder;
    held_start(&holder, "ref_clearing", take_and_release, NULL);
    drop(NULL);
    assert_false(is_dead());
    held_finish(&holder);
    assert_dead_once();
}

static void test_the_last_release_of_a_parked_object_returns_it(void **state)
{
    (void)state;
    canon_ref *first = ref_by_count(&subject.object), *second = canon_ref_duplicate(first);
    drop(NULL);
    canon_ref_release(first);
    first = ref_if_parked(&subject.object);
    canon_ref_release(second);
    assert_false(is_dead() || inbox_is_idle(&subject.inbox));
    canon_ref_release(first);
    assert_null(ref_if_parked(&subject.object));
    assert_dead_once();
}

static void test_a_hazard_whose_reference_went_elsewhere_holds_nothing(void **state)
{
    (void)state;
    for (int is_dropped_first = 0; is_dropped_first < 2; is_dropped_first++) {
        canon_ref *ref = take(&subject.object);
        if (is_dropped_first)
            drop(NULL);
        assert_false(is_dead());
        pthread_join(start_thread(release, ref), NULL);
        if (!is_dropped_first)
            drop(NULL);
        assert_dead_once();
    }
}

static void take_and_move(void *out_ref)
{
    *(canon_ref **)out_ref = take(&subject.object);
    hazard_move_to_count(thread_self());
}

static void test_an_object_outlives_a_thread_that_is_moving_its_hazard(void **state)
{
    (void)state;
    const char *const points[] = {"ref_clearing", "ref_moving", "ref_counted"};
    for (size_t point = 0; point < COUNT(points); point++) {
        canon_ref *ref = NULL;
        struct held_call mover;
        held_start(&mover, points[point], take_and_move, &ref);
        drop(NULL);
        canon_ref_release(ref);
        assert_false(is_dead());
        held_finish(&mover);
        assert_dead_once();
    }
}

static bool was_adopted_after_the_move;

static void adopt(struct inbox *inbox, struct object *object)
{
    object_unpark(object, inbox);
    was_adopted_after_the_move = !thread_self()->is_moving;
}

/* Or a thread that awaits the move would be waiting for the host's destructor. */
static void test_a_move_has_ended_when_it_has_its_object_adopted(void **state)
{
    (void)state;
    canon_ref *ref = NULL;
    struct held_call mover;
    subject.inbox.adopt = adopt;
    assert_null(inbox_close(&subject.inbox));
    held_start(&mover, "ref_counted", take_and_move, &ref);
    drop(NULL);
    canon_ref_release(ref);
    held_finish(&mover);
    assert_true(was_adopted_after_the_move);
    assert_int_equal(subject.object.count, 0);
    subject = (struct subject){0};
}

/* Or each later scan could catch the thread holding it. */
static void test_a_hazard_that_has_been_taken_over_is_not_moved(void **state)
{
    (void)state;
    struct held_call scanner;
    canon_ref *ref = take(&subject.object);
    held_start(&scanner, "scan_hazards_read", drop, NULL);
    held_finish(&scanner);
    count_passes("ref_moving");
    assert_true(hazard_move_to_count(thread_self()));
    assert_int_equal(passes(), 0);
    assert_false(is_dead());
    canon_ref_release(ref);
    assert_dead_once();
}

static void test_a_reference_that_is_moved_at_any_step_of_a_scan_still_holds(void **state)
{
    (void)state;
    for (size_t point = 0; point < COUNT(scan_points); point++) {
        canon_ref *ref = take(&subject.object);
        struct held_call scanner;
        held_start(&scanner, scan_points[point], drop, NULL);
        assert_true(hazard_move_to_count(thread_self()));
        held_finish(&scanner);
        assert_false(is_dead());
        canon_ref_release(ref);
        assert_dead_once();
    }
}

static void test_a_thread_may_hold_thousands(void **state)
{
    (void)state;
    static struct object objects[5000];
    for (size_t i = 0; i < COUNT(objects); i++)
        take(&objects[i]);
    assert_int_equal(objects[COUNT(objects) - 1].count, 0); /* the latest is still a hazard */
    for (size_t i = 0; i < COUNT(objects); i++) {
        if (i % 2)
            canon_ref_release((canon_ref *)(void *)&objects[i]);
        collect(&objects[i]);
        assert_int_equal(objects[i].count, i % 2 ? 0 : COUNT_ONE);
    }
    for (size_t i = 0; i < COUNT(objects); i += 2)
        canon_ref_release((canon_ref *)(void *)&objects[i]);
}

/* The summary of idle threads' hazards. */

static void summarize(void *unused)
{
    struct object unheld = {0};
    (void)unused;
    thread_self()->records_read = UINT16_MAX;
    collect(&unheld);
}

static void test_an_idle_thread_is_read_only_for_what_it_holds(void **state)
{
    (void)state;
    static struct object others[200];
    struct held_call holder;
    held_start(&holder, "ref_clearing", take_and_release, NULL);
    summarize(NULL);
    count_passes("scan_reading_thread");
    for (size_t i = 0; i < COUNT(others); i++)
        collect(&others[i]);
    assert_in_range(passes(), 0, COUNT(others) / 10); /* the summary may be wrong about a few */
    drop(NULL);
    assert_false(is_dead());
    held_finish(&holder);
    assert_dead_once();
}

static void test_a_hazard_is_found_before_during_and_after_a_summary(void **state)
{
    (void)state;
    for (int taken = 0; taken < 3; taken++)
        for (int dropped = taken ? taken : 1; dropped < 3; dropped++) {
            struct held_call summarizer;
            canon_ref *ref = NULL;
            summarize(NULL);
            for (int moment = 0; moment < 3; moment++) {
                if (moment == 1)
                    held_start(&summarizer, "scan_summarizing", summarize, NULL);
                if (moment == 2)
                    held_finish(&summarizer);
                if (moment == taken)
                    ref = take(&subject.object);
                if (moment == dropped)
                    drop(NULL);
            }
            assert_false(is_dead());
            canon_ref_release(ref);
            assert_dead_once();
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_a_reference_that_is_duplicated_behind_a_scan_still_holds),
        fixture_test(test_a_release_at_any_step_of_a_scan_counts_once),
        fixture_test(test_a_hazard_that_is_used_again_behind_a_scan_holds_only_its_new_object),
        fixture_test(test_a_hazard_that_is_taken_over_just_before_its_release_holds_until_then),
        fixture_test(test_the_last_release_of_a_parked_object_returns_it),
        fixture_test(test_a_hazard_whose_reference_went_elsewhere_holds_nothing),
        fixture_test(test_an_object_outlives_a_thread_that_is_moving_its_hazard),
        fixture_test(test_a_move_has_ended_when_it_has_its_object_adopted),
        fixture_test(test_a_hazard_that_has_been_taken_over_is_not_moved),
        fixture_test(test_a_reference_that_is_moved_at_any_step_of_a_scan_still_holds),
        fixture_test(test_a_thread_may_hold_thousands),
        fixture_test(test_an_idle_thread_is_read_only_for_what_it_holds),
        fixture_test(test_a_hazard_is_found_before_during_and_after_a_summary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
