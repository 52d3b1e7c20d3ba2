/* The names that a shard has built most often, in bounded memory: the Space-Saving sketch (Metwally et al.,
 * 2005). Once it is full, a new name takes the place of the rarest and inherits its count. All calls are made
 * under the shard's lock, unless they take a heap. */
#ifndef CANON_LIB_NAMES_H
#define CANON_LIB_NAMES_H

#include <canon/cache.h>

#include "base/heap.h"

enum {
    NAMES_FOLLOWED = 256,
    MOST_SKETCHES = 16
};

struct name_table {
    size_t capacity;
    uint64_t
        *hashes; /* and after them, as many of canon_name_count, and twice as many guesses of a byte each */
};

/* Empty when zeroed. */
struct names {
    uint64_t unnamed_builds;
    struct name_table table;
    size_t used;
    size_t rarest_at;       /* where the search for a rarest name goes on */
    uint64_t rarest_builds; /* no name has fewer */
};

/* The capacity that it should have before it counts a name. With less, it counts as if it were full. */
static inline size_t names_wanted_capacity(const struct names *names)
{
    if (names->used < names->table.capacity || names->used == NAMES_FOLLOWED)
        return names->table.capacity;
    return names->used ? 4 * names->used : 4;
}

struct name_table name_table_create(const struct heap *heap,
                                    size_t capacity); /* no `hashes` without memory */
void name_table_free(const struct heap *heap, struct name_table table);

/* Moves the names to `other` if that is larger, and then gives it the old table. */
void names_move_to(struct names *names, struct name_table *other);

/* `name` is not empty. */
void names_count(struct names *names, canon_bytes name);

/* Merges the sketches, as canon_cache_top_names() says. */
size_t names_top(const struct names *const *sketches, size_t count, size_t capacity,
                 canon_name_count *out_names);

#endif
