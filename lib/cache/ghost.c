#include "cache/ghost.h"

enum {
    WAYS = 4,
    FEWEST_CELLS = 256
}; /* a bucket is one cache line */

size_t ghosts_capacity_for(uint64_t entries)
{
    size_t capacity = FEWEST_CELLS;
    while (capacity < 2 * entries)
        capacity *= 2;
    return capacity;
}

static struct ghost *bucket_of(const struct ghosts *ghosts, uint64_t hash)
{
    return &ghosts->cells[((size_t)(hash >> 16) * WAYS) & (ghosts->capacity - 1)];
}

struct ghost *ghosts_find(const struct ghosts *ghosts, uint64_t hash)
{
    struct ghost *bucket = bucket_of(ghosts, hash);
    for (size_t i = 0; i < WAYS; i++)
        if (bucket[i].hash == hash)
            return &bucket[i];
    return NULL;
}

static void place(struct ghosts *ghosts, struct ghost ghost)
{
    struct ghost *bucket = bucket_of(ghosts, ghost.hash);
    struct ghost *cell = ghosts_find(ghosts, ghost.hash);
    if (!cell) {
        cell = bucket;
        for (size_t i = 1; i < WAYS && cell->hash; i++)
            if (!bucket[i].hash || ghost_age(ghosts, &bucket[i]) > ghost_age(ghosts, cell))
                cell = &bucket[i];
    }
    *cell = ghost;
}

void ghosts_add(struct ghosts *ghosts, uint64_t hash, canon_cause cause, bool on_probation)
{
    ghosts->clock += on_probation;
    place(ghosts, (struct ghost){hash, ghosts->clock, (uint8_t)cause, on_probation});
}

void ghosts_move(struct ghosts *ghosts, struct ghosts *other)
{
    struct ghosts old = *ghosts;
    ghosts->cells = other->cells;
    ghosts->capacity = other->capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.cells[i].hash)
            place(ghosts, old.cells[i]);
    *other = old;
}
