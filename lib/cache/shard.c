#include "cache/shard.h"

void shards_lock(canon_cache *cache)
{
    PAUSE(cache_locking);
    for (struct shard *shard = cache->shards; shard < shards_end(cache); shard++)
        lock_acquire(&shard->lock);
}

void shards_unlock(canon_cache *cache)
{
    for (size_t i = cache_shard_count(cache); i-- > 0;)
        lock_release(&cache->shards[i].lock);
    PAUSE(cache_unlocked);
}

struct found shard_find_same_key(struct shard *shard, const struct entry *entry)
{
    struct key_parts key = entry_key_parts(entry);
    return shard_find(shard, entry->hash, &key);
}

void shard_tie_owner(struct shard *shard, struct entry *entry)
{
    if (entry->owner && entry->extra && !entry->extra->owner.entry) {
        entry->extra->owner.key = entry->owner->token;
        tie_insert(&shard->groups, &entry->extra->owner, entry);
    }
}

void shard_untie_owner(struct shard *shard, struct entry *entry)
{
    if (entry->extra)
        tie_remove(&shard->groups, &entry->extra->owner);
}

static NO_INLINE void tie_groups(struct shard *shard, struct entry *entry)
{
    shard_tie_owner(shard, entry);
    for (size_t i = 0; i < entry->extra->token_count; i++)
        tie_insert(&shard->groups, &entry->extra->tokens[i], entry);
}

void shard_link(struct shard *shard, struct entry *entry)
{
    ASSERT(lock_is_held(&shard->lock) && entry_state(entry) == ENTRY_BUILDING);
    shard->made.entries++;
    if (UNLIKELY(entry->extra))
        tie_groups(shard, entry);
    index_insert(&shard->index, entry);
}

static void note_first_deadline(canon_cache *cache, struct shard *shard)
{
    const struct tie *first = tie_first(shard->timers);
    _Atomic(uint64_t) *noted = &cache->first_deadlines[shard - cache->shards];
    uint64_t deadline_ns = first ? first->key : OS_NEVER;
    if (atomic_load_explicit(noted, memory_order_relaxed) != deadline_ns)
        atomic_store_explicit(noted, deadline_ns, memory_order_relaxed);
}

void shard_set_timer(canon_cache *cache, struct shard *shard, struct entry *entry)
{
    struct extra *extra = entry->extra;
    tie_remove(&shard->timers, &extra->timer);
    extra->timer.key = atomic_load_explicit(&extra->deadline_ns, memory_order_relaxed);
    tie_insert(&shard->timers, &extra->timer, entry);
    note_first_deadline(cache, shard);
}

static NO_INLINE void untie_all(canon_cache *cache, struct shard *shard, struct extra *extra)
{
    tie_remove(&shard->groups, &extra->owner);
    for (size_t i = 0; i < extra->token_count; i++)
        tie_remove(&shard->groups, &extra->tokens[i]);
    if (extra->timer.entry) {
        tie_remove(&shard->timers, &extra->timer);
        note_first_deadline(cache, shard);
    }
}

void shard_unlink(canon_cache *cache, struct shard *shard, struct entry *entry)
{
    ASSERT(lock_is_held(&shard->lock));
    entry_set_state(entry, ENTRY_GONE);
    if (UNLIKELY(entry->extra))
        untie_all(cache, shard, entry->extra);
    index_remove(&shard->index, entry);
}

/* Moves the index and the ghosts to these sizes, where a size is not 0, and frees the arrays that nobody
 * reads. Another thread may have been first, so the sizes are checked again under the lock. */
static bool resize_shard(canon_cache *cache, struct shard *shard, size_t buckets, size_t ghost_count)
{
    const struct heap *heap = cache_heap(cache);
    struct index_array *array = buckets ? index_array_create(heap, buckets) : NULL;
    struct ghosts ghosts = {ghost_count ? ghost_cells_create(heap, ghost_count) : NULL, ghost_count, false};
    bool has_memory = (array || !buckets) && (ghosts.cells || !ghost_count);

    shard_lock(shard);
    if (array && index_move_to(&shard->index, array))
        array = NULL;
    if (ghosts.cells && ghosts.count >= 2 * policy_entries(&shard->policy))
        ghosts_move_to(&shard->policy.ghosts, &ghosts);
    struct index_array *unread = index_take_unread(&shard->index);
    shard_unlock(shard);

    index_arrays_free(heap, array);
    index_arrays_free(heap, unread);
    ghost_cells_free(heap, ghosts);
    return has_memory;
}

bool shard_grow(canon_cache *cache, struct shard *shard)
{
    shard_lock(shard);
    const struct ghosts *ghosts = &shard->policy.ghosts;
    size_t buckets = shard->index.count >= shard->index.grows_at ? index_buckets_for(shard->index.count) : 0;
    size_t ghost_count = ghosts_count_for(policy_entries(&shard->policy));
    if (!ghosts->are_used || ghost_count <= ghosts->count)
        ghost_count = 0;
    shard_unlock(shard);
    return resize_shard(cache, shard, buckets, ghost_count);
}

void shard_shrink(canon_cache *cache, struct shard *shard, size_t least_entries)
{
    shard_lock(shard);
    index_finish_move(&shard->index);
    size_t entries = 2 * shard->index.count < least_entries ? least_entries : 2 * shard->index.count;
    size_t buckets = index_buckets_for(entries), ghost_count = ghosts_count_for(entries);
    if (buckets > shard->index.array->mask)
        buckets = 0;
    if (ghost_count >= shard->policy.ghosts.count)
        ghost_count = 0;
    shard_unlock(shard);
    resize_shard(cache, shard, buckets, ghost_count);
}

bool shard_grow_names(canon_cache *cache, struct shard *shard)
{
    shard_lock(shard);
    size_t capacity = names_wanted_capacity(&shard->names);
    shard_unlock(shard);
    struct name_table table = name_table_create(cache_heap(cache), capacity);
    bool has_memory = table.hashes;
    shard_lock(shard);
    names_move_to(&shard->names, &table);
    shard_unlock(shard);
    name_table_free(cache_heap(cache), table);
    return has_memory;
}
