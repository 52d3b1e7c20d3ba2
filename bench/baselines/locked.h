/* Caches behind one mutex each, with canon's care: exact keys, one build for each with no lock held, and
 * counted values that outlive their eviction. Hashing is done before the lock is taken. */
#ifndef CANON_BENCH_LOCKED_H
#define CANON_BENCH_LOCKED_H

#include "subject.h"

/* It keeps at `most` so many entries, of which the least recently used goes first; 0 for no bound. */
void locked_open(canon_context *shared, size_t most);

const canon_device *locked_find_device(canon_bytes text);
const canon_device *locked_merge(const canon_device *scope, const canon_device *node);

/* A cache_fetch. The key's bytes are copied, and its attrs must last. */
uintptr_t locked_fetch(struct lane *lane, const canon_key *key, uint64_t hash, uintptr_t value);

#endif
