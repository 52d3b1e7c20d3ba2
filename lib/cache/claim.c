/* The life of a claim. A build, a host's claim and a put all begin and end here. */
#include "base/status.h"
#include "cache/shortcut.h"
#include "key/key.h"

/* Larger declarations count as this, so that no sum of them overflows in practice. */
#define LARGEST_VALUE (UINT64_C(1) << 52)

static bool is_live_for_key(struct link *link, const void *key)
{
    const struct entry *entry = entry_of(link);
    return entry_state(entry) != ENTRY_GONE && bytes_equal(entry_key(entry), *(const canon_bytes *)key);
}

canon_status claim_begin(canon_cache *cache, struct thread *thread, const struct claim_request *request,
                         struct entry **out_entry)
{
    canon_bytes transcript = request->transcript;
    struct entry *entry =
        heap_alloc(&cache->context->heap, sizeof *entry + transcript.size + request->key.size);
    if (!entry)
        return CANON_NO_MEMORY;
    *entry = (struct entry){.cache = cache,
                            .builder = request->builder,
                            .claimed_ns = request->overtake ? 0 : os_now_ns(),
                            .generation = fork_generation,
                            .cause = CANON_CAUSE_INVALIDATED, /* stands if a fork() disowns it */
                            .link.hash = request->hash,
                            .object.pins = 1,
                            .key_size = (uint32_t)request->key.size,
                            .transcript_size = (uint16_t)transcript.size};
    memcpy(entry->data, transcript.data, transcript.size);
    memcpy(entry->data + transcript.size, request->key.data, request->key.size);

    /* Counted before it can be seen: pairs with drop_selected(), which looks for builds only if there are
     * any. */
    atomic_fetch_add(&cache->claims, 1);
    section_begin(thread);
    struct link *link = set_add(&cache->entries, thread, &entry->link,
                                request->overtake ? NULL : is_live_for_key, &request->key);
    section_end(thread);
    if (link != &entry->link) {
        heap_free(&cache->context->heap, entry, entry_allocation(entry));
        atomic_fetch_sub(&cache->claims, 1);
        return link ? CANON_EXISTS : CANON_NO_MEMORY;
    }
    PAUSE(cache_claimed);
    *out_entry = entry;
    return CANON_OK;
}

/* Clears the shortcut to the value that `entry` replaces, or a lookup could see that one after another has
 * seen the new. Returns what it frees of the room that eviction cannot. */
static struct amount prepare_to_replace(struct thread *thread, const struct entry *entry)
{
    struct amount freed = {0, 0};
    section_begin(thread);
    for (struct link *link = link_next(&entry->link); link; link = link_next(link)) {
        struct entry *older = entry_of(link);
        if (!entry_is_ready(older) || !bytes_equal(entry_key(older), entry_key(entry)))
            continue;
        shortcut_clear(older);
        if (older->queue == QUEUE_EXEMPT)
            freed = (struct amount){1, older->bytes};
    }
    section_end(thread);
    return freed;
}

/* Older entries for the key go only after this one is READY, so that a replaced key never misses. */
static bool admit(canon_cache *cache, struct thread *thread, struct entry *entry, const canon_result *result)
{
    struct amount freed = link_next(&entry->link) ? prepare_to_replace(thread, entry) : (struct amount){0, 0};
    bool keep = result->keep == CANON_KEEP_ALWAYS ||
                (result->keep == CANON_KEEP_EVICTABLE && policy_can_fit(&cache->policy, entry->bytes, freed));
    if (keep)
        entry_set_state(entry, ENTRY_READY);
    PAUSE(cache_locked_admitting);
    if (link_next(&entry->link)) {
        section_begin(thread);
        cache_drop_key(cache, link_next(&entry->link), entry_key(entry), CANON_CAUSE_REPLACED);
        section_end(thread);
    }
    if (keep) {
        cache_make_room(cache, (struct amount){1, entry->bytes});
        policy_add(&cache->policy, entry, result);
    } else {
        entry->cause = CANON_CAUSE_NOT_KEPT;
        ghosts_add(&cache->policy.ghosts, entry->link.hash, CANON_CAUSE_NOT_KEPT, false);
    }
    return keep;
}

/* `result` is for VERDICT_VALUE alone, and only that needs a `thread`. */
static void claim_end(struct entry *entry, struct thread *thread, enum verdict verdict,
                      const canon_result *result, canon_ref **out_ref)
{
    canon_cache *cache = entry->cache;
    bool was_a_build = entry->claimed_ns != 0 && verdict != VERDICT_START_AGAIN;
    uint64_t elapsed_ns = was_a_build ? os_now_ns() - entry->claimed_ns : 0;
    canon_bytes name = key_encoded_name(entry_key(entry));
    uint64_t name_hash = hash_bytes(name);
    if (result) {
        entry->object.value = result->value;
        entry->bytes =
            (result->bytes < LARGEST_VALUE ? result->bytes : LARGEST_VALUE) + entry_allocation(entry);
    }

    cache_lock(cache);
    if (was_a_build) {
        ++*(result ? &cache->builds : &cache->failures);
        cache->build_ns += elapsed_ns;
        names_count(&cache->names, name, name_hash);
    }
    if (!result || entry_state(entry) != ENTRY_BUILDING || !admit(cache, thread, entry, result)) {
        entry_set_state(entry, ENTRY_GONE);
        cache_discard(cache, entry);
    }
    entry_give_verdict(entry, verdict);
    cache_unlock(cache, thread);

    if (out_ref)
        *out_ref = ref_from_pin(&entry->object);
    else
        object_unpin(&entry->object);
    if (thread)
        cache_collect(cache, thread);
    /* Pairs with the load in canon_cache_destroy(), which may free the cache from here on. */
    atomic_fetch_sub(&cache->claims, 1);
}

static void claim_fail(struct entry *entry, canon_status status, const canon_error *error)
{
    entry->failure = status;
    /* Without memory for the detail, the waiters still get the status. */
    entry->failure_detail = error ? heap_alloc(&entry->cache->context->heap, sizeof *error) : NULL;
    if (entry->failure_detail) {
        *entry->failure_detail = *error;
        entry->failure_detail->message[sizeof error->message - 1] = '\0';
    }
    claim_end(entry, thread_self(), VERDICT_FAILURE, NULL, NULL);
}

canon_status claim_build(struct entry *entry, const canon_key *key, canon_builder build, void *user,
                         canon_error *error, canon_ref **out_ref)
{
    canon_key *spelled_out = NULL;
    canon_status status =
        key->interned ? key_decode(entry->cache->context, entry_key(entry), &spelled_out) : CANON_OK;
    if (status != CANON_OK) {
        claim_end(entry, entry->builder, VERDICT_START_AGAIN, NULL, NULL);
        return error_from_status(error, status);
    }

    canon_result result = {.size = sizeof result};
    canon_error detail;
    detail.offset = 0;
    detail.code = 0;
    detail.message[0] = '\0';
    status = build(user, spelled_out ? spelled_out : key, &result, &detail);
    canon_key_free(spelled_out);
    if (status == CANON_OK) {
        claim_end(entry, entry->builder, VERDICT_VALUE, &result, out_ref);
        return CANON_OK;
    }

    canon_error told;
    error_format(&told, detail.offset, "%.*s", (int)sizeof detail.message - 1,
                 detail.message[0] ? detail.message : canon_status_text(status));
    told.code = detail.code;
    if (error)
        *error = told;
    claim_fail(entry, status, &told);
    return status;
}

static struct entry *entry_of_claim(canon_claim *claim)
{
    return (struct entry *)(void *)claim;
}

static bool read_result(canon_result *ours, const canon_result *theirs)
{
    return theirs && sized_read(ours, sizeof *ours, theirs) && (unsigned)ours->keep <= CANON_KEEP_ALWAYS;
}

canon_status canon_claim_fulfil(canon_claim *claim, const canon_result *result, canon_ref **out_ref)
{
    canon_result given;
    if (out_ref)
        *out_ref = NULL;
    if (!claim || !read_result(&given, result))
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;
    claim_end(entry_of_claim(claim), thread, VERDICT_VALUE, &given, out_ref);
    return CANON_OK;
}

void canon_claim_fail(canon_claim *claim, canon_status status, const canon_error *error)
{
    if (claim)
        claim_fail(entry_of_claim(claim), status == CANON_OK ? CANON_BUILD_FAILED : status, error);
}

void canon_claim_abandon(canon_claim *claim)
{
    if (claim)
        claim_end(entry_of_claim(claim), thread_self(), VERDICT_START_AGAIN, NULL, NULL);
}

canon_status canon_cache_put(canon_cache *cache, const canon_key *key, const canon_result *result,
                             canon_ref **out_ref)
{
    canon_result given;
    if (out_ref)
        *out_ref = NULL;
    if (!cache || !key || !read_result(&given, result))
        return CANON_INVALID_ARGUMENT;
    struct thread *thread = thread_self();
    if (!thread)
        return CANON_NO_MEMORY;

    struct key_encoding encoding;
    struct entry *entry = NULL;
    canon_status status = key_encode(cache->context, key, &encoding, NULL);
    if (status == CANON_OK) {
        struct key_request read;
        key_read(key, &read);
        struct claim_request request = {encoding.bytes, key_request_hint(&read), read.hash, NULL, true};
        status = claim_begin(cache, thread, &request, &entry);
    }
    key_encoding_free(cache->context, &encoding);
    if (status == CANON_OK)
        claim_end(entry, thread, VERDICT_VALUE, &given, out_ref);
    return status;
}
