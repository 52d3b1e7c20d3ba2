#include "evict.h"

enum {
    SAMPLE_ENTRIES = 1024,
    MAX_IDLE_ROUNDS = 4 /* over all shards, with nothing removed */
};

/* Eviction passes by a shard whose lock is held for longer than this. */
#define PATIENCE (5 * MILLISECOND)

struct eviction {
    const struct tally *tally;
    const canon_allocator *allocator;
    uint64_t bound;
    uint64_t owed; /* by evict_blocks(), whose bound is so far below the total as last counted */
    uint64_t figures[FIGURE_COUNT];
    uint64_t total;
    unsigned idle_shards; /* listed since an entry was last removed */
    canon_error *error;
};

static uint64_t less_or_zero(uint64_t number, uint64_t less)
{
    return number > less ? number - less : 0;
}

static canon_status read_total(struct eviction *eviction)
{
    if (!tally_read(eviction->tally, eviction->figures))
        return store_fail_errno(eviction->error, "read " LOCK_FILE);
    eviction->total = tally_total(eviction->figures);
    return CANON_OK;
}

/* The tally has gaps in a new folder, and in one that was copied without its lock file. A large one is
 * counted over several saves, unless it must first be known to have what is owed. */
static canon_status count_unknown_shards(struct eviction *eviction)
{
    canon_status status = read_total(eviction);
    size_t counted = 0;
    for (unsigned shard = 0; shard < SHARD_COUNT && status == CANON_OK; shard++) {
        if (eviction->figures[shard] != FIGURE_UNKNOWN)
            continue;
        if (counted >= SAMPLE_ENTRIES && eviction->total >= eviction->owed)
            break;
        struct listing listing = listing_empty(eviction->allocator);
        status = shard_recount(eviction->tally, shard, PATIENCE, &listing, eviction->error);
        counted += listing_count(&listing);
        sink_free(&listing.entries);
        if (status == CANON_OK)
            status = read_total(eviction);
    }
    return status;
}

/* Removes entries, of the `count` oldest, until the total is down to `target`. Others may be doing the same.
 */
static canon_status remove_oldest(struct eviction *eviction, struct listing *sample, size_t count,
                                  uint64_t target)
{
    const struct listed_entry *entries = listing_sort(sample);
    canon_status status = CANON_OK;
    for (size_t i = 0; i < count && eviction->total > target && status == CANON_OK; i++) {
        /* One entry that cannot be removed must not stop every save. */
        if (shard_remove(eviction->tally, &entries[i], PATIENCE, eviction->error) == CANON_OK) {
            eviction->idle_shards = 0;
            eviction->owed = less_or_zero(eviction->owed, blocks_of(entries[i].bytes));
        }
        status = read_total(eviction);
    }
    return status;
}

static canon_status evict_from_sample(struct eviction *eviction, struct listing *sample)
{
    uint64_t first = eviction->figures[FIGURE_CURSOR] % SHARD_COUNT, believed = 0;
    unsigned listed = 0;
    canon_status status = CANON_OK;
    for (; listed < SHARD_COUNT && listing_count(sample) < SAMPLE_ENTRIES && status == CANON_OK; listed++) {
        unsigned shard = (unsigned)(first + listed) % SHARD_COUNT;
        if (eviction->figures[shard] == 0 && shard_is_absent(eviction->tally, shard))
            continue;
        believed += eviction->figures[shard] == FIGURE_UNKNOWN ? 0 : eviction->figures[shard];
        status = shard_recount(eviction->tally, shard, PATIENCE, sample, eviction->error);
    }
    eviction->idle_shards += listed;
    tally_write(eviction->tally, FIGURE_CURSOR, (first + listed) % SHARD_COUNT);
    if (status == CANON_OK)
        status = read_total(eviction);
    if (eviction->owed)
        eviction->bound = less_or_zero(eviction->total, eviction->owed);
    if (status != CANON_OK || eviction->total <= eviction->bound)
        return status;

    bool is_whole = listed == SHARD_COUNT;
    /* Entries were deleted by hand, and the other shards probably hold less than the tally says too. */
    if (!is_whole && believed > sample->blocks + sample->blocks / 4)
        return CANON_OK;
    uint64_t spare = (sample->blocks < eviction->bound ? sample->blocks : eviction->bound) / 10;
    /* Past its oldest quarter, the next sample has better candidates than this one. */
    size_t count = listing_count(sample) / (is_whole ? 1 : 4);
    return remove_oldest(eviction, sample, count, eviction->bound - spare);
}

static canon_status evict_one_round(struct eviction *eviction)
{
    canon_error *error = eviction->error;
    if (eviction->idle_shards >= MAX_IDLE_ROUNDS * SHARD_COUNT) {
        if (!error->message[0])
            store_fail(error, CANON_LIMIT, "other saves that are under way fill the bound");
        store_locate_error(error, CANON_LIMIT, "cannot make room");
        return CANON_LIMIT;
    }
    struct listing sample = listing_empty(eviction->allocator);
    canon_status status = evict_from_sample(eviction, &sample);
    sink_free(&sample.entries);
    return status;
}

canon_status evict_to_bound(const struct tally *tally, const canon_allocator *allocator, uint64_t bound,
                            bool recount, canon_error *error)
{
    struct eviction eviction = {.tally = tally, .allocator = allocator, .bound = bound, .error = error};
    error->message[0] = '\0';
    canon_status status = count_unknown_shards(&eviction);
    for (; status == CANON_OK && (recount || eviction.total > bound); recount = false)
        status = evict_one_round(&eviction);
    return status;
}

canon_status evict_blocks(const struct tally *tally, const canon_allocator *allocator, uint64_t blocks,
                          canon_error *error)
{
    struct eviction eviction = {.tally = tally, .allocator = allocator, .owed = blocks, .error = error};
    error->message[0] = '\0';
    canon_status status = count_unknown_shards(&eviction);
    if (status == CANON_OK && eviction.total < blocks)
        return store_fail(error, CANON_LIMIT, "the folder has too little to evict");
    while (status == CANON_OK && eviction.owed && eviction.total > eviction.bound)
        status = evict_one_round(&eviction);
    return status;
}
