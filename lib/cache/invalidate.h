/* Dropping entries on request. */
#ifndef CANON_LIB_INVALIDATE_H
#define CANON_LIB_INVALIDATE_H

#include "cache/state.h"

/* Which entries. With none of the first three, all. */
struct selection {
    const canon_bytes *name;
    canon_token token;
    canon_owner *owner; /* is unloaded from then on */
    bool spares_builds;
    bool closes;
    bool is_final; /* the cache is being destroyed, so its ghosts need not grow */
};

canon_status cache_drop_selected(canon_cache *cache, struct selection selection, canon_cause cause);

#endif
