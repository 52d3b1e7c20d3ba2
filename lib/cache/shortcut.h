/* An interned key leads straight to its entry, past the table, in the first cache that it hits.
 *
 * The owner is written once and caches' ids never repeat, so a shortcut only ever leads into its owner. It is
 * set and cleared under that cache's lock, and only leads to a READY entry. So it is gone before the entry is
 * retired, and a section may follow it. Accesses are sequentially consistent, and pair as the table's do. */
#ifndef CANON_LIB_SHORTCUT_H
#define CANON_LIB_SHORTCUT_H

#include "cache/cache.h"
#include "table/intern.h"

static ALWAYS_INLINE bool shortcut_is_for(const canon_string *key, const canon_cache *cache)
{
    return atomic_load(&key->shortcut_owner) == cache->id;
}

/* After a hit, by one who holds the entry. Leaves the handle in the entry, for comparing by pointer, and
 * makes the shortcut if it can without waiting. */
void shortcut_adopt(struct entry *entry, canon_string *key);

/* Under the lock. */
void shortcut_clear(struct entry *entry);

#endif
