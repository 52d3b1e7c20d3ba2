#include "cache/shortcut.h"

void shortcut_adopt(struct entry *entry, canon_string *key)
{
    canon_cache *cache = entry->cache;
    canon_string *none = NULL;
    /* Pairs with the load in cache_dispose(), which gives the count back. */
    if (!atomic_load(&entry->interned) && string_try_retain(key) &&
        !atomic_compare_exchange_strong(&entry->interned, &none, key))
        canon_string_release(key);
    if (atomic_load(&entry->interned) != key)
        return;

    canon_token nobody = 0;
    if (!atomic_load(&key->shortcut_owner))
        atomic_compare_exchange_strong(&key->shortcut_owner, &nobody, cache->id);
    if (!shortcut_is_for(key, cache) || atomic_load(&key->shortcut) || !os_try_lock(&cache->lock))
        return;
    if (entry_is_ready(entry))
        atomic_store(&key->shortcut, entry);
    os_unlock(&cache->lock);
}

void shortcut_clear(struct entry *entry)
{
    canon_string *key = atomic_load(&entry->interned);
    if (key && atomic_load(&key->shortcut) == entry)
        atomic_store(&key->shortcut, NULL);
}
