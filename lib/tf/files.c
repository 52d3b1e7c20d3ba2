/* A failed job jumps past whatever is open. So the functions that open something return an errno value, or 0,
 * and only those that hold nothing fail the job. */
#include "files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char model_name[] = "saved_model.pb", text_model_name[] = "saved_model.pbtxt";
/* It has a checksum of the model beside it. TensorFlow does not check that, and loads a folder without it. */
static const char fingerprint_name[] = "fingerprint.pb";

enum {
    CHUNK = 1 << 16,
    DEEPEST_FOLDER = 32
};

/* strerror() is not safe among threads, and the C libraries disagree on strerror_r(). */
static void check(struct job *job, int code, const char *action)
{
    if (!code)
        return;
    char words[128] = "out of memory";
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain) {
        (void)snprintf(words, sizeof words, "%s", strerror_l(code, plain));
        freelocale(plain);
    }
    job_fail(job, code == ENOMEM ? CANON_NO_MEMORY : CANON_IO_ERROR, 0, "cannot %s: %s", action, words);
}

static const char *path_in(struct job *job, const char *folder, const char *name)
{
    return join(job, canon_text(folder), canon_text("/"), canon_text(name)).data;
}

/* Without links. The last part of `path` need not exist. */
static const char *real_path(struct job *job, const char *path, const char *action)
{
    char *real = NEW(job, char, PATH_MAX);
    if (realpath(path, real))
        return real;
    check(job, errno == ENOENT && *path ? 0 : errno, action);
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    const char *parent = join(job, (canon_bytes){path, start}, canon_text("."), (canon_bytes){0}).data;
    check(job, realpath(parent, real) ? 0 : errno, action);
    return join(job, canon_text(real), canon_text("/"), (canon_bytes){path + start, end - start}).data;
}

/* For a path from real_path(). */
static const char *parent_of(struct job *job, const char *real)
{
    size_t size = (size_t)(strrchr(real, '/') - real);
    return join(job, (canon_bytes){real, size ? size : 1}, (canon_bytes){0}, (canon_bytes){0}).data;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct input {
    int file;
    struct buffer bytes;
};

static void read_to_end(struct job *job, void *argument)
{
    struct input *input = argument;
    struct stat status;
    check(job, fstat(input->file, &status) ? errno : 0, "read");
    for (size_t expected = (size_t)status.st_size;; expected = 0) {
        if (input->bytes.size + expected > CANON_TF_MAX_BYTES)
            job_fail(job, CANON_LIMIT, 0, "larger than protobuf's limit of %u bytes", CANON_TF_MAX_BYTES);
        buffer_reserve(job, &input->bytes, expected + 1);
        ssize_t got = read(input->file, input->bytes.data + input->bytes.size,
                           input->bytes.capacity - input->bytes.size);
        if (got == 0)
            return;
        check(job, got < 0 && errno != EINTR ? errno : 0, "read");
        input->bytes.size += got > 0 ? (size_t)got : 0;
    }
}

canon_bytes read_model_file(struct job *job, const char *path, const char **out_folder)
{
    if (is_folder(path)) {
        *out_folder = real_path(job, path, "read");
        path = path_in(job, *out_folder, model_name);
        if (access(path, F_OK) != 0)
            path = path_in(job, *out_folder, text_model_name);
        if (access(path, F_OK) != 0 && errno == ENOENT)
            job_fail(job, CANON_IO_ERROR, 0, "expected the folder of a SavedModel, but it has no %s",
                     model_name);
    }
    struct input input = {.file = open(path, O_RDONLY | O_CLOEXEC)};
    check(job, input.file < 0 ? errno : 0, "open");
    canon_status status = job_run(job->arena, read_to_end, &input, &job->error);
    close(input.file);
    job_check(job, status);
    return buffer_bytes(&input.bytes);
}

static int write_all(int file, canon_bytes bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = write(file, bytes.data + done, bytes.size - done);
        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

/* `code` is the outcome so far. The data must be on the disk before a rename can make it the only copy. */
static int finish_file(int file, int code)
{
    if (!code && fsync(file) != 0 && errno != EINVAL)
        code = errno;
    return close(file) != 0 && !code ? errno : code;
}

/* A name is on the disk only once its folder is. One that may be written but not read cannot be synced. */
static int sync_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder >= 0 ? finish_file(folder, 0) : errno == EACCES ? 0 : errno;
}

static const char sync_action[] = "sync its folder, so the output is in place but may not survive a crash";

/* `like` may be NULL. */
static int create_file(const char *path, canon_bytes bytes, const struct stat *like)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, like ? like->st_mode & 0777 : 0666);
    if (file < 0)
        return errno;
    if (like)
        (void)fchmod(file, like->st_mode & 0777); /* past the umask, where the file system allows it */
    return finish_file(file, write_all(file, bytes));
}

static const char *unused_name_in(struct job *job, const char *folder, const char *ending)
{
    char name[64];
    const char *path = NULL;
    do {
        (void)snprintf(name, sizeof name, ".canon-%ld-%u.%s", (long)getpid(), (unsigned)canon_token_new(),
                       ending);
        path = path_in(job, folder, name);
    } while (access(path, F_OK) == 0);
    return path;
}

/* A file that goes when another is replaced. It is moved aside first, so that no kill leaves it beside the
 * new file, and is put back if that cannot be replaced. */
struct outdated {
    const char *folder; /* NULL if there is no such file */
    const char *path, *aside;
};

static struct outdated fingerprint_in(struct job *job, const char *folder)
{
    const char *path = path_in(job, folder, fingerprint_name);
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISDIR(status.st_mode))
        return (struct outdated){0};
    return (struct outdated){folder, path, unused_name_in(job, folder, "old")};
}

static int set_aside(const struct outdated *file)
{
    return !file->folder ? 0 : rename(file->path, file->aside) != 0 ? errno : sync_folder(file->folder);
}

static void remove_or_put_back(const struct outdated *file, bool is_replaced)
{
    if (file->folder)
        (void)(is_replaced ? unlink(file->aside) : rename(file->aside, file->path));
}

/* `real` is not followed if it is a link. `linked_from` is NULL, or another folder in which it is the model.
 */
static void replace_file(struct job *job, const char *real, canon_bytes bytes, const char *linked_from)
{
    const char *folder = parent_of(job, real), *temporary = unused_name_in(job, folder, "partial");
    bool is_model = strcmp(strrchr(real, '/') + 1, model_name) == 0;
    struct outdated here = is_model ? fingerprint_in(job, folder) : (struct outdated){0};
    struct outdated there = linked_from && strcmp(linked_from, folder) != 0 ? fingerprint_in(job, linked_from)
                                                                            : (struct outdated){0};
    struct stat old;
    int code = create_file(temporary, bytes, stat(real, &old) == 0 ? &old : NULL);
    code = code ? code : set_aside(&here);
    code = code ? code : set_aside(&there);
    if (!code && rename(temporary, real) != 0)
        code = errno;
    if (code)
        unlink(temporary);
    remove_or_put_back(&here, !code);
    remove_or_put_back(&there, !code);
    check(job, code, "write");
    check(job, sync_folder(folder), sync_action);
}

static bool ends_with(const char *path, const char *ending)
{
    return strlen(path) >= strlen(ending) && strcmp(path + strlen(path) - strlen(ending), ending) == 0;
}

static bool is_named(struct job *job, const char *path, const char *name)
{
    return ends_with(path_in(job, "", path), path_in(job, "", name));
}

static void write_file(struct job *job, const char *path, canon_bytes bytes)
{
    struct stat old;
    /* A device or a pipe must not be renamed over. */
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode)) {
        int file = open(path, O_WRONLY | O_CLOEXEC);
        check(job, file < 0 ? errno : finish_file(file, write_all(file, bytes)), "write");
        return;
    }
    check(job, ends_with(path, "/") ? EISDIR : 0, "write");
    if (is_named(job, path, text_model_name))
        job_fail(job, CANON_IO_ERROR, 0,
                 "the output is binary, and TensorFlow would read it as text; call it %s", model_name);
    const char *named_in = NULL;
    if (is_named(job, path, model_name)) {
        canon_bytes folder = {path, strlen(path) - strlen(model_name)};
        named_in = real_path(job, join(job, folder, canon_text("."), (canon_bytes){0}).data, "write");
    }
    replace_file(job, real_path(job, path, "write"), bytes, named_in);
}

static int copy_file(const char *from, const char *to, char *chunk, mode_t mode)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return errno;
    int copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, (mode & 0777) | S_IWUSR);
    int code = copy < 0 ? errno : 0;
    for (ssize_t got = 1; !code && got;) {
        got = read(source, chunk, CHUNK);
        code = got >= 0 ? write_all(copy, (canon_bytes){chunk, (size_t)got}) : errno == EINTR ? 0 : errno;
    }
    close(source);
    return copy < 0 ? code : finish_file(copy, code);
}

struct listing {
    DIR *folder;
    struct buffer names; /* each followed by a NUL */
};

static void list_open_folder(struct job *job, void *argument)
{
    struct listing *listing = argument;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing->folder);
        check(job, entry ? 0 : errno, "list a folder");
        if (!entry)
            return;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            buffer_add(job, &listing->names, entry->d_name, strlen(entry->d_name) + 1);
    }
}

static canon_bytes list_folder(struct job *job, const char *path, unsigned depth)
{
    check(job, depth > DEEPEST_FOLDER ? ELOOP : 0, "list a folder");
    struct listing listing = {.folder = opendir(path)};
    if (!listing.folder) {
        check(job, errno, "list a folder");
        return (canon_bytes){0};
    }
    canon_status status = job_run(job->arena, list_open_folder, &listing, &job->error);
    closedir(listing.folder);
    job_check(job, status);
    return buffer_bytes(&listing.names);
}

struct folder_write {
    const char *source, *temporary, *target;
    canon_bytes model;
    char *chunk;
    const char *aside; /* where the old target waits, if the two cannot be exchanged */
};

/* The fingerprint, or a file that a killed replace_file() left. Neither is worth copying or keeping. */
static bool is_stale(const char *path, const char *name, unsigned depth)
{
    bool is_leftover = fnmatch(".canon-*.partial", name, 0) == 0 || fnmatch(".canon-*.old", name, 0) == 0;
    return depth == 0 && (is_leftover || strcmp(name, fingerprint_name) == 0) && !is_folder(path);
}

/* Follows links, so that the copy stands on its own. */
static void copy_folder(struct job *job, const struct folder_write *write, const char *from, const char *to,
                        unsigned depth)
{
    canon_bytes names = list_folder(job, from, depth);
    for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1) {
        const char *name = names.data + at;
        if (depth == 0 && (strcmp(name, model_name) == 0 || strcmp(name, text_model_name) == 0))
            continue;
        const char *source = path_in(job, from, name), *copy = path_in(job, to, name);
        if (is_stale(source, name, depth))
            continue;
        const char *action = join(job, canon_text("copy "), canon_text(source), (canon_bytes){0}).data;
        struct stat status;
        check(job, stat(source, &status) ? errno : 0, action);
        if (S_ISDIR(status.st_mode)) {
            check(job, mkdir(copy, (status.st_mode & 0777) | S_IRWXU) ? errno : 0, action);
            copy_folder(job, write, source, copy, depth + 1);
            check(job, sync_folder(copy), action);
        } else {
            check(job,
                  S_ISREG(status.st_mode) ? copy_file(source, copy, write->chunk, status.st_mode) : ENOTSUP,
                  action);
        }
    }
}

static void require_nothing_lost(struct job *job, const char *old, const char *replacement, unsigned depth)
{
    canon_bytes names = list_folder(job, old, depth);
    for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1) {
        const char *item = path_in(job, old, names.data + at);
        const char *counterpart = path_in(job, replacement, names.data + at);
        if (is_stale(item, names.data + at, depth))
            continue;
        if (access(counterpart, F_OK) != 0 || is_folder(item) != is_folder(counterpart))
            job_fail(job, CANON_EXISTS, 0, "the folder exists, and replacing it would lose %s", item);
        if (is_folder(item))
            require_nothing_lost(job, item, counterpart, depth + 1);
    }
}

/* In one step. Only Linux has the call, and only on some file systems: NFS, for one, refuses it. */
static bool try_exchange(const char *first, const char *second)
{
#ifdef HAS_RENAMEAT2
    return renameat2(AT_FDCWD, first, AT_FDCWD, second, RENAME_EXCHANGE) == 0;
#else
    (void)first;
    (void)second;
    return false;
#endif
}

/* Between the two steps the target is missing, and both folders are whole under their other names. */
static void replace_in_two_steps(struct job *job, const struct folder_write *write)
{
    check(job, rename(write->target, write->aside) ? errno : 0, "replace the folder");
    if (rename(write->temporary, write->target) == 0)
        return;
    int code = errno;
    if (rename(write->aside, write->target) != 0)
        check(job, code,
              join(job, canon_text("replace the folder, which is now at "), canon_text(write->aside),
                   (canon_bytes){0})
                  .data);
    check(job, code, "replace the folder");
}

static void build_and_swap(struct job *job, void *argument)
{
    const struct folder_write *write = argument;
    copy_folder(job, write, write->source, write->temporary, 0);
    struct stat old;
    bool has_mode = stat(path_in(job, write->source, model_name), &old) == 0;
    old.st_mode = has_mode ? old.st_mode | S_IWUSR : 0;
    check(job, create_file(path_in(job, write->temporary, model_name), write->model, has_mode ? &old : NULL),
          "write");
    check(job, sync_folder(write->temporary), "write");
    if (rename(write->temporary, write->target) == 0)
        return;
    check(job, errno == ENOTEMPTY || errno == EEXIST ? 0 : errno, "write a folder there");
    require_nothing_lost(job, write->target, write->temporary, 0);
    if (!try_exchange(write->temporary, write->target))
        replace_in_two_steps(job, write);
}

static int remove_item(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    (void)remove(path);
    return 0;
}

static int unlock_folder(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)place;
    if (kind == FTW_D)
        (void)chmod(path, status->st_mode | S_IRWXU);
    return 0;
}

/* A read-only folder can be renamed, but not emptied. */
static void remove_folder(const char *path)
{
    (void)nftw(path, unlock_folder, DEEPEST_FOLDER, FTW_PHYS);
    (void)nftw(path, remove_item, DEEPEST_FOLDER, FTW_DEPTH | FTW_PHYS);
}

static bool is_inside(const char *path, const char *folder)
{
    return strncmp(path, folder, strlen(folder)) == 0 && path[strlen(folder)] == '/';
}

static void write_folder(struct job *job, const char *path, const char *source_folder, canon_bytes model)
{
    const char *target = real_path(job, path, "write");
    if (strcmp(target, source_folder) == 0) {
        replace_file(job, path_in(job, target, model_name), model, NULL);
        return;
    }
    if (is_inside(target, source_folder) || is_inside(source_folder, target))
        job_fail(job, CANON_IO_ERROR, 0,
                 "cannot write a model's folder inside or around the one that it copies");
    const char *parent = parent_of(job, target);
    struct folder_write write = {.source = source_folder,
                                 .temporary = unused_name_in(job, parent, "partial"),
                                 .target = target,
                                 .model = model,
                                 .chunk = NEW(job, char, CHUNK),
                                 .aside = unused_name_in(job, parent, "old")};
    struct stat like;
    check(job, stat(target, &like) == 0 || stat(source_folder, &like) == 0 ? 0 : errno, "write");
    check(job, mkdir(write.temporary, (like.st_mode & 0777) | S_IRWXU) ? errno : 0, "write");
    canon_status status = job_run(job->arena, build_and_swap, &write, &job->error);
    /* The new name must be on the disk before the old folder's files go. */
    int unsynced = status == CANON_OK ? sync_folder(parent) : 0;
    /* By now it is gone, or holds a failed copy or the folder that was replaced. */
    remove_folder(write.temporary);
    job_check(job, status);
    remove_folder(write.aside);
    check(job, unsynced, sync_action);
}

void write_model_file(struct job *job, const char *path, const char *source_folder, canon_bytes model)
{
    bool names_a_file = !is_folder(path) && (access(path, F_OK) == 0 || ends_with(path, ".pb"));
    if (source_folder && !names_a_file)
        write_folder(job, path, source_folder, model);
    else
        write_file(job, path, model);
}
