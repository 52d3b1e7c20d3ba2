/* One table with no map around it, and the calls that its tests share. */
#ifndef CANON_TESTS_TABLE_BARE_TABLE_H
#define CANON_TESTS_TABLE_BARE_TABLE_H

#include <string.h>

#include "base/context.h"
#include "support/fixture.h"
#include "table/migrate.h"
#include "table/table.h"

enum {
    FIRST_OTHER = 100,
    OLD = 10
};

static struct table table;

static inline int setup(void **state)
{
    if (fixture_setup(state) != 0)
        return -1;
    struct fixture *f = *state;
    memset(&table, 0, sizeof table);
    return table_init(&table, &f->context->heap) == CANON_OK ? 0 : -1;
}

static inline int teardown(void **state)
{
    table_destroy(&table);
    return fixture_teardown(state);
}

#define table_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

/* A test keeps an array alive by a section around its calls, and sections do not nest. */
static _Thread_local unsigned depth;

static inline void enter(void)
{
    if (depth++ == 0)
        section_begin(thread_self());
}

static inline void leave(void)
{
    if (--depth == 0)
        section_end(thread_self());
}

static inline canon_status swap(uint64_t key, uint64_t expected, uint64_t desired)
{
    struct thread *thread = thread_self();
    enter();
    canon_status status = table_swap(&table, thread, key, &expected, desired);
    leave();
    if (depth == 0)
        table_reclaim_if_due(&table, thread);
    return status;
}

static inline struct array *current(void)
{
    return atomic_load(&table.current);
}

static inline void migrate(void *unused)
{
    (void)unused;
    enter();
    struct array *array = current();
    if (migration_start(&table, array, 0))
        migration_finish(&table, array);
    leave();
}

static inline void add_others(size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        assert_ok(swap(FIRST_OTHER + i, TABLE_ABSENT, OLD));
}

#endif
