/* Ghosts: the keys that left a shard lately, and why. They are a lossy array with no links, of at least two
 * cells for each entry. All calls are made under the shard's lock, unless they take a heap. */
#ifndef CANON_LIB_GHOST_H
#define CANON_LIB_GHOST_H

#include <stdbool.h>
#include <string.h>

#include "base/heap.h"

enum departure {
    DEPARTURE_NONE,
    DEPARTURE_ON_PROBATION, /* evicted from the small queue; stamped with the time at which it joined that */
    DEPARTURE_EVICTED,      /* from the main queue; stamped with the time at which it left */
    DEPARTURE_INVALIDATED,
    DEPARTURE_EXPIRED,
    DEPARTURE_NOT_KEPT,
    DEPARTURE_TOO_LARGE,
    DEPARTURE_BUILD_FAILED
};

enum {
    GHOST_WAYS = 8, /* a bucket is one cache line, and runs from the newest to the oldest */
    FEWEST_GHOSTS = 256,
    STAMP_BITS = 29
};

struct ghost {
    uint32_t tag;
    unsigned departure : 3, stamp : STAMP_BITS;
};

struct ghosts {
    struct ghost *cells;
    size_t count;  /* a power of two */
    bool are_used; /* until then they stay at their fewest */
};

size_t ghosts_count_for(size_t entries);
struct ghost *ghost_cells_create(const struct heap *heap, size_t count); /* or NULL */
void ghost_cells_free(const struct heap *heap, struct ghosts ghosts);

/* Moves the ghosts to the cells of `other`, which gets the old ones. */
void ghosts_move_to(struct ghosts *ghosts, struct ghosts *other);

static inline uint32_t ghost_tag(uint64_t hash)
{
    return (uint32_t)(hash >> 32);
}

static inline struct ghost *ghosts_bucket(const struct ghosts *ghosts, uint32_t tag)
{
    return &ghosts->cells[(size_t)tag * GHOST_WAYS & (ghosts->count - 1)];
}

static inline void ghosts_put(struct ghosts *ghosts, struct ghost ghost)
{
    struct ghost *bucket = ghosts_bucket(ghosts, ghost.tag), kept[GHOST_WAYS - 1];
    memcpy(kept, bucket, sizeof kept); /* memmove() would be a call */
    memcpy(bucket + 1, kept, sizeof kept);
    bucket[0] = ghost;
    ghosts->are_used = true;
}

/* The newest ghost of a key hides any older one. */
static inline struct ghost *ghosts_find(const struct ghosts *ghosts, uint64_t hash)
{
    struct ghost *bucket = ghosts_bucket(ghosts, ghost_tag(hash));
#pragma GCC unroll 8
    for (size_t i = 0; i < GHOST_WAYS; i++)
        if (bucket[i].tag == ghost_tag(hash))
            return &bucket[i];
    return NULL;
}

/* A key can fail or be invalidated again and again, and must not then fill its bucket. */
void ghosts_replace(struct ghosts *ghosts, uint64_t hash, struct ghost ghost);

static inline void ghosts_add(struct ghosts *ghosts, uint64_t hash, enum departure departure, uint32_t stamp)
{
    struct ghost ghost = {ghost_tag(hash), departure & 7U, stamp % (1U << STAMP_BITS)};
    if (departure > DEPARTURE_EVICTED)
        ghosts_replace(ghosts, hash, ghost);
    else
        ghosts_put(ghosts, ghost);
}

static inline enum departure ghosts_recall(const struct ghosts *ghosts, uint64_t hash)
{
    const struct ghost *ghost = ghosts_find(ghosts, hash);
    return ghost ? (enum departure)ghost->departure : DEPARTURE_NONE;
}

static inline void ghosts_prefetch(const struct ghosts *ghosts, uint64_t hash)
{
    __builtin_prefetch(ghosts_bucket(ghosts, ghost_tag(hash)), 1);
}

#endif
