/* The hashes of keys that left the cache lately, and why. It forgets the oldest first, roughly. It serves as
 * S3-FIFO's ghost queue, and lets an explanation tell "evicted" from "never seen". Not thread-safe. */
#ifndef CANON_LIB_GHOST_H
#define CANON_LIB_GHOST_H

#include "base/heap.h"

enum departure {
    DEPARTURE_NONE,
    DEPARTURE_ON_PROBATION, /* evicted from the small queue */
    DEPARTURE_EVICTED,
    DEPARTURE_INVALIDATED,
    DEPARTURE_EXPIRED,
    DEPARTURE_NOT_KEPT,
    DEPARTURE_TOO_LARGE,
    DEPARTURE_BUILD_FAILED
};

enum {
    GHOST_WAYS = 8 /* a bucket is one cache line */
};

struct ghost {
    uint32_t tag;
    unsigned departure : 3, when : 29; /* on the clock of `struct ghosts` */
};

/* Zeroed, it has one bucket of its own. A cache from which nothing leaves needs no more. */
struct ghosts {
    struct ghost *cells; /* NULL for `first` */
    uint32_t bucket_mask;
    uint32_t clock; /* counts departures on probation */
    bool needed;
    struct ghost first[GHOST_WAYS];
};

/* The `bucket_mask` that suits so many entries: about two cells for each. */
uint32_t ghosts_mask_for(uint64_t entries);

struct ghost *ghost_cells_create(const struct heap *heap, uint32_t bucket_mask); /* or NULL */
void ghost_cells_free(const struct heap *heap, struct ghost *cells, uint32_t bucket_mask);

/* Moves into other cells, and gives the old ones back. To be brief, it keeps only a few thousand ghosts. */
void ghosts_swap_cells(struct ghosts *ghosts, struct ghost **cells, uint32_t *bucket_mask);

static inline struct ghost *ghosts_bucket(struct ghosts *ghosts, uint32_t tag)
{
    return ghosts->cells ? &ghosts->cells[(size_t)(tag & ghosts->bucket_mask) * GHOST_WAYS] : ghosts->first;
}

static inline void ghosts_prefetch(struct ghosts *ghosts, uint64_t hash)
{
    __builtin_prefetch(ghosts_bucket(ghosts, (uint32_t)(hash >> 32)), 1);
}

void ghosts_add(struct ghosts *ghosts, uint64_t hash, enum departure departure);
struct ghost *ghosts_find(struct ghosts *ghosts, uint64_t hash);

static inline uint32_t ghost_age(const struct ghosts *ghosts, const struct ghost *ghost)
{
    return (ghosts->clock - ghost->when) % (1U << 29);
}

#endif
