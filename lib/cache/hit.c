/* The public lookups: the one route to a hit, compiled for a few bytes, for many, and for other keys, and
 * then the miss. cache.h has the race that R0 to R3 belong to. */
#include "cache/hit.h"

#include "base/status.h"

enum {
    HITS_BETWEEN_TIDYING = 4096 /* of one thread */
};

/* Bookmarks the shard's array, and gives it. */
static NO_INLINE struct index_array *bookmark_index(const struct index_view *view, struct thread *thread)
{
    struct index_array *array = NULL;
    for (struct index_array *found = atomic_load_explicit(&view->array, memory_order_relaxed);
         found != array;) {
        array = found;
        PAUSE(index_bookmarking);
        bookmark_set(thread, view->bookmark, array);
        FULL_FENCE();                                                     /* pairs with bookmarks_name() */
        found = atomic_load_explicit(&view->array, memory_order_acquire); /* pairs with index_switch_to() */
    }
    return array;
}

/* Whether an entry that the caller holds has the key that is wanted. */
typedef bool entry_match(const struct entry *entry, uint64_t hash, const void *wanted);

/* The key's entry, named by the hazard that was at hand; or NULL. */
static ALWAYS_INLINE struct entry *probe(const struct index_view *view, struct thread *thread, uint64_t hash,
                                         entry_match *matches, const void *wanted)
{
    /* Acquire: pairs with index_switch_to(). */
    struct index_array *array = atomic_load_explicit(&view->array, memory_order_acquire);
    if (UNLIKELY(!bookmark_is(thread, view->bookmark, array)))
        array = bookmark_index(view, thread);
    PAUSE(index_reading);
    struct index_search search = index_search_begin(array, hash);
    struct entry *found = NULL;
    for (_Atomic(uintptr_t) *slot = NULL; (slot = index_search_next(&search));) {
        uintptr_t word = atomic_load_explicit(slot, memory_order_relaxed); /* R0 */
        if (UNLIKELY(!(word & SLOT_SHOWN)))
            continue;
        struct entry *entry = (struct entry *)(word - SLOT_SHOWN);
        __builtin_prefetch(&entry->key_form); /* no load can start while the fence lasts */
        struct hazard *hazard = hazard_publish(thread, &entry->object); /* R1 */

        /* R2. Acquire: pairs with index_show(), perhaps for a new entry at the same address. */
        bool is_shown = atomic_load_explicit(slot, memory_order_acquire) == word;
        bool is_outgrown = atomic_load_explicit(&view->array, memory_order_relaxed) != search.array;
        if (LIKELY(is_shown && !is_outgrown && matches(entry, hash, wanted))) { /* R3 */
            PAUSE(cache_hit_taken);
            found = entry;
            break;
        }
        if (UNLIKELY(hazard_clear(hazard))) { /* the release may run the host's code, so it comes last */
            bookmark_set(thread, view->bookmark, NULL);
            object_release(&entry->object, 1);
            return NULL;
        }
        if (is_outgrown)
            search = index_search_begin(bookmark_index(view, thread), hash);
    }
    if (UNLIKELY(search.array->is_large))
        bookmark_set(thread, view->bookmark, NULL);
    return found;
}

/* The host's clock may come back on another thread, which is no matter for a reference. */
static NO_INLINE bool is_still_good(canon_cache *cache, struct entry *entry, canon_ref *ref)
{
    uint64_t now_ns = cache_now_ns(cache);
    if (entry_has_expired(entry, now_ns)) {
        canon_ref_release(ref);
        return false;
    }
    entry_note_use(entry, now_ns);
    return true;
}

static ALWAYS_INLINE canon_ref *hit(canon_cache *cache, uint64_t hash, entry_match *matches,
                                    const void *wanted)
{
    struct thread *thread = thread_with_hazard();
    if (UNLIKELY(!thread))
        return NULL;
    struct entry *entry = probe(&cache->views[shard_number(cache, hash)], thread, hash, matches, wanted);
    if (UNLIKELY(!entry)) {
        counter_line_of(&cache->hits, thread); /* so that the hit which follows a miss allocates nothing */
        return NULL;
    }
    canon_ref *ref = ref_from(&entry->object);
    if (UNLIKELY(entry->is_timed)) {
        if (!is_still_good(cache, entry, ref))
            return NULL;
        thread = thread_now();
        if (!thread)
            return ref;
    }
    entry_note_hit(entry);
    if (UNLIKELY(counter_raise(&cache->hits, thread) % HITS_BETWEEN_TIDYING == 0))
        cache_tidy(cache);
    return ref;
}

/* Keys of a few bytes. */

static ALWAYS_INLINE bool has_bare_bytes(const struct entry *entry, uint64_t hash, const void *wanted)
{
    const canon_bytes *bytes = wanted;
    (void)hash;
    return entry->key_form == KEY_BARE + (uint32_t)bytes->size &&
           same_bytes_at(entry->key, bytes->data, bytes->size);
}

static ALWAYS_INLINE canon_found found_by(canon_ref *ref)
{
    return (canon_found){ref ? object_of(ref)->value : NULL, ref};
}

/* Not inlined, so that there is one copy. */
static NO_INLINE canon_found hit_by_bytes(canon_cache *cache, const char *data, size_t size)
{
    canon_bytes bytes = {data, size};
    ASSUME(bytes_are_bare_key(bytes));
    return found_by(hit(cache, key_hash_of_bytes(bytes), has_bare_bytes, &bytes));
}

/* Other keys. Each form has a short way to compare with an entry that was built through the same form. */

static NO_INLINE bool has_key_in_any_form(const struct entry *entry, uint64_t hash, const canon_key *key)
{
    struct key_parts parts = entry_key_parts(entry);
    return index_hash(entry->hash) == index_hash(hash) && key_matches_parts(key, &parts);
}

static ALWAYS_INLINE bool has_same_string(const struct entry *entry, const canon_key *key)
{
    const struct interned_key *stored = entry_interned(entry);
    if (entry->key_form != KEY_INTERNED || stored->string != key->interned)
        return false;
    if (LIKELY(!(stored->bytes_size | stored->args_size | key->bytes.size | key->args.size)))
        return true;
    return stored->bytes_size == key->bytes.size && stored->args_size == key->args.size &&
           same_bytes_at(stored->data, key->bytes.data, key->bytes.size) &&
           same_bytes_at(stored->data + key->bytes.size, key->args.data, key->args.size);
}

static ALWAYS_INLINE bool has_same_name_and_bytes(const struct entry *entry, const canon_key *key)
{
    size_t size = key_size_of_name_and_bytes(key->name, key->bytes);
    return entry->key_form == KEY_ENCODED + size &&
           key_matches_name_and_bytes(key->name, key->bytes, (canon_bytes){entry_encoded(entry)->data, size});
}

static ALWAYS_INLINE bool has_same_hint(const struct entry *entry, canon_bytes hint)
{
    return hint.size && entry->key_form == KEY_HINTED + hint.size &&
           memcmp(entry_encoded(entry)->data, hint.data, hint.size) == 0;
}

struct wanted_key {
    const canon_key *key;
    const struct key_request
        *request; /* for a key that has more than a name and bytes, and is not interned */
};

static ALWAYS_INLINE bool has_key(const struct entry *entry, uint64_t hash, const void *wanted_key)
{
    const struct wanted_key *wanted = wanted_key;
    const canon_key *key = wanted->key;
    bool is_alike = false;
    if (key->interned)
        is_alike = has_same_string(entry, key);
    else if (wanted->request)
        is_alike = has_same_hint(entry, key_request_hint(wanted->request));
    else
        is_alike = has_same_name_and_bytes(entry, key);
    return LIKELY(is_alike) || has_key_in_any_form(entry, hash, key);
}

/* A reference; or else NULL, and the key's hash unless that is not known. */
struct attempt {
    canon_ref *ref;
    uint64_t hash;
};

/* Not inlined, so that there is one copy, and its buffer is off the stack before a miss. */
static NO_INLINE struct attempt hit_by_key(canon_cache *cache, const canon_key *key)
{
    ASSERT(key_is_from(key, cache->context) && "a handle of another context");
    struct key_request request;
    struct wanted_key wanted = {key, NULL};
    uint64_t hash = 0;
    if (key->interned) {
        hash = key_is_interned_alone(key) ? key_interned_hash(key->interned) : key_hash_of_interned(key);
    } else if (!key_is_name_and_bytes(key)) {
        request.key = key;
        key_read_fields(key, &request);
        wanted.request = &request;
        hash = request.hash;
    } else if (!key->name.size && bytes_are_bare_key(key->bytes)) {
        return (struct attempt){hit_by_bytes(cache, key->bytes.data, key->bytes.size).ref, 0};
    } else {
        hash = key_hash_of_name_and_bytes(key->name, key->bytes);
    }
    return (struct attempt){LIKELY(hash) ? hit(cache, hash, has_key, &wanted) : NULL, hash};
}

canon_ref *cache_try_key(canon_cache *cache, const canon_key *key)
{
    return hit_by_key(cache, key).ref;
}

/* The calls that take a canon_key. */

bool miss_take_options(struct miss *miss, const canon_lookup *lookup)
{
    if (!lookup)
        return true;
    miss->timeout_ns = lookup->timeout_ns;
    miss->error = lookup->error;
    miss->owner = lookup->owner;
    miss->wants_payload = lookup->wants_payload;
    return owner_is_valid(miss->cache, lookup->owner);
}

canon_status lookup_refuse(canon_lookup *lookup, canon_ref **out_ref)
{
    if (out_ref)
        *out_ref = NULL;
    if (!lookup || !lookup_is_sized(lookup))
        return CANON_INVALID_ARGUMENT;
    lookup->outcome = CANON_OUTCOME_NONE;
    return FAIL(lookup->error, CANON_INVALID_ARGUMENT, 0, "a required argument is NULL, or another cache's");
}

static canon_status look_up_after_miss(struct miss *miss, canon_lookup *lookup, canon_ref **out_ref)
{
    if (!miss_take_options(miss, lookup))
        return lookup_refuse(lookup, out_ref);
    *out_ref = NULL; /* now, for an exception that leaves the builder */
    canon_status status = miss_resolve(miss);
    *out_ref = miss->ref;
    if (lookup)
        lookup->outcome = miss->outcome;
    return status;
}

static ALWAYS_INLINE canon_status look_up(canon_cache *cache, const canon_key *key, canon_builder build,
                                          void *user, canon_lookup *lookup, canon_ref **out_ref,
                                          canon_claim **out_claim)
{
    if (UNLIKELY(!cache || !key || !out_ref || !lookup_is_sized(lookup)))
        return lookup_refuse(lookup, out_ref);
    struct attempt attempt = hit_by_key(cache, key);
    if (LIKELY(attempt.ref)) {
        *out_ref = attempt.ref;
        if (lookup)
            lookup->outcome = CANON_OUTCOME_HIT;
        return CANON_OK;
    }
    struct miss miss = {.cache = cache,
                        .key = key,
                        .read_key = key_reading_begin,
                        .hash = attempt.hash,
                        .build = build,
                        .user = user,
                        .wants_claim = out_claim};
    canon_status status = look_up_after_miss(&miss, lookup, out_ref);
    if (out_claim)
        *out_claim = miss.claim;
    return status;
}

canon_status canon_cache_get_or_build(canon_cache *cache, const canon_key *key, canon_builder build,
                                      void *user, canon_lookup *lookup, canon_ref **out_ref)
{
    return LIKELY(build) ? look_up(cache, key, build, user, lookup, out_ref, NULL)
                         : lookup_refuse(lookup, out_ref);
}

canon_status canon_cache_wait(canon_cache *cache, const canon_key *key, canon_lookup *lookup,
                              canon_ref **out_ref)
{
    return look_up(cache, key, NULL, NULL, lookup, out_ref, NULL);
}

canon_status canon_cache_get(canon_cache *cache, const canon_key *key, canon_ref **out_ref)
{
    canon_lookup lookup = {.size = sizeof lookup, .timeout_ns = CANON_NO_WAIT};
    return look_up(cache, key, NULL, NULL, &lookup, out_ref, NULL);
}

canon_status canon_cache_claim(canon_cache *cache, const canon_key *key, canon_lookup *lookup,
                               canon_ref **out_ref, canon_claim **out_claim)
{
    if (UNLIKELY(!out_claim))
        return lookup_refuse(lookup, out_ref);
    *out_claim = NULL;
    return look_up(cache, key, NULL, NULL, lookup, out_ref, out_claim);
}

/* The calls that take bytes. */

static ALWAYS_INLINE bool has_only_bytes(const struct entry *entry, uint64_t hash, const void *wanted)
{
    const canon_key *key = wanted;
    return has_same_name_and_bytes(entry, key) ||
           (index_hash(entry->hash) == index_hash(hash) &&
            entry_has_key(entry, &(struct key_parts){.encoding = key_empty_encoding(), .bytes = key->bytes}));
}

/* Not through hit_by_key(), which would bring all that reads attrs into a program that has only bytes. */
static NO_INLINE canon_found hit_by_any_bytes(canon_cache *cache, canon_bytes bytes)
{
    if (!cache || key_check_bytes(bytes) != CANON_OK)
        return found_by(NULL);
    uint64_t hash = key_hash_of_name_and_bytes((canon_bytes){0}, bytes);
    return found_by(hit(cache, hash, has_only_bytes, &(canon_key){.bytes = bytes}));
}

static ALWAYS_INLINE canon_found try_bytes(canon_cache *cache, canon_bytes bytes)
{
    return LIKELY(cache && bytes_are_bare_key(bytes)) ? hit_by_bytes(cache, bytes.data, bytes.size)
                                                      : hit_by_any_bytes(cache, bytes);
}

static NO_INLINE canon_found miss_by_bytes(canon_cache *cache, canon_bytes bytes, canon_builder build,
                                           void *user, canon_status *out_status)
{
    canon_key key = {.bytes = bytes};
    struct miss miss = {
        .cache = cache, .key = &key, .read_key = key_reading_begin_bytes, .build = build, .user = user};
    miss.timeout_ns = build ? 0 : CANON_NO_WAIT;
    canon_status status = cache ? miss_resolve(&miss) : CANON_INVALID_ARGUMENT;
    if (out_status)
        *out_status = status;
    return found_by(miss.ref);
}

static ALWAYS_INLINE canon_found look_up_bytes(canon_cache *cache, canon_bytes bytes, canon_builder build,
                                               void *user, canon_status *out_status)
{
    canon_found found = try_bytes(cache, bytes);
    if (UNLIKELY(!found.ref))
        return miss_by_bytes(cache, bytes, build, user, out_status);
    if (out_status)
        *out_status = CANON_OK;
    return found;
}

canon_found canon_cache_get_or_build_bytes(canon_cache *cache, const void *data, size_t size,
                                           canon_builder build, void *user, canon_status *out_status)
{
    return look_up_bytes(LIKELY(build) ? cache : NULL, (canon_bytes){data, size}, build, user, out_status);
}

canon_found canon_cache_get_bytes(canon_cache *cache, const void *data, size_t size, canon_status *out_status)
{
    return look_up_bytes(cache, (canon_bytes){data, size}, NULL, NULL, out_status);
}

canon_found canon_cache_try_bytes(canon_cache *cache, const void *data, size_t size)
{
    return try_bytes(cache, (canon_bytes){data, size});
}
