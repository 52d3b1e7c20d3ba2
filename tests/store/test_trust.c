/* Whose folders are believed, and who can use those that the store makes. Only root can set these scenes. */
#include <ftw.h>
#include <grp.h>
#include <stdlib.h>

#include "rig.h"
#include "store/files.h"

/* None of them has a record. */
enum {
    TEAM = 64000,
    ALICE = 64001,
    BOB = 64002
};

static void need_root(void)
{
    if (chown(rig.scratch, ALICE, ALICE) != 0)
        skip();
    assert_true(chown(rig.scratch, 0, 0) == 0 && chmod(rig.scratch, 0755) == 0);
}

static void make_folder(const char *path, uid_t user, gid_t group, mode_t mode)
{
    assert_true((mkdir(path, 0) == 0 || errno == EEXIST) && chown(path, user, group) == 0 &&
                chmod(path, mode) == 0);
}

static struct host child_host;
static const char *expected_report;

static void get_keys_as(int user)
{
    REQUIRE(setgroups(1, &(gid_t){TEAM}) == 0 && setgid((gid_t)user) == 0 && setuid((uid_t)user) == 0);
    umask(077);
    host_open(&child_host);
    REQUIRE(host_get_range(&child_host, 0, 5));
    REQUIRE(EVENTS(&child_host, ERROR) == (expected_report != NULL));
    REQUIRE(!expected_report || strstr(child_host.last_message.message, expected_report));
}

/* How many of five keys the user has to build. `report` is the one error to expect, or NULL. */
static unsigned builds_as(int user, struct host host, const char *report)
{
    unsigned before = rig.board->builds;
    memcpy(&child_host, &host, sizeof host);
    expected_report = report;
    finish_child(start_child(get_keys_as, user));
    return rig.board->builds - before;
}

static int open_to_readers(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)place;
    return chmod(path, type == FTW_D ? 0755 : 0644);
}

static void test_a_folder_that_root_has_filled_is_trusted(void **state)
{
    (void)state;
    need_root();
    builds_as(0, (struct host){0}, NULL);
    assert_int_equal(nftw(rig.folder, open_to_readers, 4, FTW_PHYS), 0);
    assert_int_equal(builds_as(ALICE, (struct host){.layers = {{.read_only = true}}}, NULL), 0);
    assert_int_equal(builds_as(ALICE, (struct host){0}, NULL), 0);
    make_folder(rig.folder, 0, TEAM, 0775);
    assert_int_equal(builds_as(ALICE, (struct host){0}, "other users may write"), 5);
}

static void test_the_users_own_group_may_write_to_its_folder(void **state)
{
    (void)state;
    need_root();
    make_folder(rig.folder, ALICE, ALICE, 0775);
    builds_as(ALICE, (struct host){0}, NULL);
    assert_int_equal(builds_as(ALICE, (struct host){0}, NULL), 0);
    assert_int_equal(builds_as(BOB, (struct host){0}, "user 64001 owns it"), 5);
    make_folder(rig.folder, ALICE, TEAM, 0775);
    assert_int_equal(builds_as(ALICE, (struct host){0}, "other users may write"), 5);
}

static void test_root_makes_no_folder_in_a_users_home(void **state)
{
    (void)state;
    need_root();
    struct path home = scratch_path("home"), work = scratch_path("work"),
                in_work = scratch_path("work/kernels");
    make_folder(home.text, ALICE, ALICE, 0755);
    unsetenv("XDG_CACHE_HOME");
    setenv("HOME", home.text, 1);
    builds_as(0, (struct host){.has_default_place = true}, "home of user 64001");
    builds_as(0, (struct host){.layers = {{.location = "~/kernels"}}}, "home of user 64001");
    assert_int_equal(take_census(home.text).bytes, 0);
    builds_as(ALICE, (struct host){.has_default_place = true}, NULL);

    /* As a volume in a container. */
    make_folder(work.text, ALICE, ALICE, 0755);
    builds_as(0, (struct host){.layers = {{.location = in_work.text}}}, NULL);
}

static void test_a_shared_folder_is_made_for_the_group_that_shares_the_one_above(void **state)
{
    (void)state;
    need_root();
    struct path team = scratch_path("team"), folder = scratch_path("team/a/store");
    struct host host = {.layers = {{.location = folder.text, .shared = true}}};
    const mode_t modes[] = {02770, 0770};
    for (size_t i = 0; i < COUNT(modes); i++) {
        remove_tree(team.text);
        make_folder(team.text, 0, TEAM, modes[i]);
        assert_int_equal(builds_as(ALICE, host, NULL), 5);
        assert_int_equal(builds_as(BOB, host, NULL), 0);
        assert_int_equal(permissions(folder.text), modes[i]);
    }
    remove_tree(team.text);
    make_folder(team.text, 0, 0, 01777);
    builds_as(ALICE, host, NULL);
    assert_int_equal(permissions(folder.text), 0700);
}

static void test_a_shared_folder_that_is_deleted_is_made_again_as_it_was(void **state)
{
    (void)state;
    need_root();
    make_folder(rig.folder, 0, TEAM, 0770);
    struct host host = {.layers = {{.shared = true}}};
    host_open(&host);
    assert_true(host_get(&host, 0));
    remove_tree(rig.folder);
    assert_true(host_get_range(&host, 0, 5));
    assert_int_equal(builds_as(BOB, (struct host){.layers = {{.shared = true}}}, NULL), 0);
    host_close(&host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(test_a_folder_that_root_has_filled_is_trusted),
        store_test(test_the_users_own_group_may_write_to_its_folder),
        store_test(test_root_makes_no_folder_in_a_users_home),
        store_test(test_a_shared_folder_is_made_for_the_group_that_shares_the_one_above),
        store_test(test_a_shared_folder_that_is_deleted_is_made_again_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
