/* The end of a cache. In each round the workers gather references, claims and subscriptions in the names of
 * their owners. Then they let go of all that, while one of them releases the cache or tries to destroy it. It
 * must be freed once, and after everything else.
 *
 * The oracles are sequentially consistent, since they compare what was known before a call with what the call
 * found. */
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    KEYS = 6,
    PATIENCE_NS = 20000,
    MOST_HOLDINGS = 12 /* more than a thread has hazards */
};

/* One for each worker. A payload's content is the index of its tenant. */
static struct tenant {
    canon_owner *owner;
    _Atomic int callbacks_due; /* destructors and subscribers */
    _Atomic bool unloading, unloaded;
} tenants[MAX_THREADS];

/* At most one of the three is set. */
struct holding {
    canon_ref *ref;
    canon_claim *claim;
    canon_subscription *subscription;
};

static canon_cache *cache;
static unsigned closer;
static bool releases; /* or else the closer destroys */
static _Atomic bool closing, may_release;
static _Atomic unsigned holdings, times_freed;

static void release_cache_once(void)
{
    if (!atomic_exchange(&may_release, false))
        return;
    closing = true;
    canon_cache_release(cache);
}

/* A callback may have the last handle, as a value in C++ may. */
static void end_callback(struct tenant *tenant)
{
    linger();
    if (one_in(16))
        release_cache_once();
    CHECK_EQUAL(times_freed, 0);
    tenant->callbacks_due--;
}

static void destroy_payload(void *payload)
{
    struct tenant *tenant = &tenants[payload_check(payload)->content];
    canon_ref *part = payload_check(payload)->part;
    payload_check(payload)->part = NULL;
    payload_destroy(NULL, payload);
    canon_ref_release(part);
    end_callback(tenant);
}

static void destroy_value(void *user, void *value, canon_cause cause)
{
    (void)user;
    (void)cause;
    destroy_payload(value);
}

static void note_freed(void *user)
{
    (void)user;
    CHECK_EQUAL(holdings, 0);
    times_freed++;
}

/* Odd keys have attrs and a token, and even ones only bytes. */
static const canon_key *write_key(struct request *request, uint64_t number)
{
    if (number % 2)
        return request_write(request, number);
    request->key = (canon_key){.bytes = name_write(&request->name, number)};
    return &request->key;
}

static struct payload *make_payload(struct tenant *tenant, const canon_key *key)
{
    tenant->callbacks_due++;
    return payload_make(key->attr_count ? request_read(key) : name_read(key->bytes),
                        (uint64_t)(tenant - tenants));
}

/* The value may keep `part`, which is otherwise released. A refresh names its owner in its result. */
static void end_claim(struct tenant *tenant, canon_claim *claim, canon_ref *part)
{
    bool is_refresh = canon_claim_is_refresh(claim);
    if (one_in(4) || (is_refresh && (!tenant->owner || one_in(4)))) {
        canon_claim_abandon(claim);
        canon_ref_release(part);
        return;
    }
    struct payload *payload = make_payload(tenant, canon_claim_key(claim));
    payload->part = part;
    canon_result result = {
        .size = sizeof result, .value = payload, .owner = is_refresh ? tenant->owner : NULL};
    canon_ref *ref = NULL;
    if (one_in(4))
        result.keeper = (canon_payload){payload, destroy_payload};
    if (!is_refresh && one_in(4))
        canon_claim_fail_with(claim, CANON_BUILD_FAILED, NULL, one_in(2) ? CANON_UNLIMITED : 0,
                              (canon_payload){payload, destroy_payload});
    else
        EXPECT_OK(canon_claim_fulfil(claim, &result, one_in(2) ? &ref : NULL));
    canon_ref_release(ref);
}

static void call_back(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                      const canon_error *error)
{
    struct tenant *tenant = user;
    (void)error;
    CHECK(status == CANON_OK || status == CANON_BUILD_FAILED ||
          (status == CANON_CLOSED && (closing || tenant->unloading)));
    if (ref)
        payload_check(canon_ref_value(ref));
    if (claim)
        end_claim(tenant, claim, NULL);
    canon_ref_release(ref);
    end_callback(tenant);
}

static struct holding subscribe_to(struct tenant *tenant, unsigned number)
{
    struct request request;
    struct holding holding = {0};
    canon_lookup lookup = {.size = sizeof lookup, .owner = tenant->owner, .wants_payload = true};
    tenant->callbacks_due++;
    canon_status status = operation(canon_cache_subscribe(cache, write_key(&request, number), call_back,
                                                          tenant, &lookup, &holding.ref, &holding.claim,
                                                          one_in(2) ? &holding.subscription : NULL));
    CHECK(status == CANON_OK || status == CANON_BUILD_FAILED);
    if (status != CANON_OK || holding.ref || holding.claim)
        tenant->callbacks_due--;
    if (holding.ref)
        CHECK_EQUAL(payload_check(canon_ref_value(holding.ref))->key, number);
    return holding;
}

static struct holding gather(struct tenant *tenant)
{
    struct request request;
    struct holding holding = {0};
    unsigned number = random_below(KEYS);
    if (one_in(16))
        EXPECT_OK(canon_cache_invalidate_token(cache, request_owner(number)));
    if (one_in(6))
        operation(canon_cache_refresh(cache, write_key(&request, number), &holding.claim));
    else
        holding = subscribe_to(tenant, number);
    if (holding.claim && one_in(2)) {
        canon_ref *part = NULL;
        if (releases && number > 0) /* a destroy would take a reference from a value as a reason to refuse */
            operation(canon_cache_get(cache, write_key(&request, number - 1), &part));
        end_claim(tenant, holding.claim, part);
        holding.claim = NULL;
    }
    holdings += holding.ref || holding.claim || holding.subscription;
    return holding;
}

static void let_go(struct tenant *tenant, struct holding holding)
{
    linger();
    if (holding.ref)
        payload_check(canon_ref_value(holding.ref));
    holdings -= holding.ref || holding.claim || holding.subscription;
    canon_ref_release(holding.ref);
    if (holding.claim)
        end_claim(tenant, holding.claim, NULL);
    if (canon_subscription_cancel(holding.subscription))
        tenant->callbacks_due--;
}

/* The worker's owner keeps the cache alive for this. The claim that it waits for may be its own. */
static void look_up_late(struct tenant *tenant)
{
    struct request request;
    bool was_unloaded[MAX_THREADS];
    for (unsigned i = 0; i < run.active; i++)
        was_unloaded[i] = tenants[i].unloaded;
    canon_lookup lookup = {.size = sizeof lookup, .owner = tenant->owner, .timeout_ns = PATIENCE_NS};
    canon_ref *ref = NULL;
    canon_status status =
        operation(canon_cache_wait(cache, write_key(&request, random_below(KEYS)), &lookup, &ref));
    CHECK(status != CANON_CLOSED || closing);
    CHECK(!ref || lookup.outcome != CANON_OUTCOME_HIT ||
          !was_unloaded[payload_check(canon_ref_value(ref))->content]);
    canon_ref_release(ref);
}

static void give_up_owner(struct tenant *tenant)
{
    canon_owner *owner = tenant->owner;
    tenant->owner = NULL;
    tenant->unloading = true;
    canon_status status = one_in(2)
                              ? operation(canon_owner_unload(owner, one_in(2) ? PATIENCE_NS : CANON_NO_WAIT))
                              : CANON_BUSY;
    CHECK(status != CANON_OK || tenant->callbacks_due == 0);
    holdings--;
    if (status == CANON_OK)
        EXPECT_OK(canon_owner_destroy(owner));
    else
        canon_owner_release(owner);
    tenant->unloaded = true;
}

/* Returns whether the handle is gone. */
static bool give_up_cache(void)
{
    if (!releases) {
        canon_status status = operation(canon_cache_destroy(cache));
        CHECK_EQUAL(status, times_freed ? CANON_OK : CANON_BUSY);
        return status == CANON_OK;
    }
    release_cache_once();
    return true;
}

static void open_round(void)
{
    closer = random_below(run.active);
    releases = !one_in(4);
    closing = false;
    times_freed = 0;
    holdings = run.active;
    cache = cache_open((canon_cache_options){
        .max_entries = 1 + random_below(KEYS), .destroy = destroy_value, .freed = note_freed});
    for (unsigned i = 0; i < run.active; i++) {
        tenants[i] = (struct tenant){0};
        EXPECT_OK(canon_owner_create(cache, &tenants[i].owner));
    }
}

static void allow_release(void)
{
    may_release = releases;
}

static void settle_round(void)
{
    if (!releases && !times_freed)
        EXPECT_OK(canon_cache_destroy(cache));
    CHECK_EQUAL(times_freed, 1);
    for (unsigned i = 0; i < run.active; i++)
        CHECK_EQUAL(tenants[i].callbacks_due, 0);
}

static void play_a_round(void)
{
    struct tenant *tenant = &tenants[self->index];
    struct holding held[MOST_HOLDINGS];
    unsigned count = 1 + random_below(MOST_HOLDINGS);
    meet(open_round);
    for (unsigned i = 0; i < count; i++)
        held[i] = gather(tenant);
    meet(allow_release);

    bool has_handle = self->index == closer;
    unsigned unloading_step = random_below(count + 1), closing_step = random_below(count + 1);
    for (unsigned step = 0; step <= count; step++) {
        if (tenant->owner && one_in(4))
            look_up_late(tenant);
        if (step == unloading_step)
            give_up_owner(tenant);
        if (step < count)
            let_go(tenant, held[step]);
        if (has_handle && step >= closing_step)
            has_handle = !give_up_cache();
    }
    meet(settle_round);
}

const struct scenario giving_up = {
    .name = "giving-up",
    .summary = "a cache and its owners are released against the last references, claims and subscriptions",
    .step = play_a_round,
    .lockstep = true,
};
