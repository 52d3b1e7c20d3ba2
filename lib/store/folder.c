/* The backend that keeps one file for each entry. files.h has the layout, and tally.h the locks. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "evict.h"
#include "layer.h"

enum {
    FIRST_READ_BYTES = 120 << 10, /* most entries are smaller, and are read without asking for their size */
    SAVES_PER_RECOUNT = 1024,
    RECENT_USES = 4096
};

/* Marking an entry as used, and finding the folder by its path, are each a large part of a load. So neither
 * is repeated within one period, which ends after this time, or when the process saves or removes an entry.
 */
#define LONGEST_PERIOD SECOND

struct folder {
    const canon_allocator *allocator;
    uint64_t bound; /* in blocks */
    uint64_t timeout_ns;
    bool read_only, shared;

    struct descriptor root; /* the folder as last found */
    /* None of these publishes other memory. */
    _Atomic uint64_t root_period; /* in which `root` was found and trusted; or 0 */
    _Atomic uint64_t changes, saves;
    _Atomic uint32_t recent_uses[RECENT_USES];

    canon_error pathless; /* why `path` is empty, if it is */
    char path[PATH_MAX];
};

struct root {
    int fd;
    mode_t shared; /* as in struct tally */
};

static canon_status check_trust(const struct folder *folder, struct root *root, canon_error *error)
{
    struct stat status;
    if (SYS(fstat(root->fd, &status)) != 0)
        return store_fail_errno(error, "examine the folder");
    root->shared = folder->shared ? (status.st_mode & (S_ISGID | 0777)) | S_IRWXU : 0;
    if (folder->shared)
        return CANON_OK;
    if (status.st_uid != geteuid())
        return store_fail(error, CANON_IO_ERROR, "refused, since user %u owns it; set `shared` to trust it",
                          (unsigned)status.st_uid);
    if (status.st_mode & (S_IWGRP | S_IWOTH))
        return store_fail(error, CANON_IO_ERROR,
                          "refused, since other users may write to it; run chmod go-w, or set `shared`");
    return CANON_OK;
}

/* Opens the folder by its path, since it may have been deleted or replaced. Without `create`, a missing one
 * gives CANON_NOT_FOUND. */
static canon_status open_root(const struct folder *folder, bool create, struct root *out, canon_error *error)
{
    *out = (struct root){.fd = -1};
    if (!folder->path[0]) {
        *error = folder->pathless;
        return CANON_IO_ERROR;
    }
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    out->fd = SYS(open(folder->path, flags));
    if (out->fd < 0 && errno == ENOENT) {
        if (!create)
            return CANON_NOT_FOUND;
        if (!file_make_folders(folder->path))
            return store_fail_errno(error, "make the folder");
        out->fd = SYS(open(folder->path, flags));
    }
    if (out->fd < 0)
        return store_fail_errno(error, "open the folder");
    canon_status status = check_trust(folder, out, error);
    if (status != CANON_OK)
        close(out->fd);
    return status;
}

static int copy_descriptor(const void *fd)
{
    return SYS(fcntl(*(const int *)fd, F_DUPFD_CLOEXEC, 0));
}

static canon_status open_entry(struct folder *folder, uint64_t period, const char *path, int *out_fd,
                               canon_error *error)
{
    int known_root = folder->root.fd;
    *out_fd = known_root >= 0 && folder->root_period == period ? file_open_entry(known_root, path) : -1;
    if (*out_fd >= 0)
        return CANON_OK;

    struct root root;
    canon_status status = open_root(folder, false, &root, error);
    if (status != CANON_OK) {
        folder->root_period = 0;
        return status;
    }
    *out_fd = file_open_entry(root.fd, path);
    if (*out_fd >= 0)
        folder->root_period = descriptor_open(&folder->root, copy_descriptor, &root.fd) ? period : 0;
    else
        status = errno == ENOENT ? CANON_NOT_FOUND : store_fail_errno(error, "open an entry");
    close(root.fd);
    return status;
}

static canon_status read_more(int fd, size_t size, canon_store_sink *sink, canon_error *error)
{
    if (sink_reserve(sink, size) != CANON_OK)
        return sink->status;
    ssize_t got = file_read(fd, sink->data + sink->size, size, sink->size);
    if (got < 0)
        return store_fail_errno(error, "read an entry");
    sink->size += (size_t)got;
    return CANON_OK;
}

static canon_status read_entry(int fd, uint64_t max_bytes, canon_store_sink *sink, canon_error *error)
{
    if (max_bytes >= FIRST_READ_BYTES) {
        canon_status status = read_more(fd, FIRST_READ_BYTES, sink, error);
        if (status != CANON_OK || sink->size < FIRST_READ_BYTES)
            return status;
    }
    struct stat file;
    if (SYS(fstat(fd, &file)) != 0)
        return store_fail_errno(error, "examine an entry");
    uint64_t size = (uint64_t)file.st_size;
    if (size > max_bytes)
        return CANON_LIMIT;
    return size > sink->size ? read_more(fd, size - sink->size, sink, error) : CANON_OK;
}

static void mark_used(struct folder *folder, uint64_t period, const canon_fingerprint *name, int fd)
{
    uint32_t words[4];
    memcpy(words, name, sizeof words);
    uint32_t use = words[2] + (uint32_t)period;
    if (atomic_exchange(&folder->recent_uses[words[3] % RECENT_USES], use) != use)
        file_mark_used(fd);
}

static canon_status folder_load(void *user, const canon_fingerprint *name, uint64_t max_bytes,
                                canon_store_sink *sink, canon_error *error)
{
    struct folder *folder = user;
    uint64_t period = 1 + store_monotonic_ns() / LONGEST_PERIOD + folder->changes;
    int fd;
    canon_status status = open_entry(folder, period, path_of_file(name, ENTRY_SUFFIX).text, &fd, error);
    if (status != CANON_OK)
        return status;
    status = read_entry(fd, max_bytes, sink, error);
    if (status == CANON_OK && !folder->read_only)
        mark_used(folder, period, name, fd);
    close(fd);
    return status;
}

/* On CANON_OK the caller closes both the tally and its root. */
static canon_status open_tally(const struct folder *folder, struct tally *out, canon_error *error)
{
    struct root root;
    canon_status status = open_root(folder, true, &root, error);
    if (status == CANON_OK && !tally_open(out, root.fd, root.shared, true)) {
        status = store_fail_errno(error, "open " LOCK_FILE);
        close(root.fd);
    }
    return status;
}

/* Adds `blocks` to the tally, and makes the empty .part file. The caller holds the shard's lock. */
static canon_status begin_part(const struct folder *folder, const struct tally *tally,
                               const canon_fingerprint *name, uint64_t blocks, int *out_fd,
                               canon_error *error)
{
    unsigned shard = shard_of(name);
    /* Listing does not follow a link, so nothing that is saved behind one would be counted or evicted. */
    if (shard_is_link(tally, shard))
        return store_fail(error, CANON_IO_ERROR,
                          "subfolder %s is a symbolic link; remove it, or link the whole folder instead",
                          path_of_shard(shard, "").text);
    uint64_t figures[FIGURE_COUNT];
    if (!tally_read(tally, figures))
        return store_fail_errno(error, "read " LOCK_FILE);
    uint64_t bound = folder->bound >> 48 ? 0 : folder->bound;
    if (figures[FIGURE_BOUND] != bound)
        tally_write(tally, FIGURE_BOUND, bound);
    /* An unknown figure is recounted before anything is written, and then includes this file. */
    if (figures[shard] != FIGURE_UNKNOWN &&
        !tally_write(tally, shard, (figures[shard] ? figures[shard] : 1) + blocks))
        return store_fail_errno(error, "write " LOCK_FILE);

    struct short_path part = path_of_file(name, PART_SUFFIX);
    *out_fd = tally_create_file(tally, part.text);
    if (*out_fd < 0 && errno == ENOENT) {
        if (!shard_make(tally, shard))
            return store_fail_errno(error, "make a subfolder");
        *out_fd = tally_create_file(tally, part.text);
    } else if (*out_fd < 0 && errno == EEXIST) {
        (void)SYS(unlinkat(tally->root, part.text, 0));
        *out_fd = tally_create_file(tally, part.text);
    }
    return *out_fd < 0 ? store_fail_errno(error, "create an entry") : CANON_OK;
}

/* Closes `fd`. There is no fsync(): an entry that a power cut damages fails its checksum, and is rebuilt. */
static canon_status fill_part(struct folder *folder, const struct tally *tally, int fd, canon_bytes entry,
                              canon_error *error)
{
    bool recount = folder->saves++ % SAVES_PER_RECOUNT == 0;
    if (recount && tally->shared)
        tally_remove_draft(tally);
    canon_status status = folder_make_room(tally, folder->allocator, folder->bound, recount, error);
    if (status == CANON_OK && !file_write(fd, entry.data, entry.size, 0))
        status = store_fail_errno(error, "write an entry");
    if (status == CANON_OK)
        file_mark_used(fd);
    /* NFS reports a failed write only now. */
    int closed = close(fd);
    if (SYS(closed /* close */) != 0 && status == CANON_OK)
        status = store_fail_errno(error, "write an entry");
    return status;
}

/* Under the shard's lock, or a recount could miss the file under both of its names. */
static canon_status publish_part(const struct folder *folder, const struct tally *tally,
                                 const canon_fingerprint *name, canon_error *error)
{
    if (!tally_lock_shard(tally, shard_of(name), folder->timeout_ns))
        return shard_fail_locked(error);
    struct short_path part = path_of_file(name, PART_SUFFIX), entry = path_of_file(name, ENTRY_SUFFIX);
    if (SYS(renameat(tally->root, part.text, tally->root, entry.text)) != 0)
        return store_fail_errno(error, "rename an entry");
    return CANON_OK;
}

/* Leaves its last locks for tally_close(). */
static canon_status save_entry(struct folder *folder, const struct tally *tally,
                               const canon_fingerprint *name, canon_bytes entry, canon_error *error)
{
    uint64_t blocks = blocks_of(entry.size);
    if (tally_lock_saving(tally, name, blocks) == RANGE_BUSY)
        return CANON_BUSY;
    if (!tally_lock_shard(tally, shard_of(name), folder->timeout_ns))
        return shard_fail_locked(error);
    int fd = -1;
    canon_status status = begin_part(folder, tally, name, blocks, &fd, error);
    tally_unlock_shard(tally, shard_of(name));
    if (status != CANON_OK)
        return status;
    status = fill_part(folder, tally, fd, entry, error);
    if (status == CANON_OK)
        status = publish_part(folder, tally, name, error);
    if (status != CANON_OK)
        (void)SYS(unlinkat(tally->root, path_of_file(name, PART_SUFFIX).text, 0));
    return status;
}

static canon_status folder_save(void *user, const canon_fingerprint *name, canon_bytes entry,
                                canon_error *error)
{
    struct folder *folder = user;
    folder->changes++;
    uint64_t needed = blocks_of(entry.size) + 1;
    if (needed > folder->bound)
        return store_fail(
            error, CANON_LIMIT,
            "an entry of %zu bytes does not fit the bound: with its subfolder it needs %" PRIu64, entry.size,
            needed * BLOCK_BYTES);
    struct tally tally;
    canon_status status = open_tally(folder, &tally, error);
    if (status != CANON_OK)
        return status;
    status = save_entry(folder, &tally, name, entry, error);
    tally_close(&tally);
    close(tally.root);
    return status;
}

static canon_status folder_remove(void *user, const canon_fingerprint *name, canon_error *error)
{
    struct folder *folder = user;
    folder->changes++;
    struct root root;
    canon_status status = open_root(folder, false, &root, error);
    if (status != CANON_OK)
        return status == CANON_NOT_FOUND ? CANON_OK : status;
    if (SYS(unlinkat(root.fd, path_of_file(name, ENTRY_SUFFIX).text, 0)) != 0 && errno != ENOENT)
        status = store_fail_errno(error, "remove an entry");
    close(root.fd);
    return status;
}

static void folder_release(void *user, const canon_fingerprint *name, void *lease)
{
    (void)name;
    tally_close(lease);
    store_free(((struct folder *)user)->allocator, lease, sizeof(struct tally));
}

static canon_status folder_lease(void *user, const canon_fingerprint *name, void **out_lease,
                                 canon_error *error)
{
    struct folder *folder = user;
    struct tally *tally = store_allocate(folder->allocator, sizeof *tally);
    if (!tally)
        return CANON_NO_MEMORY;
    canon_status status = open_tally(folder, tally, error);
    if (status != CANON_OK) {
        store_free(folder->allocator, tally, sizeof *tally);
        return status;
    }
    close(tally->root);
    tally->root = -1;
    enum range_state state = tally_lock_lease(tally, name);
    if (state == RANGE_FREE) {
        *out_lease = tally;
        return CANON_OK;
    }
    status = state == RANGE_BUSY ? CANON_BUSY : store_fail_errno(error, "lock " LOCK_FILE);
    folder_release(folder, name, tally);
    return status;
}

static void folder_destroy(void *user)
{
    struct folder *folder = user;
    descriptor_close(&folder->root);
    store_free(folder->allocator, folder, sizeof *folder);
}

canon_status folder_create(const canon_allocator *allocator, const canon_store_layer *options,
                           struct store_layer *out, canon_error *error)
{
    struct folder *folder = store_allocate(allocator, sizeof *folder);
    if (!folder)
        return store_fail(error, CANON_NO_MEMORY, "out of memory");
    folder->allocator = allocator;
    folder->bound = options->max_bytes / BLOCK_BYTES;
    folder->timeout_ns = options->timeout_ns;
    folder->read_only = options->read_only;
    folder->shared = options->shared;
    folder->root.fd = -1;
    /* A service without a home folder must still run, so only the caller's own mistake is an error here. */
    canon_status status = path_of_folder(options->location, folder->path, &folder->pathless);
    if (status == CANON_INVALID_ARGUMENT) {
        store_fail(error, status, "%s", folder->pathless.message);
        folder_destroy(folder);
        return status;
    }
    out->backend = (canon_store_backend){sizeof out->backend, folder,       folder_load,   folder_save,
                                         folder_remove,       folder_lease, folder_release};
    out->destroy = folder_destroy;
    const char *given = options->location ? options->location : "the default folder";
    snprintf(out->place, sizeof out->place, "%.255s", folder->path[0] ? folder->path : given);
    return CANON_OK;
}
