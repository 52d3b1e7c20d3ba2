#include "cache/ghost.h"

#include <string.h>

enum {
    FEWEST_BUCKETS = 32,
    MOST_BUCKETS = 1 << 26,
    MOST_CELLS_MOVED = 8192
};

uint32_t ghosts_mask_for(uint64_t entries)
{
    uint64_t buckets = least_of(2 * entries / GHOST_WAYS, MOST_BUCKETS);
    return buckets <= FEWEST_BUCKETS ? FEWEST_BUCKETS - 1
                                     : UINT32_MAX >> __builtin_clz((uint32_t)buckets - 1);
}

static size_t cell_count(uint32_t bucket_mask)
{
    return ((size_t)bucket_mask + 1) * GHOST_WAYS;
}

struct ghost *ghost_cells_create(const struct heap *heap, uint32_t bucket_mask)
{
    return heap_alloc_lines(heap, cell_count(bucket_mask) * sizeof(struct ghost));
}

void ghost_cells_free(const struct heap *heap, struct ghost *cells, uint32_t bucket_mask)
{
    heap_free_lines(heap, cells, cell_count(bucket_mask) * sizeof(struct ghost));
}

struct ghost *ghosts_find(struct ghosts *ghosts, uint64_t hash)
{
    uint32_t tag = (uint32_t)(hash >> 32);
    struct ghost *bucket = ghosts_bucket(ghosts, tag);
    for (size_t i = 0; i < GHOST_WAYS; i++)
        if (bucket[i].tag == tag)
            return bucket[i].departure ? &bucket[i] : NULL;
    return NULL;
}

/* A bucket runs from the newest to the oldest, so a ghost hides any earlier one of its key. Looking for that
 * one would be mispredicted, and so only the newest is replaced. Otherwise the oldest is forgotten. */
static void place(struct ghosts *ghosts, struct ghost ghost)
{
    struct ghost *bucket = ghosts_bucket(ghosts, ghost.tag);
    if (bucket[0].tag != ghost.tag) {
        struct ghost kept[GHOST_WAYS - 1]; /* memmove() would be a call */
        memcpy(kept, bucket, sizeof kept);
        memcpy(bucket + 1, kept, sizeof kept);
    }
    bucket[0] = ghost;
}

void ghosts_add(struct ghosts *ghosts, uint64_t hash, enum departure departure)
{
    ghosts->needed = true;
    ghosts->clock += departure == DEPARTURE_ON_PROBATION;
    place(ghosts, (struct ghost){(uint32_t)(hash >> 32), departure & 7U, ghosts->clock % (1U << 29)});
}

void ghosts_swap_cells(struct ghosts *ghosts, struct ghost **cells, uint32_t *bucket_mask)
{
    struct ghosts old = *ghosts;
    ghosts->cells = *cells;
    ghosts->bucket_mask = *bucket_mask;
    const struct ghost *from = old.cells ? old.cells : old.first;
    for (size_t i = least_of(cell_count(old.bucket_mask), MOST_CELLS_MOVED); i-- > 0;)
        if (from[i].departure)
            place(ghosts, from[i]);
    *cells = old.cells;
    *bucket_mask = old.bucket_mask;
}
