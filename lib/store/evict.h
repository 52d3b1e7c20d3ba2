/* Keeping a folder within its bound, at a cost for each save that does not grow with the folder.
 *
 * A save that finds the folder over its bound lists shards in turn until it has a sample of about a thousand
 * entries, and removes the least recently used of those. It frees a tenth of the sample beyond its own need,
 * so a listing is shared by a hundred saves. A smaller folder is listed whole, and its order is then exact.
 */
#ifndef CANON_LIB_STORE_EVICT_H
#define CANON_LIB_STORE_EVICT_H

#include "shard.h"

/* Evicts until the tally is within `bound` blocks. With `recount` it takes a sample even if it is already,
 * which finds leftovers, and entries that were copied in. */
canon_status evict_to_bound(const struct tally *tally, const canon_allocator *allocator, uint64_t bound,
                            bool recount, canon_error *error);

/* Evicts at least `blocks`. CANON_LIMIT, with nothing evicted, if the folder has fewer. */
canon_status evict_blocks(const struct tally *tally, const canon_allocator *allocator, uint64_t blocks,
                          canon_error *error);

#endif
