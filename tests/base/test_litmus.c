/* Litmus tests for the fences that reclamation depends on. Stress tests do not notice when one is missing: it
 * takes two threads that race over a few instructions, millions of times. They need two cores to see
 * anything, and only on a weak CPU can they test the fences that x86 does without. */
#include <sched.h>

#include "base/os.h"
#include "base/thread.h"
#include "support/data.h"
#include "support/gate.h"

enum {
    BATCH = 512,
    ENOUGH_SIGHTINGS = 2000, /* of the forbidden outcome, in control batches that lack a fence */
    MOST_SECONDS = 10,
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
static _Atomic bool over;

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
    for (unsigned batch = 0, meetings = 0;; batch++) {
        meet(&meetings);
        if (over)
            return unused;
        dawdle(batch / 2 % 2 ? batch / 4 : 0);
        for (struct trial *trial = trials; trial < trials + BATCH; trial++) {
            section_begin(&trial->reader);
            trial->reader_saw_unlink = atomic_load_explicit(&trial->unlinked, memory_order_relaxed);
        }
        meet(&meetings);
    }
}

/* Returns in how many trials neither thread saw the other. */
static size_t collect(unsigned batch, unsigned *meetings, bool is_control)
{
    meet(meetings);
    dawdle(batch / 2 % 2 ? 0 : batch / 4);
    for (struct trial *trial = trials; trial < trials + BATCH; trial++) {
        atomic_store_explicit(&trial->unlinked, 1, memory_order_relaxed);
        if (!is_control)
            epoch_now();
        trial->collector_saw_section = ck_pr_load_uint(&trial->reader.epoch.active);
    }
    meet(meetings);
    size_t neither = 0;
    for (struct trial *trial = trials; trial < trials + BATCH; trial++) {
        neither += !trial->reader_saw_unlink && !trial->collector_saw_section;
        section_end(&trial->reader);
        atomic_store_explicit(&trial->unlinked, 0, memory_order_relaxed);
    }
    return neither;
}

/* Store buffering. If a section does not see the unlink, then the collector must see the section; else it
 * would free what the section reads. That takes the fences of both section_begin() and epoch_now(). Every
 * other batch leaves the second out, and the test goes on until those have shown that it can see the fault.
 */
static void test_a_section_sees_the_unlink_or_the_collector_sees_the_section(void **state)
{
    (void)state;
    pthread_t reader = start_thread(read_in_sections, NULL);
    uint64_t deadline_ns = os_now_ns() + MOST_SECONDS * UINT64_C(1000000000);
    size_t faults = 0, sightings = 0;
    unsigned meetings = 0;
    for (unsigned batch = 0; sightings < ENOUGH_SIGHTINGS && os_now_ns() < deadline_ns; batch += 2) {
        faults += collect(batch, &meetings, false);
        sightings += collect(batch + 1, &meetings, true);
    }
    over = true;
    meet(&meetings);
    pthread_join(reader, NULL);
    print_message("%zu faults; %zu without the fence\n", faults, sightings);
    assert_int_equal(faults, 0);
    if (sightings == 0)
        skip();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_a_section_sees_the_unlink_or_the_collector_sees_the_section)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
