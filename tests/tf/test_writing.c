/* What canon_tf_model_write() asks of the file system, and what it leaves when that refuses. The three calls
 * defined here take the place of the C library's. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tf/helpers.h"

enum {
    NOBODY = 65534
};

static struct disk {
    char folder[32];
    int exchange_error;
    int failing_step; /* the rename or sync that fails, from 1; or 0 */
    int steps, last_rename;
    struct {
        ino_t inode;
        int step;
    } syncs[64];
    size_t sync_count;
} disk;

static int refuse(int code)
{
    errno = code;
    return -1;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    if (flags && disk.exchange_error)
        return refuse(disk.exchange_error);
    if (++disk.steps == disk.failing_step)
        return refuse(EIO);
    int result = (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
    disk.last_rename = result == 0 ? disk.steps : disk.last_rename;
    return result;
}

int rename(const char *from, const char *to)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int fsync(int file)
{
    struct stat status;
    if (++disk.steps == disk.failing_step || fstat(file, &status) != 0 ||
        disk.sync_count == COUNT(disk.syncs))
        return refuse(EIO);
    disk.syncs[disk.sync_count].inode = status.st_ino;
    disk.syncs[disk.sync_count++].step = disk.steps;
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* The step at which `path` was last synced. */
static int synced_at(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    int step = 0;
    for (size_t i = 0; i < disk.sync_count; i++)
        step = disk.syncs[i].inode == status.st_ino ? disk.syncs[i].step : step;
    assert_int_not_equal(step, 0);
    return step;
}

static bool exists(const char *pattern)
{
    glob_t found;
    bool any = glob(pattern, 0, NULL, &found) == 0;
    globfree(&found);
    return any;
}

static void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static bool holds(const char *path, canon_bytes expected)
{
    size_t size = 0;
    char *content = read_whole_file(path, &size);
    bool same = same_bytes((canon_bytes){content, size}, expected);
    free(content);
    return same;
}

static int remove_item(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    return place->level ? remove(path) : 0;
}

static const char old_model[] = NODE(a, b, "");

/* Leaves only the folders `in` and `out`, each with a model in text and a fingerprint, and reads the first.
 */
static canon_tf_model *start_over(struct bench *bench, int exchange_error, int failing_step)
{
    assert_int_equal(nftw(disk.folder, remove_item, 8, FTW_DEPTH | FTW_PHYS), 0);
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "out" : "in";
        assert_true(mkdir(name, 0777) == 0 && chdir(name) == 0 && mkdir("variables", 0777) == 0);
        put("saved_model.pb", old_model);
        put("fingerprint.pb", "old");
        put("variables/fingerprint.pb", name); /* only the one beside the model is special */
        assert_int_equal(chdir(".."), 0);
    }
    disk.exchange_error = exchange_error;
    disk.failing_step = failing_step;
    disk.steps = disk.last_rename = 0;
    disk.sync_count = 0;
    return load(bench, "in");
}

static void test_all_is_synced_before_the_rename_and_its_folder_after(void **state)
{
    assert_ok(canon_tf_model_write(start_over(*state, 0, 0), "new", NULL));
    const char *const parts[] = {"new", "new/saved_model.pb", "new/variables",
                                 "new/variables/fingerprint.pb"};
    for (size_t i = 0; i < COUNT(parts); i++)
        assert_true(synced_at(parts[i]) < disk.last_rename);
    assert_true(synced_at(".") > disk.last_rename);

    assert_ok(canon_tf_model_write(start_over(*state, 0, 0), "out/variables/one.pb", NULL));
    assert_true(synced_at("out/variables/one.pb") < disk.last_rename);
    assert_true(synced_at("out/variables") > disk.last_rename);

    assert_ok(canon_tf_model_write(start_over(*state, 0, 0), "in", NULL));
    assert_true(synced_at("in") > disk.last_rename);
}

static void test_a_folder_is_replaced_with_or_without_an_exchange(void **state)
{
    const int errors[] = {0, EINVAL, ENOSYS, EOPNOTSUPP, EPERM};
    for (size_t i = 0; i < COUNT(errors); i++) {
        canon_tf_model *model = start_over(*state, errors[i], 0);
        assert_ok(canon_tf_model_write(model, "out", NULL));
        assert_true(holds("out/saved_model.pb", serialized(model)));
        assert_true(holds("out/variables/fingerprint.pb", TEXT("in")));
        assert_true(exists("in/fingerprint.pb") && !exists("out/fingerprint.pb") && !exists(".canon*"));
        assert_true(synced_at(".") > disk.last_rename);
    }
}

static void test_no_fingerprint_stays_beside_a_new_model(void **state)
{
    assert_ok(canon_tf_model_write(start_over(*state, 0, 0), "out/other.pb", NULL));
    assert_true(exists("out/fingerprint.pb"));
    assert_ok(canon_tf_model_write(start_over(*state, 0, 0), "out/saved_model.pb", NULL));
    assert_true(exists("in/fingerprint.pb") && !exists("out/fingerprint.pb"));

    canon_tf_model *model = start_over(*state, 0, 0);
    assert_true(unlink("out/saved_model.pb") == 0 &&
                symlink("../in/saved_model.pb", "out/saved_model.pb") == 0);
    assert_ok(canon_tf_model_write(model, "out/saved_model.pb", NULL));
    assert_true(!exists("*/fingerprint.pb") && !exists("*/.canon*"));
}

static void test_what_a_killed_write_left_is_not_copied_and_stops_nothing(void **state)
{
    canon_tf_model *model = start_over(*state, 0, 0);
    put("in/.canon-1-1.partial", "half a model");
    put("in/.canon-1-2.old", "a fingerprint");
    put("out/.canon-2-1.partial", "half a model");
    assert_ok(canon_tf_model_write(model, "out", NULL));
    assert_false(exists("out/.canon*"));

    assert_int_equal(mkdir("out/.canon-3-1.old", 0777), 0); /* may be the only copy of another output */
    assert_int_equal(canon_tf_model_write(model, "out", NULL), CANON_EXISTS);
}

static int give_away(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return chown(path, NOBODY, (gid_t)-1);
}

static void test_a_read_only_folder_that_is_replaced_leaves_no_hidden_copy(void **state)
{
    const uid_t user = geteuid();
    for (int i = 0; i < 2; i++) {
        canon_tf_model *model = start_over(*state, i ? EINVAL : 0, 0);
        assert_true(chmod("out/variables", 0555) == 0 && chmod("out", 0555) == 0);
        /* Modes do not stop root. */
        if (user == 0 && (nftw(disk.folder, give_away, 8, FTW_PHYS) != 0 || seteuid(NOBODY) != 0))
            skip();
        canon_status status = canon_tf_model_write(model, "out", NULL);
        assert_int_equal(seteuid(user), 0);
        assert_ok(status);
        assert_false(exists(".canon*"));
    }
}

static void test_each_step_can_fail_and_leave_the_old_or_the_new(void **state)
{
    const struct {
        const char *target, *model, *fingerprint;
        int exchange_error;
    } cases[] = {{"out", "out/saved_model.pb", "out/fingerprint.pb", 0},
                 {"out", "out/saved_model.pb", "out/fingerprint.pb", EINVAL},
                 {"in", "in/saved_model.pb", "in/fingerprint.pb", 0}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        int failures = 0;
        for (int step = 1; step == 1 || disk.steps >= disk.failing_step; step++) {
            canon_tf_model *model = start_over(*state, cases[i].exchange_error, step);
            canon_error error;
            canon_status status = canon_tf_model_write(model, cases[i].target, &error);
            bool is_new = status == CANON_OK || strstr(error.message, "the output is in place");
            failures += status == CANON_IO_ERROR;
            assert_true(holds(cases[i].model, is_new ? serialized(model) : TEXT(old_model)));
            assert_int_equal(exists(cases[i].fingerprint), !is_new);
            assert_false(exists(".canon*") || exists("*/.canon*"));
        }
        assert_true(failures >= 5);
    }
}

int main(void)
{
    strcpy(disk.folder, "/tmp/canon-writing-XXXXXX");
    if (!mkdtemp(disk.folder) || chdir(disk.folder) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        tf_test(test_all_is_synced_before_the_rename_and_its_folder_after),
        tf_test(test_a_folder_is_replaced_with_or_without_an_exchange),
        tf_test(test_no_fingerprint_stays_beside_a_new_model),
        tf_test(test_what_a_killed_write_left_is_not_copied_and_stops_nothing),
        tf_test(test_a_read_only_folder_that_is_replaced_leaves_no_hidden_copy),
        tf_test(test_each_step_can_fail_and_leave_the_old_or_the_new),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return nftw(disk.folder, remove_item, 8, FTW_DEPTH | FTW_PHYS) != 0 || rmdir(disk.folder) != 0 || failed;
}
