/* What most tests start from: a context on an allocator that counts, and that can be told to fail. */
#ifndef CANON_TESTS_FIXTURE_H
#define CANON_TESTS_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <canon/canon.h>

#define assert_ok(call) assert_int_equal((call), CANON_OK)

/* A test that gets a `struct fixture *` as its state, and fails if it leaves any memory behind. */
#define fixture_test(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

struct ledger {
    _Atomic size_t live_bytes;
    _Atomic size_t peak_bytes;         /* exact while one thread allocates */
    _Atomic size_t allocations;        /* tried so far */
    _Atomic size_t fail_from, fail_to; /* allocations numbered in [from, to) fail */
};

struct fixture {
    struct ledger ledger;
    canon_context *context;
};

canon_allocator ledger_allocator(struct ledger *ledger);

/* Lets `skip` allocations succeed, and fails the `count` after them: 0 for none, SIZE_MAX for good. */
void ledger_fail(struct ledger *ledger, size_t skip, size_t count);

int fixture_setup(void **state);
int fixture_teardown(void **state);

#endif
