/* The lock file of a folder: its locks, a tally of the blocks in each shard, the marks, and the last failure.
 *
 * The tally lets a save keep the bound without listing the folder. It errs upwards: a save adds its blocks
 * before it writes them, and one that fails, dies or replaces an entry takes nothing back. Recounting a shard
 * (shard.h) makes its figure exact again.
 *
 *     lock      held while                                           others
 *     lease     a key is built                                       wait, up to their deadline
 *     saving    a key's .part file is written                        wait, and then leave the save to its
 * holder shard     a shard's figure changes, or files in it are named   wait, up to the layer's timeout
 *
 * Where the file system has no locks, all goes on without them. The checksum still keeps out wrong values. */
#ifndef CANON_LIB_STORE_TALLY_H
#define CANON_LIB_STORE_TALLY_H

#include "files.h"
#include "layer.h"
#include "process.h"

/* The figures in the file. The first SHARD_COUNT are the blocks of each shard, its own included. */
enum {
    FIGURE_CURSOR = SHARD_COUNT, /* the shard at which the next sample starts */
    FIGURE_BOUND,                /* in blocks, as the last process to set one had it; 0 for none */
    FIGURE_COUNT
};

#define FIGURE_UNKNOWN UINT64_MAX
#define NO_BOUND (UINT64_C(1) << 48) /* or more */

/* One open() of the lock file, for one thread at a time. */
struct tally {
    int root; /* the folder; borrowed */
    struct sharing sharing;
    struct descriptor file;
};

/* Returns false with errno set. The tally may then still be used, and behaves as if it had no locks. */
bool tally_open(struct tally *tally, int root, struct sharing sharing, bool create);

/* Gives up all its locks. */
void tally_close(struct tally *tally);

/* Makes a new file in the folder, with the permissions that it should have. */
int tally_create_file(const struct tally *tally, const char *path);

/* Removes what a process of this user left if it died while it made the lock file of a shared folder. */
void tally_remove_draft(const struct tally *tally);

/* A figure that was never written, or is damaged, reads as FIGURE_UNKNOWN. False with errno set. */
bool tally_read(const struct tally *tally, uint64_t out[FIGURE_COUNT]);
bool tally_write(const struct tally *tally, unsigned figure, uint64_t value);

/* The sum of the shards that are known. */
uint64_t tally_total(const uint64_t figures[FIGURE_COUNT]);

/* The bound that is recorded, or else the default. In blocks. */
uint64_t tally_bound(const uint64_t figures[FIGURE_COUNT]);

/* Names share the places for marks, so one may change for another name's sake. False with errno set. */
bool tally_read_mark(const struct tally *tally, const canon_fingerprint *name, enum mark mark, uint64_t *out);
bool tally_change_mark(const struct tally *tally, const canon_fingerprint *name, enum mark mark);

/* Why a save last failed, for those who look after the folder. Reading returns when, since 1970, or 0. */
void tally_write_failure(const struct tally *tally, const char *message);
uint64_t tally_read_failure(const struct tally *tally, canon_error *out);

/* False only if another still holds the lock after `patience_ns`. */
bool tally_lock_shard(const struct tally *tally, unsigned shard, uint64_t patience_ns);
void tally_unlock_shard(const struct tally *tally, unsigned shard);

enum range_state tally_lock_lease(const struct tally *tally, const canon_fingerprint *name);

/* Returns as tally_lock_shard() does. The lock's length is the number of blocks to come, so that a recount
 * can tell what a .part file needs. */
bool tally_lock_saving(const struct tally *tally, const canon_fingerprint *name, uint64_t blocks,
                       uint64_t patience_ns);
enum range_state tally_probe_saving(const struct tally *tally, const canon_fingerprint *name,
                                    uint64_t *out_blocks);

#endif
