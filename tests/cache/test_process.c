/* Threads that come and go, fork(), and a process that ends under a reader. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cache/rig.h"
#include "reclaim/record.h"
#include "support/child.h"

enum {
    THREADS = 10000,
    AT_ONCE = 10,
    HITS_EACH = 100
};

static void *hit_and_exit(void *rig)
{
    for (int i = 0; i < HITS_EACH; i++)
        get(rig, named("hot"));
    return NULL;
}

static void test_short_threads_leave_their_hits_and_no_memory(void **state)
{
    struct rig *rig = *state;
    get_or_build(rig, named("hot"), 1);
    size_t bytes_before = rig->fixture->ledger.live_bytes;
    uint64_t hits = 0;
    bool fell = false;
    pthread_t threads[AT_ONCE];
    for (int i = 0; i < THREADS + AT_ONCE; i++) {
        if (i >= AT_ONCE)
            pthread_join(threads[i % AT_ONCE], NULL);
        if (i < THREADS)
            threads[i % AT_ONCE] = start_thread(hit_and_exit, rig);
        uint64_t earlier = hits;
        hits = stats_of(rig).hits;
        fell |= hits < earlier;
    }
    assert_false(fell);
    assert_int_equal(hits, THREADS * HITS_EACH);
    assert_int_equal(records_in_use(), 1);
    assert_in_range(rig->fixture->ledger.live_bytes - bytes_before, 0, 4 * AT_ONCE * CACHE_LINE);
}

struct reader {
    struct rig *rig;
    struct gate inside, resume;
    int64_t number;
};

static void *read_slowly(void *argument)
{
    struct reader *reader = argument;
    hold_at("ref_taking", &reader->inside, &reader->resume);
    reader->number = get(reader->rig, named("old"));
    return NULL;
}

/* The number of the first check that failed, or 0. */
static int check_in_child(struct rig *rig)
{
    alarm(120);
    if (get(rig, named("old")) != 1)
        return 1;
    if (get_or_build(rig, named("K"), 3) != 3 || get(rig, named("K")) != 3)
        return 2;
    canon_cache_set_bounds(rig->cache, 2, 0);
    fill(rig, 0, 100);
    return rig->made - rig->destroyed == 2 ? 0 : 3;
}

static void test_fork_under_a_build_a_wait_and_a_lookup(void **state)
{
    struct rig *rig = *state;
    struct reader reader = {.rig = rig};
    get_or_build(rig, named("old"), 1);
    struct lookup *build = start_held_build(named("K"), (struct recipe){.rig = rig, .number = 2});
    struct lookup *waiter = start_waiter(named("K"), (struct recipe){.rig = rig});
    pthread_t thread = start_thread(read_slowly, &reader);
    gate_wait(&reader.inside);

    pid_t child = fork();
    if (child == 0)
        _exit(check_in_child(rig));
    assert_exits_cleanly(child);

    gate_open(&reader.resume);
    pthread_join(thread, NULL);
    assert_int_equal(reader.number, 1);
    assert_int_equal(finish(build).number, 2);
    assert_int_equal(finish(waiter).number, 2);
    assert_int_equal(rig->destroyed, 0);
}

static void clear(void *rig)
{
    canon_cache_clear(((struct rig *)rig)->cache);
}

static void test_a_child_does_not_free_a_held_value_that_a_vanished_thread_had_dropped(void **state)
{
    struct rig *rig = *state;
    canon_ref *ref = hold(named("held"), (struct recipe){.rig = rig, .number = 1});
    struct held_call clearer;
    held_start(&clearer, "cache_unlocked", clear, rig);
    pid_t child = fork();
    if (child == 0) {
        bool refused = canon_cache_destroy(rig->cache) == CANON_BUSY && take_number(ref) == 1;
        _exit(!refused || canon_cache_destroy(rig->cache) != CANON_OK || rig->destroyed != 1);
    }
    assert_exits_cleanly(child);
    held_finish(&clearer);
    canon_ref_release(ref);
}

static void *clear_on_thread(void *rig)
{
    clear(rig);
    return NULL;
}

static void test_a_child_does_not_wait_for_ever_for_a_destructor_that_has_vanished(void **state)
{
    struct rig *rig = *state;
    struct stop stop = {0};
    stop_destructor(hold(named("old"), (struct recipe){.rig = rig}), &stop);
    pthread_t clearer = start_thread(clear_on_thread, rig);
    gate_wait(&stop.reached);
    pid_t child = fork_child();
    if (child == 0)
        _exit(canon_cache_evict(rig->cache, 1) != CANON_BUSY);
    gate_open(&stop.resume);
    pthread_join(clearer, NULL);
    assert_exits_cleanly(child);
}

static void *read_for_ever(void *argument)
{
    struct reader *reader = argument;
    while (get(reader->rig, named("old")) == 1)
        gate_open(&reader->inside);
    abort();
}

/* A main() of its own: see tests/cache/CMakeLists.txt. */
static int return_under_a_reader(void)
{
    static struct reader reader;
    void *rig = NULL;
    if (rig_setup(&rig) != 0)
        return 1;
    reader.rig = rig;
    get_or_build(rig, named("old"), 1);
    pthread_detach(start_thread(read_for_ever, &reader));
    gate_wait(&reader.inside);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "return-under-a-reader") == 0)
        return return_under_a_reader();
    const struct CMUnitTest tests[] = {
        rig_test(test_short_threads_leave_their_hits_and_no_memory),
        rig_test(test_fork_under_a_build_a_wait_and_a_lookup),
        rig_test(test_a_child_does_not_free_a_held_value_that_a_vanished_thread_had_dropped),
        rig_test(test_a_child_does_not_wait_for_ever_for_a_destructor_that_has_vanished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
