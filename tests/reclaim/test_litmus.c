/* Litmus tests for the fences that reclamation depends on. Stress tests do not notice when one is missing: it
 * takes two threads that race over a few instructions, millions of times. They need two cores to see
 * anything, and only on a weak CPU can they test the fences that x86 does without. */
#include <sched.h>

#include "reclaim/scan.h"
#include "reclaim/thread.h"
#include "support/data.h"
#include "support/gate.h"

enum {
    BATCH = 512,
    ENOUGH_SIGHTINGS = 2000, /* of the forbidden outcome, in control batches that lack a fence */
    MOST_SECONDS = 5,
    PATIENCE = 2000 /* spins, before a thread lets the other have its core */
};

/* One race, with a line for each place so that a store takes long to be seen. Its reader has a record of its
 * own, which no walk finds: the real fences are tested, and the loads that follow them are written out here.
 */
static struct trial {
    _Alignas(CACHE_LINE) struct thread reader;
    _Alignas(CACHE_LINE) _Atomic unsigned marked;
    _Alignas(CACHE_LINE) bool reader_saw_mark;
    _Alignas(CACHE_LINE) bool writer_saw_reader;
    struct object object;
} trials[BATCH];

static const struct race {
    void (*announce)(struct trial *trial);
    void (*fence)(struct trial *trial);
    bool (*is_announced)(struct trial *trial);
    void (*withdraw)(struct trial *trial);
} * race;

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

static void *read_marks(void *unused)
{
    for (unsigned batch = 0, meetings = 0;; batch++) {
        meet(&meetings);
        if (over)
            return unused;
        dawdle(batch / 2 % 2 ? batch / 4 : 0);
        for (struct trial *trial = trials; trial < trials + BATCH; trial++) {
            race->announce(trial);
            trial->reader_saw_mark = atomic_load_explicit(&trial->marked, memory_order_relaxed);
        }
        meet(&meetings);
    }
}

/* Returns in how many trials neither thread saw the other. */
static size_t mark_and_look(unsigned batch, unsigned *meetings, bool is_control)
{
    meet(meetings);
    dawdle(batch / 2 % 2 ? 0 : batch / 4);
    for (struct trial *trial = trials; trial < trials + BATCH; trial++) {
        atomic_store_explicit(&trial->marked, 1, memory_order_relaxed);
        if (!is_control)
            race->fence(trial);
        trial->writer_saw_reader = race->is_announced(trial);
    }
    meet(meetings);
    size_t neither = 0;
    for (struct trial *trial = trials; trial < trials + BATCH; trial++) {
        neither += !trial->reader_saw_mark && !trial->writer_saw_reader;
        race->withdraw(trial);
        atomic_store_explicit(&trial->marked, 0, memory_order_relaxed);
    }
    return neither;
}

/* Store buffering. If the reader does not see the mark, then the writer must see the reader; else it would
 * free what the reader uses. That takes a fence on each side. Every other batch leaves the writer's out, and
 * the test goes on until those have shown that it can see the fault. */
static void run_race(const struct race *chosen)
{
    race = chosen;
    arrivals = 0;
    over = false;
    pthread_t reader = start_thread(read_marks, NULL);
    uint64_t deadline_ns = os_now_ns() + MOST_SECONDS * UINT64_C(1000000000);
    size_t faults = 0, sightings = 0;
    unsigned meetings = 0;
    lock_acquire(&grace_lock); /* once: taking it is a fence too */
    for (unsigned batch = 0; sightings < ENOUGH_SIGHTINGS && os_now_ns() < deadline_ns; batch += 2) {
        faults += mark_and_look(batch, &meetings, false);
        sightings += mark_and_look(batch + 1, &meetings, true);
    }
    lock_release(&grace_lock);
    over = true;
    meet(&meetings);
    pthread_join(reader, NULL);
    print_message("%zu faults; %zu without the fence\n", faults, sightings);
    assert_int_equal(faults, 0);
    if (sightings < ENOUGH_SIGHTINGS)
        skip();
}

static void begin_section(struct trial *trial)
{
    this_thread = &trial->reader;
    section_begin(&trial->reader);
    this_thread = NULL;
}

static void poll_epoch(struct trial *trial)
{
    (void)trial;
    grace_has_passed(0); /* long past, so that it makes its fence and little else */
}

static bool is_in_section(struct trial *trial)
{
    return section_is_open(&trial->reader);
}

static void end_section(struct trial *trial)
{
    section_end(&trial->reader);
}

static void test_a_section_sees_the_unlink_or_the_poll_sees_the_section(void **state)
{
    static struct epoch epoch;
    (void)state;
    epoch_init(&epoch);
    for (struct trial *trial = trials; trial < trials + BATCH; trial++)
        epoch_join(&epoch, &trial->reader.epoch);
    run_race(&(struct race){begin_section, poll_epoch, is_in_section, end_section});
}

static void publish_hazard(struct trial *trial)
{
    hazard_publish(&trial->reader, &trial->object);
}

static void scan(struct trial *trial)
{
    objects_collect(&(struct object *){&trial->object}, 1, SCAN_PUBLISHED);
}

static bool has_hazard(struct trial *trial)
{
    return atomic_load_explicit(&trial->reader.hazards[0].named, memory_order_relaxed);
}

static void clear_hazard(struct trial *trial)
{
    hazard_clear(&trial->reader.hazards[0]);
}

static void test_a_reader_sees_the_mark_or_the_scan_sees_the_hazard(void **state)
{
    static struct group group = {.recent = 1}; /* or becoming recent would be a second fence */
    (void)state;
    for (struct trial *trial = trials; trial < trials + BATCH; trial++) {
        trial->reader.at_hand = trial->reader.hazards;
        trial->reader.group = &group;
        trial->reader.bit = 1;
    }
    run_race(&(struct race){publish_hazard, scan, has_hazard, clear_hazard});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_a_section_sees_the_unlink_or_the_poll_sees_the_section),
        fixture_test(test_a_reader_sees_the_mark_or_the_scan_sees_the_hazard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
