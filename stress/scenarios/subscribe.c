/* An executor's misses: subscriptions, builds that fail or give up, expiry, and closing. Each round has a new
 * cache with room for everything, so that every build must have a reason.
 *
 * The oracles here are sequentially consistent, since they compare what was known before a call with what
 * the call found. */
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    SHARED_KEYS = 2, /* after which each worker has one of its own */
    MAX_STEPS = 64,
    MAX_BUILDS = 2 * MAX_STEPS * MAX_THREADS + 2,
    LONGEST_TTL = 4
};

/* What one build made, whether a value or a failure. Its number is the payload's content, or the code. */
static struct build {
    _Atomic uint64_t kept_until; /* the key is not built again before this time */
    _Atomic uint64_t gone_by;    /* no lookup begun at this time or later finds it */
    uint64_t ttl;
} builds[MAX_BUILDS];

/* One lookup. */
static struct ticket {
    unsigned key;
    uint64_t began;
    bool began_closed, subscribed, cancelled, gave_up;
    _Atomic bool cancelling;
    _Atomic unsigned callbacks, claims;
    struct build *built;
} tickets[MAX_THREADS][MAX_STEPS];

static struct {
    canon_cache *cache;
    unsigned closer; /* the worker that closes the cache, if there is such a one */
    canon_claim *outliving_claim;
    _Atomic bool closing, closed;
    _Atomic uint64_t builds, values, failures;
    _Atomic uint64_t latest[SHARED_KEYS + MAX_THREADS];
    _Atomic bool building[SHARED_KEYS + MAX_THREADS];
    _Atomic uint64_t events[CANON_EVENT_TOO_LARGE + 1];
} this_round, blank_round;

static _Atomic uint64_t now;

static uint64_t read_clock(void *user)
{
    (void)user;
    return now;
}

static void count_event(void *user, const canon_event *event)
{
    (void)user;
    CHECK(event->kind >= CANON_EVENT_MISS && event->kind < CANON_EVENT_TOO_LARGE);
    CHECK(request_read(event->key) < SHARED_KEYS + run.active);
    ADD(&this_round.events[event->kind], 1);
}

static void destroy_value(void *user, void *value, canon_cause cause)
{
    CHECK(cause != CANON_CAUSE_EXPIRED || now >= builds[payload_check(value)->content].kept_until);
    payload_destroy(user, value);
}

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    struct ticket *ticket = user;
    CHECK_EQUAL(request_read(key), ticket->key);
    CHECK(!atomic_exchange(&this_round.building[ticket->key], true));
    CHECK(now >= builds[this_round.latest[ticket->key]].kept_until);
    uint64_t number = ++this_round.builds;
    linger();
    ticket->gave_up = one_in(canon_claim_is_wanted(result->claim) ? 3 : 6);
    canon_status status = ticket->gave_up ? CANON_CANCELLED : one_in(3) ? CANON_BUILD_FAILED : CANON_OK;
    struct build *made = ticket->built = &builds[number];
    made->ttl = ticket->gave_up ? 0 : random_below(LONGEST_TTL + 1);
    if (status == CANON_OK) {
        made->ttl = made->ttl ? made->ttl : CANON_UNLIMITED;
        result->value = payload_make(ticket->key, number);
        result->ttl_ns = made->ttl;
        this_round.values++;
    } else {
        error->code = (int)number;
        result->failure_ttl_ns = made->ttl;
        this_round.failures += !ticket->gave_up;
    }
    made->kept_until = made->ttl == CANON_UNLIMITED ? UINT64_MAX : now + made->ttl;
    made->gone_by = UINT64_MAX;
    this_round.latest[ticket->key] = number;
    this_round.building[ticket->key] = false;
    return status;
}

/* The cache read the clock at some moment between the builder and this. */
static void note_expiry(const struct ticket *ticket)
{
    if (ticket->built && ticket->built->ttl != CANON_UNLIMITED)
        ticket->built->gone_by = now + (ticket->built->ttl ? ticket->built->ttl : 1);
}

static void end_claim(struct ticket *ticket, canon_claim *claim)
{
    canon_result result = {.size = sizeof result, .claim = claim};
    canon_error error = {0};
    ticket->claims++;
    canon_status status = build(ticket, canon_claim_key(claim), &result, &error);
    if (status == CANON_OK)
        CHECK_EQUAL(canon_claim_fulfil(claim, &result, NULL), CANON_OK);
    else if (status == CANON_CANCELLED)
        canon_claim_abandon(claim);
    else
        canon_claim_fail_for(claim, status, &error, result.failure_ttl_ns);
    note_expiry(ticket);
}

/* As for a kernel that failed at launch. A successor that this dropped would be built again too early. */
static void condemn(canon_ref *ref)
{
    struct build *condemned = &builds[payload_content(ref)];
    condemned->kept_until = 0;
    linger();
    EXPECT_OK(canon_cache_invalidate_value(this_round.cache, ref));
    condemned->gone_by = ++now;
}

static void take_answer(struct ticket *ticket, canon_status status, canon_ref *ref, canon_claim *claim,
                        const canon_error *error)
{
    CHECK(status == CANON_CLOSED ? this_round.closing : !ticket->began_closed);
    CHECK_EQUAL((ref != NULL) + (claim != NULL), status == CANON_OK);
    if (claim) {
        end_claim(ticket, claim);
    } else if (ref) {
        bool is_fresh = ticket->began < builds[payload_hold(ref, ticket->key)->content].gone_by;
        CHECK(is_fresh);
        if (one_in(3))
            condemn(ref);
        payload_release(ref);
    } else if (status == CANON_BUILD_FAILED) {
        CHECK(error->code > 0 && ticket->began < builds[error->code].gone_by);
    } else if (status != CANON_CLOSED) {
        CHECK_EQUAL(status, CANON_CANCELLED);
        CHECK(ticket->gave_up || ticket->cancelling);
    }
}

static void call_back(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                      const canon_error *error)
{
    struct ticket *ticket = user;
    unsigned earlier_callbacks = ticket->callbacks++;
    CHECK_EQUAL(earlier_callbacks, 0);
    take_answer(ticket, status, ref, claim, error);
}

/* Returns the claim, if it got that at once. */
static canon_claim *subscribe_to(struct ticket *ticket, canon_subscription **out_subscription)
{
    struct request request;
    canon_error error = {0};
    canon_lookup lookup = {.size = sizeof lookup, .error = &error};
    canon_ref *ref = NULL;
    canon_claim *claim = NULL;
    canon_status status =
        operation(canon_cache_subscribe(this_round.cache, request_write(&request, ticket->key), call_back,
                                        ticket, &lookup, &ref, &claim, out_subscription));
    ticket->subscribed = status == CANON_OK && !ref && !claim;
    CHECK(status == CANON_CLOSED || !ticket->began_closed);
    if (!ticket->subscribed && !claim)
        take_answer(ticket, status, ref, NULL, &error);
    return claim;
}

static void cancel(struct ticket *ticket, canon_subscription *subscription)
{
    ticket->cancelling = true;
    ticket->cancelled = canon_subscription_cancel(subscription);
}

static void ask_without_blocking(struct ticket *ticket)
{
    canon_subscription *subscription = NULL;
    canon_claim *claim = subscribe_to(ticket, one_in(2) ? &subscription : NULL);
    linger();
    if (claim)
        end_claim(ticket, claim);
    if (subscription)
        cancel(ticket, subscription);
}

static void ask_and_wait(struct ticket *ticket)
{
    struct request request;
    canon_error error = {0};
    canon_lookup lookup = {.size = sizeof lookup, .error = &error};
    canon_ref *ref = NULL;
    canon_status status = operation(canon_cache_get_or_build(
        this_round.cache, request_write(&request, ticket->key), build, ticket, &lookup, &ref));
    note_expiry(ticket);
    take_answer(ticket, status, ref, NULL, &error);
}

/* NULL if the key has a value, a failure or a build, or the cache is closed. */
static canon_claim *try_to_claim(unsigned key)
{
    struct request request;
    canon_lookup lookup = {.size = sizeof lookup, .timeout_ns = CANON_NO_WAIT};
    canon_ref *ref = NULL;
    canon_claim *claim = NULL;
    operation(canon_cache_claim(this_round.cache, request_write(&request, key), &lookup, &ref, &claim));
    canon_ref_release(ref);
    this_round.builds += claim != NULL;
    return claim;
}

/* No other worker asks for this key, so only a close can change the answers. */
static void hand_over_own_claim(struct ticket *ticket)
{
    ticket->key = SHARED_KEYS + self->index;
    canon_claim *claim = try_to_claim(ticket->key);
    if (!claim)
        return;
    canon_subscription *subscription = NULL;
    CHECK(!canon_claim_is_wanted(claim));
    CHECK(!subscribe_to(ticket, &subscription));
    CHECK(canon_claim_is_wanted(claim) || this_round.closing);
    bool cancels = one_in(2);
    if (cancels) {
        cancel(ticket, subscription);
        CHECK(!canon_claim_is_wanted(claim) && (ticket->cancelled || this_round.closing));
    }
    canon_claim_abandon(claim);
    CHECK(ticket->claims == !cancels || this_round.closing);
    if (!cancels)
        cancel(ticket, subscription);
}

/* The claim outlives the round, so only the close can release those who wait for it. */
static void close_during_a_build(void)
{
    now += LONGEST_TTL;
    this_round.outliving_claim = try_to_claim(random_below(SHARED_KEYS));
    for (unsigned i = 0; i < sized(512, 16); i++)
        linger();
    this_round.closing = true;
    EXPECT_OK(canon_cache_close(this_round.cache));
    this_round.closed = true;
}

static void open_round(void)
{
    canon_cache_options options = {
        .size = sizeof options, .destroy = destroy_value, .watch = count_event, .clock = read_clock};
    this_round = blank_round;
    this_round.closer = random_below(2 * run.active);
    EXPECT_OK(canon_cache_create(run.context, &options, &this_round.cache));
}

static unsigned step_count(void)
{
    return sized(MAX_STEPS, 24);
}

static void settle_round(void)
{
    uint64_t subscriptions = 0;
    for (unsigned i = 0; i < run.active * step_count(); i++) {
        const struct ticket *ticket = &tickets[i / step_count()][i % step_count()];
        CHECK_EQUAL(ticket->callbacks + ticket->cancelled, ticket->subscribed);
        subscriptions += ticket->subscribed;
    }
    canon_claim_abandon(this_round.outliving_claim);
    canon_cache_stats stats = kernels_stats(this_round.cache);
    CHECK_EQUAL(stats.builds, this_round.values);
    CHECK_EQUAL(stats.failures, this_round.failures);
    CHECK(stats.waits >= subscriptions && !(this_round.closed && stats.entries));
    EXPECT_OK(canon_cache_destroy(this_round.cache));

    const _Atomic uint64_t *events = this_round.events;
    CHECK(events[CANON_EVENT_MISS] >= this_round.builds);
    CHECK_EQUAL(events[CANON_EVENT_BUILD_BEGUN], this_round.builds);
    CHECK_EQUAL(events[CANON_EVENT_BUILD_ENDED], this_round.builds - this_round.failures);
    CHECK_EQUAL(events[CANON_EVENT_FAILURE], this_round.failures);
    CHECK_EQUAL(events[CANON_EVENT_WAIT], stats.waits);
    CHECK_EQUAL(events[CANON_EVENT_DROPPED], this_round.values);
}

static void play_a_round(void)
{
    meet(open_round);
    unsigned closing_step = self->index == this_round.closer ? random_below(step_count()) : MAX_STEPS;
    for (unsigned step = 0; step < step_count(); step++) {
        if (step == closing_step)
            close_during_a_build();
        now += one_in(2);
        struct ticket *ticket = &tickets[self->index][step];
        *ticket = (struct ticket){
            .key = random_below(SHARED_KEYS), .began = now, .began_closed = this_round.closed};
        if (one_in(8))
            hand_over_own_claim(ticket);
        else if (one_in(3))
            ask_and_wait(ticket);
        else
            ask_without_blocking(ticket);
    }
    meet(settle_round);
}

const struct scenario subscribe = {
    .name = "subscribe",
    .summary = "subscriptions, cancelling, remembered failures, expiry and closing: one answer, never stale",
    .step = play_a_round,
    .lockstep = true,
};
