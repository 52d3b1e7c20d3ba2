/* What a large table costs in page faults, which only Linux counts for one thread. */
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "table/bare_table.h"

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
    const struct CMUnitTest tests[] = {
        table_test(test_a_mapped_array_faults_once_for_each_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
