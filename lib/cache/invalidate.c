/* Dropping entries on request. */
#include "cache/cache.h"
#include "key/key.h"

/* Which keys. All zero means all. */
struct selection {
    const canon_bytes *name;
    canon_token token;
};

static bool is_selected(const struct entry *entry, struct selection selection)
{
    if (selection.name)
        return bytes_equal(key_encoded_name(entry_key(entry)), *selection.name);
    return !selection.token || key_encoded_has_token(entry_key(entry), selection.token);
}

static void drop_values(canon_cache *cache, struct selection selection, canon_cause cause)
{
    for (struct entry *entry = policy_next(&cache->policy, NULL), *next = NULL; entry; entry = next) {
        next = policy_next(&cache->policy, entry);
        if (is_selected(entry, selection))
            cache_drop(cache, entry, cause);
    }
}

static void disown_builds(canon_cache *cache, struct thread *thread, struct selection selection)
{
    for (struct table_cursor cursor = {0}; !cursor.done;) {
        section_begin(thread);
        for (struct link *link = set_step(&cache->entries, &cursor); link; link = link_next(link))
            if (entry_state(entry_of(link)) == ENTRY_BUILDING && is_selected(entry_of(link), selection))
                cache_drop(cache, entry_of(link), CANON_CAUSE_INVALIDATED);
        section_end(thread);
    }
}

/* Values first, then builds, under one hold of the lock. A build that starts meanwhile may have used a value
 * that was not yet dropped; it cannot end before the lock is released, and by then it is disowned. */
static canon_status drop_selected(canon_cache *cache, struct selection selection, canon_cause cause)
{
    if (!cache)
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;
    cache_lock(cache);
    drop_values(cache, selection, cause);
    /* Pairs with claim_begin(): a claim that is counted later is linked, and starts its build, after the
     * drops. */
    if (cause == CANON_CAUSE_INVALIDATED && atomic_load(&cache->claims) != 0)
        disown_builds(cache, thread, selection);
    cache_unlock(cache, thread);
    cache_collect(cache, thread);
    return CANON_OK;
}

canon_status canon_cache_invalidate_name(canon_cache *cache, canon_bytes name)
{
    if (!bytes_valid(name))
        return CANON_INVALID_ARGUMENT;
    return drop_selected(cache, (struct selection){.name = &name}, CANON_CAUSE_INVALIDATED);
}

canon_status canon_cache_invalidate_token(canon_cache *cache, canon_token token)
{
    if (!token)
        return CANON_INVALID_ARGUMENT;
    return drop_selected(cache, (struct selection){.token = token}, CANON_CAUSE_INVALIDATED);
}

canon_status canon_cache_invalidate_all(canon_cache *cache)
{
    return drop_selected(cache, (struct selection){NULL, 0}, CANON_CAUSE_INVALIDATED);
}

canon_status canon_cache_clear(canon_cache *cache)
{
    return drop_selected(cache, (struct selection){NULL, 0}, CANON_CAUSE_CLEARED);
}

canon_status canon_cache_invalidate(canon_cache *cache, const canon_key *key)
{
    if (!cache || !key)
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;
    struct key_encoding encoding;
    canon_status status = key_encode(cache->context, key, &encoding, NULL);
    if (status == CANON_OK) {
        uint64_t hash = key_hash(key);
        cache_lock(cache);
        section_begin(thread);
        cache_drop_key(cache, set_chain(&cache->entries, hash), encoding.bytes, CANON_CAUSE_INVALIDATED);
        section_end(thread);
        cache_unlock(cache, thread);
        cache_collect(cache, thread);
    }
    key_encoding_free(cache->context, &encoding);
    return status;
}
