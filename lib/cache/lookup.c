/* Lookups: the hit, and the miss that ends in a wait, a claim or a build. */
#include "base/status.h"
#include "cache/shortcut.h"
#include "key/key.h"

static ALWAYS_INLINE bool has_transcript(const struct entry *entry, const struct key_request *request)
{
    return key_request_matches(request, (canon_bytes){entry->data, entry->transcript_size}, entry_key(entry));
}

static ALWAYS_INLINE bool has_handle(const struct entry *entry, const canon_string *interned)
{
    return atomic_load(&entry->interned) == interned; /* pairs with shortcut_adopt() */
}

static ALWAYS_INLINE bool is_ready_for(struct link *link, const void *wanted)
{
    const struct entry *entry = entry_of(link);
    const struct key_request *request = wanted;
    return entry_is_ready(entry) &&
           ((key_is_interned_alone(request->key) && has_handle(entry, request->key->interned)) ||
            has_transcript(entry, request));
}

static ALWAYS_INLINE void mark_hit(struct entry *entry)
{
    uint8_t hits = atomic_load_explicit(&entry->hits, memory_order_relaxed);
    if (UNLIKELY(hits < MAX_HITS))
        atomic_store_explicit(&entry->hits, hits + 1, memory_order_relaxed);
}

static ALWAYS_INLINE void count_hit(canon_cache *cache, struct thread *thread, struct entry *entry)
{
    mark_hit(entry);
    counter_raise(&cache->hits, thread, &cache->context->heap);
}

static canon_ref *try_hit(canon_cache *cache, struct thread *thread, const struct key_request *request)
{
    if (UNLIKELY(request->hash == 0))
        return NULL;
    section_begin(thread);
    struct link *link = set_find(&cache->entries, request->hash, is_ready_for, request);
    canon_ref *ref = link ? ref_take(thread, &entry_of(link)->object) : NULL;
    section_end(thread);
    if (!link)
        return NULL;
    count_hit(cache, thread, entry_of(link));
    if (key_is_interned_alone(request->key))
        shortcut_adopt(entry_of(link), request->key->interned);
    return ref;
}

/* As try_hit(), for a request that is written as its entry's was. NULL means that try_hit() must decide. */
static ALWAYS_INLINE canon_ref *try_hit_by_transcript(canon_cache *cache, const struct key_request *request)
{
    struct thread *thread = this_thread;
    if (UNLIKELY(!thread))
        return NULL;
    section_begin(thread);
    struct link *link = set_peek(&cache->entries, request->hash);
    bool found = link && entry_is_ready(entry_of(link)) && has_transcript(entry_of(link), request);
    canon_ref *ref = LIKELY(found) ? ref_take(thread, &entry_of(link)->object) : NULL;
    section_end(thread);
    if (LIKELY(ref))
        count_hit(cache, thread, entry_of(link));
    return ref;
}

/* Inside a section. NULL if the entry is not within easy reach. */
static ALWAYS_INLINE struct entry *find_by_handle(const canon_cache *cache, const canon_string *interned)
{
    if (LIKELY(shortcut_is_for(interned, cache)))
        return atomic_load(&interned->shortcut);
    struct link *link = set_peek(&cache->entries, key_interned_hash(interned));
    return link && entry_is_ready(entry_of(link)) && has_handle(entry_of(link), interned) ? entry_of(link)
                                                                                          : NULL;
}

/* The same for an interned key. It makes no call, and so saves no registers. */
static ALWAYS_INLINE canon_ref *try_hit_by_handle(canon_cache *cache, const canon_string *interned)
{
    struct thread *thread = this_thread;
    if (UNLIKELY(!thread))
        return NULL;
    section_begin(thread);
    struct entry *entry = find_by_handle(cache, interned);
    struct counter_cell *hits = counter_near_cell(&cache->hits, thread);
    canon_ref *ref = LIKELY(entry && hits) ? ref_try_take(thread, &entry->object) : NULL;
    section_end(thread);
    if (LIKELY(ref)) {
        mark_hit(entry);
        counter_cell_raise(hits);
    }
    return ref;
}

/* What a call does when it finds no value. */
struct miss {
    const canon_key *key;
    uint64_t hash; /* 0 if not known yet */
    canon_bytes transcript;
    canon_lookup options;
    bool claims;         /* if nobody else has */
    canon_builder build; /* NULL hands the claim out */
    void *user;

    canon_ref *ref;
    struct entry *claim;
    uint64_t deadline_ns; /* 0 until the first wait */
};

static uint64_t deadline_after(uint64_t timeout_ns)
{
    uint64_t now = os_now_ns();
    return timeout_ns == 0 || timeout_ns >= OS_NEVER - now ? OS_NEVER : now + timeout_ns;
}

static canon_status share_failure(const struct entry *entry, canon_error *error)
{
    if (!entry->failure_detail)
        return error_from_status(error, entry->failure);
    if (error)
        *error = *entry->failure_detail;
    return entry->failure;
}

/* Consumes the pin on `entry`. CANON_OK without a reference means: start again. */
static canon_status join(struct entry *entry, struct thread *thread, struct miss *miss)
{
    enum verdict verdict = VERDICT_PENDING;
    canon_status status = CANON_BUSY;
    if (miss->options.timeout_ns != CANON_NO_WAIT) {
        if (!miss->deadline_ns) {
            miss->deadline_ns = deadline_after(miss->options.timeout_ns);
            atomic_fetch_add_explicit(&entry->cache->waits, 1, memory_order_relaxed);
        }
        miss->options.outcome = CANON_OUTCOME_WAITED;
        status = entry_await(entry, thread, miss->deadline_ns, &verdict);
    }
    if (verdict == VERDICT_VALUE) {
        miss->ref = ref_from_pin(&entry->object);
        return CANON_OK;
    }
    status = verdict == VERDICT_FAILURE ? share_failure(entry, miss->options.error)
                                        : error_from_status(miss->options.error, status);
    object_unpin(&entry->object);
    return status;
}

/* One try at getting a reference or a claim. CANON_OK with neither means: start again. */
static canon_status try_resolve(canon_cache *cache, struct thread *thread, canon_bytes key, struct miss *miss)
{
    if (miss->claims) {
        struct claim_request request = {key, miss->transcript, miss->hash, miss->build ? thread : NULL,
                                        false};
        canon_status status = claim_begin(cache, thread, &request, &miss->claim);
        if (status == CANON_OK)
            miss->options.outcome = CANON_OUTCOME_BUILT;
        if (status != CANON_EXISTS)
            return error_from_status(miss->options.error, status);
    }

    cache_lock(cache);
    struct entry *entry = cache_find_exactly(cache, thread, key, miss->hash);
    bool ready = entry && entry_state(entry) == ENTRY_READY;
    cache_unlock(cache, thread);
    if (!entry)
        return miss->claims ? CANON_OK : error_from_status(miss->options.error, CANON_NOT_FOUND);
    if (!ready)
        return join(entry, thread, miss);
    if (miss->options.outcome == CANON_OUTCOME_NONE) {
        miss->options.outcome = CANON_OUTCOME_HIT;
        count_hit(cache, thread, entry);
    }
    miss->ref = ref_from_pin(&entry->object);
    return CANON_OK;
}

static canon_status resolve(canon_cache *cache, struct thread *thread, struct miss *miss)
{
    struct key_encoding encoding;
    canon_status status = key_encode(cache->context, miss->key, &encoding, miss->options.error);
    bool valid = status == CANON_OK;
    if (valid && !miss->hash)
        miss->hash = key_hash(miss->key);
    while (status == CANON_OK && !miss->ref && !miss->claim)
        status = try_resolve(cache, thread, encoding.bytes, miss);
    key_encoding_free(cache->context, &encoding);
    if (!valid || miss->options.outcome == CANON_OUTCOME_HIT)
        return status;

    counter_raise(&cache->misses, thread, &cache->context->heap);
    if (miss->claim && miss->build)
        return claim_build(miss->claim, miss->key, miss->build, miss->user, miss->options.error, &miss->ref);
    /* Not with a claim in hand: a destructor could wait for it. Its end collects. */
    if (!miss->claim)
        cache_collect(cache, thread);
    return status;
}

struct call {
    canon_builder build;
    void *user;
    canon_lookup *lookup;
    canon_ref **out_ref;
    canon_claim **out_claim;
};

static ALWAYS_INLINE canon_status report_hit(canon_ref *ref, canon_lookup *lookup, canon_ref **out_ref)
{
    *out_ref = ref;
    if (lookup)
        lookup->outcome = CANON_OUTCOME_HIT;
    return CANON_OK;
}

static NO_INLINE canon_status look_up_fully(canon_cache *cache, const struct key_request *request,
                                            const struct call *call)
{
    struct thread *thread = thread_self();
    canon_ref *ref = thread ? try_hit(cache, thread, request) : NULL;
    if (ref)
        return report_hit(ref, call->lookup, call->out_ref);

    struct miss miss = {.key = request->key,
                        .hash = request->hash,
                        .transcript = key_request_hint(request),
                        .claims = call->build || call->out_claim,
                        .build = call->build,
                        .user = call->user};
    *call->out_ref = NULL;
    if (!sized_read(&miss.options, sizeof miss.options, call->lookup))
        return CANON_INVALID_ARGUMENT;
    miss.options.outcome = CANON_OUTCOME_NONE;
    canon_status status =
        thread ? resolve(cache, thread, &miss) : error_from_status(miss.options.error, CANON_NO_MEMORY);
    *call->out_ref = miss.ref;
    if (call->out_claim)
        *call->out_claim = (canon_claim *)(void *)miss.claim;
    if (call->lookup)
        call->lookup->outcome = miss.options.outcome;
    return status;
}

static NO_INLINE canon_status refuse(canon_lookup *lookup, canon_ref **out_ref)
{
    if (out_ref)
        *out_ref = NULL;
    if (!lookup || lookup->size < offsetof(canon_lookup, owner))
        return CANON_INVALID_ARGUMENT;
    lookup->outcome = CANON_OUTCOME_NONE;
    return FAIL(lookup->error, CANON_INVALID_ARGUMENT, 0, "a required argument is NULL");
}

static ALWAYS_INLINE bool can_answer(const canon_cache *cache, const canon_key *key,
                                     const canon_lookup *lookup, canon_ref **out_ref)
{
    return LIKELY(cache && key && out_ref && (!lookup || lookup->size >= offsetof(canon_lookup, owner)));
}

static ALWAYS_INLINE canon_status look_up(canon_cache *cache, const canon_key *key, struct call call)
{
    if (!can_answer(cache, key, call.lookup, call.out_ref))
        return refuse(call.lookup, call.out_ref);
    struct key_request request;
    key_read(key, &request);
    canon_ref *ref = request.hash && !key->interned ? try_hit_by_transcript(cache, &request) : NULL;
    if (LIKELY(ref))
        return report_hit(ref, call.lookup, call.out_ref);
    return look_up_fully(cache, &request,
                         &(struct call){call.build, call.user, call.lookup, call.out_ref, call.out_claim});
}

/* Each kind of key has a function of its own, so that an interned one pays for no transcript on the stack. */
static NO_INLINE canon_status get_or_build(canon_cache *cache, const canon_key *key, canon_builder build,
                                           void *user, canon_lookup *lookup, canon_ref **out_ref)
{
    if (UNLIKELY(!build))
        return refuse(lookup, out_ref);
    return look_up(cache, key, (struct call){build, user, lookup, out_ref, NULL});
}

static NO_INLINE canon_status get_or_build_interned(canon_cache *cache, const canon_key *key,
                                                    canon_builder build, void *user, canon_lookup *lookup,
                                                    canon_ref **out_ref)
{
    bool is_usual = build && can_answer(cache, key, lookup, out_ref) && key_is_interned_alone(key);
    canon_ref *ref = LIKELY(is_usual) ? try_hit_by_handle(cache, key->interned) : NULL;
    return LIKELY(ref) ? report_hit(ref, lookup, out_ref)
                       : get_or_build(cache, key, build, user, lookup, out_ref);
}

canon_status canon_cache_get_or_build(canon_cache *cache, const canon_key *key, canon_builder build,
                                      void *user, canon_lookup *lookup, canon_ref **out_ref)
{
    if (key && key->interned)
        return get_or_build_interned(cache, key, build, user, lookup, out_ref);
    return get_or_build(cache, key, build, user, lookup, out_ref);
}

canon_status canon_cache_get(canon_cache *cache, const canon_key *key, canon_ref **out_ref)
{
    canon_lookup lookup = {.size = sizeof lookup, .timeout_ns = CANON_NO_WAIT};
    return look_up(cache, key, (struct call){NULL, NULL, &lookup, out_ref, NULL});
}

canon_status canon_cache_wait(canon_cache *cache, const canon_key *key, canon_lookup *lookup,
                              canon_ref **out_ref)
{
    return look_up(cache, key, (struct call){NULL, NULL, lookup, out_ref, NULL});
}

canon_status canon_cache_claim(canon_cache *cache, const canon_key *key, canon_lookup *lookup,
                               canon_ref **out_ref, canon_claim **out_claim)
{
    if (UNLIKELY(!out_claim))
        return refuse(lookup, out_ref);
    *out_claim = NULL;
    return look_up(cache, key, (struct call){NULL, NULL, lookup, out_ref, out_claim});
}

canon_found canon_cache_get_or_build_bytes(canon_cache *cache, const void *data, size_t size,
                                           canon_builder build, void *user, canon_status *out_status)
{
    canon_ref *ref = NULL;
    canon_status status =
        canon_cache_get_or_build(cache, &(canon_key){.bytes = {data, size}}, build, user, NULL, &ref);
    if (out_status)
        *out_status = status;
    return (canon_found){ref ? canon_ref_value(ref) : NULL, ref};
}

canon_found canon_cache_get_bytes(canon_cache *cache, const void *data, size_t size, canon_status *out_status)
{
    canon_ref *ref = NULL;
    canon_status status = canon_cache_get(cache, &(canon_key){.bytes = {data, size}}, &ref);
    if (out_status)
        *out_status = status;
    return (canon_found){ref ? canon_ref_value(ref) : NULL, ref};
}
