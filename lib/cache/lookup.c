/* Hits, and the public lookups. There is one route, hit(): probe, compare, take a reference. The forms of a
 * key differ only in how they hash and compare. An interned key may know its entry, and then skips the probe.
 */
#include "cache/lookup.h"

#include "base/status.h"
#include "cache/claim.h"
#include "cache/contents.h"
#include "cache/miss.h"
#include "cache/shortcut.h"

static ALWAYS_INLINE canon_ref *count_hit(canon_cache *cache, struct thread *thread, struct entry *entry)
{
    entry_mark_hit(entry);
    counter_raise(&cache->counters, thread, COUNT_HITS);
    return ref_from(&entry->object);
}

/* The host's clock may come back on another thread, so the hazard is treated as a reference from here on. */
static NO_INLINE canon_ref *hit_unless_expired(canon_cache *cache, struct entry *entry)
{
    canon_ref *ref = ref_from(&entry->object);
    if (entry_has_expired(cache, entry)) {
        canon_ref_release(ref);
        return NULL;
    }
    entry_mark_hit(entry);
    counter_raise(&cache->counters, thread_now(), COUNT_HITS);
    return ref;
}

/* NULL leaves the lookup to miss.c, which is exact. */
static ALWAYS_INLINE canon_ref *hit(canon_cache *cache, struct thread *thread, uint64_t hash,
                                    set_match *matches, const void *wanted)
{
    section_begin(thread);
    struct link *link = set_find(&cache->entries, hash, matches, wanted);
    if (UNLIKELY(!link)) {
        section_end(thread);
        return NULL;
    }
    struct entry *entry = entry_of(link);
    hazard *place = hazard_publish(thread, &entry->object);
    enum entry_state state = entry_state(entry);
    section_end(thread);
    if (LIKELY(state == ENTRY_READY))
        return count_hit(cache, thread, entry);
    if (state == ENTRY_EXPIRING)
        return hit_unless_expired(cache, entry);
    hazard_clear(thread, place);
    return NULL;
}

static ALWAYS_INLINE canon_ref *hit_by_shortcut(canon_cache *cache, struct thread *thread,
                                                const canon_string *key)
{
    struct entry *entry = LIKELY(shortcut_cache(key) == cache->id) ? shortcut_load(key) : NULL;
    if (UNLIKELY(!entry))
        return NULL;
    hazard *place = hazard_publish(thread, &entry->object);
    if (LIKELY(shortcut_load(key) == entry))
        return count_hit(cache, thread, entry);
    hazard_clear(thread, place);
    return NULL;
}

/* How each form of key compares. */

static ALWAYS_INLINE bool has_bare_bytes(struct link *link, const void *wanted)
{
    const canon_bytes *bytes = wanted;
    return entry_of(link)->key_form == bytes->size &&
           same_bytes_at(entry_of(link)->key, bytes->data, bytes->size);
}

static ALWAYS_INLINE bool has_name_and_bytes(struct link *link, const void *wanted)
{
    const canon_key *key = wanted;
    return !entry_is_bare(entry_of(link)) &&
           key_matches_name_and_bytes(key->name, key->bytes, entry_encoding(entry_of(link)));
}

/* For a key that spells bare bytes in a longer way: interned, or with empty options. */
static NO_INLINE bool spells_bare_key(const struct entry *entry, const canon_key *key)
{
    struct key_encoding encoding; /* so short that it needs neither a context nor memory */
    key_encode(NULL, &(canon_key){.bytes = {entry->key, entry->key_form}}, &encoding, NULL);
    return key_matches(key, encoding.bytes);
}

static ALWAYS_INLINE bool has_fields(struct link *link, const void *wanted)
{
    const struct key_request *request = wanted;
    const struct entry *entry = entry_of(link);
    return UNLIKELY(entry_is_bare(entry))
               ? spells_bare_key(entry, request->key)
               : key_request_matches(request, entry_hint(entry), entry_encoding(entry));
}

static ALWAYS_INLINE bool has_interned_key(struct link *link, const void *wanted)
{
    const canon_key *key = wanted;
    const struct entry *entry = entry_of(link);
    if (UNLIKELY(entry_is_bare(entry)))
        return spells_bare_key(entry, key);
    return LIKELY(entry_adopted(entry) == key->interned) ? key_extension_matches(key, entry_encoding(entry))
                                                         : key_matches(key, entry_encoding(entry));
}

/* Each form has a function of its own, so that it pays for no other's registers and stack. */

static ALWAYS_INLINE canon_ref *try_bare(canon_cache *cache, struct thread *thread, canon_bytes bytes)
{
    return hit(cache, thread, key_hash_of_bytes(bytes), has_bare_bytes, &bytes);
}

static NO_INLINE canon_ref *try_name_and_bytes(canon_cache *cache, struct thread *thread,
                                               const canon_key *key)
{
    if (!key->name.size && bytes_are_bare_key(key->bytes))
        return try_bare(cache, thread, key->bytes);
    return hit(cache, thread, key_hash_of_name_and_bytes(key->name, key->bytes), has_name_and_bytes, key);
}

static NO_INLINE canon_ref *try_fields(canon_cache *cache, struct thread *thread, const canon_key *key)
{
    ASSERT(!key->target.spec || key->target.spec->merger.devices == cache->context->devices);
    struct key_request request;
    key_read(key, &request);
    return LIKELY(request.hash) ? hit(cache, thread, request.hash, has_fields, &request) : NULL;
}

static bool should_adopt(const canon_cache *cache, const struct entry *entry, const canon_key *key)
{
    if (entry_is_bare(entry) || entry_adopted(entry) != key->interned)
        return !entry_is_bare(entry) && !entry_adopted(entry);
    canon_token owner = shortcut_cache(key->interned);
    return key_is_interned_alone(key) && (!owner || owner == cache->id) && !entry->expires_ns;
}

static NO_INLINE canon_ref *try_interned(canon_cache *cache, struct thread *thread, const canon_key *key)
{
    uint64_t hash = key_is_interned_alone(key) ? key_interned_hash(key->interned) : key_hash(key);
    canon_ref *ref = LIKELY(hash) ? hit(cache, thread, hash, has_interned_key, key) : NULL;
    if (ref && UNLIKELY(should_adopt(cache, entry_of_object(object_of(ref)), key)))
        cache_adopt_key(cache, entry_of_object(object_of(ref)), key);
    return ref;
}

static ALWAYS_INLINE canon_ref *try_key(canon_cache *cache, const canon_key *key)
{
    struct thread *thread = thread_self();
    if (UNLIKELY(!thread))
        return NULL;
    if (!key->interned)
        return key_is_name_and_bytes(key) ? try_name_and_bytes(cache, thread, key)
                                          : try_fields(cache, thread, key);
    ASSERT(string_is_from(key->interned, cache->context));
    canon_ref *ref = key_is_interned_alone(key) ? hit_by_shortcut(cache, thread, key->interned) : NULL;
    return LIKELY(ref) ? ref : try_interned(cache, thread, key);
}

canon_ref *cache_try_key(canon_cache *cache, const canon_key *key)
{
    return try_key(cache, key);
}

/* The calls that take a canon_key. */

enum {
    FIRST_LOOKUP_SIZE = offsetof(canon_lookup, owner) /* in the first release */
};

static NO_INLINE bool has_other_valid_size(const canon_lookup *lookup)
{
    canon_lookup copy;
    return lookup->size >= FIRST_LOOKUP_SIZE && sized_read(&copy, sizeof copy, lookup);
}

static ALWAYS_INLINE bool has_valid_size(const canon_lookup *lookup)
{
    return LIKELY(lookup->size == sizeof *lookup) || lookup->size == FIRST_LOOKUP_SIZE ||
           has_other_valid_size(lookup);
}

bool lookup_read(const canon_cache *cache, const canon_lookup *given, canon_lookup *out_options)
{
    if (given && !has_valid_size(given))
        return false;
    sized_read(out_options, sizeof *out_options, given);
    out_options->outcome = CANON_OUTCOME_NONE;
    return owner_is_valid(cache, out_options->owner);
}

canon_status lookup_refuse(canon_lookup *lookup, canon_ref **out_ref)
{
    if (out_ref)
        *out_ref = NULL;
    if (!lookup || !has_valid_size(lookup))
        return CANON_INVALID_ARGUMENT;
    lookup->outcome = CANON_OUTCOME_NONE;
    return FAIL(lookup->error, CANON_INVALID_ARGUMENT, 0, "a required argument is NULL, or another cache's");
}

static NO_INLINE canon_status look_up_exactly(canon_cache *cache, const canon_key *key, canon_builder build,
                                              void *user, canon_lookup *lookup, canon_ref **out_ref,
                                              canon_claim **out_claim)
{
    struct miss miss = {.cache = cache, .key = key, .build = build, .user = user, .wants_claim = out_claim};
    if (!lookup_read(cache, lookup, &miss.options))
        return lookup_refuse(lookup, out_ref);
    canon_status status = miss_by_key(&miss);
    *out_ref = miss.ref;
    if (out_claim)
        *out_claim = miss.claim;
    if (lookup)
        lookup->outcome = miss.options.outcome;
    return status;
}

static ALWAYS_INLINE canon_status look_up(canon_cache *cache, const canon_key *key, canon_builder build,
                                          void *user, canon_lookup *lookup, canon_ref **out_ref,
                                          canon_claim **out_claim)
{
    if (UNLIKELY(!cache || !key || !out_ref || (lookup && !has_valid_size(lookup))))
        return lookup_refuse(lookup, out_ref);
    canon_ref *ref = try_key(cache, key);
    if (UNLIKELY(!ref))
        return look_up_exactly(cache, key, build, user, lookup, out_ref, out_claim);
    *out_ref = ref;
    if (lookup)
        lookup->outcome = CANON_OUTCOME_HIT;
    return CANON_OK;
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
    return canon_cache_wait(
        cache, key, &(canon_lookup){.size = sizeof(canon_lookup), .timeout_ns = CANON_NO_WAIT}, out_ref);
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

static ALWAYS_INLINE canon_found found_by(canon_ref *ref)
{
    return (canon_found){ref ? object_of(ref)->value : NULL, ref};
}

static ALWAYS_INLINE canon_ref *try_bytes(canon_cache *cache, canon_bytes bytes)
{
    struct thread *thread = this_thread;
    if (LIKELY(cache && thread && bytes_are_bare_key(bytes)))
        return try_bare(cache, thread, bytes);
    return cache ? cache_try_key(cache, &(canon_key){.bytes = bytes}) : NULL;
}

static NO_INLINE canon_found look_up_bytes_exactly(canon_cache *cache, canon_bytes bytes, canon_builder build,
                                                   void *user, canon_status *out_status)
{
    canon_key key = {.bytes = bytes};
    struct miss miss = {.cache = cache,
                        .key = &key,
                        .options.timeout_ns = build ? 0 : CANON_NO_WAIT,
                        .build = build,
                        .user = user};
    canon_status status = CANON_INVALID_ARGUMENT;
    if (cache && bytes_are_bare_key(bytes)) {
        struct stored_key stored = stored_key_from_bare(bytes, key_hash_of_bytes(bytes));
        status = miss_by_stored_key(&miss, &stored);
    } else if (cache) {
        status = miss_by_key(&miss);
    }
    if (out_status)
        *out_status = status;
    return found_by(miss.ref);
}

static ALWAYS_INLINE canon_found look_up_bytes(canon_cache *cache, canon_bytes bytes, canon_builder build,
                                               void *user, canon_status *out_status)
{
    canon_ref *ref = try_bytes(cache, bytes);
    if (UNLIKELY(!ref))
        return look_up_bytes_exactly(cache, bytes, build, user, out_status);
    if (out_status)
        *out_status = CANON_OK;
    return found_by(ref);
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
    return found_by(try_bytes(cache, (canon_bytes){data, size}));
}
