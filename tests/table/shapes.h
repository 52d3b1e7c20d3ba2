/* Runs a group of tests with the table as shipped, and again in each shape that makes rare paths common. */
#ifndef CANON_TESTS_TABLE_SHAPES_H
#define CANON_TESTS_TABLE_SHAPES_H

#include "base/compiler.h"
#include "base/testing.h"
#include "support/fixture.h"

#define run_in_every_shape(tests) run_shapes((tests), COUNT_OF(tests))

static inline int run_shapes(const struct CMUnitTest *tests, size_t count)
{
    static const char *const names[] = {"as shipped", "smallest table", "constant hash",
                                        "smallest table, constant hash"};
    int failed = 0;
    for (size_t shape = 0; shape < COUNT_OF(names); shape++) {
        testing.smallest_table = shape & 1;
        testing.constant_hash = shape & 2;
        print_message("%s\n", names[shape]);
        failed += _cmocka_run_group_tests(names[shape], tests, count, NULL, NULL);
    }
    return failed != 0;
}

/* How many keys make a large table: fewer with a constant hash, where each operation walks past them all. */
static inline size_t many(void)
{
    return testing.constant_hash ? 200 : 5000;
}

#endif
