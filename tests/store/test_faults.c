/* Each system call on a folder fails in turn, each allocation too, and a process dies before each call. */
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "rig.h"
#include "store/files.h"

enum {
    FIRST_USER = 65534,
    SECOND_USER = 65533,
    BOUND = 7 * BLOCK /* three entries, each with its subfolder */
};

static struct {
    unsigned countdown; /* the fault comes at the call that takes it to 0 */
    bool has_struck, persists;
    int code;        /* or 0 to die */
    unsigned shards; /* visited in a row, with nothing found in them */
} fault;

/* A pass over the shards makes the same few calls for each empty one. */
static bool is_repeat(const char *call)
{
    fault.shards += strstr(call, "path_of_shard(") != NULL;
    if (!strstr(call, "path_of_shard(") && strncmp(call, "fcntl", 5) != 0 && call[0] != 'p')
        fault.shards = 0;
    return fault.shards > 2;
}

static int strike(const char *call)
{
    if (fault.has_struck)
        return fault.persists ? fault.code : 0;
    if (is_repeat(call) || --fault.countdown)
        return 0;
    fault.has_struck = true;
    if (!fault.code)
        raise(SIGKILL);
    return fault.code;
}

static void arm(unsigned countdown, int code, bool persists)
{
    memset(&fault, 0, sizeof fault);
    fault.countdown = countdown;
    fault.code = code;
    fault.persists = persists;
    store_fault = strike;
}

static struct host *open_host(struct host *host)
{
    *host = (struct host){.layers = {{.max_bytes = BOUND}}};
    host_open(host);
    return host;
}

/* An empty place, or a full folder in which a save must evict. */
static void prepare(bool is_full)
{
    struct host host;
    store_fault = NULL;
    remove_tree(rig.folder);
    REQUIRE(host_get_range(open_host(&host), 10, is_full ? 3 : 0));
    host_close(&host);
}

static void save_load_and_invalidate(int unused)
{
    (void)unused;
    struct host host;
    struct request request;
    REQUIRE(host_get(open_host(&host), 1) && host_get(&host, 1));
    if (canon_store_invalidate(host.store, key_of(&request, 1), NULL) == CANON_OK)
        REQUIRE(access(entry_path(1).text, F_OK) != 0);
    canon_store_stats stats = host_stats(&host);
    REQUIRE(stats.rejections == 0);
    /* Whatever cost a build was reported. */
    REQUIRE(host.builds == 1 || EVENTS(&host, ERROR) == 1);
    host_close(&host);
}

static void assert_next_run_works(void)
{
    struct host host;
    store_fault = NULL;
    assert_in_range(take_census(rig.folder).bytes, 0, BOUND + BLOCK);
    assert_true(host_get(open_host(&host), 2) && host_get(&host, 2));
    struct census census = take_census(rig.folder);
    assert_int_equal(census.parts, 0);
    assert_in_range(census.bytes, 2 * BLOCK, BOUND);
    assert_true(host_get(&host, 1) && host_get(&host, 1));
    canon_store_stats stats = host_stats(&host);
    assert_true(stats.loads >= 2 && stats.errors == 0 && stats.rejections == 0);
    host_close(&host);
}

static void test_each_system_call_fails_in_turn(void **state)
{
    (void)state;
    static const int codes[] = {EIO, ESTALE, EBUSY, ENOLCK, ENOSPC, EMFILE, EINTR};
    for (int is_full = 0; is_full < 2; is_full++) {
        unsigned call = 0;
        do {
            prepare(is_full);
            call++;
            int code = codes[call % COUNT(codes)];
            arm(call, code, call % 3 == 0 && code != EINTR);
            save_load_and_invalidate(0);
            assert_next_run_works();
        } while (fault.has_struck);
        assert_true(call > 50);
    }
}

static void save_and_die(int call)
{
    struct host host;
    arm((unsigned)call, 0, false);
    REQUIRE(host_get(open_host(&host), 1));
}

static void test_a_process_is_killed_at_each_step_of_a_save(void **state)
{
    (void)state;
    for (int is_full = 0; is_full < 2; is_full++) {
        unsigned left_parts = 0;
        int status = 1;
        for (int call = 1; status != 0; call++) {
            prepare(is_full);
            assert_true(waitpid(start_child(save_and_die, call), &status, 0) > 0);
            assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
            left_parts += take_census(rig.folder).parts;
            assert_next_run_works();
        }
        assert_true(left_parts > 10);
    }
}

static void share_as(uid_t user, unsigned fatal_call)
{
    struct host host = {.layers = {{.shared = true}}};
    REQUIRE(setuid(user) == 0);
    umask(077);
    if (fatal_call)
        arm(fatal_call, 0, false);
    host_open(&host);
    REQUIRE(host_get(&host, 1) && host_get(&host, 1));
    REQUIRE(host.builds <= 1 && host_stats(&host).errors == 0);
    REQUIRE(fatal_call || host_get(&host, 2));
}

static void share_as_first_user(int fatal_call)
{
    share_as(FIRST_USER, (unsigned)fatal_call);
}

static void share_as_second_user(int unused)
{
    (void)unused;
    share_as(SECOND_USER, 0);
}

static size_t count_in_folder(const char *pattern)
{
    glob_t found = {0};
    size_t count = glob(scratch_path(pattern).text, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void test_a_process_that_is_killed_in_a_shared_folder_shuts_no_user_out(void **state)
{
    (void)state;
    if (chmod(rig.scratch, 0755) || chown(rig.scratch, FIRST_USER, 0))
        skip();
    int status = 1;
    for (int call = 1; status != 0; call++) {
        remove_tree(rig.folder);
        assert_true(mkdir(rig.folder, 0) == 0 && chmod(rig.folder, 0777) == 0);
        assert_true(waitpid(start_child(share_as_first_user, call), &status, 0) > 0);
        assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
        finish_child(start_child(share_as_second_user, 0));
        assert_int_equal(count_in_folder("store/*.part") + take_census(rig.folder).parts, 0);
        /* The lock file's draft goes with its own user's next save. */
        assert_int_equal(unlink(entry_path(2).text), 0);
        finish_child(start_child(share_as_first_user, 0));
        assert_int_equal(count_in_folder("store/" LOCK_FILE "*"), 1);
    }
}

static const char *failing_call;

static int fail_one_kind(const char *call)
{
    return strstr(call, failing_call) ? fault.code : 0;
}

static void use_folder_like_nfs(int expected_builds)
{
    struct host host;
    store_fault = fail_one_kind;
    REQUIRE(host_get_range(open_host(&host), 10, 6) && host_get(&host, 15));
    REQUIRE((int)host.builds == expected_builds && EVENTS(&host, ERROR) == 1);
    REQUIRE(strstr(host.last_message.message, strerror(fault.code)));
}

static void test_the_errors_of_nfs_give_a_miss_or_an_unshared_build(void **state)
{
    (void)state;
    static const struct {
        const char *call;
        int code, builds;
    } cases[] = {{"renameat", EBUSY, 4},   {"renameat", ESTALE, 4}, {"unlinkat", EBUSY, 4},
                 {"unlinkat", ESTALE, 4},  {"pread", ESTALE, 7},    {"pread", EBUSY, 7},
                 {"LK, &range", ENOLCK, 3}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        prepare(true);
        failing_call = cases[i].call;
        fault.code = cases[i].code;
        finish_child(start_child(use_folder_like_nfs, cases[i].builds));
        assert_in_range(take_census(rig.folder).entries, 2, 3);
    }
}

static void test_without_locks_a_part_is_removed_only_when_it_is_old(void **state)
{
    (void)state;
    prepare(true);
    struct path parts[] = {entry_path(10), entry_path(11)};
    for (int i = 0; i < 2; i++) {
        memcpy(strrchr(parts[i].text, '.'), PART_SUFFIX, sizeof PART_SUFFIX);
        assert_int_equal(rename(entry_path(10 + i).text, parts[i].text), 0);
    }
    assert_int_equal(utimensat(AT_FDCWD, parts[0].text, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    failing_call = "LK, &range";
    fault.code = ENOLCK;
    store_fault = fail_one_kind;
    struct host host;
    assert_true(host_get(open_host(&host), 1));
    assert_true(access(parts[0].text, F_OK) != 0 && access(parts[1].text, F_OK) == 0);
    host_close(&host);
}

static void test_tidying_counts_only_the_leftovers_that_it_removes(void **state)
{
    (void)state;
    prepare(true);
    struct path part = entry_path(10);
    memcpy(strrchr(part.text, '.'), PART_SUFFIX, sizeof PART_SUFFIX);
    write_file(part.text, "", 0);
    canon_store_survey survey = {sizeof survey, .tidy = true};
    canon_store_usage usage = {.size = sizeof usage};
    failing_call = "unlinkat";
    fault.code = EBUSY;
    store_fault = fail_one_kind;
    assert_ok(canon_store_survey_folder(rig.context, rig.folder, &survey, &usage, NULL));
    assert_int_equal(usage.leftovers, 0);
    store_fault = NULL;
    assert_ok(canon_store_survey_folder(rig.context, rig.folder, &survey, &usage, NULL));
    assert_int_equal(usage.leftovers, 1);
}

static int hold_before_renaming(const char *call)
{
    /* The last call before it locks the subfolder to rename. */
    if (strncmp(call, "closed", 6) == 0)
        arrive_and_wait(NULL);
    return 0;
}

static void save_slowly(int number)
{
    struct host host;
    store_fault = hold_before_renaming;
    REQUIRE(host_get(open_host(&host), number) && host_stats(&host).saves == 1);
}

static canon_store_verdict remove_all(void *user, const canon_store_entry *entry,
                                      const canon_store_usage *usage)
{
    (void)user, (void)entry, (void)usage;
    return CANON_STORE_REMOVE;
}

static void test_a_save_under_way_keeps_its_room_and_survives_eviction_and_clearing(void **state)
{
    (void)state;
    pid_t saver = start_child(save_slowly, 1);
    await_count(&rig.board->arrived, 1);
    struct host host;
    assert_true(host_get_range(open_host(&host), 10, 8));
    assert_in_range(take_census(rig.folder).bytes, 4 * BLOCK, BOUND);
    canon_store_survey clear = {sizeof clear, .tidy = true, .visit = remove_all};
    canon_store_usage usage = {.size = sizeof usage};
    assert_ok(canon_store_survey_folder(rig.context, rig.folder, &clear, &usage, NULL));
    assert_true(usage.entries == 0 && usage.removed_entries > 0 && usage.leftovers == 0);
    rig.board->released = 1;
    finish_child(saver);
    assert_true(host_get(&host, 1));
    assert_int_equal(rig.board->builds_of[1], 1);
    host_close(&host);
}

static void test_each_system_call_of_a_survey_fails_in_turn(void **state)
{
    (void)state;
    canon_store_survey clear = {sizeof clear, CANON_STORE_READ_ALL, .tidy = true, .visit = remove_all};
    unsigned call = 0, failures = 0;
    do {
        prepare(true);
        arm(++call, EIO, false);
        canon_error error;
        if (canon_store_survey_folder(rig.context, rig.folder, &clear, NULL, &error) == CANON_OK) {
            assert_int_equal(take_census(rig.folder).entries, 0);
        } else {
            assert_contains(error.message, strerror(EIO));
            failures++;
        }
    } while (fault.has_struck);
    assert_true(failures > 10);
}

static void test_each_allocation_fails_in_turn(void **state)
{
    (void)state;
    for (size_t skip = 0, made = SIZE_MAX; skip <= made; skip++) {
        prepare(true);
        struct host host;
        open_host(&host);
        canon_stored_builder builder = {host.store, host_build, &host};
        canon_store *other = NULL;
        canon_store_options options = host_options(&host);
        struct request request;
        size_t before = rig.ledger->allocations;
        ledger_fail(rig.ledger, skip, skip % 2 ? 1 : SIZE_MAX);
        for (int round = 0; round < 2; round++) {
            canon_result result = {.size = sizeof result};
            assert_ok(canon_store_build(&builder, key_of(&request, 1), &result, NULL));
            assert_true(value_is_right(&host, result.value, 1));
            free(result.value);
        }
        canon_status status = canon_store_create(rig.context, NULL, &options, &other, NULL);
        assert_int_equal(status, other ? CANON_OK : CANON_NO_MEMORY);
        made = rig.ledger->allocations - before;
        ledger_fail(rig.ledger, 0, 0);
        assert_true(host.builds == 1 || host_stats(&host).errors > 0);
        assert_ok(canon_store_destroy(other));
        host_close(&host);
    }
}

int main(void)
{
    /* These tests make and remove a thousand folders, which is much faster in memory. */
    if (access("/dev/shm", W_OK) == 0)
        scratch_parent = "/dev/shm";
    const struct CMUnitTest tests[] = {
        store_test(test_each_system_call_fails_in_turn),
        store_test(test_a_process_is_killed_at_each_step_of_a_save),
        store_test(test_a_process_that_is_killed_in_a_shared_folder_shuts_no_user_out),
        store_test(test_the_errors_of_nfs_give_a_miss_or_an_unshared_build),
        store_test(test_without_locks_a_part_is_removed_only_when_it_is_old),
        store_test(test_tidying_counts_only_the_leftovers_that_it_removes),
        store_test(test_a_save_under_way_keeps_its_room_and_survives_eviction_and_clearing),
        store_test(test_each_system_call_of_a_survey_fails_in_turn),
        store_test(test_each_allocation_fails_in_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
