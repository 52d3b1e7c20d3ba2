/* The names built most often, in bounded memory: the Space-Saving sketch (Metwally et al., 2005). Once it is
 * full, a new name takes the place of the rarest and inherits its count. */
#ifndef CANON_LIB_NAMES_H
#define CANON_LIB_NAMES_H

#include <canon/cache.h>

#include "base/heap.h"
#include "base/lock.h"

/* Empty when zeroed, once its lock is made. */
struct names {
    struct lock lock;
    size_t used, capacity;
    size_t rarest_at;       /* where the search for a rarest name goes on */
    uint64_t rarest_builds; /* no name has fewer */
    uint64_t *hashes;       /* and after them, as many of canon_name_count */
};

void names_free(struct names *names, const struct heap *heap);

/* `name` is not empty. Without memory to follow one more, it treats the sketch as full. */
void names_count(struct names *names, const struct heap *heap, canon_bytes name);

/* The caller counts the keys that have no name, which then need no lock. */
size_t names_top(struct names *names, uint64_t unnamed_builds, size_t capacity, canon_name_count *out_names);

#endif
