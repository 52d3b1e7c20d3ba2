/* The hashes of keys that left the cache lately, and why. It forgets the oldest first, roughly. It serves as
 * S3-FIFO's ghost queue, and lets an explanation tell "evicted" from "never seen". Not thread-safe. */
#ifndef CANON_LIB_GHOST_H
#define CANON_LIB_GHOST_H

#include <canon/cache.h>

struct ghost {
    uint64_t hash;     /* 0 in a free cell */
    uint32_t when;     /* on the clock of `struct ghosts` */
    uint8_t cause;     /* canon_cause */
    bool on_probation; /* it was evicted from the small queue */
};

struct ghosts {
    struct ghost *cells;
    size_t capacity; /* a power of two */
    uint32_t clock;  /* counts evictions from the small queue */
};

/* How many cells suit a cache of so many entries. */
size_t ghosts_capacity_for(uint64_t entries);

/* Moves into the zeroed cells of `other`, which gets the old ones. */
void ghosts_move(struct ghosts *ghosts, struct ghosts *other);

void ghosts_add(struct ghosts *ghosts, uint64_t hash, canon_cause cause, bool on_probation);
struct ghost *ghosts_find(const struct ghosts *ghosts, uint64_t hash);

static inline uint32_t ghost_age(const struct ghosts *ghosts, const struct ghost *ghost)
{
    return ghosts->clock - ghost->when;
}

#endif
