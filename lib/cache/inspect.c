/* Looking at what is cached: iteration, and why a key misses. */
#include <stdio.h>

#include "base/status.h"
#include "cache/contents.h"
#include "cache/miss.h"
#include "text/differences.h"

/* Inside a section. A reference to the value of `chain` with the least address above `*last`, which it raises
 * to that. So a chain can be left between its entries. */
static canon_ref *take_next(struct thread *thread, struct link *chain, uintptr_t *last)
{
    for (;;) {
        struct link *least = NULL;
        for (struct link *link = chain; link; link = link_next(link))
            if ((uintptr_t)link > *last && (!least || (uintptr_t)link < (uintptr_t)least))
                least = link;
        if (!least)
            return NULL;
        *last = (uintptr_t)least;
        hazard *place = hazard_publish(thread, &entry_of(least)->object);
        enum entry_state state = entry_state(entry_of(least));
        if (state == ENTRY_READY || state == ENTRY_EXPIRING)
            return ref_from(&entry_of(least)->object);
        hazard_clear(place);
    }
}

canon_status canon_cache_each(canon_cache *cache, canon_cache_visitor visit, void *user)
{
    if (!cache || !visit)
        return CANON_INVALID_ARGUMENT;
    struct table_cursor cursor = {0};
    uint64_t hash = 0;
    for (uintptr_t last = 0; last || !cursor.done;) {
        struct thread *thread = thread_now();
        if (!thread)
            return CANON_NO_MEMORY;
        section_begin(thread);
        struct link *chain = last ? set_chain(&cache->entries, hash) : set_step(&cache->entries, &cursor);
        canon_ref *ref = take_next(thread, chain, &last);
        section_end(thread);
        if (!ref) {
            last = 0;
            continue;
        }
        const struct entry *entry = entry_of_object(object_of(ref));
        hash = entry->link.hash;
        canon_key *key = NULL;
        canon_status status =
            entry_has_expired(cache, entry) ? CANON_OK : entry_copy_key(cache->context, entry, &key);
        bool stop = key && !visit(user, key, entry->object.value);
        canon_key_free(key);
        canon_ref_release(ref);
        if (stop || status != CANON_OK)
            return status;
    }
    return CANON_OK;
}

/* The entries of one name, the oldest first. It holds no value: an open section keeps their keys. */
struct snapshot {
    const struct entry **entries;
    size_t count, capacity;
};

/* On success a section is open. The array is allocated outside the lock, so the cache may outgrow it. */
static canon_status snapshot_take(canon_cache *cache, struct thread *thread, canon_bytes name,
                                  struct snapshot *snapshot)
{
    for (*snapshot = (struct snapshot){0};;) {
        struct locked whole = lock_whole(cache);
        size_t entries = (size_t)locked_size(&whole).entries;
        bool fits = entries <= snapshot->capacity;
        if (fits)
            section_begin(thread);
        for (const struct entry *entry = NULL; fits && entries && (entry = locked_next(&whole, entry));)
            if (!entry->is_failure && bytes_equal(entry_name(entry), name))
                snapshot->entries[snapshot->count++] = entry;
        unlock_only(&whole);
        if (fits)
            return CANON_OK;
        heap_free(cache_heap(cache), snapshot->entries, snapshot->capacity * sizeof(void *));
        snapshot->capacity = entries + entries / 4;
        snapshot->entries = heap_alloc(cache_heap(cache), snapshot->capacity * sizeof(void *));
        if (!snapshot->entries)
            return CANON_NO_MEMORY;
    }
}

/* `*out_closest` stays NULL if no other key has the name. */
static canon_status find_closest(canon_cache *cache, const canon_key *wanted, canon_key **out_closest)
{
    struct thread *thread = thread_now();
    struct snapshot snapshot;
    canon_status status = thread ? snapshot_take(cache, thread, wanted->name, &snapshot) : CANON_NO_MEMORY;
    if (status != CANON_OK)
        return status;
    for (size_t i = 0, least = SIZE_MAX; i < snapshot.count && status == CANON_OK; i++) {
        canon_key *key = NULL;
        status = entry_copy_key(cache->context, snapshot.entries[i], &key);
        size_t distance = key ? key_differences(wanted, key, NULL, 0) : 0;
        /* On a tie the later one wins: it is likelier to be the key that was meant. */
        bool is_closer = distance != 0 && distance <= least;
        canon_key_free(is_closer ? *out_closest : key);
        if (is_closer) {
            *out_closest = key;
            least = distance;
        }
    }
    section_end(thread);
    heap_free(cache_heap(cache), snapshot.entries, snapshot.capacity * sizeof(void *));
    return status;
}

static canon_status explain_difference(canon_cache *cache, canon_bytes encoding,
                                       canon_explanation *explanation, canon_key **out_closest)
{
    canon_key *wanted = NULL, *closest = NULL;
    canon_status status = key_decode(cache->context, encoding, &wanted);
    if (status == CANON_OK)
        status = find_closest(cache, wanted, &closest);
    if (status == CANON_OK && closest) {
        explanation->reason = CANON_MISS_DIFFERS;
        key_differences(wanted, closest, explanation->text, sizeof explanation->text);
    }
    if (status == CANON_OK && out_closest)
        *out_closest = closest;
    else
        canon_key_free(closest);
    canon_key_free(wanted);
    return status;
}

static void say(canon_explanation *explanation, canon_miss reason, const char *text, const char *detail)
{
    explanation->reason = reason;
    (void)snprintf(explanation->text, sizeof explanation->text, "%s%.400s", text, detail);
}

/* False if the key has no entry that a lookup would use. */
static bool explain_entry(canon_cache *cache, const struct stored_key *key, uint64_t now_ns,
                          canon_explanation *explanation)
{
    struct thread *thread = thread_now();
    if (!thread)
        return false;
    struct locked locked = lock_key(cache, key->hash);
    struct entry *entry = cache_find(&locked, thread, key);
    if (entry && entry_state(entry) == ENTRY_EVICTED && !object_is_held(&entry->object, SCAN_QUICK))
        entry = NULL;
    if (entry && entry_state(entry) == ENTRY_BUILDING)
        say(explanation, CANON_MISS_BUILDING, "being built", "");
    else if (entry && entry->expires_ns && now_ns >= entry->expires_ns)
        say(explanation, CANON_MISS_EXPIRED, "expired", "");
    else if (entry && entry->is_failure)
        say(explanation, CANON_MISS_FAILED, "its build failed, which is remembered: ",
            ((const struct failure *)entry->object.value)->error.message);
    else if (entry)
        say(explanation, CANON_MISS_NONE,
            entry_state(entry) == ENTRY_EVICTED ? "evicted, but found for as long as it is held" : "cached",
            "");
    unlock(&locked);
    return entry;
}

canon_status canon_cache_explain(canon_cache *cache, const canon_key *key, canon_explanation *out_explanation,
                                 canon_key **out_closest)
{
    static const char *const texts[] = {
        [DEPARTURE_NONE] = "never seen, and no key of this name is cached",
        [DEPARTURE_ON_PROBATION] = "evicted to stay within the bounds",
        [DEPARTURE_EVICTED] = "evicted to stay within the bounds",
        [DEPARTURE_INVALIDATED] = "invalidated or cleared",
        [DEPARTURE_EXPIRED] = "expired",
        [DEPARTURE_NOT_KEPT] = "built but not kept: its builder said so, or it did not fit",
        [DEPARTURE_TOO_LARGE] = "built but not kept: it is larger than max_bytes",
        [DEPARTURE_BUILD_FAILED] = "its last build failed",
    };
    canon_explanation explanation = {.size = sizeof explanation};
    if (out_closest)
        *out_closest = NULL;
    if (!cache || !key || !sized_write(out_explanation, &explanation, sizeof explanation))
        return CANON_INVALID_ARGUMENT;
    if (!thread_self())
        return CANON_NO_MEMORY;

    struct key_encoding encoding;
    canon_status status = key_encode(cache->context, key, &encoding, NULL);
    if (status == CANON_OK) {
        struct stored_key stored = stored_key_from_encoding(encoding.bytes, (canon_bytes){0}, key_hash(key));
        if (!explain_entry(cache, &stored, cache_now_ns(cache), &explanation)) {
            enum departure departure = cache_recall(cache, stored.hash);
            say(&explanation, reason_for(departure), texts[departure], "");
        }
    }
    if (explanation.reason == CANON_MISS_NEVER_SEEN)
        status = explain_difference(cache, encoding.bytes, &explanation, out_closest);
    key_encoding_free(cache->context, &encoding);
    if (status == CANON_OK)
        sized_write(out_explanation, &explanation, sizeof explanation);
    return status;
}
