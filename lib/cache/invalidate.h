/* Dropping many entries at once. Each holds all the locks while it drops, so that no build can begin in one
 * shard and use a value that another is about to drop. */
#ifndef CANON_LIB_INVALIDATE_H
#define CANON_LIB_INVALIDATE_H

#include "cache/cache.h"

/* Marks the owner as unloaded, and drops its entries, builds and waiters. */
void cache_drop_owner(canon_owner *owner);

/* As canon_cache_clear(), for a cache that nobody will ask to explain it. */
void cache_drop_values(canon_cache *cache);

#endif
