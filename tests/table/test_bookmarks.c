/* A reader of a small map relies on a bookmark, not a section. The array must outlive the read, and little
 * may be kept for a thread that never comes back. */
#include "support/fixture.h"
#include "support/gate.h"
#include "table/table.h"

enum {
    FEW_KEYS = 100,
    MANY_KEYS = 2 * LARGEST_BOOKMARKED
};

static struct rig {
    struct fixture *fixture;
    canon_map *map;
    canon_string *keys[MANY_KEYS];
    size_t key_count;
} rig;

/* Each key is its own value. */
static void grow_to(size_t count)
{
    for (; rig.key_count < count; rig.key_count++) {
        canon_string **key = &rig.keys[rig.key_count];
        canon_bytes bytes = {(const char *)&rig.key_count, sizeof rig.key_count};
        assert_ok(canon_intern(rig.fixture->context, bytes, key));
        assert_ok(canon_map_insert(rig.map, *key, *key));
    }
}

static size_t bytes_after_trim(void)
{
    assert_ok(canon_map_trim(rig.map));
    assert_ok(canon_context_trim(rig.fixture->context));
    return rig.fixture->ledger.live_bytes;
}

static int setup(void **state)
{
    if (fixture_setup(state) != 0)
        return -1;
    rig.fixture = *state;
    rig.key_count = 0;
    for (size_t place = 0; place < BOOKMARKS; place++) /* those of an earlier test name freed arrays */
        bookmark_set(thread_self(), place, NULL);
    assert_ok(canon_map_create(rig.fixture->context, NULL, &rig.map));
    grow_to(1);
    return 0;
}

static int teardown(void **state)
{
    assert_ok(canon_map_destroy(rig.map));
    while (rig.key_count)
        canon_string_release(rig.keys[--rig.key_count]);
    return fixture_teardown(state);
}

#define map_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

/* A thread that reads the first key, and stops: at `point` in a second read, or else between the two. */
struct reader {
    const char *point;
    struct gate stopped, resume;
    pthread_t thread;
    void *first, *second;
    struct thread *record;
};

static void *read_twice(void *argument)
{
    struct reader *reader = argument;
    reader->record = thread_self(); /* first: a read that has to make the record sets no bookmark */
    canon_map_get(rig.map, rig.keys[0], &reader->first);
    if (reader->point) {
        hold_at(reader->point, &reader->stopped, &reader->resume);
    } else {
        gate_open(&reader->stopped);
        gate_wait(&reader->resume);
    }
    canon_map_get(rig.map, rig.keys[0], &reader->second);
    return NULL;
}

static void start_reader(struct reader *reader, const char *point)
{
    *reader = (struct reader){.point = point};
    reader->thread = start_thread(read_twice, reader);
    gate_wait(&reader->stopped);
    assert_ptr_equal(reader->first, rig.keys[0]);
}

static void *finish_reader(struct reader *reader)
{
    gate_open(&reader->resume);
    pthread_join(reader->thread, NULL);
    return reader->second;
}

static size_t bookmarked_slots(const struct thread *record)
{
    size_t slots = 0;
    for (size_t place = 0; place < BOOKMARKS; place++) {
        struct object *object = (struct object *)record->bookmarks[place];
        slots += object ? CONTAINER_OF(object, struct array, object)->capacity : 0;
    }
    return slots;
}

static void test_a_stalled_reader_keeps_its_array_and_no_other(void **state)
{
    (void)state;
    const char *const points[] = {"table_checking_bookmark", "table_reading", NULL};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        struct reader reader;
        bytes_after_trim();
        start_reader(&reader, points[i]);
        size_t slot_bytes = bookmarked_slots(reader.record) * sizeof(struct slot);
        grow_to(4 * rig.key_count + FEW_KEYS); /* two moves at least */
        size_t while_stalled = bytes_after_trim();
        assert_ptr_equal(finish_reader(&reader), rig.keys[0]);
        assert_in_range(while_stalled - bytes_after_trim(), slot_bytes, 2 * slot_bytes);
    }
}

static void test_a_bookmark_does_not_hide_later_writes(void **state)
{
    struct reader reader;
    start_reader(&reader, "table_reading");
    grow_to(FEW_KEYS);
    assert_ok(canon_map_put(rig.map, rig.keys[0], *state));
    assert_ptr_equal(finish_reader(&reader), *state);
}

static void test_a_thread_does_not_keep_an_array_from_its_own_trim(void **state)
{
    (void)state;
    void *value = NULL;
    assert_ok(canon_map_get(rig.map, rig.keys[0], &value));
    assert_int_not_equal(bookmarked_slots(thread_self()), 0);
    assert_ok(canon_map_trim(rig.map));
    assert_int_equal(bookmarked_slots(thread_self()), 0);
}

static void test_a_large_array_is_not_bookmarked(void **state)
{
    (void)state;
    struct reader reader;
    grow_to(MANY_KEYS);
    start_reader(&reader, NULL);
    assert_int_equal(bookmarked_slots(reader.record), 0);
    assert_ptr_equal(finish_reader(&reader), rig.keys[0]);
}

static void test_a_read_of_a_large_array_lets_go_of_the_small_one_before_it(void **state)
{
    (void)state;
    void *value = NULL;
    assert_ok(canon_map_get(rig.map, rig.keys[0], &value));
    assert_int_not_equal(bookmarked_slots(thread_self()), 0);
    grow_to(MANY_KEYS);
    assert_ok(canon_map_get(rig.map, rig.keys[0], &value));
    assert_int_equal(bookmarked_slots(thread_self()), 0);
}

static void test_a_thread_that_ends_leaves_no_bookmark(void **state)
{
    (void)state;
    struct reader reader;
    start_reader(&reader, NULL);
    assert_int_not_equal(bookmarked_slots(reader.record), 0);
    finish_reader(&reader);
    assert_int_equal(bookmarked_slots(reader.record), 0);
}

static void test_a_map_is_destroyed_under_bookmarks_of_its_arrays_old_and_new(void **state)
{
    (void)state;
    struct reader of_old, of_new;
    start_reader(&of_old, NULL);
    grow_to(FEW_KEYS);
    bytes_after_trim();
    start_reader(&of_new, NULL);
    assert_in_range(bookmarked_slots(of_old.record), 1, bookmarked_slots(of_new.record) / 2);
    assert_int_not_equal(bookmarked_slots(of_new.record), 0);
    assert_ok(canon_map_destroy(rig.map)); /* the teardown checks that both are freed */
    assert_ok(canon_map_create(rig.fixture->context, NULL, &rig.map));
    assert_null(finish_reader(&of_old));
    assert_null(finish_reader(&of_new));
}

static void test_maps_that_share_a_place_keep_their_own_answers(void **state)
{
    struct fixture *f = *state;
    canon_map *maps[3 * BOOKMARKS];
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        assert_ok(canon_map_create(f->context, NULL, &maps[i]));
        assert_ok(canon_map_insert(maps[i], rig.keys[0], &maps[i]));
    }
    for (size_t step = 0; step < 4 * COUNT_OF(maps); step++) {
        size_t i = step / 2 % COUNT_OF(maps);
        void *value = NULL;
        assert_ok(canon_map_get(maps[i], rig.keys[0], &value));
        assert_ptr_equal(value, &maps[i]);
    }
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        assert_ok(canon_map_destroy(maps[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        map_test(test_a_stalled_reader_keeps_its_array_and_no_other),
        map_test(test_a_bookmark_does_not_hide_later_writes),
        map_test(test_a_thread_does_not_keep_an_array_from_its_own_trim),
        map_test(test_a_large_array_is_not_bookmarked),
        map_test(test_a_read_of_a_large_array_lets_go_of_the_small_one_before_it),
        map_test(test_a_thread_that_ends_leaves_no_bookmark),
        map_test(test_a_map_is_destroyed_under_bookmarks_of_its_arrays_old_and_new),
        map_test(test_maps_that_share_a_place_keep_their_own_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
