/* Changes to a cache's contents, under the lock: what enters, and what is dropped. */
#ifndef CANON_LIB_CONTENTS_H
#define CANON_LIB_CONTENTS_H

#include "cache/shard.h"

/* Larger declarations count as this, so that no sum of them overflows in practice. */
#define LARGEST_VALUE (UINT64_C(1) << 52)

/* The entry that stands for `key`, or NULL. A put that is under way counts only if there is no other. */
struct entry *cache_find(struct locked *locked, struct thread *thread, const struct stored_key *key);

/* For an entry that the host holds: CANON_INVALID_ARGUMENT if it is plainly another cache's. */
canon_status cache_check_own(struct locked *locked, struct thread *thread, const struct entry *entry);

/* Takes an entry out of the cache, whatever its state. The waiters of a build start again. */
void cache_drop(struct locked *locked, struct entry *entry, canon_cause cause);

/* Drops the entries for `key`: all of them, or only those that are older than `newer`. */
void cache_drop_key(struct locked *locked, struct thread *thread, const struct stored_key *key,
                    const struct entry *newer, canon_cause cause);

/* Hands an entry that is in no queue over to the next scan. */
void cache_discard(struct locked *locked, struct entry *entry);

void cache_make_room(struct locked *locked, struct amount extra);

/* Evicts so many bytes of values that nobody holds, or all that there are. Returns whether there were any. */
bool cache_evict_unheld(struct locked *locked, uint64_t bytes);

/* Evicts all but the exempt. */
void cache_evict_all(struct locked *locked);

/* Makes room for an entry that has its value or failure, and queues it. */
void cache_admit(struct locked *locked, struct entry *entry, canon_keep keep);

/* A reference to an EVICTED entry that is still held, or NULL. The entry comes back in if it can fit. */
canon_ref *cache_take_back(struct locked *locked, struct entry *entry);

/* Changes what an entry that the caller holds is charged. */
void cache_recharge(struct locked *locked, struct entry *entry, uint64_t bytes);

/* After a hit by an interned key, for one who holds the entry and no lock. It never waits. */
void cache_adopt_key(canon_cache *cache, struct entry *entry, const canon_key *key);

#endif
