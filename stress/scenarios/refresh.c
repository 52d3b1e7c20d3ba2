/* Refreshes and idle times against invalidation and eviction. The clock moves only between rounds, so that it
 * is known exactly which values may be found and which may expire.
 *
 * The oracles are sequentially consistent, as a host's own data would be guarded. */
#include "harness/memory.h"
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    MAX_KEYS = 32,
    LONGEST_IDLE = 32
};

/* A value of the cache. */
struct kernel {
    struct payload *payload;  /* its content is the version of the source */
    uint64_t idle, ends_at;   /* its times, of which the second may be UINT64_MAX */
    _Atomic uint64_t used_at; /* when it was made, or last found */
};

static canon_cache *cache;
static unsigned key_count;
static uint64_t now;
static _Atomic int64_t kernels_alive;

/* Whoever changes a source invalidates its key, and then declares what no later lookup may fall below. */
static _Atomic uint64_t sources[MAX_KEYS], floors[MAX_KEYS];

static uint64_t read_clock(void *user)
{
    (void)user;
    linger();
    return now;
}

static void destroy_kernel(void *user, void *value, canon_cause cause)
{
    struct kernel *kernel = value;
    payload_destroy(user, kernel->payload);
    CHECK(cause != CANON_CAUSE_EXPIRED || now >= kernel->used_at + kernel->idle || now >= kernel->ends_at);
    ADD(&kernels_alive, -1);
    counting_allocator.free(NULL, kernel, sizeof *kernel, _Alignof(max_align_t));
}

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user;
    (void)error;
    uint64_t number = request_read(key), version = sources[number];
    linger();
    if (one_in(6))
        return one_in(2) ? CANON_BUILD_FAILED : CANON_CANCELLED;
    result->idle_ns = 1 + random_below(LONGEST_IDLE);
    result->ttl_ns = one_in(4) ? 1 + random_below(2 * LONGEST_IDLE) : 0;
    result->keep = one_in(8) ? CANON_KEEP_ALWAYS : CANON_KEEP_EVICTABLE;
    struct kernel *kernel = counting_allocator.allocate(NULL, sizeof *kernel, _Alignof(max_align_t));
    *kernel = (struct kernel){payload_make(number, version), result->idle_ns,
                              result->ttl_ns ? now + result->ttl_ns : UINT64_MAX, now};
    result->value = kernel;
    ADD(&kernels_alive, 1);
    return CANON_OK;
}

static void check_is_current(const struct kernel *kernel)
{
    payload_check(kernel->payload);
    CHECK(now < kernel->ends_at && now < kernel->used_at + kernel->idle + kernel->idle / 8);
}

static void look_up(unsigned number)
{
    struct request request;
    canon_ref *ref = NULL;
    uint64_t oldest_allowed = floors[number];
    canon_status status =
        operation(canon_cache_get_or_build(cache, request_write(&request, number), build, NULL, NULL, &ref));
    CHECK(ref || status == CANON_BUILD_FAILED || status == CANON_CANCELLED);
    if (!ref)
        return;
    struct kernel *kernel = canon_ref_value(ref);
    check_is_current(kernel);
    kernel->used_at = now;
    linger();
    CHECK(payload_check(kernel->payload)->key == number && kernel->payload->content >= oldest_allowed);
    canon_ref_release(ref);
}

static void refresh(unsigned number)
{
    struct request request;
    canon_claim *claim = NULL;
    canon_status status = operation(canon_cache_refresh(cache, request_write(&request, number), &claim));
    CHECK(claim ? canon_claim_is_refresh(claim) : status == CANON_BUSY && run.active > 1);
    if (!claim)
        return;
    canon_result result = {.size = sizeof result};
    status = build(NULL, canon_claim_key(claim), &result, NULL);
    if (status == CANON_OK)
        EXPECT_OK(canon_claim_fulfil(claim, &result, NULL));
    else
        canon_claim_fail(claim, status, NULL);
}

static void change_a_source(unsigned number)
{
    struct request request;
    uint64_t version = ++sources[number];
    if (one_in(4))
        EXPECT_OK(canon_cache_invalidate_token(cache, request_owner(number)));
    else
        EXPECT_OK(canon_cache_invalidate(cache, request_write(&request, number)));
    floors[number] = version;
}

static bool count_current(void *user, const canon_key *key, void *value)
{
    (void)key;
    check_is_current(value);
    ++*(int64_t *)user;
    return true;
}

/* After a trim, no value is alive but those that can be found. */
static void let_time_pass(void)
{
    now += random_below(LONGEST_IDLE / 2);
    if (!one_in(4))
        return;
    int64_t current = 0;
    EXPECT_OK(canon_cache_trim(cache, NULL));
    EXPECT_OK(canon_cache_each(cache, count_current, &current));
    CHECK_EQUAL(LOAD(&kernels_alive), current);
}

static void play_a_round(void)
{
    for (unsigned steps = 1 + random_below(sized(64, 8)); steps > 0; steps--) {
        unsigned number = random_below(1 + random_below(key_count));
        if (one_in(4))
            refresh(number);
        else if (one_in(8))
            change_a_source(number);
        else
            look_up(number);
    }
    meet(let_time_pass);
}

static void begin_refresh_idle(void)
{
    key_count = sized(MAX_KEYS, 5);
    cache = cache_open((canon_cache_options){
        .max_entries = key_count * 3 / 4, .destroy = destroy_kernel, .clock = read_clock});
}

static void end_refresh_idle(void)
{
    kernels_close(cache);
}

const struct scenario refresh_idle = {
    .name = "refresh-idle",
    .summary =
        "refreshes and idle times against invalidation: nothing stale, and nothing expires early or late",
    .begin = begin_refresh_idle,
    .step = play_a_round,
    .end = end_refresh_idle,
    .lockstep = true,
};
