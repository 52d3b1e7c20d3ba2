/* The second tiers that are attached to one cache. */
#ifndef CANON_LIB_TIER_H
#define CANON_LIB_TIER_H

#include <canon/tier.h>

#include "base/lock.h"

struct tiers {
    struct lock lock; /* nests with no other */
    _Atomic(canon_tier *) first;
};

/* Relaxed: a caller that is ordered after an attachment sees it, and the lock orders the rest. */
static inline bool tiers_are_attached(const struct tiers *tiers)
{
    return atomic_load_explicit(&tiers->first, memory_order_relaxed) != NULL;
}

/* Runs each tier's callback. The caller holds no lock, and has dropped nothing yet. */
void tiers_tell(struct tiers *tiers, canon_forget what, const canon_key *key);

#endif
