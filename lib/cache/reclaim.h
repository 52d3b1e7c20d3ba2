/* From a dropped entry to its destructor. A scan, under the lock, sorts the dropped entries:
 *
 *     named by a hazard       stay in the shard's list, for the next scan
 *     held only by counts     are parked, until the last release puts them in the cache's inbox
 *     held by nobody          are GONE, and are destroyed after the lock, by whichever thread comes first */
#ifndef CANON_LIB_CACHE_RECLAIM_H
#define CANON_LIB_CACHE_RECLAIM_H

#include "cache/shard.h"

void cache_init_reclaiming(canon_cache *cache);

/* Scans the locked shards and, if that is the whole cache, its inbox. */
void cache_scan(struct locked *locked, enum precision precision);

/* Makes the scans that are due, and runs the destructors. Returns whether there were any. Outside any lock
 * and section, and not with a claim in hand that a destructor could wait for. */
bool cache_reclaim(canon_cache *cache);

/* How a change ends: the same, with the scan of these shards under the lock that is held already. */
bool unlock_and_reclaim(struct locked *locked);

/* What has been dropped and not yet destroyed. */
struct amount cache_awaiting(const struct locked *whole);

#endif
