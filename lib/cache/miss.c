#include "cache/miss.h"

#include "base/status.h"
#include "cache/claim.h"
#include "cache/contents.h"
#include "cache/event.h"
#include "cache/reclaim.h"

enum finding {
    FOUND_NOTHING,
    FOUND_BUILD,
    FOUND_OWN_CANCELLATION,
    FOUND_VALUE, /* this and the next come with a reference */
    FOUND_FAILURE
};

/* One call's way through the loop in resolve(). */
struct progress {
    const struct stored_key *stored;
    struct thread *thread;
    bool has_missed;
    uint64_t waiting_since_ns; /* 0 until the first wait */
    bool builds;
    canon_claim build;
};

enum departure cache_recall(canon_cache *cache, uint64_t hash)
{
    struct locked locked = lock_key(cache, hash);
    const struct ghost *ghost = ghosts_find(&shard_of(&locked, hash)->policy.ghosts, hash);
    enum departure departure = ghost ? (enum departure)ghost->departure : DEPARTURE_NONE;
    unlock(&locked);
    return departure;
}

canon_miss reason_for(enum departure departure)
{
    static const canon_miss reasons[] = {
        [DEPARTURE_NONE] = CANON_MISS_NEVER_SEEN,    [DEPARTURE_ON_PROBATION] = CANON_MISS_EVICTED,
        [DEPARTURE_EVICTED] = CANON_MISS_EVICTED,    [DEPARTURE_INVALIDATED] = CANON_MISS_INVALIDATED,
        [DEPARTURE_EXPIRED] = CANON_MISS_EXPIRED,    [DEPARTURE_NOT_KEPT] = CANON_MISS_NOT_KEPT,
        [DEPARTURE_TOO_LARGE] = CANON_MISS_NOT_KEPT, [DEPARTURE_BUILD_FAILED] = CANON_MISS_NOT_KEPT};
    return reasons[departure];
}

static enum finding examine(struct locked *locked, struct entry *entry, struct waiter *waiter,
                            canon_ref **out_ref)
{
    if (entry_state(entry) == ENTRY_BUILDING) {
        if (waiter && waiter->cancelled)
            return FOUND_OWN_CANCELLATION;
        if (waiter)
            waiter_join(waiter, entry->claim);
        return FOUND_BUILD;
    }
    bool is_evicted = entry_state(entry) == ENTRY_EVICTED;
    *out_ref = is_evicted ? cache_take_back(locked, entry) : ref_by_count(&entry->object);
    if (!*out_ref) {
        entry_set_state(entry, ENTRY_GONE);
        return FOUND_NOTHING;
    }
    entry_mark_hit(entry);
    return entry->is_failure ? FOUND_FAILURE : FOUND_VALUE;
}

/* Without the lock, a lookup could see a replacement before it is ready, and then its forerunner GONE. So
 * only an empty chain settles the matter without it. If the key is being built, `waiter` joins that. */
static enum finding look(struct miss *miss, const struct progress *progress, struct waiter *waiter)
{
    canon_cache *cache = miss->cache;
    section_begin(progress->thread);
    bool has_chain = set_chain(&cache->entries, progress->stored->hash);
    section_end(progress->thread);
    if (!has_chain)
        return FOUND_NOTHING;

    struct locked locked = lock_key(cache, progress->stored->hash);
    struct entry *entry = cache_find(&locked, progress->thread, progress->stored);
    if (entry && entry_state(entry) == ENTRY_EVICTED && !locked_can_decide(&locked, amount_of(entry))) {
        widen(&locked);
        entry = cache_find(&locked, progress->thread, progress->stored);
    }
    enum finding finding = entry ? examine(&locked, entry, waiter, &miss->ref) : FOUND_NOTHING;
    unlock(&locked);
    if (finding < FOUND_VALUE || !entry_has_expired(cache, entry))
        return finding;

    locked = lock_key(cache, progress->stored->hash);
    cache_drop(&locked, entry, CANON_CAUSE_EXPIRED);
    canon_ref_release(miss->ref);
    miss->ref = NULL;
    unlock(&locked);
    return FOUND_NOTHING;
}

static void report_miss(const struct miss *miss, struct progress *progress, enum finding finding)
{
    if (!progress->has_missed && !miss->is_counted)
        REPORT(miss->cache, .kind = CANON_EVENT_MISS, .key = miss->key,
               .reason = finding == FOUND_BUILD ? CANON_MISS_BUILDING
                         : finding == FOUND_FAILURE
                             ? CANON_MISS_FAILED
                             : reason_for(cache_recall(miss->cache, progress->stored->hash)));
    progress->has_missed = true;
}

static canon_status share_failure(struct miss *miss)
{
    const struct failure *failure = canon_ref_value(miss->ref);
    canon_status status = failure->status;
    if (miss->options.error)
        *miss->options.error = failure->error;
    canon_ref_release(miss->ref);
    miss->ref = NULL;
    return status;
}

/* For a waiter that has joined a build. CANON_OK without a reference means: start again. */
static canon_status sleep_for_build(struct miss *miss, struct progress *progress, struct waiter *waiter)
{
    if (!progress->waiting_since_ns) {
        progress->waiting_since_ns = os_now_ns();
        atomic_fetch_add_explicit(&miss->cache->waits, 1, memory_order_relaxed);
    }
    miss->options.outcome = CANON_OUTCOME_WAITED;
    canon_status status = waiter_sleep(waiter, progress->thread,
                                       deadline_after(progress->waiting_since_ns, miss->options.timeout_ns));
    if (status != CANON_OK) {
        struct locked locked = lock_key(miss->cache, progress->stored->hash);
        bool was_told = !waiter_leave(waiter);
        unlock(&locked);
        if (!was_told)
            return error_from_status(miss->options.error, status);
    }
    miss->ref = waiter->ref;
    return atomic_load_explicit(&waiter->verdict, memory_order_relaxed) == VERDICT_ENDED ? waiter->status
                                                                                         : CANON_OK;
}

static uint64_t timeout_left(const struct miss *miss, const struct progress *progress)
{
    uint64_t timeout_ns = miss->options.timeout_ns ? miss->options.timeout_ns : CANON_UNLIMITED;
    if (timeout_ns >= CANON_NO_WAIT || !progress->waiting_since_ns)
        return timeout_ns;
    uint64_t waited_ns = os_now_ns() - progress->waiting_since_ns;
    return waited_ns < timeout_ns ? timeout_ns - waited_ns : 1;
}

/* CANON_EXISTS means that another thread was first. */
static canon_status claim_if_wanted(struct miss *miss, struct progress *progress)
{
    /* Before the claim, which a destructor could wait for; and before the build, which needs the memory. */
    if (cache_reclaim(miss->cache))
        miss->options.outcome = CANON_OUTCOME_WAITED; /* whatever it finds now, it was no hit */
    if (!miss->build && !miss->wants_claim)
        return CANON_NOT_FOUND;
    struct claim_request request = {miss->cache,      thread_now(),        miss->key,
                                    progress->stored, miss->options.owner, timeout_left(miss, progress)};
    if (!request.thread)
        return CANON_NO_MEMORY;
    canon_status status =
        miss->build ? claim_begin_build(&request, &progress->build) : claim_hand_out(&request, &miss->claim);
    progress->builds = status == CANON_OK && miss->build;
    if (status == CANON_OK)
        miss->options.outcome = CANON_OUTCOME_BUILT;
    return status;
}

static canon_status resolve(struct miss *miss, struct progress *progress)
{
    canon_error *error = miss->options.error;
    bool may_wait = miss->subscriber || miss->options.timeout_ns != CANON_NO_WAIT;
    for (;;) {
        progress->thread = thread_now();
        if (!progress->thread || atomic_load(&miss->cache->phase) == PHASE_CLOSED)
            return error_from_status(error, progress->thread ? CANON_CLOSED : CANON_NO_MEMORY);
        /* The miss is reported first, since a subscriber's callback may run as soon as it has joined. */
        struct waiter sleeper, *waiter = progress->has_missed && may_wait ? miss->subscriber : NULL;
        if (progress->has_missed && may_wait && !waiter) {
            sleeper = (struct waiter){.error = error};
            waiter = &sleeper;
        }
        enum finding finding = miss->was_absent ? FOUND_NOTHING : look(miss, progress, waiter);
        miss->was_absent = false;
        if (finding != FOUND_VALUE)
            report_miss(miss, progress, finding);
        if (finding >= FOUND_VALUE && miss->options.outcome == CANON_OUTCOME_NONE)
            miss->options.outcome = CANON_OUTCOME_HIT;

        canon_status status = CANON_OK;
        switch (finding) {
        case FOUND_VALUE:
            return CANON_OK;
        case FOUND_FAILURE:
            return share_failure(miss);
        case FOUND_OWN_CANCELLATION:
            return error_from_status(error, CANON_CANCELLED);
        case FOUND_NOTHING:
            status = claim_if_wanted(miss, progress);
            if (status != CANON_EXISTS)
                return error_from_status(error, status);
            break;
        case FOUND_BUILD:
            if (!may_wait) {
                cache_reclaim(miss->cache);
                return error_from_status(error, CANON_BUSY);
            }
            if (waiter == &sleeper)
                status = sleep_for_build(miss, progress, waiter);
            if (status != CANON_OK || miss->ref || (waiter && waiter == miss->subscriber))
                return status;
        }
    }
}

canon_status miss_by_stored_key(struct miss *miss, const struct stored_key *stored)
{
    canon_cache *cache = miss->cache;
    struct progress progress;
    progress.stored = stored;
    progress.has_missed = progress.builds = false;
    progress.waiting_since_ns = 0;
    canon_status status = resolve(miss, &progress);
    if (!miss->is_counted)
        counter_raise(&cache->counters, thread_now(),
                      miss->ref && miss->options.outcome == CANON_OUTCOME_HIT ? COUNT_HITS : COUNT_MISSES);
    if (progress.waiting_since_ns)
        event_waited(cache, miss->key, progress.waiting_since_ns, status);
    else if (status != CANON_OK && miss->options.outcome == CANON_OUTCOME_WAITED)
        miss->options.outcome = CANON_OUTCOME_NONE;
    if (progress.builds)
        status = claim_build(&progress.build, miss->build, miss->user, miss->options.error, &miss->ref);
    return status;
}

canon_status miss_by_key(struct miss *miss)
{
    canon_context *context = miss->cache->context;
    struct key_encoding encoding;
    canon_status status = key_encode(context, miss->key, &encoding, miss->options.error);
    if (status == CANON_OK) {
        struct key_request read;
        key_read(miss->key, &read);
        struct stored_key stored =
            stored_key_from_encoding(encoding.bytes, key_request_hint(&read), read.hash);
        status = miss_by_stored_key(miss, &stored);
    }
    key_encoding_free(context, &encoding);
    return status;
}
