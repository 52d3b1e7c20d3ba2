/* Recorded histories of the cache. A build is two calls: from the lookup's start to the builder's is a claim,
 * and from the builder's end to the lookup's is a fulfilment. */
#include "linear/record.h"
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

static canon_cache *cache;

static _Thread_local struct call open_call;

/* Ends the open call as a claim, and opens the one that ends the claim. Returns what to build, or 0. */
static uint64_t record_claim(void)
{
    uint64_t content = record_unique();
    if (open_call.kind == CACHE_GET)
        open_call.kind = CACHE_CLAIM;
    open_call.value = content;
    call_end(open_call);
    linger();
    bool succeeds = !one_in(4);
    open_call = call_begin(succeeds ? CACHE_FULFIL : CACHE_ABANDON, open_call.key);
    open_call.value = content;
    return succeeds ? content : 0;
}

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user;
    (void)error;
    uint64_t content = record_claim();
    if (content)
        *result = kernel_result(request_read(key), content);
    return content ? CANON_OK : CANON_BUILD_FAILED;
}

static void end_claim(canon_claim *claim, canon_ref **out_ref)
{
    canon_result result;
    if (build(NULL, canon_claim_key(claim), &result, NULL) == CANON_OK)
        CHECK_EQUAL(canon_claim_fulfil(claim, &result, out_ref), CANON_OK);
    else if (one_in(2))
        canon_claim_fail(claim, CANON_BUILD_FAILED, NULL);
    else
        canon_claim_abandon(claim);
}

static canon_status claim_and_end(const canon_key *key, canon_lookup *lookup, canon_ref **out_ref)
{
    canon_claim *claim = NULL;
    canon_status status = canon_cache_claim(cache, key, lookup, out_ref, &claim);
    if (claim)
        end_claim(claim, out_ref);
    return status;
}

static canon_status look_up_somehow(const canon_key *key, canon_ref **out_ref)
{
    canon_lookup lookup = {.size = sizeof lookup, .timeout_ns = one_in(2) ? CANON_NO_WAIT : 0};
    switch (random_below(4)) {
    case 0:
        return canon_cache_get(cache, key, out_ref);
    case 1:
        return canon_cache_wait(cache, key, &lookup, out_ref);
    case 2:
        return claim_and_end(key, &lookup, out_ref);
    default:
        return canon_cache_get_or_build(cache, key, build, NULL, &lookup, out_ref);
    }
}

static void look_up(unsigned number)
{
    struct request request;
    const canon_key *key = request_write(&request, number);
    canon_ref *ref = NULL;
    open_call = call_begin(CACHE_GET, number);
    canon_status status = look_up_somehow(key, &ref);
    uint64_t content = ref ? payload_hold(ref, number)->content : 0;
    payload_release(ref);
    if (open_call.kind != CACHE_GET) {
        CHECK_EQUAL(content, open_call.kind == CACHE_FULFIL ? open_call.value : 0);
        call_end(open_call);
        return;
    }
    if (status == CANON_BUILD_FAILED) /* another's, which tells nothing of the key's state */
        return;
    open_call.status = status;
    open_call.value = content;
    call_end(open_call);
}

static void refresh(unsigned number)
{
    struct request request;
    canon_claim *claim = NULL;
    open_call = call_begin(CACHE_REFRESH, number);
    open_call.status = canon_cache_refresh(cache, request_write(&request, number), &claim);
    if (claim)
        end_claim(claim, NULL);
    call_end(open_call);
}

static void put(unsigned number)
{
    struct request request;
    uint64_t content = record_unique();
    canon_result result = kernel_result(number, content);
    struct call call = call_begin(CACHE_PUT, number);
    call.value = content;
    CHECK_EQUAL(canon_cache_put(cache, request_write(&request, number), &result, NULL), CANON_OK);
    call_end(call);
}

static void invalidate(unsigned number)
{
    struct request request;
    struct call call = call_begin(CACHE_INVALIDATE, number);
    CHECK_EQUAL(canon_cache_invalidate(cache, request_write(&request, number)), CANON_OK);
    call_end(call);
}

static void invalidate_name(unsigned number)
{
    struct request request;
    struct call calls[KEYS_PER_NAME];
    unsigned first = number - number % KEYS_PER_NAME;
    for (unsigned i = 0; i < COUNT_OF(calls); i++)
        calls[i] = call_begin(CACHE_INVALIDATE, first + i);
    CHECK_EQUAL(canon_cache_invalidate_name(cache, request_write(&request, number)->name), CANON_OK);
    for (unsigned i = 0; i < COUNT_OF(calls); i++)
        call_end(calls[i]);
}

static void clear(void)
{
    struct call call = call_begin(CACHE_CLEAR, 0);
    CHECK_EQUAL(canon_cache_clear(cache), CANON_OK);
    for (; call.key < record_key_count(); call.key++)
        call_end(call);
}

static void act(unsigned number)
{
    if (one_in(2))
        look_up(number);
    else if (one_in(3))
        refresh(number);
    else if (one_in(sized(256, 8)))
        clear();
    else if (one_in(3))
        put(number);
    else if (one_in(sized(16, 3)))
        invalidate_name(number);
    else
        invalidate(number);
}

static void reset(unsigned number)
{
    look_up(number);
    invalidate(number);
}

static void record_cache(void)
{
    record_round(&(struct recording){.model = cache_model, .act = act, .reset = reset});
}

static void begin(void)
{
    cache = kernels_open(CANON_UNLIMITED, CANON_UNLIMITED);
}

static void end(void)
{
    kernels_close(cache);
}

const struct scenario linear_cache = {
    .name = "linear-cache",
    .summary = "histories of lookups, builds, claims, refreshes, puts and invalidations must be linearizable",
    .begin = begin,
    .step = record_cache,
    .end = end,
    .lockstep = true,
};
