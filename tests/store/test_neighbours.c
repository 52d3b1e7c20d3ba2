/* A folder among others: the default place, other programs' entries, and the rest of the disk. */
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "rig.h"
#include "store/files.h"

#define AS_ANOTHER_PROGRAM "--count-builds"

enum {
    LARGE_BYTES = 100000
};

static int home_setup(void **state)
{
    int status = rig_setup(state);
    return status || setenv("XDG_CACHE_HOME", rig.scratch, 1) ? -1 : 0;
}

#define home_test(test) cmocka_unit_test_setup_teardown(test, home_setup, rig_teardown)

static unsigned count_builds(struct host host, int first, int count)
{
    host_open(&host);
    REQUIRE(host_get_range(&host, first, count));
    host_close(&host);
    return host.builds;
}

static size_t count_paths(const char *pattern)
{
    glob_t found = {0};
    size_t count = glob(scratch_path(pattern).text, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void test_the_default_place_follows_the_environment_and_is_private(void **state)
{
    (void)state;
    const char *cases[][3] = {{"a/xdg", "home", "a/xdg/canon"}, {NULL, "home", "home/.cache/canon"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        setenv("XDG_CACHE_HOME", cases[i][0] ? scratch_path(cases[i][0]).text : "relative", 1);
        setenv("HOME", scratch_path(cases[i][1]).text, 1);
        count_builds((struct host){.has_default_place = true}, 0, 1);
        assert_int_equal(take_census(scratch_path(cases[i][2]).text).entries, 1);
        assert_int_equal(permissions(scratch_path(cases[i][2]).text), 0700);
    }
    assert_int_equal(permissions(scratch_path("a").text), 0700);

    setenv("HOME", "", 1);
    struct host host = {.has_default_place = true};
    host_open(&host);
    assert_true(host_get(&host, 1));
    assert_contains(host.last_message.message, "HOME is not set");
    host_close(&host);
}

/* Runs a copy of this program, and returns how many of three keys it had to build. */
static int builds_of_copy(const char *name)
{
    struct path copy = scratch_path(name);
    size_t size;
    char *program = read_whole_file("/proc/self/exe", &size);
    write_file(copy.text, program, size);
    free(program);
    assert_int_equal(chmod(copy.text, 0700), 0);
    pid_t child = fork();
    if (child == 0) {
        execl(copy.text, "any name", AS_ANOTHER_PROGRAM, NULL);
        _exit(127);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    /* An emulator runs no other program, and a scratch folder may forbid it. */
    if (WEXITSTATUS(status) == 127)
        skip();
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void test_programs_with_one_salt_do_not_share_the_default_place(void **state)
{
    (void)state;
    assert_int_equal(mkdir(scratch_path("elsewhere").text, 0700), 0);
    assert_int_equal(builds_of_copy("audio"), 3);
    assert_int_equal(builds_of_copy("video"), 3);
    assert_int_equal(builds_of_copy("elsewhere/audio"), 3);
    assert_int_equal(builds_of_copy("audio"), 0);
}

static void test_a_small_bound_on_the_default_place_evicts_no_other_salt(void **state)
{
    (void)state;
    struct host large = {.has_default_place = true};
    count_builds(large, 0, 30);
    count_builds(
        (struct host){.salt = "tool 1", .layers = {{.max_bytes = 4 * BLOCK}}, .has_default_place = true}, 0,
        10);
    assert_int_equal(count_builds(large, 0, 30), 0);
}

static void test_the_default_folders_of_old_salts_do_not_pile_up(void **state)
{
    (void)state;
    enum {
        BOUND = 40 * BLOCK
    };
    char salt[] = "compiler a";
    struct host host = {.salt = salt, .layers = {{.max_bytes = BOUND}}, .has_default_place = true};
    for (; salt[9] < 'm'; salt[9]++) {
        count_builds(host, 0, 15);
        assert_in_range(take_census(scratch_path("canon").text).bytes, 1, 2 * BOUND + 10 * BLOCK);
    }
    assert_in_range(count_paths("canon/*/*"), 2, 4);
    salt[9]--;
    assert_int_equal(count_builds(host, 0, 15), 0);
}

static void test_the_operator_can_replace_the_default_place_or_turn_the_store_off(void **state)
{
    (void)state;
    struct path chosen = scratch_path("chosen");
    setenv("CANON_STORE", chosen.text, 1);
    count_builds((struct host){.has_default_place = true}, 0, 2);
    count_builds((struct host){.has_default_place = true, .layers = {{0}, {.location = chosen.text}}}, 0, 3);
    count_builds((struct host){0}, 0, 1);
    assert_true(take_census(chosen.text).entries == 3 && take_census(rig.folder).entries == 1);
    assert_int_equal(count_paths("canon"), 0);

    setenv("CANON_STORE", "off", 1);
    struct host host = {0};
    struct request request;
    host_open(&host);
    assert_true(host_get_range(&host, 0, 2) && host.builds == 2);
    assert_ok(canon_store_invalidate(host.store, key_of(&request, 0), NULL));
    assert_int_equal(take_census(rig.folder).entries, 1);

    setenv("CANON_STORE", "http://:secret@cache", 1);
    host.layers[0].location = NULL;
    canon_store_options options = host_options(&host);
    canon_store *store;
    canon_error error;
    assert_int_equal(canon_store_create(rig.context, NULL, &options, &store, &error), CANON_UNSUPPORTED);
    assert_contains(error.message, "CANON_STORE: ");
    assert_null(strstr(error.message, "secret"));
    host_close(&host);
}

static canon_store_usage usage_of(const char *folder)
{
    canon_store_usage usage = {.size = sizeof usage};
    REQUIRE(canon_store_survey_folder(rig.context, folder, NULL, &usage, NULL) == CANON_OK);
    return usage;
}

static void test_a_process_without_a_bound_keeps_to_the_folders(void **state)
{
    (void)state;
    const uint64_t bounds[] = {UINT64_C(5) << 30, CANON_UNLIMITED, 20 * BLOCK};
    for (int i = 0; i < (int)COUNT(bounds); i++) {
        count_builds((struct host){.layers = {{.max_bytes = bounds[i]}}}, 100 * i, 1);
        count_builds((struct host){0}, 100 * i, 30);
        assert_int_equal(usage_of(rig.folder).max_bytes, bounds[i]);
    }
    assert_in_range(take_census(rig.folder).bytes, 10 * BLOCK, 20 * BLOCK);
}

static void require_a_twentieth_free(const char *disk)
{
    struct statvfs status;
    REQUIRE(statvfs(disk, &status) == 0 && status.f_bavail >= status.f_blocks / 20);
}

static void use_small_disk(int has_default_place)
{
    struct path disk = scratch_path("disk"), folder = scratch_path("disk/store");
    mkdir(disk.text, 0700);
    if (unshare(CLONE_NEWNS) || mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) ||
        mount("tmpfs", disk.text, "tmpfs", 0, "size=4m"))
        return;
    rig.board->arrived++;
    setenv("XDG_CACHE_HOME", disk.text, 1);
    struct host host = {.layers = {{.location = has_default_place ? NULL : folder.text}},
                        .has_default_place = has_default_place,
                        .value_bytes = LARGE_BYTES};
    count_builds(host, 0, 100);
    require_a_twentieth_free(disk.text);
    host.salt = "compiler 2";
    count_builds(host, 0, 10);
    REQUIRE(count_builds(host, 0, 10) == 0);
    require_a_twentieth_free(disk.text);
    if (has_default_place)
        return;

    unsigned entries = take_census(folder.text).entries;
    host.value_bytes = 4000000;
    count_builds(host, 200, 1);
    REQUIRE(take_census(folder.text).entries == entries);
    REQUIRE(strstr(usage_of(folder.text).failure.message, "the disk is nearly full"));
}

static void test_on_a_small_disk_old_entries_make_room_and_some_is_left_free(void **state)
{
    (void)state;
    finish_child(start_child(use_small_disk, false));
    if (!rig.board->arrived)
        skip();
    finish_child(start_child(use_small_disk, true));
}

/* Ten entries fit, however much room the disk says that it has. */
static int keep_quota(const char *call)
{
    return strstr(call, "O_CREAT") && take_census(rig.folder).entries >= 10 ? EDQUOT : 0;
}

static void test_under_a_quota_old_entries_make_room(void **state)
{
    (void)state;
    struct host host = {0};
    host_open(&host);
    store_fault = keep_quota;
    assert_true(host_get_range(&host, 0, 30) && host_get_range(&host, 25, 5));
    assert_true(host.builds == 30 && host_stats(&host).errors == 0);
    host_close(&host);
}

static void test_a_folder_remembers_why_a_save_failed(void **state)
{
    (void)state;
    count_builds((struct host){.layers = {{.max_bytes = 10 * BLOCK}}}, 0, 1);
    assert_int_equal(usage_of(rig.folder).failed_ns, 0);
    count_builds((struct host){.value_bytes = LARGE_BYTES}, 1, 1);
    assert_int_not_equal(usage_of(rig.folder).failed_ns, 0);
    assert_contains(usage_of(rig.folder).failure.message, "does not fit the bound");
}

static int count_builds_as_another_program(void)
{
    static struct board board;
    rig.board = &board;
    REQUIRE(canon_context_create(NULL, &rig.context) == CANON_OK);
    return (int)count_builds((struct host){.has_default_place = true}, 0, 3);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], AS_ANOTHER_PROGRAM) == 0)
        return count_builds_as_another_program();
    const struct CMUnitTest tests[] = {
        home_test(test_the_default_place_follows_the_environment_and_is_private),
        home_test(test_programs_with_one_salt_do_not_share_the_default_place),
        home_test(test_a_small_bound_on_the_default_place_evicts_no_other_salt),
        home_test(test_the_default_folders_of_old_salts_do_not_pile_up),
        home_test(test_the_operator_can_replace_the_default_place_or_turn_the_store_off),
        home_test(test_a_process_without_a_bound_keeps_to_the_folders),
        home_test(test_on_a_small_disk_old_entries_make_room_and_some_is_left_free),
        home_test(test_under_a_quota_old_entries_make_room),
        home_test(test_a_folder_remembers_why_a_save_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
