/* What the lookups in hit.c share with a subscription. */
#ifndef CANON_LIB_HIT_H
#define CANON_LIB_HIT_H

#include "cache/miss.h"

/* A hit, or NULL. */
canon_ref *cache_try_key(canon_cache *cache, const canon_key *key);

static ALWAYS_INLINE bool lookup_is_sized(const canon_lookup *lookup)
{
    return !lookup || lookup->size == sizeof *lookup;
}

/* Fills in the options of a miss. False if the lookup, which may be NULL, names another cache's owner. */
bool miss_take_options(struct miss *miss, const canon_lookup *lookup);

/* Returns CANON_INVALID_ARGUMENT. Either pointer may be NULL. */
canon_status lookup_refuse(canon_lookup *lookup, canon_ref **out_ref);

#endif
