#include "cache/claim.h"

#include "base/status.h"
#include "cache/contents.h"
#include "cache/event.h"
#include "cache/reclaim.h"

enum {
    ENOUGH_BUILDS = 4096,
    TRIVIAL_BUILD_NS = 1024
};

/* How a claim ends: with a value, with a failure, or given up with CANON_CANCELLED. */
struct ending {
    canon_status status;
    const canon_error *error;     /* unless it is a value */
    const canon_result *result;   /* the value, or the failure if that is to be remembered; else NULL */
    const struct stored_key *put; /* the key of a put, which replaces the older entries */
    canon_ref **out_ref;          /* may be NULL */
};

/* Gives the entry what the claim made. From here on its `claim` and `generation` are gone. */
static void fill_entry(struct entry *entry, const struct ending *ending, uint64_t bytes, uint64_t expires_ns)
{
    entry->bytes = bytes;
    if (!ending->result)
        return;
    entry->object.value = ending->result->value;
    entry->expires_ns = expires_ns;
    entry->is_failure = ending->status != CANON_OK;
    if (entry->owner)
        atomic_fetch_add(&entry->owner->values, 1);
}

/* For an entry that is still BUILDING. Returns why it does not enter, if it does not. */
static enum departure admit(struct locked *locked, struct entry *entry, const struct ending *ending)
{
    const canon_result *result = ending->result;
    if (!result || (entry->is_failure && !locked_can_fit(locked, amount_of(entry))))
        return ending->status == CANON_CANCELLED ? DEPARTURE_NONE : DEPARTURE_BUILD_FAILED;
    if (result->keep == CANON_KEEP_ALWAYS ||
        (result->keep == CANON_KEEP_EVICTABLE && locked_can_fit(locked, amount_of(entry)))) {
        if (result->cost)
            policy_weigh(&shard_of(locked, entry->link.hash)->policy, entry, result->cost);
        cache_admit(locked, entry, result->keep);
        return DEPARTURE_NONE;
    }
    uint64_t max_bytes = locked->cache->bound.bytes;
    return result->keep == CANON_KEEP_EVICTABLE && max_bytes && entry->bytes > max_bytes ? DEPARTURE_TOO_LARGE
                                                                                         : DEPARTURE_NOT_KEPT;
}

static void turn_away(struct locked *locked, struct entry *entry, const struct ending *ending,
                      enum departure departure)
{
    struct shard *shard = shard_of(locked, entry->link.hash);
    bool has_value = ending->status == CANON_OK;
    shard->totals.too_large += departure == DEPARTURE_TOO_LARGE;
    if (departure != DEPARTURE_NONE)
        ghosts_add(&shard->policy.ghosts, entry->link.hash, departure);
    entry->cause = CANON_CAUSE_NOT_KEPT;
    /* One that only lacks room is as good as evicted: it is not built again while it is held. */
    entry_set_state(entry,
                    has_value && ending->result->keep == CANON_KEEP_EVICTABLE ? ENTRY_EVICTED : ENTRY_GONE);
}

static uint64_t build_clock_ns(const canon_claim *claim)
{
    return claim->is_timed_by_ticks ? os_last_tick_ns() : os_now_ns();
}

/* Reading the exact clock twice is a tenth of a miss whose build is trivial. So where they all have been, and
 * nobody watches, builds are timed in the system's ticks. Most then count as nothing and a few as a whole
 * tick, which gives the same sum on average. The first shard's builds decide for all. */
static void count_build(canon_cache *cache, struct shard *shard, canon_status status, uint64_t duration_ns)
{
    struct totals *totals = &shard->totals;
    ++*(status == CANON_OK ? &totals->builds : &totals->failures);
    totals->build_ns += duration_ns;
    if (shard == cache->shards && !cache->options.watch)
        hint_set(&cache->builds_are_trivial,
                 totals->builds >= ENOUGH_BUILDS && totals->build_ns / TRIVIAL_BUILD_NS < totals->builds);
}

/* Returns the time that the build took. */
static uint64_t report_end(const canon_claim *claim, const struct ending *ending)
{
    canon_cache *cache = claim->cache;
    uint64_t now_ns = build_clock_ns(claim), duration_ns = now_ns - claim->began_ns;
    bool failed = ending->status != CANON_OK && ending->status != CANON_CANCELLED;
    REPORT(cache, .kind = failed ? CANON_EVENT_FAILURE : CANON_EVENT_BUILD_ENDED, .status = ending->status,
           .key = claim->key, .time_ns = now_ns, .duration_ns = duration_ns,
           .bytes = ending->status == CANON_OK ? ending->result->bytes : 0,
           .error = failed ? ending->error : NULL);
    return duration_ns;
}

static uint64_t expiry_of(canon_cache *cache, const canon_result *result)
{
    if (!result || !result->ttl_ns || result->ttl_ns == CANON_UNLIMITED)
        return 0;
    hint_set(&cache->has_expiry, true);
    return deadline_after(cache_now_ns(cache), result->ttl_ns);
}

/* All of the end that is made under the lock. Returns why the value was turned away, if it was. */
static enum departure settle(struct locked *locked, struct thread *thread, canon_claim *claim,
                             const struct ending *ending, uint64_t bytes, uint64_t expires_ns)
{
    canon_cache *cache = claim->cache;
    struct entry *entry = claim->entry;
    bool is_current = claim->generation == fork_generation();
    if (claim->reserved_bytes && is_current)
        cache->reserved_bytes -= claim->reserved_bytes;
    if (ending->result && !entry->owner)
        entry->owner = ending->result->owner;
    if (!is_current || claims_are_refused(cache, entry->owner))
        cache_drop(locked, entry, CANON_CAUSE_INVALIDATED);

    bool is_disowned = entry_state(entry) == ENTRY_GONE;
    if (ending->put && !is_disowned)
        cache_drop_key(locked, thread, ending->put, entry, CANON_CAUSE_REPLACED);
    fill_entry(entry, ending, bytes, expires_ns);
    enum departure departure = DEPARTURE_NONE;
    if (!is_disowned) {
        if (claim->waiters)
            waiters_tell(claim, ending->status == CANON_CANCELLED ? VERDICT_START_AGAIN : VERDICT_ENDED,
                         ending->status, ending->error, &locked->told);
        departure = admit(locked, entry, ending);
    }
    if (entry_state(entry) == ENTRY_BUILDING)
        turn_away(locked, entry, ending, departure);
    bool is_kept = state_is_queued(entry_state(entry));
    if (!is_kept) {
        shard_of(locked, entry->link.hash)->totals.drops[CANON_CAUSE_NOT_KEPT] += ending->status == CANON_OK;
        cache_discard(locked, entry);
    }
    /* A hazard is cheaper, but a count lets a value that is not kept be parked. */
    if (ending->out_ref && is_kept && thread)
        hazard_fill(thread, &entry->object);
    if (ending->out_ref)
        *ending->out_ref = is_kept && thread ? ref_from(&entry->object) : ref_by_count(&entry->object);
    if (claim->owner)
        atomic_fetch_sub(&claim->owner->claims, 1);
    return departure;
}

/* The caller then lets go of the cache with finish(). */
static void end_claim(canon_claim *claim, const struct ending *ending, uint64_t expires_ns)
{
    canon_cache *cache = claim->cache;
    const canon_result *result = ending->result;
    ASSERT(claim->self == claim && "a claim is ended twice");
    ASSERT(!result || owner_is_valid(cache, result->owner));
    IF_CHECKING(claim->self = NULL;)
    uint64_t duration_ns = claim->began_ns ? report_end(claim, ending) : 0;
    uint64_t hash = claim->entry->link.hash;
    uint64_t bytes = result ? least_of(result->bytes, LARGEST_VALUE) + entry_own_bytes(claim->entry) : 0;

    struct thread *thread = thread_now(); /* NULL only for a claim that was handed out */
    bool is_build = claim->began_ns && ending->status != CANON_CANCELLED;
    if (is_build && claim->key->name.size)
        names_count(&cache->names, cache_heap(cache), claim->key->name);
    else if (is_build)
        counter_raise(&cache->counters, thread, COUNT_UNNAMED_BUILDS);

    struct locked locked = lock_key(cache, hash);
    if (claim->reserved_bytes || (result && !locked_can_decide(&locked, (struct amount){1, bytes})))
        widen(&locked);
    if (is_build)
        count_build(cache, shard_of(&locked, hash), ending->status, duration_ns);
    enum departure departure = settle(&locked, thread, claim, ending, bytes, expires_ns);
    unlock_and_reclaim(&locked);
    if (result && departure == DEPARTURE_TOO_LARGE)
        REPORT(cache, .kind = CANON_EVENT_TOO_LARGE, .key = claim->key, .bytes = result->bytes);
}

static void finish(canon_cache *cache, canon_key *key_copy)
{
    if (key_copy)
        canon_key_free(key_copy);
    struct thread *thread = thread_now();
    if (thread)
        table_reclaim_if_due(&cache->entries.table, thread);
    counter_raise(&cache->counters, thread, COUNT_CLAIMS_ENDED);
}

static void end_with_value(canon_claim *claim, const canon_result *result, canon_ref **out_ref)
{
    end_claim(claim, &(struct ending){.result = result, .out_ref = out_ref}, expiry_of(claim->cache, result));
}

/* `error` is tidy. Without memory for the failure, it is not remembered. */
static void end_without_value(canon_claim *claim, canon_status status, const canon_error *error,
                              uint64_t ttl_ns, canon_owner *owner)
{
    if (claim->has_given_up)
        status = CANON_CANCELLED;
    struct failure *failure =
        ttl_ns && status != CANON_CANCELLED ? heap_alloc(cache_heap(claim->cache), sizeof *failure) : NULL;
    canon_result result = {.value = failure, .bytes = sizeof *failure, .ttl_ns = ttl_ns, .owner = owner};
    struct ending ending = {.status = status, .error = error, .result = failure ? &result : NULL};
    if (failure)
        *failure = (struct failure){status, *error};
    end_claim(claim, &ending, expiry_of(claim->cache, ending.result));
}

static bool is_live_for_key(struct link *link, const void *key)
{
    return entry_state(entry_of(link)) != ENTRY_GONE && entry_has_key(entry_of(link), key);
}

/* Entries that are GONE stay linked while they are held, and would make the key's chain ever longer. */
static struct link *link_entry(const struct claim_request *request, struct entry *entry, set_match *rival)
{
    struct set *entries = &request->cache->entries;
    section_begin(request->thread);
    struct link *link = set_add(entries, request->thread, &entry->link, rival, request->stored);
    for (struct link *older = link == &entry->link ? link_next(link) : NULL; older; older = link_next(older))
        if (entry_state(entry_of(older)) == ENTRY_GONE)
            set_remove(entries, request->thread, older);
    section_end(request->thread);
    return link;
}

/* `claim` has its key and builder. A NULL `rival` lets it go before any entry that the key has. */
static canon_status begin(const struct claim_request *request, canon_claim *claim, set_match *rival)
{
    canon_cache *cache = request->cache;
    struct entry *entry = entry_create(cache_heap(cache), request->stored);
    if (!entry)
        return CANON_NO_MEMORY;
    claim->cache = cache;
    claim->entry = entry;
    claim->timeout_ns = request->timeout_ns;
    claim->owner = entry->owner = request->owner;
    claim->generation = entry->generation = fork_generation();
    IF_CHECKING(claim->self = claim;)
    entry->claim = claim;
    struct link *link = link_entry(request, entry, rival);
    if (link != &entry->link) {
        entry_free(cache_heap(cache), entry);
        return link ? CANON_EXISTS : CANON_NO_MEMORY;
    }
    counter_raise(&cache->counters, request->thread, COUNT_CLAIMS_BEGUN);
    if (claim->owner)
        atomic_fetch_add(&claim->owner->claims, 1);
    PAUSE(cache_claimed);

    /* Pairs with drop_selected(), which sets the phase and then walks the table. Either that walk disowns
     * this claim, or the build starts after it, and so cannot use a value that it was about to drop. */
    if (UNLIKELY(atomic_load(&cache->phase) == PHASE_INVALIDATING)) {
        struct locked locked = lock_key(cache, request->stored->hash);
        unlock(&locked);
    }
    /* Pairs with canon_owner_unload() in the same way, through the owner's `claims`. */
    if (LIKELY(!claims_are_refused(cache, claim->owner)))
        return CANON_OK;
    end_claim(claim, &(struct ending){.status = CANON_CANCELLED}, 0);
    finish(cache, NULL);
    return CANON_CLOSED;
}

static canon_status begin_build(const struct claim_request *request, canon_claim *claim, bool copy_key)
{
    canon_status status =
        copy_key ? canon_key_copy(request->cache->context, request->key, &claim->key_copy, NULL) : CANON_OK;
    claim->key = copy_key ? claim->key_copy : request->key;
    if (status == CANON_OK)
        status = begin(request, claim, is_live_for_key);
    if (status != CANON_OK) {
        canon_key_free(claim->key_copy);
        return status;
    }
    claim->is_timed_by_ticks = hint_get(&claim->cache->builds_are_trivial);
    claim->began_ns = build_clock_ns(claim);
    REPORT(claim->cache, .kind = CANON_EVENT_BUILD_BEGUN, .key = claim->key, .time_ns = claim->began_ns);
    return CANON_OK;
}

canon_status claim_begin_build(const struct claim_request *request, canon_claim *out_claim)
{
    *out_claim = (canon_claim){.builder = request->thread};
    return begin_build(request, out_claim, request->key->interned);
}

canon_status claim_hand_out(const struct claim_request *request, canon_claim **out_claim)
{
    canon_claim *claim = heap_alloc(cache_heap(request->cache), sizeof *claim);
    if (!claim)
        return CANON_NO_MEMORY;
    *claim = (canon_claim){0};
    canon_status status = begin_build(request, claim, true);
    if (status == CANON_OK)
        *out_claim = claim;
    else
        heap_free(cache_heap(request->cache), claim, sizeof *claim);
    return status;
}

/* What waiters are told: terminated, and never empty. `given` may be NULL. */
static void tidy_error(canon_error *out_error, canon_status status, const canon_error *given)
{
    error_format(out_error, given ? given->offset : 0, "%.*s", (int)sizeof out_error->message - 1,
                 given && given->message[0] ? given->message : canon_status_text(status));
    out_error->code = given ? given->code : 0;
}

canon_status claim_build(canon_claim *claim, canon_builder build, void *user, canon_error *error,
                         canon_ref **out_ref)
{
    canon_result result = {.size = sizeof result, .claim = claim};
    canon_error detail;
    detail.offset = 0;
    detail.code = 0;
    detail.message[0] = '\0';
    ASSERT(!lock_any_is_held());
    canon_status status = build(user, claim->key, &result, &detail);
    if (LIKELY(status == CANON_OK)) {
        end_with_value(claim, &result, out_ref);
    } else {
        canon_error told;
        tidy_error(&told, status, &detail);
        if (error)
            *error = told;
        end_without_value(claim, status, &told, result.failure_ttl_ns, result.owner);
    }
    finish(claim->cache, claim->key_copy);
    return status;
}

static void free_handed_out(canon_claim *claim)
{
    canon_cache *cache = claim->cache;
    canon_key *key_copy = claim->key_copy;
    heap_free(cache_heap(cache), claim, sizeof *claim);
    finish(cache, key_copy);
}

#define ASSERT_HANDED_OUT(claim) \
    ASSERT((claim)->self == (claim) && !(claim)->builder && "a claim is ended twice, or by its builder")

static bool read_result(const canon_cache *cache, canon_result *ours, const canon_result *theirs)
{
    return theirs && sized_read(ours, sizeof *ours, theirs) && (unsigned)ours->keep <= CANON_KEEP_ALWAYS &&
           owner_is_valid(cache, ours->owner);
}

canon_status canon_claim_fulfil(canon_claim *claim, const canon_result *result, canon_ref **out_ref)
{
    canon_result given;
    if (out_ref)
        *out_ref = NULL;
    if (!claim)
        return CANON_INVALID_ARGUMENT;
    ASSERT_HANDED_OUT(claim);
    if (!read_result(claim->cache, &given, result))
        return CANON_INVALID_ARGUMENT;
    end_with_value(claim, &given, out_ref);
    free_handed_out(claim);
    return CANON_OK;
}

void canon_claim_fail_for(canon_claim *claim, canon_status status, const canon_error *error, uint64_t ttl_ns)
{
    if (!claim)
        return;
    ASSERT_HANDED_OUT(claim);
    canon_error told;
    status = status == CANON_OK ? CANON_BUILD_FAILED : status;
    tidy_error(&told, status, error);
    end_without_value(claim, status, &told, ttl_ns, NULL);
    free_handed_out(claim);
}

void canon_claim_fail(canon_claim *claim, canon_status status, const canon_error *error)
{
    canon_claim_fail_for(claim, status, error, 0);
}

void canon_claim_abandon(canon_claim *claim)
{
    canon_claim_fail_for(claim, CANON_CANCELLED, NULL, 0);
}

const canon_key *canon_claim_key(const canon_claim *claim)
{
    return claim->key;
}

bool canon_claim_is_wanted(const canon_claim *claim)
{
    struct locked locked = lock_key(claim->cache, claim->entry->link.hash);
    bool wanted = claim->waiters && claim->generation == fork_generation();
    unlock(&locked);
    return wanted;
}

uint64_t canon_claim_timeout(const canon_claim *claim)
{
    return claim->timeout_ns;
}

void canon_claim_give_up(canon_claim *claim)
{
    claim->has_given_up = true;
}

bool canon_claim_is_disowned(const canon_claim *claim)
{
    return claim->generation != fork_generation() || entry_state(claim->entry) == ENTRY_GONE;
}

canon_status canon_cache_put(canon_cache *cache, const canon_key *key, const canon_result *result,
                             canon_ref **out_ref)
{
    canon_result given;
    if (out_ref)
        *out_ref = NULL;
    if (!cache || !key || !read_result(cache, &given, result))
        return CANON_INVALID_ARGUMENT;
    uint64_t expires_ns = expiry_of(cache, &given);
    if (!thread_now())
        return CANON_NO_MEMORY;

    struct key_encoding encoding;
    canon_status status = key_encode(cache->context, key, &encoding, NULL);
    if (status == CANON_OK && !claims_are_refused(cache, given.owner))
        tiers_tell(&cache->tiers, CANON_FORGET_REPLACED, key);
    struct thread *thread = thread_now(); /* a tier may have moved a fiber to another */
    if (!thread)
        status = CANON_NO_MEMORY;
    if (status == CANON_OK) {
        struct key_request read;
        key_read(key, &read);
        struct stored_key stored =
            stored_key_from_encoding(encoding.bytes, key_request_hint(&read), read.hash);
        canon_claim claim = {.key = key};
        struct claim_request request = {cache, thread, key, &stored, given.owner, CANON_UNLIMITED};
        status = begin(&request, &claim, NULL);
        if (status == CANON_OK)
            end_claim(&claim, &(struct ending){.result = &given, .put = &stored, .out_ref = out_ref},
                      expires_ns);
    }
    key_encoding_free(cache->context, &encoding);
    if (status == CANON_OK)
        finish(cache, NULL);
    return status;
}
