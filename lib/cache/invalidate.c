#include "cache/invalidate.h"

#include "cache/contents.h"
#include "cache/reclaim.h"

struct walk {
    struct locked *locked;
    const struct selection *selection;
    canon_cause cause;
};

static bool is_selected(const struct entry *entry, const struct selection *selection)
{
    if (selection->spares_builds && entry_state(entry) == ENTRY_BUILDING)
        return false;
    if (selection->name)
        return bytes_equal(entry_name(entry), *selection->name);
    if (selection->token)
        return !entry_is_bare(entry) && key_encoded_has_token(entry_encoding(entry), selection->token);
    return !selection->owner || entry->owner == selection->owner;
}

static void drop_chain(void *user, uint64_t chain)
{
    const struct walk *walk = user;
    for (struct link *link = (struct link *)(uintptr_t)chain; link; link = link_next(link))
        if (is_selected(entry_of(link), walk->selection))
            cache_drop(walk->locked, entry_of(link), walk->cause);
}

static void make_ghosts(canon_cache *cache)
{
    struct locked whole = lock_whole(cache);
    for (struct shard *shard = whole.first; shard < whole.end; shard++)
        shard->policy.ghosts.needed = true;
    unlock(&whole);
}

/* One walk of the table finds the values, the builds, and the evicted values that are still held. */
canon_status cache_drop_selected(canon_cache *cache, struct selection selection, canon_cause cause)
{
    if (!cache)
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_now();
    if (!thread)
        return CANON_NO_MEMORY;
    if (!selection.is_final && !selection.closes)
        make_ghosts(cache);

    struct locked whole = lock_whole(cache);
    bool closed = selection.closes || atomic_load(&cache->phase) == PHASE_CLOSED;
    /* Both pair with begin() in claim.c. */
    atomic_store(&cache->phase, closed ? PHASE_CLOSED : PHASE_INVALIDATING);
    if (selection.owner)
        atomic_store(&selection.owner->unloaded, true);
    section_begin(thread);
    table_walk(&cache->entries.table, drop_chain, &(struct walk){&whole, &selection, cause});
    section_end(thread);
    atomic_store(&cache->phase, closed ? PHASE_CLOSED : PHASE_OPEN);
    for (struct shard *shard = whole.first; (closed || selection.is_final) && shard < whole.end; shard++)
        shard->policy.ghosts.needed = false;
    cache_scan(&whole, SCAN_QUICK);
    unlock_and_reclaim(&whole);
    return CANON_OK;
}

canon_status canon_cache_invalidate_name(canon_cache *cache, canon_bytes name)
{
    if (!bytes_valid(name))
        return CANON_INVALID_ARGUMENT;
    if (name.size > LARGEST_SIZE)
        return CANON_LIMIT;
    if (cache)
        tiers_tell(&cache->tiers, CANON_FORGET_NAME, &(canon_key){.name = name});
    return cache_drop_selected(cache, (struct selection){.name = &name}, CANON_CAUSE_INVALIDATED);
}

canon_status canon_cache_invalidate_token(canon_cache *cache, canon_token token)
{
    if (!token)
        return CANON_INVALID_ARGUMENT;
    return cache_drop_selected(cache, (struct selection){.token = token}, CANON_CAUSE_INVALIDATED);
}

canon_status canon_cache_invalidate_all(canon_cache *cache)
{
    if (cache)
        tiers_tell(&cache->tiers, CANON_FORGET_ALL, NULL);
    return cache_drop_selected(cache, (struct selection){0}, CANON_CAUSE_INVALIDATED);
}

canon_status canon_cache_clear(canon_cache *cache)
{
    return cache_drop_selected(cache, (struct selection){.spares_builds = true}, CANON_CAUSE_CLEARED);
}

canon_status canon_cache_close(canon_cache *cache)
{
    return cache_drop_selected(cache, (struct selection){.closes = true}, CANON_CAUSE_CLEARED);
}

canon_status canon_cache_invalidate(canon_cache *cache, const canon_key *key)
{
    if (!cache || !key)
        return CANON_INVALID_ARGUMENT;
    if (!thread_self())
        return CANON_NO_MEMORY;
    struct key_encoding encoding;
    canon_status status = key_encode(cache->context, key, &encoding, NULL);
    if (status == CANON_OK)
        tiers_tell(&cache->tiers, CANON_FORGET_KEY, key);
    struct thread *thread = thread_now(); /* a tier may have moved a fiber to another */
    if (!thread)
        status = CANON_NO_MEMORY;
    if (status == CANON_OK) {
        struct stored_key stored = stored_key_from_encoding(encoding.bytes, (canon_bytes){0}, key_hash(key));
        struct locked locked = lock_key(cache, stored.hash);
        cache_drop_key(&locked, thread, &stored, NULL, CANON_CAUSE_INVALIDATED);
        unlock_and_reclaim(&locked);
    }
    key_encoding_free(cache->context, &encoding);
    return status;
}

/* A value that a clear has dropped may still be in a tier, so only a successor keeps the tiers from hearing.
 */
static canon_status tell_tiers_of_value(canon_cache *cache, struct entry *entry)
{
    struct thread *thread = thread_self();
    struct stored_key stored = {.form = entry->key_form, entry_key_bytes(entry), .hash = entry->link.hash};
    struct locked locked = lock_key(cache, stored.hash);
    canon_status status = cache_check_own(&locked, thread, entry);
    const struct entry *current = status == CANON_OK ? cache_find(&locked, thread, &stored) : NULL;
    unlock(&locked);
    if (status != CANON_OK || (current && current != entry))
        return status;
    canon_key *key;
    status = entry_copy_key(cache->context, entry, &key);
    if (status != CANON_OK)
        return status;
    tiers_tell(&cache->tiers, CANON_FORGET_KEY, key);
    canon_key_free(key);
    return CANON_OK;
}

canon_status canon_cache_invalidate_value(canon_cache *cache, const canon_ref *ref)
{
    if (!cache || !ref)
        return CANON_INVALID_ARGUMENT;
    struct entry *entry = entry_of_object(object_of(ref));
    canon_status status = tiers_are_attached(&cache->tiers) ? tell_tiers_of_value(cache, entry) : CANON_OK;
    if (status != CANON_OK)
        return status;
    struct thread *thread = thread_now();
    struct locked locked = lock_key(cache, entry->link.hash);
    status = cache_check_own(&locked, thread, entry);
    if (status == CANON_OK)
        cache_drop(&locked, entry, CANON_CAUSE_INVALIDATED);
    unlock_and_reclaim(&locked);
    return status;
}
