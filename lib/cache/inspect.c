/* Looking at what is cached: iteration, and why a key misses. */
#include <stdio.h>

#include "base/status.h"
#include "cache/cache.h"
#include "key/key.h"
#include "text/differences.h"

/* The entries of one moment, each pinned. */
struct snapshot {
    struct entry **entries;
    size_t count, capacity;
};

static bool has_name(const struct entry *entry, const canon_bytes *name)
{
    return !name || bytes_equal(key_encoded_name(entry_key(entry)), *name);
}

/* The array is allocated outside the lock, so the cache may outgrow it meanwhile. */
static canon_status snapshot_take(canon_cache *cache, const canon_bytes *name, struct snapshot *snapshot)
{
    *snapshot = (struct snapshot){NULL, 0, 0};
    for (;;) {
        cache_lock(cache);
        size_t entries = (size_t)policy_size(&cache->policy).entries;
        bool fits = entries <= snapshot->capacity;
        for (struct entry *entry = NULL; fits && entries && (entry = policy_next(&cache->policy, entry));)
            if (has_name(entry, name)) {
                object_pin(&entry->object);
                snapshot->entries[snapshot->count++] = entry;
            }
        cache_unlock(cache, NULL);
        if (fits)
            return CANON_OK;
        heap_free(&cache->context->heap, snapshot->entries, snapshot->capacity * sizeof(void *));
        snapshot->capacity = entries + entries / 4;
        snapshot->entries = heap_alloc(&cache->context->heap, snapshot->capacity * sizeof(void *));
        if (!snapshot->entries)
            return CANON_NO_MEMORY;
    }
}

/* The visitor may keep the key, by setting `*key` to another or to NULL. */
typedef bool entry_visitor(void *user, canon_key **key, void *value);

static canon_status visit_entries(canon_cache *cache, const canon_bytes *name, entry_visitor *visit,
                                  void *user)
{
    struct snapshot snapshot;
    canon_status status = snapshot_take(cache, name, &snapshot);
    bool go_on = true;
    for (size_t i = 0; i < snapshot.count; i++) {
        struct entry *entry = snapshot.entries[i];
        canon_key *key = NULL;
        if (go_on && entry_state(entry) == ENTRY_READY) {
            status = key_decode(cache->context, entry_key(entry), &key);
            go_on = status == CANON_OK && visit(user, &key, entry->object.value);
        }
        canon_key_free(key);
        object_unpin(&entry->object);
    }
    heap_free(&cache->context->heap, snapshot.entries, snapshot.capacity * sizeof(void *));
    return status;
}

struct host_visitor {
    canon_cache_visitor visit;
    void *user;
};

static bool visit_for_host(void *user, canon_key **key, void *value)
{
    const struct host_visitor *host = user;
    return host->visit(host->user, *key, value);
}

canon_status canon_cache_each(canon_cache *cache, canon_cache_visitor visit, void *user)
{
    if (!cache || !visit)
        return CANON_INVALID_ARGUMENT;
    return visit_entries(cache, NULL, visit_for_host, &(struct host_visitor){visit, user});
}

struct search {
    canon_key *wanted, *closest;
    size_t differences;
};

static bool keep_if_closer(void *user, canon_key **key, void *value)
{
    struct search *search = user;
    size_t differences = key_differences(search->wanted, *key, NULL, 0);
    (void)value;
    /* On a tie the later one wins: it is likelier to be the key that was meant. */
    if (differences != 0 && differences <= search->differences) {
        canon_key *former = search->closest;
        search->closest = *key;
        search->differences = differences;
        *key = former;
    }
    return true;
}

static canon_status find_closest(canon_cache *cache, canon_bytes key, canon_explanation *explanation,
                                 canon_key **out_closest)
{
    struct search search = {NULL, NULL, SIZE_MAX};
    canon_status status = key_decode(cache->context, key, &search.wanted);
    if (status == CANON_OK)
        status = visit_entries(cache, &search.wanted->name, keep_if_closer, &search);
    if (status == CANON_OK && search.closest) {
        explanation->reason = CANON_MISS_DIFFERS;
        key_differences(search.wanted, search.closest, explanation->text, sizeof explanation->text);
        if (out_closest)
            *out_closest = search.closest;
    }
    if (status != CANON_OK || !out_closest)
        canon_key_free(search.closest);
    canon_key_free(search.wanted);
    return status;
}

static canon_miss recall(canon_cache *cache, struct thread *thread, canon_bytes key, uint64_t hash)
{
    canon_miss reason = CANON_MISS_NEVER_SEEN;
    cache_lock(cache);
    struct entry *entry = cache_find_exactly(cache, thread, key, hash);
    const struct ghost *ghost = ghosts_find(&cache->policy.ghosts, hash);
    if (entry) {
        reason = entry_state(entry) == ENTRY_READY ? CANON_MISS_NONE : CANON_MISS_BUILDING;
        object_unpin(&entry->object);
    } else if (ghost) {
        reason = ghost->cause == CANON_CAUSE_EVICTED    ? CANON_MISS_EVICTED
                 : ghost->cause == CANON_CAUSE_NOT_KEPT ? CANON_MISS_NOT_KEPT
                                                        : CANON_MISS_INVALIDATED;
    }
    cache_unlock(cache, NULL);
    return reason;
}

canon_status canon_cache_explain(canon_cache *cache, const canon_key *key, canon_explanation *out_explanation,
                                 canon_key **out_closest)
{
    static const char *const texts[] = {
        [CANON_MISS_NONE] = "cached",
        [CANON_MISS_BUILDING] = "being built",
        [CANON_MISS_EVICTED] = "evicted to stay within the bounds",
        [CANON_MISS_INVALIDATED] = "invalidated or cleared",
        [CANON_MISS_NOT_KEPT] = "built but not kept: its builder said so, or it did not fit",
        [CANON_MISS_NEVER_SEEN] = "never seen, and no key of this name is cached",
    };
    canon_explanation explanation = {.size = sizeof explanation};
    if (out_closest)
        *out_closest = NULL;
    if (!cache || !key || !sized_write(out_explanation, &explanation, sizeof explanation))
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;

    struct key_encoding encoding;
    canon_status status = key_encode(cache->context, key, &encoding, NULL);
    if (status == CANON_OK) {
        explanation.reason = recall(cache, thread, encoding.bytes, key_hash(key));
        (void)snprintf(explanation.text, sizeof explanation.text, "%s", texts[explanation.reason]);
    }
    if (explanation.reason == CANON_MISS_NEVER_SEEN)
        status = find_closest(cache, encoding.bytes, &explanation, out_closest);
    key_encoding_free(cache->context, &encoding);
    if (status == CANON_OK)
        sized_write(out_explanation, &explanation, sizeof explanation);
    return status;
}
