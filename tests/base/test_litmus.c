/* Litmus tests for the fences that reclamation depends on. Stress tests do not notice when one is missing: it
 * takes two threads that race over a few instructions, millions of times. They need two cores to see
 * anything, and only on a weak CPU can they test the fences that x86 does without. */
#include <sched.h>

#include "base/thread.h"
#include "support/data.h"
#include "support/gate.h"

enum {
    BATCH = 512,
#ifdef CANON_SANITIZED
    BATCHES = 100,
#else
    BATCHES = 2000,
#endif
    PATIENCE = 2000 /* spins, before a thread lets the other have its core */
};

/* One race, with a line for each place so that a store takes long to be seen. */
static struct trial {
    _Alignas(CACHE_LINE) struct thread reader;
    _Alignas(CACHE_LINE) _Atomic unsigned unlinked;
    _Alignas(CACHE_LINE) bool reader_saw_unlink;
    _Alignas(CACHE_LINE) bool collector_saw_section;
} trials[BATCH];

static _Atomic unsigned arrivals;

static void meet(unsigned *meetings)
{
    unsigned wanted = 2 * ++*meetings;
    atomic_fetch_add(&arrivals, 1);
    for (unsigned spins = 0; atomic_load(&arrivals) < wanted; spins++)
        if (spins > PATIENCE)
            sched_yield();
}

/* Each batch starts with another lead, so that in some trials the two threads are level. */
static void dawdle(unsigned batch)
{
    for (volatile unsigned i = batch % 64 * 16; i > 0; i--) {
    }
}

static void *read_in_sections(void *unused)
{
    for (unsigned batch = 0, meetings = 0; batch < BATCHES; batch++) {
        meet(&meetings);
        dawdle(batch % 2 ? batch / 2 : 0);
        for (struct trial *trial = trials; trial < trials + BATCH; trial++) {
            section_begin(&trial->reader);
            trial->reader_saw_unlink = atomic_load_explicit(&trial->unlinked, memory_order_relaxed);
        }
        meet(&meetings);
    }
    return unused;
}

/* Store buffering. If a section does not see the unlink, then the collector must see the section; else it
 * would free what the section reads. That takes the fences of both section_begin() and epoch_now(). */
static void test_a_section_sees_the_unlink_or_the_collector_sees_the_section(void **state)
{
    (void)state;
    pthread_t reader = start_thread(read_in_sections, NULL);
    size_t neither = 0;
    for (unsigned batch = 0, meetings = 0; batch < BATCHES; batch++) {
        meet(&meetings);
        dawdle(batch % 2 ? 0 : batch / 2);
        for (struct trial *trial = trials; trial < trials + BATCH; trial++) {
            atomic_store_explicit(&trial->unlinked, 1, memory_order_relaxed);
            epoch_now();
            trial->collector_saw_section = ck_pr_load_uint(&trial->reader.epoch.active);
        }
        meet(&meetings);
        for (struct trial *trial = trials; trial < trials + BATCH; trial++) {
            neither += !trial->reader_saw_unlink && !trial->collector_saw_section;
            section_end(&trial->reader);
            atomic_store_explicit(&trial->unlinked, 0, memory_order_relaxed);
        }
    }
    pthread_join(reader, NULL);
    assert_int_equal(neither, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_a_section_sees_the_unlink_or_the_collector_sees_the_section)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
