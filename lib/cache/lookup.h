/* For the calls that look a key up, and decide for themselves what a miss does. */
#ifndef CANON_LIB_LOOKUP_H
#define CANON_LIB_LOOKUP_H

#include "cache/state.h"

/* Copies the caller's options, which may be NULL. False if they are not valid. */
bool lookup_read(const canon_cache *cache, const canon_lookup *given, canon_lookup *out_options);

/* For a call that lacks an argument. Sets what it can, and returns CANON_INVALID_ARGUMENT. */
canon_status lookup_refuse(canon_lookup *lookup, canon_ref **out_ref);

/* A hit, or NULL. */
canon_ref *cache_try_key(canon_cache *cache, const canon_key *key);

#endif
