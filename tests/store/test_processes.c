/* Processes that share a store: a folder, or the server that the arguments name. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "server.h"
#include "support/gate.h"

enum {
    PROCESSES = 16,
    KEYS = 100
};

static void get_key(int number)
{
    struct host host = {0};
    host_open(&host);
    REQUIRE(host_get(&host, number));
    host_close(&host);
}

static void run_children(void (*run)(int), int count)
{
    pid_t children[PROCESSES];
    for (int i = 0; i < count; i++)
        children[i] = start_child(run, i);
    for (int i = 0; i < count; i++)
        finish_child(children[i]);
}

/* The waiters have no deadline, so only the lapse of the lease can end their wait. */
static void test_a_waiter_builds_at_once_when_the_builder_is_killed(void **state)
{
    (void)state;
    pid_t builder = start_held_builder(1);
    pid_t waiters[] = {start_waiter(1), start_waiter(1), start_waiter(1)};
    assert_int_equal(rig.board->builds, 1);
    kill_child(builder);
    await_count(&rig.board->builds, 2);
    for (size_t i = 0; i < COUNT(waiters); i++)
        finish_child(waiters[i]);
    assert_int_equal(rig.board->builds, 2);
}

static void test_waiters_load_what_the_builder_saves(void **state)
{
    (void)state;
    pid_t children[] = {start_held_builder(1), 0, 0};
    children[1] = start_waiter(1);
    children[2] = start_waiter(1);
    rig.board->released = 1;
    for (size_t i = 0; i < COUNT(children); i++)
        finish_child(children[i]);
    assert_int_equal(rig.board->builds, 1);
}

static void test_a_waiter_builds_at_its_deadline_when_the_builder_stalls(void **state)
{
    (void)state;
    pid_t builder = start_held_builder(1);
    kill(builder, SIGSTOP);
    struct host host = {.wait_ns = MILLISECONDS(20)};
    host_open(&host);
    assert_true(host_get(&host, 1) && host_get(&host, 1));
    canon_store_stats stats = host_stats(&host);
    assert_int_equal(host.builds, 1);
    assert_true(stats.waits == 1 && stats.timeouts == 1 && stats.wait_ns > 0 && stats.errors == 0);
    assert_int_equal(EVENTS(&host, WAITED), 1);
    host_close(&host);
    kill_child(builder);
}

static void test_a_store_that_never_waits_still_saves_what_it_builds(void **state)
{
    (void)state;
    pid_t builder = start_held_builder(1);
    struct host host = {.wait_ns = CANON_NO_WAIT};
    host_open(&host);
    assert_true(host_get(&host, 1) && host_get(&host, 1));
    assert_true(host.builds == 1 && host_stats(&host).misses == 1);
    host_close(&host);
    kill_child(builder);
}

static void test_builds_of_different_keys_do_not_wait_for_each_other(void **state)
{
    (void)state;
    pid_t builder = start_held_builder(0);
    struct host host = {0};
    host_open(&host);
    assert_true(host_get_range(&host, 1, KEYS));
    assert_int_equal(host_stats(&host).waits, 0);
    host_close(&host);
    kill_child(builder);
}

static void meet_three_builders(struct host *host)
{
    (void)host;
    rig.board->arrived++;
    await_count(&rig.board->arrived, 3);
}

static void get_all_keys(int index)
{
    struct host host = {.in_build = meet_three_builders};
    host_open(&host);
    for (int i = 0; i < KEYS; i++)
        REQUIRE(host_get(&host, (index % 4 * 25 + i) % KEYS));
    canon_store_stats stats = host_stats(&host);
    REQUIRE(stats.loads + host.builds == KEYS && stats.saves == host.builds && !stats.errors &&
            !stats.rejections);
}

static void test_sixteen_cold_processes_build_a_hundred_keys_once_and_several_at_a_time(void **state)
{
    (void)state;
    run_children(get_all_keys, PROCESSES);
    for (int i = 0; i < KEYS; i++)
        assert_int_equal(rig.board->builds_of[i], 1);
}

/* None waits for a lease, and each saves again and again, so saves and loads of one key overlap. */
static void save_without_waiting(int index)
{
    struct host host = {.wait_ns = CANON_NO_WAIT, .value_bytes = 150000};
    host_open(&host);
    rig.board->arrived++;
    await_count(&rig.board->arrived, 4);
    for (int round = 0; round < 20; round++) {
        int number = (index + round / 4) % 2;
        struct request request;
        canon_result result = {.size = sizeof result};
        canon_store_lease *lease;
        host.load_status = CANON_MALFORMED;
        canon_status status = canon_store_begin(host.store, key_of(&request, number), 1, &result, &lease);
        REQUIRE(status == CANON_NOT_FOUND && host_build(&host, &request.key, &result, NULL) == CANON_OK);
        canon_store_end(lease, &result);
        free(result.value);
        host.load_status = CANON_OK;
        REQUIRE(host_get(&host, number));
    }
    canon_store_stats stats = host_stats(&host);
    REQUIRE(stats.errors == 0 && stats.rejections + stats.loads == host.loader_calls);
}

static void test_entries_that_are_saved_at_once_are_whole_and_belong_to_their_keys(void **state)
{
    (void)state;
    run_children(save_without_waiting, 4);
    struct host host = {.value_bytes = 150000};
    host_open(&host);
    assert_true(host_get_range(&host, 0, 2));
    assert_int_equal(host.builds, 0);
    host_close(&host);
}

static void refuse_key(int number)
{
    struct host host = {.load_status = CANON_NOT_FOUND};
    host_open(&host);
    REQUIRE(host_get(&host, number) && host.loader_calls == 1 && host_stats(&host).saves == 1);
    REQUIRE(host_stats(&host).rejections == 1 && strstr(host.last_message.message, "another driver"));
}

static void test_an_entry_that_the_loader_refuses_is_rebuilt_once(void **state)
{
    (void)state;
    finish_child(start_child(get_key, 1));
    finish_child(start_child(refuse_key, 1));
    finish_child(start_child(get_key, 1));
    assert_int_equal(rig.board->builds, 2);
}

static void get_key_with_new_compiler(int number)
{
    struct host host = {.salt = "compiler 2"};
    host_open(&host);
    REQUIRE(host_get(&host, number) && host_stats(&host).rejections == 0);
}

static void test_another_salt_misses_and_leaves_the_old_entries(void **state)
{
    (void)state;
    for (int round = 0; round < 2; round++) {
        finish_child(start_child(get_key, 1));
        finish_child(start_child(get_key_with_new_compiler, 1));
    }
    assert_int_equal(rig.board->builds, 2);
}

static void test_invalidating_makes_other_processes_build_again(void **state)
{
    (void)state;
    struct host host = {0};
    struct request request;
    host_open(&host);
    assert_ok(canon_store_invalidate(host.store, key_of(&request, 1), NULL));
    assert_true(host_get_range(&host, 1, 2));
    assert_ok(canon_store_invalidate(host.store, key_of(&request, 1), NULL));
    finish_child(start_child(get_key, 1));
    finish_child(start_child(get_key, 2));
    assert_true(rig.board->builds_of[1] == 2 && rig.board->builds_of[2] == 1);
    host_close(&host);
}

static void test_a_failed_build_is_not_stored_and_frees_the_lease(void **state)
{
    (void)state;
    struct host host = {.build_status = CANON_BUILD_FAILED};
    host_open(&host);
    assert_false(host_get(&host, 1));
    finish_child(start_child(get_key, 1));
    assert_int_equal(rig.board->builds, 2);
    host_close(&host);
}

static void outlive_parent(int unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, 0);
    rig.board->arrived++;
    await_count(&rig.board->released, 1);
}

static void fork_and_wait(struct host *host)
{
    start_child(outlive_parent, 0);
    arrive_and_wait(host);
}

static void build_and_fork(int number)
{
    struct host host = {.in_build = fork_and_wait};
    host_open(&host);
    host_get(&host, number);
}

static void test_the_child_of_a_dead_builder_does_not_keep_its_lease(void **state)
{
    (void)state;
    pid_t builder = start_child(build_and_fork, 1);
    await_count(&rig.board->arrived, 2);
    pid_t waiter = start_waiter(1);
    kill_child(builder);
    await_count(&rig.board->builds, 2);
    finish_child(waiter);
    rig.board->released = 1;
}

static struct host forking_host;
static canon_store_lease *parents_lease;

static void go_on_after_fork(int first)
{
    canon_store_end(parents_lease, NULL);
    REQUIRE(host_get(&forking_host, 0) && host_get_range(&forking_host, first, 3));
    REQUIRE(host_stats(&forking_host).errors == 0);
    host_close(&forking_host);
}

static void test_a_forked_child_uses_the_store_and_cannot_end_its_parents_lease(void **state)
{
    (void)state;
    struct request request;
    canon_result result = {.size = sizeof result};
    host_open(&forking_host);
    assert_true(host_get(&forking_host, 0) && host_get(&forking_host, 0));
    assert_int_equal(canon_store_begin(forking_host.store, key_of(&request, 1), 0, &result, &parents_lease),
                     CANON_NOT_FOUND);
    finish_child(start_child(go_on_after_fork, 10));
    pid_t waiter = start_waiter(1);
    assert_int_equal(canon_store_destroy(forking_host.store), CANON_BUSY);
    canon_store_end(parents_lease, NULL);
    finish_child(waiter);
    assert_true(host_get_range(&forking_host, 10, 3));
    assert_int_equal(forking_host.builds, 1);
    assert_int_equal(host_stats(&forking_host).errors, 0);
    host_close(&forking_host);
}

static void *get_keys_on_thread(void *host)
{
    REQUIRE(host_get_range(host, 0, 30));
    return NULL;
}

static void test_threads_share_one_store_and_stores_of_one_process_share_builds(void **state)
{
    (void)state;
    struct host hosts[] = {{.is_threaded = true}, {.is_threaded = true}};
    pthread_t threads[6];
    for (size_t i = 0; i < COUNT(hosts); i++)
        host_open(&hosts[i]);
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(get_keys_on_thread, &hosts[i % 2]);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(rig.board->builds, 30);
    for (size_t i = 0; i < COUNT(hosts); i++)
        host_close(&hosts[i]);
}

static void get_keys_through_own_folder(int index)
{
    struct path own = scratch_path(index % 2 ? "odd" : "even");
    struct host host = {.layers = {{.location = own.text}, {.location = rig.location}}};
    host_open(&host);
    REQUIRE(host_get_range(&host, 0, 20) && host_stats(&host).errors == 0);
}

static void test_separate_folders_over_one_store_share_builds_and_get_copies(void **state)
{
    (void)state;
    run_children(get_keys_through_own_folder, 4);
    assert_int_equal(rig.board->builds, 20);
    assert_int_equal(take_census(scratch_path("odd").text).entries, 20);
    assert_int_equal(take_census(scratch_path("even").text).entries, 20);
}

static void test_an_entry_past_the_limit_is_refused_unread(void **state)
{
    (void)state;
    struct host large = {.value_bytes = 2 << 20}, small = {.max_entry_bytes = 200000};
    host_open(&large);
    host_open(&small);
    assert_true(host_get(&large, 1) && host_get(&large, 1));
    assert_int_equal(large.builds, 1);
    assert_true(host_get(&small, 1) && host_get(&small, 1));
    assert_true(small.builds == 1 && host_stats(&small).rejections == 1 && host_stats(&small).errors == 0);
    assert_contains(small.last_message.message, "larger than the limit of 200000 bytes");
    host_close(&large);
    host_close(&small);
}

int main(int argc, char **argv)
{
    server_read_arguments(argc, argv);
    const struct CMUnitTest tests[] = {
        server_test(test_a_waiter_builds_at_once_when_the_builder_is_killed),
        server_test(test_waiters_load_what_the_builder_saves),
        server_test(test_a_waiter_builds_at_its_deadline_when_the_builder_stalls),
        server_test(test_a_store_that_never_waits_still_saves_what_it_builds),
        server_test(test_builds_of_different_keys_do_not_wait_for_each_other),
        server_test(test_sixteen_cold_processes_build_a_hundred_keys_once_and_several_at_a_time),
        server_test(test_entries_that_are_saved_at_once_are_whole_and_belong_to_their_keys),
        server_test(test_an_entry_that_the_loader_refuses_is_rebuilt_once),
        server_test(test_another_salt_misses_and_leaves_the_old_entries),
        server_test(test_invalidating_makes_other_processes_build_again),
        server_test(test_a_failed_build_is_not_stored_and_frees_the_lease),
        server_test(test_the_child_of_a_dead_builder_does_not_keep_its_lease),
        server_test(test_a_forked_child_uses_the_store_and_cannot_end_its_parents_lease),
        server_test(test_threads_share_one_store_and_stores_of_one_process_share_builds),
        server_test(test_separate_folders_over_one_store_share_builds_and_get_copies),
        server_test(test_an_entry_past_the_limit_is_refused_unread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
