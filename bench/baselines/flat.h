/* The baselines' table for one thread: linear probing, at most half full, with no tombstones. */
#ifndef CANON_BENCH_FLAT_H
#define CANON_BENCH_FLAT_H

#include <stdlib.h>

#include "common.h"

struct cell {
    uint64_t hash;
    void *item; /* NULL in a free cell */
};

struct flat {
    struct cell *cells;
    size_t mask, count;
};

/* NULL where the hash alone is the identity. */
typedef bool flat_match(const void *item, const void *wanted);

static inline struct flat flat_make(size_t capacity)
{
    return (struct flat){allocate(capacity, sizeof(struct cell)), capacity - 1, 0};
}

/* The cell of the item, or the free one where it belongs. */
static INLINE struct cell *flat_find(const struct flat *flat, uint64_t hash, flat_match *match,
                                     const void *wanted)
{
    for (size_t at = hash & flat->mask;; at = (at + 1) & flat->mask) {
        struct cell *cell = &flat->cells[at];
        if (!cell->item || (cell->hash == hash && (!match || match(cell->item, wanted))))
            return cell;
    }
}

static inline void flat_fill(struct flat *flat, struct cell *free_cell, uint64_t hash, void *item)
{
    *free_cell = (struct cell){hash, item};
    if (++flat->count <= flat->mask / 2)
        return;
    struct flat grown = flat_make(2 * (flat->mask + 1));
    grown.count = flat->count;
    for (size_t i = 0; i <= flat->mask; i++) {
        size_t at = flat->cells[i].hash & grown.mask;
        while (flat->cells[i].item && grown.cells[at].item)
            at = (at + 1) & grown.mask;
        if (flat->cells[i].item)
            grown.cells[at] = flat->cells[i];
    }
    free(flat->cells);
    *flat = grown;
}

static inline void flat_erase(struct flat *flat, struct cell *cell)
{
    size_t hole = (size_t)(cell - flat->cells);
    for (size_t at = (hole + 1) & flat->mask; flat->cells[at].item; at = (at + 1) & flat->mask) {
        if (((at - flat->cells[at].hash) & flat->mask) >= ((at - hole) & flat->mask)) {
            flat->cells[hole] = flat->cells[at];
            hole = at;
        }
    }
    flat->cells[hole].item = NULL;
    flat->count--;
}

/* Numbers words from 1, as they are first seen. Their hashes tell them apart, since no two have the same. */
static inline uintptr_t flat_number_of(struct flat *seen, uint64_t word)
{
    uint64_t hash = hash_word(word);
    struct cell *cell = flat_find(seen, hash, NULL, NULL);
    if (cell->item)
        return (uintptr_t)cell->item;
    flat_fill(seen, cell, hash, (void *)(seen->count + 1));
    return seen->count;
}

#endif
