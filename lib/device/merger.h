/* A context's memo of what its merge functions have returned. merger.c has the mechanism. */
#ifndef CANON_LIB_MERGER_H
#define CANON_LIB_MERGER_H

#include <stdatomic.h>

#include "base/heap.h"

struct merges {
    _Atomic(struct merge_table *) table;
    const struct heap *heap;
    uint64_t max_count;
};

/* `merges` is zeroed memory, which may be destroyed whether or not this was called or succeeded. */
canon_status merges_init(struct merges *merges, const struct heap *heap, uint64_t max_count);
void merges_destroy(struct merges *merges);

#endif
