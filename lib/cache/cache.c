/* Making, bounding, trimming and destroying a cache, and its statistics. */
#include "cache/cache.h"

#include "base/status.h"

#define DEFAULT_MAX_ENTRIES 65536
#define DEFAULT_MAX_BYTES (UINT64_C(1) << 30)

static uint64_t bound_from(uint64_t given, uint64_t fallback)
{
    return given == 0 ? fallback : given == CANON_ZERO_BOUND ? 0 : given;
}

static struct amount bounds_from(uint64_t max_entries, uint64_t max_bytes)
{
    return (struct amount){bound_from(max_entries, DEFAULT_MAX_ENTRIES),
                           bound_from(max_bytes, DEFAULT_MAX_BYTES)};
}

/* Also takes a cache that is only partly made. */
static void cache_free(canon_cache *cache)
{
    const struct heap *heap = &cache->context->heap;
    table_destroy(&cache->entries.table);
    counter_free(&cache->hits, heap);
    counter_free(&cache->misses, heap);
    heap_free_lines(heap, cache->policy.ghosts.cells, cache->policy.ghosts.capacity * sizeof(struct ghost));
    heap_free_lines(heap, cache, sizeof *cache);
}

canon_status canon_cache_create(canon_context *context, const canon_cache_options *options,
                                canon_cache **out_cache)
{
    canon_cache_options chosen;
    if (out_cache)
        *out_cache = NULL;
    if (!context || !out_cache || !sized_read(&chosen, sizeof chosen, options))
        return CANON_INVALID_ARGUMENT;
    canon_cache *cache = heap_alloc_lines(&context->heap, sizeof *cache);
    if (!cache)
        return CANON_NO_MEMORY;
    cache->context = context;
    cache->id = canon_token_new();
    cache->destroy = chosen.destroy;
    cache->user = chosen.user;
    cache->limbo.dispose = cache_dispose;
    cache->policy.bound = bounds_from(chosen.max_entries, chosen.max_bytes);
    struct ghosts *ghosts = &cache->policy.ghosts;
    ghosts->capacity = policy_ghosts_wanted(&cache->policy);
    ghosts->cells = heap_alloc_lines(&context->heap, ghosts->capacity * sizeof(struct ghost));
    if (!ghosts->cells || set_init(&cache->entries, &context->heap) != CANON_OK || !fork_protect(cache)) {
        cache_free(cache);
        return CANON_NO_MEMORY;
    }
    atomic_fetch_add(&context->dependents, 1);
    *out_cache = cache;
    return CANON_OK;
}

/* Claims are read first: one that has ended by then shows below, as a value. */
static canon_cache_usage measure_usage(canon_cache *cache, struct thread *thread)
{
    /* Pairs with the last step of claim_end(). */
    canon_cache_usage usage = {.size = sizeof usage, .building = atomic_load(&cache->claims)};
    struct holders holders;
    holders_scan(&holders);
    cache_lock(cache);
    for (const struct entry *entry = NULL; (entry = policy_next(&cache->policy, entry));)
        usage.held += holders_include(&holders, &entry->object);
    usage.awaiting = cache->left.entries - atomic_load(&cache->destroyed_values);
    cache_unlock(cache, thread);
    usage.held += limbo_count_held(&cache->limbo, &holders);
    holders_free(&holders);
    return usage;
}

/* A thread that vanished in a fork() may have dropped entries and not yet unlinked them. */
static void retire_orphans(canon_cache *cache, struct thread *thread)
{
    cache_lock(cache);
    cache_unlock(cache, thread);
    for (struct table_cursor cursor = {0}; !cursor.done;) {
        section_begin(thread);
        for (struct link *link = set_step(&cache->entries, &cursor); link; link = link_next(link))
            if (!entry_is_ready(entry_of(link)) && set_remove(&cache->entries, thread, link))
                limbo_retire(&cache->limbo, &entry_of(link)->object, 0);
        section_end(thread);
    }
}

canon_status canon_cache_destroy(canon_cache *cache)
{
    if (!cache)
        return CANON_OK;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;
    if (fork_generation != 0 && atomic_load(&cache->claims) == 0)
        retire_orphans(cache, thread);
    canon_cache_usage usage = measure_usage(cache, thread);
    if (usage.building || usage.held)
        return CANON_BUSY;
    /* Again if need be, because a destructor may still use the cache. */
    do {
        canon_cache_clear(cache);
        limbo_drain(&cache->limbo);
    } while (policy_size(&cache->policy).entries != 0);

    canon_context *context = cache->context;
    fork_forget(cache);
    cache_free(cache);
    atomic_fetch_sub(&context->dependents, 1);
    return CANON_OK;
}

canon_status canon_cache_set_bounds(canon_cache *cache, uint64_t max_entries, uint64_t max_bytes)
{
    if (!cache)
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;
    cache_lock(cache);
    cache->policy.bound = bounds_from(max_entries, max_bytes);
    cache_make_room(cache, (struct amount){0, 0});
    cache_unlock(cache, thread);
    cache_collect(cache, thread);
    return CANON_OK;
}

canon_status canon_cache_trim(canon_cache *cache, canon_cache_usage *out_usage)
{
    canon_cache_usage usage = {.size = sizeof usage};
    if (!cache || (out_usage && !sized_write(out_usage, &usage, sizeof usage)))
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;
    /* Retires what a thread without a record has left. */
    cache_lock(cache);
    cache_unlock(cache, thread);
    limbo_trim(&cache->limbo, thread);
    table_trim(&cache->entries.table, thread);
    if (out_usage) {
        usage = measure_usage(cache, thread);
        sized_write(out_usage, &usage, sizeof usage);
    }
    return CANON_OK;
}

canon_status canon_cache_get_stats(canon_cache *cache, canon_cache_stats *out_stats)
{
    if (!cache)
        return CANON_INVALID_ARGUMENT;
    canon_cache_stats stats = {.size = sizeof stats,
                               .hits = counter_read(&cache->hits),
                               .misses = counter_read(&cache->misses),
                               .waits = atomic_load_explicit(&cache->waits, memory_order_relaxed)};
    cache_lock(cache);
    struct amount size = policy_size(&cache->policy);
    stats.builds = cache->builds;
    stats.failures = cache->failures;
    stats.evictions = cache->evictions;
    stats.entries = size.entries;
    stats.bytes = size.bytes;
    stats.awaiting_bytes = cache->left.bytes - atomic_load(&cache->destroyed_bytes);
    stats.build_ns = cache->build_ns;
    cache_unlock(cache, NULL);
    return sized_write(out_stats, &stats, sizeof stats) ? CANON_OK : CANON_INVALID_ARGUMENT;
}

size_t canon_cache_top_names(canon_cache *cache, size_t capacity, canon_name_count *out_names)
{
    cache_lock(cache);
    size_t count = names_top(&cache->names, capacity, out_names);
    cache_unlock(cache, NULL);
    return count;
}
