#include "files.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#ifdef CANON_TESTING
int (*store_fault)(const char *call);

bool store_call_fails(const char *call)
{
    int code = store_fault ? store_fault(call) : 0;
    if (code)
        errno = code;
    return code != 0;
}
#endif

struct short_path path_of_shard(unsigned shard, const char *suffix)
{
    struct short_path path = {{HEX_DIGITS[shard / 16], HEX_DIGITS[shard % 16]}};
    memcpy(path.text + 2, suffix, strlen(suffix) + 1);
    return path;
}

struct short_path path_of_file(const canon_fingerprint *name, const char *suffix)
{
    struct short_path path = path_of_shard(shard_of(name), "/");
    store_print_name(name, path.text + 3);
    memcpy(path.text + 3 + NAME_DIGITS, suffix, strlen(suffix) + 1);
    return path;
}

bool path_parse_file(const char *file, const char *suffix, canon_fingerprint *out_name)
{
    if (strspn(file, HEX_DIGITS) != NAME_DIGITS || strcmp(file + NAME_DIGITS, suffix) != 0)
        return false;
    for (size_t i = 0; i < sizeof out_name->bytes; i++)
        out_name->bytes[i] = (uint8_t)strtoul((char[]){file[2 * i], file[2 * i + 1], '\0'}, NULL, 16);
    return true;
}

/* NULL unless the variable holds an absolute path, as the XDG specification asks. */
static const char *folder_from_environment(const char *variable)
{
    const char *path = secure_getenv(variable);
    return path && *path == '/' ? path : NULL;
}

/* Drops each needless slash and `.` of an absolute path, so that its usual spellings compare equal. */
static void tidy_path(char *path)
{
    char *end = path;
    for (const char *at = path; *at; at++) {
        const char *next = at + (at[1] == '.' ? 2 : 1);
        if (*at == '/' && (*next == '/' || !*next))
            at = next - 1;
        else
            *end++ = *at;
    }
    end[end == path] = '\0';
}

canon_status path_of_folder(const char *location, char *out, canon_error *error)
{
    char current[PATH_MAX];
    const char *base = location ? NULL : folder_from_environment("XDG_CACHE_HOME");
    if (!location)
        location = base ? "canon" : "~/.cache/canon";
    if (strncmp(location, "~/", 2) == 0) {
        location += 2;
        base = folder_from_environment("HOME");
        if (!base)
            return store_fail(error, CANON_IO_ERROR, "there is no home folder, since HOME is not set");
    } else if (*location == '~') {
        return store_fail(error, CANON_INVALID_ARGUMENT,
                          "a folder in the home folder is written ~/NAME, and any other with a ~ as ./~NAME");
    } else if (!base && *location != '/') {
        base = getcwd(current, sizeof current);
        if (!base)
            return store_fail_errno(error, "find the current folder");
    }
    if (snprintf(out, PATH_MAX, "%s%s%s", base ? base : "", base ? "/" : "", location) >= PATH_MAX)
        return store_fail(error, CANON_INVALID_ARGUMENT, "the folder's path is too long");
    tidy_path(out);
    return CANON_OK;
}

bool file_make_folders(const char *path)
{
    char above[PATH_MAX];
    size_t size = strlen(path);
    for (size_t end = 1; end <= size; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        memcpy(above, path, end);
        above[end] = '\0';
        if (SYS(mkdir(above, S_IRWXU)) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

ssize_t file_read(int fd, void *data, size_t size, uint64_t offset)
{
    /* Linux reads just under 2 GiB at a time, and less than it is asked for only at the end of a file. */
    const size_t most = (size_t)1 << 30;
    size_t done = 0;
    while (done < size) {
        size_t asked = size - done < most ? size - done : most;
        ssize_t got = SYS(pread(fd, (char *)data + done, asked, (off_t)(offset + done)));
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return -1;
        done += (size_t)got;
        if ((size_t)got < asked)
            break;
    }
    return (ssize_t)done;
}

bool file_write(int fd, const void *data, size_t size, uint64_t offset)
{
    /* Writing past this limit would kill the host with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    for (size_t done = 0; done < size;) {
        ssize_t put = SYS(pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done)));
        if (put < 0 && errno != EINTR)
            return false;
        done += put < 0 ? 0 : (size_t)put;
    }
    return true;
}

int file_open_entry(int root, const char *path)
{
    int fd = SYS(openat(root, path, O_RDONLY | OPEN_SAFELY | O_NOATIME));
    return fd < 0 && errno == EPERM ? SYS(openat(root, path, O_RDONLY | OPEN_SAFELY)) : fd;
}

void file_mark_used(int fd)
{
    uint64_t now = store_wall_ns();
    /* The kernel's own time is too coarse to order quick uses, but only a file's owner may give another. */
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {(time_t)(now / SECOND), (long)(now % SECOND)}};
    if (SYS(futimens(fd, times)) != 0 && errno == EPERM)
        (void)SYS(futimens(fd, NULL));
}

static struct flock range_of(short type, uint64_t start, uint64_t length)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)start, .l_len = (off_t)length};
}

enum range_state file_lock(int fd, uint64_t start, uint64_t length)
{
    struct flock range = range_of(F_WRLCK, start, length);
    if (SYS(fcntl(fd, F_OFD_SETLK, &range)) == 0)
        return RANGE_FREE;
    return errno == EAGAIN || errno == EACCES ? RANGE_BUSY : RANGE_UNKNOWN;
}

void file_unlock(int fd, uint64_t start, uint64_t length)
{
    struct flock range = range_of(F_UNLCK, start, length);
    (void)SYS(fcntl(fd, F_OFD_SETLK, &range));
}

enum range_state file_probe_lock(int fd, uint64_t start, uint64_t *out_length)
{
    /* F_OFD_GETLK would overlook the locks of `fd` itself. */
    struct flock range = range_of(F_WRLCK, start, 1);
    if (SYS(fcntl(fd, F_GETLK, &range)) != 0)
        return RANGE_UNKNOWN;
    *out_length = (uint64_t)range.l_len;
    return range.l_type == F_UNLCK ? RANGE_FREE : RANGE_BUSY;
}
