/* The checker of a whole shard, for the builds that have assertions. */
#ifndef CANON_LIB_CHECK_H
#define CANON_LIB_CHECK_H

#include "cache/cache.h"

/* Under the lock, after a change. A large shard is checked once in so many changes that each pays for a few
 * entries. */
#ifdef CANON_CHECKS
void shard_check(canon_cache *cache, struct shard *shard);
#endif

#endif
