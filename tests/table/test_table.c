/* The table itself, with each step of a migration forced against a thread that has stalled. */
#include <stdlib.h>

#include "base/os.h"
#include "support/gate.h"
#include "table/bare_table.h"
#include "table/shapes.h"

enum {
    KEY = 2,
    NEW = 20
};

static uint64_t get(uint64_t key)
{
    enter();
    uint64_t word = table_get(&table, key);
    leave();
    return word;
}

static void start_migration(void)
{
    enter();
    migration_start(&table, current(), 0);
    leave();
}

static void assert_others(size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_int_equal(get(FIRST_OTHER + i), OLD);
}

struct write {
    uint64_t key, expected, desired;
    canon_status status;
    struct held_call held;
};

static void run_write(void *argument)
{
    struct write *write = argument;
    write->status = swap(write->key, write->expected, write->desired);
}

static void hold_write(struct write *write, const char *point, uint64_t key, uint64_t expected,
                       uint64_t desired)
{
    *write = (struct write){.key = key, .expected = expected, .desired = desired};
    held_start(&write->held, point, run_write, write);
}

static canon_status finish_write(struct write *write)
{
    held_finish(&write->held);
    return write->status;
}

static void hold_copier(struct held_call *copier, const char *point)
{
    migrate(NULL); /* ends any that is under way, so that the copier starts its own */
    held_start(copier, point, migrate, NULL);
}

static const char *const copier_points[] = {
    "migration_closed",      "migration_allocated", "migration_started", "migration_sealing",
    "migration_freezing",    "migration_frozen",    "copy_taking_slot",  "copy_filling",
    "migration_chunk_moved", "migration_promoting"};

static void test_a_copier_that_wakes_late_does_not_bring_back_a_removed_key(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * COUNT_OF(copier_points); i++) {
        struct held_call copier;
        assert_ok(swap(KEY, TABLE_ABSENT, OLD));
        hold_copier(&copier, copier_points[i / 2]);
        assert_ok(swap(KEY, OLD, TABLE_ABSENT));
        for (size_t further = 0; further < i % 2 * 3; further++)
            migrate(NULL);
        held_finish(&copier);
        assert_int_equal(get(KEY), TABLE_ABSENT);
        assert_int_equal(table_count(&table), 0);
    }
}

static void test_a_copier_that_wakes_late_does_not_undo_a_replacement(void **state)
{
    (void)state;
    assert_ok(swap(KEY, TABLE_ABSENT, OLD));
    for (size_t i = 0; i < COUNT_OF(copier_points); i++) {
        struct held_call copier;
        hold_copier(&copier, copier_points[i]);
        assert_int_equal(get(KEY), OLD + 2 * i);
        assert_ok(swap(KEY, OLD + 2 * i, OLD + 2 * i + 2));
        held_finish(&copier);
        assert_int_equal(get(KEY), OLD + 2 * i + 2);
    }
}

static void test_others_finish_migrations_while_a_copier_is_stalled(void **state)
{
    (void)state;
    size_t step = many() / COUNT_OF(copier_points);
    add_others(0, step);
    for (size_t i = 1; i <= COUNT_OF(copier_points); i++) {
        struct held_call copier;
        hold_copier(&copier, copier_points[i - 1]);
        uint64_t generation = current()->generation;
        add_others(i * step, (i + 1) * step);
        migrate(NULL);
        assert_true(current()->generation > generation);
        assert_others((i + 1) * step);
        held_finish(&copier);
        assert_int_equal(table_count(&table), (i + 1) * step);
    }
}

static size_t keys_in(const struct array *array)
{
    size_t keys = 0;
    for (size_t at = 0; at < array->capacity; at++)
        keys += atomic_load(&array->slots[at].key) > KEY_SEALED;
    return keys;
}

/* Each stalled writer has been handed a chunk that it has not moved, and then takes a slot of the successor.
 */
static void test_the_successor_keeps_room_for_entries_not_yet_copied(void **state)
{
    (void)state;
    enum {
        ENTRIES = 20,
        WRITERS = 70 /* more than the successor has slots */
    };
    struct write writers[WRITERS];
    add_others(0, ENTRIES);
    migrate(NULL);
    start_migration();
    enter();
    struct array *successor = atomic_load(&current()->next);
    size_t fullest = successor->capacity * 13 / 16;
    assert_in_range(atomic_load(&successor->room), 1, fullest - ENTRIES);
    for (size_t i = 0; i < WRITERS; i++)
        hold_write(&writers[i], "table_taking_slot", FIRST_OTHER + ENTRIES + i, TABLE_ABSENT, OLD);
    for (size_t i = 0; i < WRITERS; i++)
        assert_ok(finish_write(&writers[i]));
    assert_true(keys_in(successor) <= fullest);
    leave();
    assert_others(ENTRIES + WRITERS);
}

static void test_a_writer_that_finds_no_room_finishes_the_migration(void **state)
{
    (void)state;
    add_others(0, many());
    migrate(NULL);
    start_migration();
    uint64_t generation = current()->generation;
    atomic_store(&atomic_load(&current()->next)->room, 0);
    assert_ok(swap(KEY, TABLE_ABSENT, NEW));
    assert_true(current()->generation > generation);
    assert_int_equal(get(KEY), NEW);
    assert_others(many());
}

/* They passed the check of `closed`, so they land in the old array after its successor has been sized. */
static void test_inserts_under_way_are_counted_for_the_successor(void **state)
{
    (void)state;
    enum {
        WRITERS = 100
    };
    struct write writers[WRITERS];
    enter();
    migration_start(&table, current(), 2 * (size_t)WRITERS);
    leave();
    migrate(NULL);
    for (size_t i = 0; i < WRITERS; i++)
        hold_write(&writers[i], "table_inserting", FIRST_OTHER + i, TABLE_ABSENT, OLD);
    start_migration();
    struct array *successor = atomic_load(&current()->next);
    assert_true((size_t)atomic_load(&successor->room) + WRITERS <= successor->capacity * 5 / 8);
    for (size_t i = 0; i < WRITERS; i++)
        assert_ok(finish_write(&writers[i]));
    migrate(NULL);
    assert_others(WRITERS);
}

static void test_an_insert_does_not_land_in_an_array_that_has_been_counted(void **state)
{
    (void)state;
    struct write late;
    hold_write(&late, "table_taking_slot", KEY, TABLE_ABSENT, NEW);
    enter();
    struct array *old = current();
    start_migration();
    assert_ok(finish_write(&late));
    for (size_t at = 0; at < old->capacity; at++)
        assert_int_equal(word_content(atomic_load(&old->slots[at].word)), TABLE_ABSENT);
    leave();
    assert_int_equal(get(KEY), NEW);
}

static const char *const inserter_points[] = {"table_writing", "table_taking_slot", "table_insert_counted",
                                              "table_inserting"};

static void test_an_insert_that_sleeps_through_migrations_lands_or_loses(void **state)
{
    (void)state;
    for (size_t i = 0; i < 6 * COUNT_OF(inserter_points); i++) {
        bool rival = i % 2;
        struct write late;
        hold_write(&late, inserter_points[i / 6], KEY + i, TABLE_ABSENT, NEW);
        for (size_t migrations = 0; migrations < i % 3; migrations++)
            migrate(NULL);
        if (rival)
            assert_ok(swap(KEY + i, TABLE_ABSENT, OLD));
        assert_int_equal(finish_write(&late), rival ? CANON_CONFLICT : CANON_OK);
        assert_int_equal(get(KEY + i), rival ? OLD : NEW);
        assert_int_equal(table_count(&table), i + 1);
    }
}

static void test_a_write_that_sleeps_through_a_migration_is_not_lost(void **state)
{
    (void)state;
    struct write late;
    assert_ok(swap(KEY, TABLE_ABSENT, OLD));
    hold_write(&late, "table_swapping", KEY, OLD, NEW);
    migrate(NULL);
    assert_ok(finish_write(&late));
    assert_int_equal(get(KEY), NEW);

    hold_write(&late, "table_swapping", KEY, NEW, TABLE_ABSENT);
    migrate(NULL);
    assert_ok(finish_write(&late));
    assert_int_equal(get(KEY), TABLE_ABSENT);
}

static void read_key(void *out_word)
{
    *(uint64_t *)out_word = get(KEY);
}

static void test_a_reader_follows_its_key_through_many_successors(void **state)
{
    (void)state;
    struct held_call reader;
    uint64_t word = TABLE_ABSENT;
    assert_ok(swap(KEY, TABLE_ABSENT, OLD));
    held_start(&reader, "table_reading", read_key, &word);
    add_others(0, many());
    table_trim(&table, thread_self());
    held_finish(&reader);
    assert_int_equal(word, OLD);
}

static void test_readers_do_not_help(void **state)
{
    (void)state;
    add_others(0, many());
    migrate(NULL);
    start_migration();
    assert_others(many());
    assert_int_equal(get(KEY), TABLE_ABSENT);
    assert_int_equal(keys_in(atomic_load(&current()->next)), 0);
}

/* Writers that take turns, each giving way just before it takes a slot. */
enum {
    RIVALS = 48, /* more than a new table has room for */
    MOST_TURNS = 200 * RIVALS
};
static _Atomic uint32_t turn;
static _Atomic uint32_t first_success_at;
static _Thread_local uint32_t seat;

static void wait_for_turn(void)
{
    for (uint32_t now; !first_success_at && (now = turn) < MOST_TURNS && now % RIVALS != seat;)
        os_wait(&turn, now, OS_NEVER);
}

static void pass_turn(void)
{
    turn++;
    os_wake(&turn, INT32_MAX);
}

static void give_way(const char *point)
{
    if (strcmp(point, "table_taking_slot") == 0) {
        pass_turn();
        wait_for_turn();
    }
}

static void *insert_in_turns(void *number)
{
    uint32_t none = 0;
    seat = (uint32_t)(uintptr_t)number;
    wait_for_turn();
    if (swap(FIRST_OTHER + seat, TABLE_ABSENT, OLD) == CANON_OK)
        atomic_compare_exchange_strong(&first_success_at, &none, turn);
    pass_turn();
    return NULL;
}

static void test_more_writers_than_room_do_not_defeat_each_other_for_ever(void **state)
{
    (void)state;
    pthread_t rivals[RIVALS];
    void (*usual)(const char *) = testing.pause;
    testing.pause = give_way;
    turn = first_success_at = 0;
    for (uintptr_t i = 0; i < RIVALS; i++)
        rivals[i] = start_thread(insert_in_turns, (void *)i);
    for (size_t i = 0; i < RIVALS; i++)
        pthread_join(rivals[i], NULL);
    testing.pause = usual;
    assert_in_range(first_success_at, 1, MOST_TURNS - 1);
    assert_others(RIVALS);
}

int main(void)
{
    const struct CMUnitTest as_shipped[] = {
        table_test(test_more_writers_than_room_do_not_defeat_each_other_for_ever),
    };
    const struct CMUnitTest tests[] = {
        table_test(test_a_copier_that_wakes_late_does_not_bring_back_a_removed_key),
        table_test(test_a_copier_that_wakes_late_does_not_undo_a_replacement),
        table_test(test_others_finish_migrations_while_a_copier_is_stalled),
        table_test(test_the_successor_keeps_room_for_entries_not_yet_copied),
        table_test(test_a_writer_that_finds_no_room_finishes_the_migration),
        table_test(test_inserts_under_way_are_counted_for_the_successor),
        table_test(test_an_insert_does_not_land_in_an_array_that_has_been_counted),
        table_test(test_an_insert_that_sleeps_through_migrations_lands_or_loses),
        table_test(test_a_write_that_sleeps_through_a_migration_is_not_lost),
        table_test(test_a_reader_follows_its_key_through_many_successors),
        table_test(test_readers_do_not_help),
    };
    int failed = cmocka_run_group_tests(as_shipped, NULL, NULL);
    return run_in_every_shape(tests) || failed;
}
