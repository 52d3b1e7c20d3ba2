/* Changes to a cache's contents: dropping under the lock, and clearing up after it. */
#include "cache/cache.h"

#include "cache/shortcut.h"

void cache_lock(canon_cache *cache)
{
    PAUSE(cache_locking);
    os_lock(&cache->lock);
    PAUSE(cache_locked_entered);
}

/* Without memory the old cells go on serving. */
static NO_INLINE void resize_ghosts(canon_cache *cache, size_t capacity)
{
    const struct heap *heap = &cache->context->heap;
    struct ghosts spare = {heap_alloc_lines(heap, capacity * sizeof(struct ghost)), capacity, 0};
    if (!spare.cells)
        return;
    os_lock(&cache->lock);
    if (cache->policy.ghosts.capacity != capacity)
        ghosts_move(&cache->policy.ghosts, &spare);
    os_unlock(&cache->lock);
    heap_free_lines(heap, spare.cells, spare.capacity * sizeof(struct ghost));
}

void cache_unlock(canon_cache *cache, struct thread *thread)
{
    struct entry *entry = thread ? cache->dropped : NULL;
    if (entry)
        cache->dropped = NULL;
    size_t ghosts_wanted = policy_ghosts_wanted(&cache->policy);
    bool resize = ghosts_wanted != cache->policy.ghosts.capacity;
    os_unlock(&cache->lock);
    PAUSE(cache_unlocked);

    for (struct entry *next = NULL; entry; entry = next) {
        next = entry->older;
        section_begin(thread);
        set_remove(&cache->entries, thread, &entry->link);
        section_end(thread);
        limbo_retire(&cache->limbo, &entry->object, (size_t)entry->bytes);
    }
    if (resize)
        resize_ghosts(cache, ghosts_wanted);
}

void cache_collect(canon_cache *cache, struct thread *thread)
{
    limbo_collect(&cache->limbo, thread);
    table_tend(&cache->entries.table, thread);
}

void cache_dispose(struct limbo *limbo, struct object *object)
{
    canon_cache *cache = CONTAINER_OF(limbo, canon_cache, limbo);
    struct entry *entry = CONTAINER_OF(object, struct entry, object);
    if (entry->bytes) {
        if (cache->destroy)
            cache->destroy(cache->user, object->value, (canon_cause)entry->cause);
        /* Pairs with the loads in cache.c: a host that sees nothing awaiting may unload the destructor. */
        atomic_fetch_add(&cache->destroyed_bytes, entry->bytes);
        atomic_fetch_add(&cache->destroyed_values, 1);
    }
    canon_string_release(atomic_load(&entry->interned));
    heap_free(&cache->context->heap, entry->failure_detail, sizeof(canon_error));
    heap_free(&cache->context->heap, entry, entry_allocation(entry));
}

void cache_discard(canon_cache *cache, struct entry *entry)
{
    cache->left.entries += entry->bytes != 0;
    cache->left.bytes += entry->bytes;
    entry->older = cache->dropped;
    cache->dropped = entry;
}

void cache_drop(canon_cache *cache, struct entry *entry, canon_cause cause)
{
    enum entry_state state = entry_state(entry);
    if (state == ENTRY_GONE)
        return;
    entry->cause = (uint8_t)cause;
    shortcut_clear(entry);
    entry_set_state(entry, ENTRY_GONE);
    PAUSE(cache_locked_dropped);
    if (state == ENTRY_READY) {
        policy_remove(&cache->policy, entry, cause);
        cache_discard(cache, entry);
    } else {
        /* The end of its claim discards it. */
        ghosts_add(&cache->policy.ghosts, entry->link.hash, CANON_CAUSE_INVALIDATED, false);
        entry_give_verdict(entry, VERDICT_START_AGAIN);
    }
}

void cache_drop_key(canon_cache *cache, struct link *chain, canon_bytes key, canon_cause cause)
{
    for (struct link *link = chain; link; link = link_next(link))
        if (bytes_equal(entry_key(entry_of(link)), key))
            cache_drop(cache, entry_of(link), cause);
}

void cache_make_room(canon_cache *cache, struct amount extra)
{
    for (struct entry *victim = NULL; (victim = policy_next_victim(&cache->policy, extra));) {
        cache_drop(cache, victim, CANON_CAUSE_EVICTED);
        cache->evictions++;
    }
}

/* Without the lock, a lookup could see a replacement before it is READY and then its forerunner GONE. */
struct entry *cache_find_exactly(canon_cache *cache, struct thread *thread, canon_bytes key, uint64_t hash)
{
    struct entry *found = NULL;
    section_begin(thread);
    for (struct link *link = set_chain(&cache->entries, hash); link; link = link_next(link)) {
        struct entry *entry = entry_of(link);
        enum entry_state state = entry_state(entry);
        if ((state == ENTRY_READY || (state == ENTRY_BUILDING && !found)) &&
            bytes_equal(entry_key(entry), key))
            found = entry;
    }
    if (found)
        object_pin(&found->object);
    section_end(thread);
    return found;
}
