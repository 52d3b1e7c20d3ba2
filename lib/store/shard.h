/* Listing a folder's shards, and removing entries from them. Files with other names are never touched. */
#ifndef CANON_LIB_STORE_SHARD_H
#define CANON_LIB_STORE_SHARD_H

#include "sink.h"
#include "tally.h"

struct listed_entry {
    canon_fingerprint name;
    uint64_t used_ns;
    uint64_t rank; /* `used_ns`, or 0 if that cannot be right */
    uint64_t bytes;
};

/* What has been found in some shards. */
struct listing {
    canon_store_sink entries; /* of struct listed_entry */
    uint64_t blocks;          /* all that counts towards the bound */
    uint64_t leftovers;       /* .part files that nobody is writing; in a recount, those removed */
};

struct listing listing_empty(const canon_allocator *allocator);

static inline size_t listing_count(const struct listing *listing)
{
    return listing->entries.size / sizeof(struct listed_entry);
}

/* Returns the entries, the least recently used first. */
const struct listed_entry *listing_sort(struct listing *listing);

bool shard_is_absent(const struct tally *tally, unsigned shard);
bool shard_is_link(const struct tally *tally, unsigned shard);

/* Makes a shard's subfolder, unless it exists. The caller holds its lock. False with errno set. */
bool shard_make(const struct tally *tally, unsigned shard);

/* Adds a shard to `listing`, and changes nothing. */
canon_status shard_list(const struct tally *tally, unsigned shard, struct listing *listing,
                        canon_error *error);

/* Does the same and, if it gets the shard's lock in time, removes the leftovers and corrects the tally. */
canon_status shard_recount(const struct tally *tally, unsigned shard, uint64_t patience_ns,
                           struct listing *listing, canon_error *error);

/* Removes an entry, and takes it off the tally. One that has gone already is no error.
 *
 * Errors: CANON_BUSY if it was used or replaced since it was listed; CANON_TIMED_OUT; CANON_IO_ERROR. */
canon_status shard_remove(const struct tally *tally, const struct listed_entry *entry, uint64_t patience_ns,
                          canon_error *error);

/* CANON_TIMED_OUT, with its message. */
canon_status shard_fail_locked(canon_error *error);

#endif
