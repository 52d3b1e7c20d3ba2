/* The life of a claim. A build, a host's claim and a put all begin and end here. */
#ifndef CANON_LIB_CLAIM_H
#define CANON_LIB_CLAIM_H

#include "cache/state.h"

/* Who asks for a claim, and for what. */
struct claim_request {
    canon_cache *cache;
    struct thread *thread;
    const canon_key *key;
    const struct stored_key *stored;
    canon_owner *owner;
    uint64_t timeout_ns; /* what is left of the lookup's */
};

/* Each fails with CANON_EXISTS if the key has an entry that is not GONE, and with CANON_CLOSED. */
canon_status claim_begin_build(const struct claim_request *request, canon_claim *out_claim);
canon_status claim_hand_out(const struct claim_request *request, canon_claim **out_claim);

/* Runs `build`, and ends the claim with what it gives. */
canon_status claim_build(canon_claim *claim, canon_builder build, void *user, canon_error *error,
                         canon_ref **out_ref);

/* Whether the cache is closed, or `owner`, which may be NULL, is unloaded. Exact under a lock. */
static inline bool claims_are_refused(const canon_cache *cache, const canon_owner *owner)
{
    return atomic_load(&cache->phase) == PHASE_CLOSED || (owner && atomic_load(&owner->unloaded));
}

static inline bool owner_is_valid(const canon_cache *cache, const canon_owner *owner)
{
    return !owner || owner->cache == cache;
}

#endif
