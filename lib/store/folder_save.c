/* Saving an entry in a folder: find room on the disk and within the bound, write a .part file, and rename it.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "evict.h"
#include "folder.h"
#include "siblings.h"

enum {
    SAVES_PER_RECOUNT = 1024,
    /* A tenth of the disk is left free, up to this. */
    MOST_BLOCKS_LEFT_FREE = (256 << 20) / BLOCK_BYTES
};

struct save {
    struct folder *folder;
    struct tally tally;
    const struct layer_entry *entry;
    uint64_t blocks, bound;
    bool lacks_space; /* the file system has said so */
    canon_error *error;
};

static canon_status fail_to_write(struct save *save, const char *action)
{
    save->lacks_space = errno == ENOSPC || errno == EDQUOT;
    return store_fail_errno(save->error, action);
}

/* Records this process's bound, or else takes the folder's. */
static canon_status find_bound(struct save *save)
{
    uint64_t figures[FIGURE_COUNT], max_bytes = save->folder->max_bytes;
    if (!tally_read(&save->tally, figures))
        return store_fail_errno(save->error, "read " LOCK_FILE);
    save->bound = max_bytes ? max_bytes / BLOCK_BYTES : tally_bound(figures);
    if (save->blocks + 1 > save->bound)
        return store_fail(
            save->error, CANON_LIMIT,
            "an entry of %zu bytes does not fit the bound: with its subfolder it needs %" PRIu64,
            save->entry->size, (save->blocks + 1) * BLOCK_BYTES);
    uint64_t recorded = save->bound < NO_BOUND ? save->bound : 0;
    if (figures[FIGURE_BOUND] != recorded && (max_bytes || figures[FIGURE_BOUND] == FIGURE_UNKNOWN))
        tally_write(&save->tally, FIGURE_BOUND, recorded);
    return CANON_OK;
}

/* How many blocks the disk lacks for this save. A disk that does not say lacks none. */
static uint64_t blocks_lacking(const struct save *save)
{
    struct statvfs disk;
    if (SYS(fstatvfs(save->tally.root, &disk)) != 0 || disk.f_blocks == 0)
        return 0;
    uint64_t left_free = (uint64_t)disk.f_blocks * disk.f_frsize / BLOCK_BYTES / 10;
    if (left_free > MOST_BLOCKS_LEFT_FREE)
        left_free = MOST_BLOCKS_LEFT_FREE;
    uint64_t needed = save->blocks + 1 + left_free;
    uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize / BLOCK_BYTES;
    return needed > available ? needed - available : 0;
}

static canon_status make_room_on_disk(struct save *save)
{
    const struct folder *folder = save->folder;
    uint64_t lacking = blocks_lacking(save);
    if (lacking && folder->is_default) {
        siblings_free_blocks(folder->path, folder->allocator, lacking);
        lacking = blocks_lacking(save);
    }
    canon_status status =
        lacking ? evict_blocks(&save->tally, folder->allocator, lacking, save->error) : CANON_OK;
    if (status == CANON_LIMIT)
        store_fail(save->error, status,
                   "the disk is nearly full of other files, and the store leaves the rest free");
    return status;
}

/* Adds the entry to the tally, and makes the empty .part file. The caller holds the shard's lock. */
static canon_status begin_part(struct save *save, int *out_fd)
{
    const struct tally *tally = &save->tally;
    unsigned shard = shard_of(save->entry->name);
    /* Listing does not follow a link, so nothing that is saved behind one would be counted or evicted. */
    if (shard_is_link(tally, shard))
        return store_fail(save->error, CANON_IO_ERROR,
                          "subfolder %s is a symbolic link; remove it, or link the whole folder instead",
                          path_of_shard(shard, "").text);
    uint64_t figures[FIGURE_COUNT];
    if (!tally_read(tally, figures))
        return store_fail_errno(save->error, "read " LOCK_FILE);
    /* An unknown figure is soon recounted, and then includes this file. */
    if (figures[shard] != FIGURE_UNKNOWN &&
        !tally_write(tally, shard, (figures[shard] ? figures[shard] : 1) + save->blocks))
        return store_fail_errno(save->error, "write " LOCK_FILE);

    struct short_path part = path_of_file(save->entry->name, PART_SUFFIX);
    *out_fd = tally_create_file(tally, part.text);
    if (*out_fd < 0 && errno == ENOENT) {
        if (!shard_make(tally, shard))
            return fail_to_write(save, "make a subfolder");
        *out_fd = tally_create_file(tally, part.text);
    } else if (*out_fd < 0 && errno == EEXIST) {
        (void)SYS(unlinkat(tally->root, part.text, 0));
        *out_fd = tally_create_file(tally, part.text);
    }
    return *out_fd < 0 ? fail_to_write(save, "create an entry") : CANON_OK;
}

/* Closes `fd`. There is no fsync(): an entry that a power cut damages fails its checksum, and is rebuilt. */
static canon_status fill_part(struct save *save, int fd)
{
    struct folder *folder = save->folder;
    bool recount = folder->saves++ % SAVES_PER_RECOUNT == 0;
    if (recount && save->tally.sharing.mode)
        tally_remove_draft(&save->tally);
    if (recount && folder->is_default)
        siblings_keep_bound(folder->path, folder->allocator);
    canon_status status = evict_to_bound(&save->tally, folder->allocator, save->bound, recount, save->error);
    if (status == CANON_OK && !file_write(fd, save->entry->data, save->entry->size, 0))
        status = fail_to_write(save, "write an entry");
    if (status == CANON_OK)
        file_mark_used(fd);
    /* NFS reports a failed write only now. */
    int closed = close(fd);
    if (SYS(closed /* close */) != 0 && status == CANON_OK)
        status = fail_to_write(save, "write an entry");
    return status;
}

/* Under the shard's lock, or a recount could miss the file under both of its names, and an invalidation could
 * come between the look at its mark and the rename. */
static canon_status publish_part(struct save *save)
{
    const struct tally *tally = &save->tally;
    const canon_fingerprint *name = save->entry->name;
    if (!tally_lock_shard(tally, shard_of(name), save->folder->timeout_ns))
        return shard_fail_locked(save->error);
    uint64_t mark = 0;
    canon_status status = CANON_OK;
    struct short_path part = path_of_file(name, PART_SUFFIX), entry = path_of_file(name, ENTRY_SUFFIX);
    if (!tally_read_mark(tally, name, MARK_REMOVED, &mark))
        status = store_fail_errno(save->error, "read " LOCK_FILE);
    else if (mark_has_changed(save->entry->removed_mark, mark))
        status = CANON_CONFLICT;
    else if (SYS(renameat(tally->root, part.text, tally->root, entry.text)) != 0)
        status = store_fail_errno(save->error, "rename an entry");
    tally_unlock_shard(tally, shard_of(name));
    return status;
}

static canon_status write_and_publish(struct save *save)
{
    const canon_fingerprint *name = save->entry->name;
    if (!tally_lock_shard(&save->tally, shard_of(name), save->folder->timeout_ns))
        return shard_fail_locked(save->error);
    int fd = -1;
    canon_status status = begin_part(save, &fd);
    tally_unlock_shard(&save->tally, shard_of(name));
    if (status != CANON_OK)
        return status;
    status = fill_part(save, fd);
    if (status == CANON_OK)
        status = publish_part(save);
    if (status != CANON_OK)
        (void)SYS(unlinkat(save->tally.root, path_of_file(name, PART_SUFFIX).text, 0));
    return status;
}

/* Leaves the lock on saving for tally_close(). */
static canon_status save_entry(struct save *save)
{
    canon_status status = find_bound(save);
    if (status != CANON_OK)
        return status;
    /* The other save may be of an invalidated build, or fail, so this one waits its turn. */
    if (!tally_lock_saving(&save->tally, save->entry->name, save->blocks, save->folder->timeout_ns))
        return CANON_BUSY;
    status = make_room_on_disk(save);
    if (status == CANON_OK)
        status = write_and_publish(save);
    /* A quota, or a lack of inodes, does not show in the disk's free blocks. */
    canon_error unused;
    if (save->lacks_space &&
        evict_blocks(&save->tally, save->folder->allocator, save->blocks, &unused) == CANON_OK)
        status = write_and_publish(save);
    return status;
}

canon_status folder_save(void *self, const struct layer_entry *entry, canon_error *error)
{
    struct save save = {.folder = self, .entry = entry, .blocks = blocks_of(entry->size), .error = error};
    save.folder->changes++;
    canon_status status = folder_open_tally(save.folder, &save.tally, error);
    if (status != CANON_OK)
        return status;
    status = save_entry(&save);
    if (status != CANON_OK && status != CANON_BUSY && status != CANON_CONFLICT)
        tally_write_failure(&save.tally, error->message);
    folder_close_tally(&save.tally);
    return status;
}
