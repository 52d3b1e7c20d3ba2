#include "shard.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

/* Without locks, only its age tells that nobody is writing a .part file. */
#define ABANDONED_AFTER (3600 * SECOND)

/* A use that is further ahead than this was dated by a wrong clock, and would outlast every true one. */
#define LARGEST_SKEW (3600 * SECOND)

struct listing listing_empty(const canon_allocator *allocator)
{
    return (struct listing){.entries = {.allocator = allocator, .limit = SIZE_MAX / 4}};
}

static int compare_uses(const void *a, const void *b)
{
    const struct listed_entry *first = a, *second = b;
    return (first->rank > second->rank) - (first->rank < second->rank);
}

const struct listed_entry *listing_sort(struct listing *listing)
{
    void *entries = listing->entries.data;
    if (entries)
        qsort(entries, listing_count(listing), sizeof(struct listed_entry), compare_uses);
    return entries;
}

struct scan {
    const struct tally *tally;
    unsigned shard;
    bool removes_leftovers;
    struct listing *listing;
};

static void add_part(const struct scan *scan, int folder, const char *file, const struct listed_entry *part)
{
    uint64_t blocks = 0;
    enum range_state saving = tally_probe_saving(scan->tally, &part->name, &blocks);
    if (saving != RANGE_BUSY)
        blocks = blocks_of(part->bytes);
    if (saving == RANGE_FREE ||
        (saving == RANGE_UNKNOWN && part->used_ns + ABANDONED_AFTER < store_wall_ns())) {
        bool is_removed = scan->removes_leftovers && SYS(unlinkat(folder, file, 0)) == 0;
        scan->listing->leftovers += is_removed || !scan->removes_leftovers;
        if (is_removed)
            return;
    }
    scan->listing->blocks += blocks;
}

static canon_status add_file(const struct scan *scan, int folder, const char *file, canon_error *error)
{
    struct listed_entry found;
    bool is_entry = path_parse_file(file, ENTRY_SUFFIX, &found.name);
    if ((!is_entry && !path_parse_file(file, PART_SUFFIX, &found.name)) ||
        shard_of(&found.name) != scan->shard)
        return CANON_OK;
    struct stat status;
    if (SYS(fstatat(folder, file, &status, AT_SYMLINK_NOFOLLOW)) != 0)
        return errno == ENOENT ? CANON_OK : store_fail_errno(error, "examine an entry");
    if (!S_ISREG(status.st_mode))
        return CANON_OK;
    found.used_ns = file_used_ns(&status);
    found.rank = found.used_ns > store_wall_ns() + LARGEST_SKEW ? 0 : found.used_ns;
    found.bytes = (uint64_t)status.st_size;
    if (!is_entry) {
        add_part(scan, folder, file, &found);
        return CANON_OK;
    }
    scan->listing->blocks += blocks_of(found.bytes);
    if (canon_store_write(&scan->listing->entries, &found, sizeof found) != CANON_OK)
        return store_fail(error, CANON_NO_MEMORY, "there is no memory to list the entries");
    return CANON_OK;
}

static canon_status scan_shard(const struct scan *scan, canon_error *error)
{
    int fd = SYS(
        openat(scan->tally->root, path_of_shard(scan->shard, "").text, O_RDONLY | O_DIRECTORY | OPEN_SAFELY));
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
        return CANON_OK;
    if (fd < 0)
        return store_fail_errno(error, "open a subfolder");
    DIR *stream = NULL;
    if (SYS((stream = fdopendir(fd)) ? 0 : -1) != 0 || !stream) {
        canon_status status = store_fail_errno(error, "list a subfolder");
        close(fd);
        return status;
    }
    uint64_t before = scan->listing->blocks;
    canon_status status = CANON_OK;
    while (status == CANON_OK) {
        struct dirent *file = NULL;
        errno = 0;
        if (SYS((file = readdir(stream)) ? 0 : -1) != 0 || !file) {
            status = errno && errno != ENOENT ? store_fail_errno(error, "list a subfolder") : CANON_OK;
            break;
        }
        status = add_file(scan, fd, file->d_name, error);
    }
    closedir(stream);
    if (scan->listing->blocks > before)
        scan->listing->blocks++; /* the subfolder itself */
    return status;
}

bool shard_is_absent(const struct tally *tally, unsigned shard)
{
    return SYS(faccessat(tally->root, path_of_shard(shard, "").text, F_OK, 0)) != 0 && errno == ENOENT;
}

bool shard_is_link(const struct tally *tally, unsigned shard)
{
    struct stat status;
    return SYS(fstatat(tally->root, path_of_shard(shard, "").text, &status, AT_SYMLINK_NOFOLLOW)) == 0 &&
           S_ISLNK(status.st_mode);
}

static void remove_draft(const struct tally *tally, unsigned shard)
{
    (void)SYS(unlinkat(tally->root, path_of_shard(shard, PART_SUFFIX).text, AT_REMOVEDIR));
}

bool shard_make(const struct tally *tally, unsigned shard)
{
    struct short_path draft = path_of_shard(shard, PART_SUFFIX), subfolder = path_of_shard(shard, "");
    if (tally->sharing.mode &&
        file_make_shared_folder(tally->root, draft.text, subfolder.text, tally->sharing))
        return true;
    if (SYS(mkdirat(tally->root, subfolder.text, S_IRWXU)) != 0 && errno != EEXIST)
        return false;
    if (tally->sharing.mode)
        (void)SYS(fchmodat(tally->root, subfolder.text, tally->sharing.mode, 0));
    return true;
}

canon_status shard_list(const struct tally *tally, unsigned shard, struct listing *listing,
                        canon_error *error)
{
    return scan_shard(&(struct scan){tally, shard, .listing = listing}, error);
}

static bool remove_if_empty(const struct tally *tally, unsigned shard)
{
    return SYS(unlinkat(tally->root, path_of_shard(shard, "").text, AT_REMOVEDIR)) == 0;
}

canon_status shard_recount(const struct tally *tally, unsigned shard, uint64_t patience_ns,
                           struct listing *listing, canon_error *error)
{
    if (!tally_lock_shard(tally, shard, patience_ns))
        return shard_list(tally, shard, listing, error);
    uint64_t blocks = listing->blocks, leftovers = listing->leftovers, figures[FIGURE_COUNT];
    canon_status status = scan_shard(&(struct scan){tally, shard, .removes_leftovers = true, listing}, error);
    blocks = listing->blocks - blocks;
    if (status == CANON_OK) {
        /* If these fail, the figure stays as it was until the next recount. */
        tally_read(tally, figures);
        if (figures[shard] != blocks)
            tally_write(tally, shard, blocks);
        /* An empty subfolder that the tally knows nothing of may be somebody else's. */
        bool was_used =
            (figures[shard] && figures[shard] != FIGURE_UNKNOWN) || listing->leftovers > leftovers;
        if (!blocks && was_used)
            remove_if_empty(tally, shard);
        /* A save changes the figure before it makes the subfolder. */
        if (!blocks && figures[shard])
            remove_draft(tally, shard);
    }
    tally_unlock_shard(tally, shard);
    return status;
}

canon_status shard_fail_locked(canon_error *error)
{
    return store_fail(error, CANON_TIMED_OUT, "another process has kept a subfolder locked for too long");
}

static canon_status remove_locked(const struct tally *tally, const struct listed_entry *entry,
                                  canon_error *error)
{
    struct short_path path = path_of_file(&entry->name, ENTRY_SUFFIX);
    struct stat status;
    if (SYS(fstatat(tally->root, path.text, &status, AT_SYMLINK_NOFOLLOW)) != 0)
        return errno == ENOENT ? CANON_OK : store_fail_errno(error, "examine an entry");
    if (file_used_ns(&status) != entry->used_ns)
        return CANON_BUSY;
    if (SYS(unlinkat(tally->root, path.text, 0)) != 0)
        return errno == ENOENT ? CANON_OK : store_fail_errno(error, "remove an entry");

    unsigned shard = shard_of(&entry->name);
    uint64_t figures[FIGURE_COUNT], blocks = blocks_of((uint64_t)status.st_size);
    tally_read(tally, figures);
    uint64_t left = figures[shard] == FIGURE_UNKNOWN || figures[shard] < blocks ? FIGURE_UNKNOWN
                                                                                : figures[shard] - blocks;
    if ((left <= 1 || left == FIGURE_UNKNOWN) && remove_if_empty(tally, shard))
        left = 0;
    tally_write(tally, shard, left);
    return CANON_OK;
}

canon_status shard_remove(const struct tally *tally, const struct listed_entry *entry, uint64_t patience_ns,
                          canon_error *error)
{
    unsigned shard = shard_of(&entry->name);
    if (!tally_lock_shard(tally, shard, patience_ns))
        return shard_fail_locked(error);
    canon_status status = remove_locked(tally, entry, error);
    tally_unlock_shard(tally, shard);
    return status;
}
