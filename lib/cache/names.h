/* The names built most often, in fixed memory: the Space-Saving sketch (Metwally et al., 2005). A new name
 * takes the place of the rarest and inherits its count. Not thread-safe. */
#ifndef CANON_LIB_NAMES_H
#define CANON_LIB_NAMES_H

#include <canon/cache.h>

enum {
    NAMES_FOLLOWED = 256
};

/* Empty when zeroed. */
struct names {
    size_t used;
    size_t rarest_at;       /* where the search for a rarest name goes on */
    uint64_t rarest_builds; /* no name has fewer */
    uint64_t hashes[NAMES_FOLLOWED];
    canon_name_count counts[NAMES_FOLLOWED];
};

void names_count(struct names *names, canon_bytes name, uint64_t hash);
size_t names_top(const struct names *names, size_t capacity, canon_name_count *out_names);

#endif
