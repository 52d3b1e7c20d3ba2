/* The public lookups: a try at a hit, for each form of key, and then the miss. */
#include "cache/lookup.h"

#include "base/status.h"
#include "cache/claim.h"
#include "cache/contents.h"
#include "cache/hit.h"
#include "cache/miss.h"

/* The same attempt once for each way in which hash.h reads a short run, and none for a long one. The compiler
 * then tests `size` once, and not in the hash and again in the comparison. The barrier keeps it from merging
 * their loads. */
#define APART(attempt) (atomic_signal_fence(memory_order_seq_cst), (attempt))
#define NO_ATTEMPT ((struct attempt){NULL, false})
/* NOLINTBEGIN(bugprone-branch-clone) */
#define BY_SIZE(size, attempt)                                                   \
    ((size) <= 32               ? (size) <= 16 ? APART(attempt) : APART(attempt) \
                   : (size) <= 48 ? APART(attempt)                               \
     : (size) <= LONGEST_INLINE ? APART(attempt)                                 \
                                : NO_ATTEMPT)
/* NOLINTEND(bugprone-branch-clone) */

/* How each form of key compares. The first two are given only sizes that fit in a `key_form`. */

static ALWAYS_INLINE bool has_bare_bytes(struct link *link, const void *wanted)
{
    const canon_bytes *bytes = wanted;
    return entry_of(link)->key_form == KEY_BARE + (uint32_t)bytes->size &&
           same_bytes_at(entry_of(link)->key, bytes->data, bytes->size);
}

static ALWAYS_INLINE bool has_name_and_bytes(struct link *link, const void *wanted)
{
    const canon_key *key = wanted;
    const struct encoded_key *stored = entry_encoded(entry_of(link));
    size_t size = key_size_of_name_and_bytes(key->name, key->bytes);
    return entry_of(link)->key_form == KEY_ENCODED + (uint32_t)size &&
           key_matches_name_and_bytes(key->name, key->bytes, (canon_bytes){stored->data, size});
}

/* For a key that spells bare bytes in a longer way: interned, or with empty options. */
static NO_INLINE bool spells_bare_key(const struct entry *entry, const canon_key *key)
{
    struct key_encoding encoding; /* so short that it needs neither a context nor memory */
    key_encode(NULL, &(canon_key){.bytes = entry_key_bytes(entry)}, &encoding, NULL);
    return key_matches(key, encoding.bytes);
}

static ALWAYS_INLINE bool has_fields(struct link *link, const void *wanted)
{
    const struct key_request *request = wanted;
    const struct entry *entry = entry_of(link);
    canon_bytes hint = key_request_hint(request);
    if (LIKELY(entry->key_form == KEY_HINTED + hint.size &&
               memcmp(entry_encoded(entry)->data, hint.data, hint.size) == 0))
        return true;
    return UNLIKELY(entry_is_bare(entry)) ? spells_bare_key(entry, request->key)
                                          : key_matches(request->key, entry_encoding(entry));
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

static ALWAYS_INLINE struct attempt try_bare(canon_cache *cache, struct thread *thread, canon_bytes bytes,
                                             enum effort effort)
{
    return hit(cache, thread, key_hash_of_bytes(bytes), has_bare_bytes, &bytes, effort);
}

static bool should_adopt(const canon_cache *cache, const struct entry *entry, const canon_key *key)
{
    if (entry_is_bare(entry) || entry_adopted(entry) != key->interned)
        return !entry_is_bare(entry) && !entry_adopted(entry);
    canon_token owner = shortcut_cache(key->interned);
    return key_is_interned_alone(key) && (!owner || owner == cache->id) && !entry->expires_ns;
}

static canon_ref *try_interned(canon_cache *cache, struct thread *thread, const canon_key *key)
{
    ASSERT(key_is_from(key, cache->context) && "a handle of another context");
    canon_ref *ref =
        key_is_interned_alone(key) ? hit_by_shortcut(cache, thread, key->interned, THOROUGH) : NULL;
    uint64_t hash = ref ? 0 : key_hash_of_interned(key);
    if (!hash)
        return ref;
    ref = hit(cache, thread, hash, has_interned_key, key, THOROUGH).ref;
    if (ref && UNLIKELY(should_adopt(cache, entry_of_object(object_of(ref)), key)))
        cache_adopt_key(cache, entry_of_object(object_of(ref)), key);
    return ref;
}

static ALWAYS_INLINE struct attempt try_fields(canon_cache *cache, struct thread *thread,
                                               const canon_key *key, enum effort effort)
{
    ASSERT(key_is_from(key, cache->context) && "a handle of another context");
    struct key_request request;
    request.key = key;
    key_read_fields(key, &request);
    return LIKELY(request.hash) ? hit(cache, thread, request.hash, has_fields, &request, effort) : NO_ATTEMPT;
}

canon_ref *cache_try_key(canon_cache *cache, const canon_key *key)
{
    struct thread *thread = thread_self();
    if (UNLIKELY(!thread))
        return NULL;
    if (key->interned)
        return try_interned(cache, thread, key);
    if (!key_is_name_and_bytes(key))
        return try_fields(cache, thread, key, THOROUGH).ref;
    if (!key->name.size && bytes_are_bare_key(key->bytes))
        return try_bare(cache, thread, key->bytes, THOROUGH).ref;
    return hit(cache, thread, key_hash_of_name_and_bytes(key->name, key->bytes), has_name_and_bytes, key,
               THOROUGH)
        .ref;
}

/* The calls that take a canon_key. */

enum {
    FIRST_LOOKUP_SIZE = offsetof(canon_lookup, owner) /* in the first release */
};

static ALWAYS_INLINE bool has_known_size(const canon_lookup *lookup)
{
    return LIKELY(lookup->size == sizeof *lookup) || lookup->size == FIRST_LOOKUP_SIZE;
}

static bool has_valid_size(const canon_lookup *lookup)
{
    canon_lookup copy;
    return has_known_size(lookup) ||
           (lookup->size > FIRST_LOOKUP_SIZE && sized_read(&copy, sizeof copy, lookup));
}

bool lookup_read(const canon_cache *cache, const canon_lookup *given, canon_lookup *out_options)
{
    if (given && !has_valid_size(given))
        return false;
    *out_options = (canon_lookup){0};
    if (given)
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

#define LOOKUP_PARAMETERS                                                                            \
    canon_cache *cache, const canon_key *key, canon_builder build, void *user, canon_lookup *lookup, \
        canon_ref **out_ref
#define LOOKUP_ARGUMENTS cache, key, build, user, lookup, out_ref

static NO_INLINE canon_status look_up_exactly(LOOKUP_PARAMETERS, canon_claim **out_claim)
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

static ALWAYS_INLINE canon_status report_hit(canon_ref *ref, canon_lookup *lookup, canon_ref **out_ref)
{
    *out_ref = ref;
    if (lookup)
        lookup->outcome = CANON_OUTCOME_HIT;
    return CANON_OK;
}

static NO_INLINE canon_status look_up_thoroughly(LOOKUP_PARAMETERS, canon_claim **out_claim)
{
    if (UNLIKELY(!cache || !key || !out_ref || (lookup && !has_valid_size(lookup))))
        return lookup_refuse(lookup, out_ref);
    canon_ref *ref = cache_try_key(cache, key);
    return ref ? report_hit(ref, lookup, out_ref) : look_up_exactly(LOOKUP_ARGUMENTS, out_claim);
}

/* The commonest forms each have a function of their own, and so pay for no other's registers and stack. They
 * take six arguments, which lets each jump to the next. */

static NO_INLINE canon_status look_up_any(LOOKUP_PARAMETERS)
{
    return look_up_thoroughly(LOOKUP_ARGUMENTS, NULL);
}

static NO_INLINE canon_status look_up_absent(LOOKUP_PARAMETERS)
{
    return look_up_exactly(LOOKUP_ARGUMENTS, NULL);
}

static NO_INLINE canon_status look_up_interned(LOOKUP_PARAMETERS)
{
    canon_ref *ref =
        key_is_interned_alone(key) ? hit_by_shortcut(cache, this_thread, key->interned, QUICK) : NULL;
    return LIKELY(ref) ? report_hit(ref, lookup, out_ref) : look_up_any(LOOKUP_ARGUMENTS);
}

static ALWAYS_INLINE canon_status finish_attempt(LOOKUP_PARAMETERS, struct attempt attempt)
{
    if (LIKELY(attempt.ref))
        return report_hit(attempt.ref, lookup, out_ref);
    return attempt.is_absent ? look_up_absent(LOOKUP_ARGUMENTS) : look_up_any(LOOKUP_ARGUMENTS);
}

static NO_INLINE canon_status look_up_fields(LOOKUP_PARAMETERS)
{
    return finish_attempt(LOOKUP_ARGUMENTS, try_fields(cache, this_thread, key, QUICK));
}

/* For a key with no string or attrs. */
static NO_INLINE canon_status look_up_name_and_bytes(LOOKUP_PARAMETERS)
{
    const canon_key both = {.name = key->name, .bytes = key->bytes};
    if (UNLIKELY((uintptr_t)key->target.spec | key->target.text.size | (uintptr_t)key->options |
                 key->args.size))
        return look_up_fields(LOOKUP_ARGUMENTS);
    if (UNLIKELY(both.name.size - 1 >= LONGEST_INLINE || !both.name.data || !bytes_valid(both.bytes)))
        return look_up_any(LOOKUP_ARGUMENTS);
    uint64_t of_name = key_part_for_fields(hash_sum_bytes(both.name));
    return finish_attempt(
        LOOKUP_ARGUMENTS,
        BY_SIZE(both.bytes.size, hit(cache, this_thread, of_name + key_hash_of_bytes(both.bytes),
                                     has_name_and_bytes, &both, QUICK)));
}

static ALWAYS_INLINE canon_status look_up(LOOKUP_PARAMETERS)
{
    /* The pointers are tested apart, since the compiler would join neighbours at a greater cost. */
    if (UNLIKELY(!cache || !can_be_quick(this_thread) || !key || (lookup && !has_known_size(lookup)) ||
                 !out_ref))
        return look_up_any(LOOKUP_ARGUMENTS);
    if (key->interned)
        return look_up_interned(LOOKUP_ARGUMENTS);
    return key->attr_count ? look_up_fields(LOOKUP_ARGUMENTS) : look_up_name_and_bytes(LOOKUP_ARGUMENTS);
}

canon_status canon_cache_get_or_build(canon_cache *cache, const canon_key *key, canon_builder build,
                                      void *user, canon_lookup *lookup, canon_ref **out_ref)
{
    return LIKELY(build) ? look_up(LOOKUP_ARGUMENTS) : lookup_refuse(lookup, out_ref);
}

canon_status canon_cache_wait(canon_cache *cache, const canon_key *key, canon_lookup *lookup,
                              canon_ref **out_ref)
{
    return look_up(cache, key, NULL, NULL, lookup, out_ref);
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
    return look_up_thoroughly(cache, key, NULL, NULL, lookup, out_ref, out_claim);
}

/* The calls that take bytes. */

static ALWAYS_INLINE canon_found found_by(canon_ref *ref)
{
    return (canon_found){ref ? object_of(ref)->value : NULL, ref};
}

static ALWAYS_INLINE struct attempt try_bytes_quickly(canon_cache *cache, canon_bytes bytes)
{
    struct thread *thread = this_thread;
    if (LIKELY(cache && bytes.data && can_be_quick(thread)))
        return BY_SIZE(bytes.size, try_bare(cache, thread, bytes, QUICK));
    return NO_ATTEMPT;
}

static NO_INLINE canon_found try_bytes_thoroughly(canon_cache *cache, canon_bytes bytes)
{
    return found_by(cache ? cache_try_key(cache, &(canon_key){.bytes = bytes}) : NULL);
}

/* For bytes that a quick try has found absent. */
static NO_INLINE canon_found look_up_absent_bytes(canon_cache *cache, canon_bytes bytes, canon_builder build,
                                                  void *user, canon_status *out_status)
{
    canon_key key = {.bytes = bytes};
    struct miss miss = {.cache = cache,
                        .key = &key,
                        .options.timeout_ns = build ? 0 : CANON_NO_WAIT,
                        .build = build,
                        .user = user,
                        .was_absent = true};
    struct stored_key stored = stored_key_from_bare(bytes, key_hash_of_bytes(bytes));
    canon_status status = miss_by_stored_key(&miss, &stored);
    if (out_status)
        *out_status = status;
    return found_by(miss.ref);
}

static NO_INLINE canon_found look_up_any_bytes(canon_cache *cache, canon_bytes bytes, canon_builder build,
                                               void *user, canon_status *out_status)
{
    canon_ref *ref = NULL;
    canon_lookup lookup = {.size = sizeof lookup, .timeout_ns = build ? 0 : CANON_NO_WAIT};
    canon_status status =
        look_up_thoroughly(cache, &(canon_key){.bytes = bytes}, build, user, &lookup, &ref, NULL);
    if (out_status)
        *out_status = status;
    return found_by(ref);
}

static ALWAYS_INLINE canon_found look_up_bytes(canon_cache *cache, canon_bytes bytes, canon_builder build,
                                               void *user, canon_status *out_status)
{
    struct attempt attempt = try_bytes_quickly(cache, bytes);
    if (UNLIKELY(!attempt.ref))
        return (attempt.is_absent && bytes.size ? look_up_absent_bytes
                                                : look_up_any_bytes)(cache, bytes, build, user, out_status);
    if (out_status)
        *out_status = CANON_OK;
    return found_by(attempt.ref);
}

canon_found canon_cache_get_or_build_bytes(canon_cache *cache, const void *data, size_t size,
                                           canon_builder build, void *user, canon_status *out_status)
{
    if (UNLIKELY(!build))
        return look_up_any_bytes(NULL, (canon_bytes){0}, NULL, NULL, out_status); /* which refuses */
    return look_up_bytes(cache, (canon_bytes){data, size}, build, user, out_status);
}

canon_found canon_cache_get_bytes(canon_cache *cache, const void *data, size_t size, canon_status *out_status)
{
    return look_up_bytes(cache, (canon_bytes){data, size}, NULL, NULL, out_status);
}

canon_found canon_cache_try_bytes(canon_cache *cache, const void *data, size_t size)
{
    struct attempt attempt = try_bytes_quickly(cache, (canon_bytes){data, size});
    return LIKELY(attempt.ref) || attempt.is_absent ? found_by(attempt.ref)
                                                    : try_bytes_thoroughly(cache, (canon_bytes){data, size});
}
