/* What this process has been told to forget, and when.
 *
 * Removing entries is not enough: a layer may be read-only or down, and none can be searched by name. So a
 * store also notes the time, and from then on takes only entries whose build began later. */
#ifndef CANON_LIB_STORE_FORGOTTEN_H
#define CANON_LIB_STORE_FORGOTTEN_H

#include "entry.h"

struct forgetting {
    uint64_t boot_ns; /* 0 for never */
    /* The layers from this one on were emptied of the entry, and refuse builds that began earlier. So they
     * can be believed where an entry's time cannot be compared, as for one from another machine. */
    size_t first_emptied;
};

#define NO_LAYER_EMPTIED ((size_t)CANON_STORE_MAX_LAYERS)

/* Empty when zeroed. Guarded by the process lock, which these calls take. */
struct forgotten {
    uint64_t all_boot_ns;
    struct forgotten_slot *slots; /* open addressing, at most half full */
    size_t capacity, count;
};

/* Each notes the present time. Without room for that, more is forgotten than was asked. */
void forgotten_add_key(struct forgotten *forgotten, const canon_allocator *allocator,
                       const canon_fingerprint *entry_name, size_t first_emptied);
void forgotten_add_name(struct forgotten *forgotten, const canon_allocator *allocator, canon_bytes key_name);
void forgotten_add_all(struct forgotten *forgotten);

/* The strictest of the forgettings that cover a key. */
struct forgetting forgotten_find(const struct forgotten *forgotten, const canon_fingerprint *entry_name,
                                 canon_bytes key_name);

/* Whether an entry of the layer with this index may be older than the forgetting. */
bool forgetting_covers(struct forgetting forgetting, const struct entry_header *header, size_t layer);

void forgotten_free(struct forgotten *forgotten, const canon_allocator *allocator);

#endif
