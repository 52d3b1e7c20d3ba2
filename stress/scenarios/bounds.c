/* A cache that is too small for its keys. */
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    MAX_KEYS = 192,
    LARGEST_CHARGE = 6 * KERNEL_BYTES, /* with the cache's own memory for it */
    FRESH_CAPACITY = 1000
};

static canon_cache *cache;
static unsigned key_count;
static uint64_t max_entries, max_bytes;

/* A builder reads its key's source. Whoever changes a source invalidates the key and then declares what no
 * later lookup may fall below. Sequentially consistent, as a host's own data would be guarded. */
static _Atomic uint64_t sources[MAX_KEYS], floors[MAX_KEYS];

static canon_status build_from_source(void *user, const canon_key *key, canon_result *result,
                                      canon_error *error)
{
    (void)user;
    (void)error;
    uint64_t number = request_read(key);
    *result = kernel_result(number, atomic_load(&sources[number]));
    linger();
    result->bytes = one_in(32) ? max_bytes + 1 : random_below(4 * KERNEL_BYTES);
    result->cost = random_below(100);
    result->keep = one_in(16) ? CANON_KEEP_NEVER : CANON_KEEP_EVICTABLE;
    return CANON_OK;
}

static void use_a_kernel(unsigned number)
{
    canon_ref *ref = NULL;
    uint64_t oldest_allowed = atomic_load(&floors[number]);
    CHECK_EQUAL(kernel_get(cache, number, build_from_source, NULL, &ref), CANON_OK);
    CHECK(payload_content(ref) >= oldest_allowed);
    linger();
    payload_pass_on(ref);
}

static void change_a_source(unsigned number)
{
    struct request request;
    const canon_key *key = request_write(&request, number);
    uint64_t version = atomic_fetch_add(&sources[number], 1) + 1;
    if (!one_in(sized(16, 2)))
        EXPECT_OK(canon_cache_invalidate(cache, key));
    else if (one_in(2))
        EXPECT_OK(canon_cache_invalidate_name(cache, key->name));
    else if (one_in(2))
        EXPECT_OK(canon_cache_invalidate_token(cache, request_owner(number)));
    else
        EXPECT_OK(canon_cache_invalidate_all(cache));
    atomic_store(&floors[number], version);
}

static bool check_visited(void *user, const canon_key *key, void *value)
{
    (void)user;
    linger();
    CHECK_EQUAL(payload_check(value)->key, request_read(key));
    return true;
}

static void administer(void)
{
    canon_cache_stats stats = kernels_stats(cache);
    CHECK(stats.entries <= max_entries + calls_making_room());
    CHECK(stats.bytes <= max_bytes + calls_making_room() * LARGEST_CHARGE);
    canon_cache_usage usage = {.size = sizeof usage};
    switch (random_below(sized(32, 4))) {
    case 0:
        EXPECT_OK(canon_cache_set_bounds(cache, max_entries - random_below(2) * max_entries / 2, max_bytes));
        break;
    case 1:
        EXPECT_OK(canon_cache_each(cache, check_visited, NULL));
        break;
    case 2:
        EXPECT_OK(canon_cache_clear(cache));
        break;
    case 3:
        if (run.small || one_in(16))
            EXPECT_OK(canon_cache_trim(cache, &usage));
        break;
    default:
        break;
    }
}

static void contest_the_room(void)
{
    /* Skewed, so that some keys stay long enough to be hit. */
    unsigned number = random_below(1 + random_below(key_count));
    if (one_in(sized(16, 4)))
        change_a_source(number);
    else
        use_a_kernel(number);
    if (one_in(sized(64, 8)))
        administer();
}

static void begin_evict(void)
{
    key_count = sized(MAX_KEYS, 5);
    max_entries = key_count / 2;
    max_bytes = max_entries * 2 * KERNEL_BYTES;
    cache = kernels_open(max_entries, max_bytes);
}

static void end_evict(void)
{
    canon_cache_stats stats = kernels_stats(cache);
    CHECK(stats.entries <= stats.max_entries && stats.bytes <= max_bytes);
    kernels_close(cache);
}

const struct scenario evict = {
    .name = "evict",
    .summary =
        "eviction and invalidation against held references: nothing stale, freed early or over a bound",
    .begin = begin_evict,
    .step = contest_the_room,
    .end = end_evict,
};

static struct {
    _Alignas(64) uint64_t count;
} names_used[MAX_THREADS];

static void build_a_fresh_name(void)
{
    uint64_t name = names_used[self->index].count++ * run.threads + self->index;
    payload_release(kernel_fetch(cache, name * KEYS_PER_NAME));
}

static void begin_fresh_names(void)
{
    max_entries = sized(FRESH_CAPACITY, 4);
    cache = kernels_open(max_entries, 0);
}

static void end_fresh_names(void)
{
    uint64_t names = 0;
    for (unsigned i = 0; i < run.threads; i++)
        names += names_used[i].count;
    canon_cache_stats stats = kernels_stats(cache);
    CHECK_EQUAL(stats.builds, names);
    /* Calls that take the last room together, in different shards, may each evict. */
    uint64_t most = names < max_entries ? names : max_entries;
    CHECK(stats.entries <= most && stats.entries + (run.sharded ? run.threads - 1 : 0) >= most);
    CHECK_EQUAL(stats.evictions, names - stats.entries);
    kernels_close(cache);
}

const struct scenario fresh_names = {
    .name = "fresh-names",
    .summary = "ten million keys, each with a new name, through 1,000 entries without a trim",
    .begin = begin_fresh_names,
    .step = build_a_fresh_name,
    .end = end_fresh_names,
    .operations = 10000000,
};
