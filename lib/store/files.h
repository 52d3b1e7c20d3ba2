/* The names in a store's folder, and the system calls that need more than a line.
 *
 *     canon.lock        the locks, the tally and the marks (tally.h); removed only with its folder
 *     canon.lock.UID    in a shared folder, a lock file that a user is making
 *     00 ... 3f         the shards, which exist while they hold a file
 *     3f.part           in a shared folder, a shard that is being made
 *     3f/NAME.entry     an entry, whose modification time is its last use
 *     3f/NAME.part      an entry that is being written, or that a dead process left over */
#ifndef CANON_LIB_STORE_FILES_H
#define CANON_LIB_STORE_FILES_H

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support.h"

/* Each system call on a folder goes through SYS(), so that a test can fail it, or die before it. */
#ifdef CANON_TESTING
extern int (*store_fault)(const char *call); /* returns an errno to fail with, or 0 */
bool store_call_fails(const char *call);
#define SYS(call) (store_call_fails(#call) ? -1 : (call))
#else
#define SYS(call) (call)
#endif

/* For opening what somebody may have replaced with a link or a pipe. */
#define OPEN_SAFELY (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

#define LOCK_FILE "canon.lock"
#define ENTRY_SUFFIX ".entry"
#define PART_SUFFIX ".part"

enum {
    SHARD_COUNT = 64,
    BLOCK_BYTES = 4096 /* the unit in which files count towards the bound */
};

/* What all that is made in a shared folder gets: that folder's permissions and group. */
struct sharing {
    mode_t mode; /* 0 in a private folder */
    gid_t group;
};

/* Relative to the folder. */
struct short_path {
    char text[sizeof "3f/" + NAME_DIGITS + sizeof ENTRY_SUFFIX];
};

static inline unsigned shard_of(const canon_fingerprint *name)
{
    return name->bytes[0] % SHARD_COUNT;
}

static inline uint64_t blocks_of(uint64_t bytes)
{
    return bytes ? (bytes - 1) / BLOCK_BYTES + 1 : 1;
}

static inline uint64_t file_used_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * SECOND + (uint64_t)status->st_mtim.tv_nsec;
}

struct short_path path_of_shard(unsigned shard, const char *suffix);
struct short_path path_of_file(const canon_fingerprint *name, const char *suffix);

/* Whether `file`, a name within a shard, is one that path_of_file() gives for `suffix`. */
bool path_parse_file(const char *file, const char *suffix, canon_fingerprint *out_name);

/* These return false or -1 with errno set. */

/* Gives an open file the permissions and the group that it should have in a shared folder. */
bool file_share(int fd, struct sharing sharing);

/* Makes a shared folder under the name `draft`, and then renames it. The umask narrows what mkdir() gives, so
 * a process that died between that and chmod() would shut the others out. */
bool file_make_shared_folder(int at, const char *draft, const char *path, struct sharing sharing);

/* Stops short only at the end of the file. */
ssize_t file_read(int fd, void *data, size_t size, uint64_t offset);
bool file_write(int fd, const void *data, size_t size, uint64_t offset);

/* Opens an entry without the cost of updating its access time, where that is allowed. */
int file_open_entry(int root, const char *path);

void file_mark_used(int fd);

/* Locks on ranges of a file, which belong to one open() of it, and lapse with its last descriptor. */
enum range_state {
    RANGE_FREE, /* from file_lock(): it was, and is now ours */
    RANGE_BUSY,
    RANGE_UNKNOWN /* the file system has no locks, or errno has another reason */
};

enum range_state file_lock(int fd, uint64_t start, uint64_t length);

/* A `length` of 0 reaches to the end. */
void file_unlock(int fd, uint64_t start, uint64_t length);

/* Whether anybody, the caller included, has locked the byte at `start`, and if so how long that lock is. */
enum range_state file_probe_lock(int fd, uint64_t start, uint64_t *out_length);

#endif
