/* Builders that steal work: while it waits for a subtask, a builder looks up any key, even its own. No lookup
 * may hang or report a cycle. Some builds fail with a payload, which their waiters may ask for.
 *
 * The oracles are sequentially consistent, as a host's own data would be guarded. */
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    MAX_KEYS = 8,
    DEEPEST_STEALING = 3
};

static canon_cache *cache;
static bool invalidates; /* in this round; otherwise all must get one value for each key */
static _Atomic(const void *) first_values[MAX_KEYS];
static _Atomic uint64_t sources[MAX_KEYS], floors[MAX_KEYS];
static _Thread_local unsigned depth;

static void run_a_task(void);

static void destroy_failure(void *payload)
{
    payload_destroy(NULL, payload);
}

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    uint64_t number = request_read(key), version = sources[number];
    linger();
    depth++;
    for (unsigned tasks = depth <= DEEPEST_STEALING ? random_below(3) : 0; tasks > 0; tasks--)
        run_a_task();
    depth--;
    *(bool *)user = one_in(8);
    if (*(bool *)user)
        return CANON_CANCELLED;
    if (one_in(4)) {
        error->code = (int64_t)version;
        result->failure_payload = (canon_payload){payload_make(number, version), destroy_failure};
        result->failure_ttl_ns = one_in(4) ? CANON_UNLIMITED : 0;
        return CANON_BUILD_FAILED;
    }
    result->value = payload_make(number, version);
    return CANON_OK;
}

static void check_is_the_one_value(unsigned number, const void *value)
{
    const void *first = NULL;
    atomic_compare_exchange_strong(&first_values[number], &first, value);
    CHECK(invalidates || !first || first == value);
}

static void look_up(unsigned number)
{
    struct request request;
    const canon_key *key = request_write(&request, number);
    canon_error error = {0};
    canon_lookup lookup = {.size = sizeof lookup, .error = &error, .wants_payload = one_in(2)};
    canon_ref *ref = NULL;
    bool only_waits = one_in(8), gave_up = false;
    uint64_t oldest_allowed = floors[number];
    canon_status status =
        operation(only_waits ? canon_cache_wait(cache, key, &lookup, &ref)
                             : canon_cache_get_or_build(cache, key, build, &gave_up, &lookup, &ref));
    if (status == CANON_OK) {
        CHECK(payload_hold(ref, number)->content >= oldest_allowed);
        check_is_the_one_value(number, canon_ref_value(ref));
    } else if (status == CANON_BUILD_FAILED) {
        CHECK((uint64_t)error.code >= oldest_allowed);
        CHECK_EQUAL(ref != NULL, lookup.wants_payload && lookup.outcome != CANON_OUTCOME_BUILT);
        CHECK(!ref || payload_hold(ref, number)->content == (uint64_t)error.code);
    } else if (only_waits) {
        CHECK(!ref && (status == CANON_NOT_FOUND || (status == CANON_CYCLE && depth > 0)));
    } else {
        CHECK_EQUAL(status, CANON_CANCELLED);
        CHECK(!ref && gave_up);
    }
    if (ref)
        (one_in(4) ? payload_pass_on : payload_release)(ref);
}

static void change_a_source(unsigned number)
{
    struct request request;
    uint64_t version = ++sources[number];
    EXPECT_OK(canon_cache_invalidate(cache, request_write(&request, number)));
    floors[number] = version;
}

static void run_a_task(void)
{
    unsigned number = random_below(sized(MAX_KEYS, 3));
    (invalidates && one_in(4) ? change_a_source : look_up)(number);
}

static void cool_down(void)
{
    canon_cache_usage usage = {.size = sizeof usage};
    payload_release_passed();
    EXPECT_OK(canon_cache_clear(cache));
    EXPECT_OK(canon_cache_trim(cache, &usage));
    CHECK_EQUAL(usage.held + usage.awaiting + usage.building, 0);
    for (unsigned number = 0; number < MAX_KEYS; number++)
        first_values[number] = NULL;
    invalidates = one_in(2);
}

static void play_a_round(void)
{
    for (unsigned tasks = sized(MAX_KEYS, 3); tasks > 0; tasks--)
        run_a_task();
    meet(cool_down);
}

static void begin_stealing(void)
{
    cache = kernels_open(0, 0);
}

static void end_stealing(void)
{
    kernels_close(cache);
}

const struct scenario stealing = {
    .name = "stealing",
    .summary = "builders look up any key, even their own, or fail with payloads: no hang and no false cycle",
    .begin = begin_stealing,
    .step = play_a_round,
    .end = end_stealing,
    .lockstep = true,
};
