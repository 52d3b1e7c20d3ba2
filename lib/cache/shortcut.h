/* What makes an interned key the fastest to look up.
 *
 * At its first hit the entry adopts the string: it takes a count, is charged for it, and from then on is
 * compared by pointer. An entry that has no room for the string points to itself instead.
 *
 * In the first cache that adopts it, the string also leads straight to its entry while that is READY. This
 * shortcut is written under the entry's lock, and read under a hazard alone: clearing it is the mark that
 * scan.h describes. Its cache is written once and ids never repeat, so it never leads into another. */
#ifndef CANON_LIB_SHORTCUT_H
#define CANON_LIB_SHORTCUT_H

#include "cache/state.h"

enum {
    NOTE_SHORTCUT_CACHE = KEY_NOTES,
    NOTE_SHORTCUT
};
_Static_assert((int)NOTE_SHORTCUT < STRING_NOTES, "a string has room for the shortcut");

static ALWAYS_INLINE canon_token shortcut_cache(const canon_string *key)
{
    return atomic_load_explicit(&key->notes[NOTE_SHORTCUT_CACHE],
                                memory_order_relaxed); /* it is 0 or final */
}

static ALWAYS_INLINE struct entry *shortcut_load(const canon_string *key)
{
    /* Acquire: pairs with shortcut_store(), which publishes the entry and its value. */
    return (struct entry *)(uintptr_t)atomic_load_explicit(&key->notes[NOTE_SHORTCUT], memory_order_acquire);
}

static inline void shortcut_store(canon_string *key, struct entry *entry)
{
    atomic_store_explicit(&key->notes[NOTE_SHORTCUT], (uintptr_t)entry, memory_order_release);
}

/* For an entry that is not bare. Relaxed: the string is only compared. */
static ALWAYS_INLINE const canon_string *entry_adopted(const struct entry *entry)
{
    return atomic_load_explicit(&entry_encoded(entry)->interned, memory_order_relaxed);
}

#endif
