/* Making, bounding, trimming and destroying a cache, and its statistics. */
#include "base/status.h"
#include "cache/contents.h"
#include "cache/invalidate.h"
#include "cache/reclaim.h"

#define DEFAULT_MAX_ENTRIES 65536
#define DEFAULT_MAX_BYTES (UINT64_C(1) << 30)

static uint64_t bound_from(uint64_t given, uint64_t fallback)
{
    return given == 0 ? fallback : given == CANON_ZERO_BOUND ? 0 : given;
}

static uint64_t bound_as_given(uint64_t bound)
{
    return bound ? bound : CANON_ZERO_BOUND;
}

static void set_bounds(canon_cache *cache, uint64_t max_entries, uint64_t max_bytes)
{
    struct locked whole = lock_whole(cache);
    cache->bound = (struct amount){bound_from(max_entries, DEFAULT_MAX_ENTRIES),
                                   bound_from(max_bytes, DEFAULT_MAX_BYTES)};
    atomic_store_explicit(&cache->limbo_allowance, cache->bound.bytes / 64, memory_order_relaxed);
    cache_make_room(&whole, (struct amount){0, 0});
    for (struct shard *shard = whole.first; shard < whole.end; shard++)
        shard->policy.peak_entries = shard->policy.size.entries;
    cache_scan(&whole, SCAN_QUICK);
    unlock_and_reclaim(&whole);
}

/* Also takes a cache that is only partly made. */
static void cache_free(canon_cache *cache)
{
    const struct heap *heap = cache_heap(cache);
    limbo_reclaim_all(&cache->limbo);
    table_destroy(&cache->entries.table);
    counters_destroy(&cache->counters);
    names_free(&cache->names, heap);
    lock_destroy(&cache->names.lock);
    lock_destroy(&cache->tiers.lock);
    for (struct shard *shard = cache->shards; shard < cache->shards + SHARDS; shard++) {
        ghost_cells_free(heap, shard->policy.ghosts.cells, shard->policy.ghosts.bucket_mask);
        lock_destroy(&shard->lock);
    }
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
    cache->options = chosen;
    atomic_init(&cache->shard_count, 1);
    cache_init_reclaiming(cache);
    lock_init(&cache->tiers.lock);
    lock_init(&cache->names.lock);
    for (size_t i = SHARDS; i-- > 0;) /* so that they nest from the first */
        lock_init(&cache->shards[i].lock);
    if (!counters_init(&cache->counters, &context->heap) ||
        set_init(&cache->entries, &context->heap, SET_DENSE) != CANON_OK) {
        cache_free(cache);
        return CANON_NO_MEMORY;
    }
    set_bounds(cache, chosen.max_entries, chosen.max_bytes);
    atomic_fetch_add(&context->dependents, 1);
    *out_cache = cache;
    return CANON_OK;
}

/* Ends first: each was preceded by its beginning, which the second read then cannot miss. */
static uint64_t count_claims(canon_cache *cache)
{
    uint64_t ended = counter_read(&cache->counters, COUNT_CLAIMS_ENDED);
    return counter_read(&cache->counters, COUNT_CLAIMS_BEGUN) - ended;
}

/* Claims are read first: one that has ended by then shows below, as a value. */
static canon_cache_usage measure_usage(canon_cache *cache, enum precision precision)
{
    canon_cache_usage usage = {.size = sizeof usage, .building = count_claims(cache)};
    struct census census;
    census.precision = precision;
    census.held = census.waiting = 0;
    struct locked whole = lock_whole(cache);
    for (struct entry *entry = NULL; (entry = locked_next(&whole, entry));)
        census_add(&census, &entry->object);
    usage.held =
        census_finish(&census) + atomic_load_explicit(&cache->values.inbox.parked, memory_order_relaxed);
    for (const struct shard *shard = whole.first; shard < whole.end; shard++)
        usage.held += shard->held_count;
    usage.awaiting = cache_awaiting(&whole).entries;
    unlock(&whole);
    return usage;
}

static void destroy_dropped(canon_cache *cache, enum precision precision)
{
    for (bool again = true; again;) {
        struct locked whole = lock_whole(cache);
        cache_scan(&whole, precision);
        again = unlock_and_reclaim(&whole) && precision == SCAN_EXACT;
    }
}

canon_status canon_cache_destroy(canon_cache *cache)
{
    if (!cache)
        return CANON_OK;
    if (!thread_self())
        return CANON_NO_MEMORY;
    /* Again if need be, because a destructor may still use the cache. */
    for (;;) {
        /* A subscription can turn into a claim, and a claim into a value, so they are read in that order. */
        if (atomic_load(&cache->dependents) || count_claims(cache))
            return CANON_BUSY;
        destroy_dropped(cache, SCAN_EXACT);
        canon_cache_usage usage = measure_usage(cache, SCAN_EXACT);
        if (usage.building || usage.held || usage.awaiting || atomic_load(&cache->dependents))
            return CANON_BUSY;
        if (set_count(&cache->entries) == 0)
            break;
        canon_status status =
            cache_drop_selected(cache, (struct selection){.is_final = true}, CANON_CAUSE_CLEARED);
        if (status != CANON_OK)
            return status;
    }
    canon_context *context = cache->context;
    cache_free(cache);
    atomic_fetch_sub(&context->dependents, 1);
    return CANON_OK;
}

canon_status canon_cache_set_bounds(canon_cache *cache, uint64_t max_entries, uint64_t max_bytes)
{
    if (!cache)
        return CANON_INVALID_ARGUMENT;
    if (!thread_self())
        return CANON_NO_MEMORY;
    set_bounds(cache, max_entries, max_bytes);
    struct thread *thread = thread_now();
    if (thread)
        table_shrink(&cache->entries.table, thread);
    limbo_reclaim(&cache->entries.table.old_arrays);
    limbo_reclaim(&cache->limbo);
    return CANON_OK;
}

static void drop_expired(canon_cache *cache)
{
    uint64_t now_ns = cache_now_ns(cache);
    struct locked whole = lock_whole(cache);
    for (struct entry *entry = locked_next(&whole, NULL), *next = NULL; entry; entry = next) {
        next = locked_next(&whole, entry);
        if (entry->expires_ns && now_ns >= entry->expires_ns)
            cache_drop(&whole, entry, CANON_CAUSE_EXPIRED);
    }
    unlock(&whole);
}

canon_status canon_cache_trim(canon_cache *cache, canon_cache_usage *out_usage)
{
    canon_cache_usage usage = {.size = sizeof usage};
    if (!cache || (out_usage && !sized_write(out_usage, &usage, sizeof usage)))
        return CANON_INVALID_ARGUMENT;
    if (hint_get(&cache->has_expiry))
        drop_expired(cache);
    destroy_dropped(cache, SCAN_QUICK);
    struct thread *thread = thread_now();
    if (!thread)
        return CANON_NO_MEMORY;
    limbo_trim(&cache->limbo);
    table_trim(&cache->entries.table, thread);
    if (out_usage) {
        usage = measure_usage(cache, SCAN_QUICK);
        sized_write(out_usage, &usage, sizeof usage);
    }
    return CANON_OK;
}

canon_status canon_cache_get_stats(canon_cache *cache, canon_cache_stats *out_stats)
{
    if (!cache)
        return CANON_INVALID_ARGUMENT;
    canon_cache_stats stats = {.size = sizeof stats,
                               .hits = counter_read(&cache->counters, COUNT_HITS),
                               .misses = counter_read(&cache->counters, COUNT_MISSES),
                               .waits = atomic_load_explicit(&cache->waits, memory_order_relaxed),
                               .wait_ns = atomic_load_explicit(&cache->wait_ns, memory_order_relaxed)};
    struct locked whole = lock_whole(cache);
    struct totals totals = locked_totals(&whole);
    struct amount size = locked_size(&whole);
    stats.awaiting_bytes = cache_awaiting(&whole).bytes;
    stats.reserved_bytes = cache->generation == fork_generation() ? cache->reserved_bytes : 0;
    stats.max_entries = bound_as_given(cache->bound.entries);
    stats.max_bytes = bound_as_given(cache->bound.bytes);
    unlock_only(&whole);
    stats.entries = size.entries;
    stats.bytes = size.bytes;
    stats.builds = totals.builds;
    stats.failures = totals.failures;
    stats.build_ns = totals.build_ns;
    stats.evictions = totals.drops[CANON_CAUSE_EVICTED];
    stats.invalidations = totals.drops[CANON_CAUSE_INVALIDATED];
    stats.replacements = totals.drops[CANON_CAUSE_REPLACED];
    stats.clears = totals.drops[CANON_CAUSE_CLEARED];
    stats.expirations = totals.drops[CANON_CAUSE_EXPIRED];
    stats.not_kept = totals.drops[CANON_CAUSE_NOT_KEPT];
    stats.too_large = totals.too_large;
    return sized_write(out_stats, &stats, sizeof stats) ? CANON_OK : CANON_INVALID_ARGUMENT;
}

size_t canon_cache_top_names(canon_cache *cache, size_t capacity, canon_name_count *out_names)
{
    return names_top(&cache->names, counter_read(&cache->counters, COUNT_UNNAMED_BUILDS), capacity,
                     out_names);
}
