/* The table itself, with each step of a migration forced against a thread that has stalled. */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/context.h"
#include "base/os.h"
#include "support/gate.h"
#include "table/migrate.h"
#include "table/shapes.h"
#include "table/table.h"

enum {
    KEY = 2,
    FIRST_OTHER = 100,
    OLD = 10,
    NEW = 20
};

static struct table table;

static int setup(void **state)
{
    if (fixture_setup(state) != 0)
        return -1;
    struct fixture *f = *state;
    memset(&table, 0, sizeof table);
    return table_init(&table, &f->context->heap) == CANON_OK ? 0 : -1;
}

static int teardown(void **state)
{
    table_destroy(&table);
    return fixture_teardown(state);
}

#define table_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

/* A test keeps an array alive by a section around its calls, and sections do not nest. */
static _Thread_local unsigned depth;

static void enter(void)
{
    if (depth++ == 0)
        section_begin(thread_self());
}

static void leave(void)
{
    if (--depth == 0)
        section_end(thread_self());
}

static canon_status swap(uint64_t key, uint64_t expected, uint64_t desired)
{
    struct thread *thread = thread_self();
    enter();
    canon_status status = table_swap(&table, thread, key, &expected, desired);
    leave();
    if (depth == 0)
        table_reclaim_if_due(&table, thread);
    return status;
}

static uint64_t get(uint64_t key)
{
    enter();
    uint64_t word = table_get(&table, key);
    leave();
    return word;
}

static struct array *current(void)
{
    return atomic_load(&table.current);
}

static void start_migration(void)
{
    enter();
    migration_start(&table, current(), 0);
    leave();
}

static void migrate(void *unused)
{
    (void)unused;
    enter();
    struct array *array = current();
    if (migration_start(&table, array, 0))
        migration_finish(&table, array);
    leave();
}

static void add_others(size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        assert_ok(swap(FIRST_OTHER + i, TABLE_ABSENT, OLD));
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

static long page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

static void test_a_mapped_array_faults_once_for_each_page(void **state)
{
    (void)state;
#if !defined(__x86_64__) || defined(SANITIZED)
    skip(); /* other CPUs read before they swap, and a sanitizer has pages of its own */
#endif
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    table_destroy(&table);
    memset(&table, 0, sizeof table);
    assert_ok(table_init(&table, &system_heap));
    const size_t capacity = SMALLEST_MAPPED / sizeof(struct slot);
    uint64_t key = FIRST_OTHER;
    while (current()->capacity < capacity / 2 || !atomic_load(&current()->next))
        assert_ok(swap(key++, TABLE_ABSENT, OLD));

    long before = page_faults(), pages = SMALLEST_MAPPED / sysconf(_SC_PAGESIZE);
    while (current()->capacity < capacity)
        assert_ok(swap(key++, TABLE_ABSENT, OLD));
    assert_in_range(page_faults() - before, 0, pages + pages / 16);
}

int main(void)
{
    const struct CMUnitTest as_shipped[] = {
        table_test(test_removing_keys_as_they_are_visited_does_not_crowd_the_rest),
        table_test(test_more_writers_than_room_do_not_defeat_each_other_for_ever),
        table_test(test_a_table_with_turnover_moves_seldom),
        table_test(test_a_mapped_array_faults_once_for_each_page),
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
        table_test(test_tombstones_are_dropped_and_an_emptied_table_shrinks),
    };
    int failed = cmocka_run_group_tests(as_shipped, NULL, NULL);
    return run_in_every_shape(tests) || failed;
}
