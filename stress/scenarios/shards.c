/* Shards that fill, spill and shrink. Values are of very uneven sizes, so victims must come from other
 * shards. A few keys are kept always, and readers must find their latest values while the indexes move. */
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    PINNED_KEYS = 4,
    ROOMY_ENTRIES = 4096, /* for which a cache has four shards */
    BYTES_FOR_ENTRY = 2048
};

#define ODD_NAME "odd"

static canon_cache *cache;
static canon_string *interned_name;
static uint64_t roomy_entries, pinned_bytes;
static bool is_brief; /* this round: later misses would mend an excess before it is seen */

/* Sequentially consistent: a reader of a version goes on to look for it in the cache. */
static _Atomic uint64_t versions[PINNED_KEYS];

struct census {
    uint64_t entries;
    unsigned visits[PINNED_KEYS];
};

static void destroy_value(void *user, void *value, canon_cause cause)
{
    CHECK(payload_check(value)->key >= PINNED_KEYS || cause != CANON_CAUSE_EVICTED);
    payload_destroy(user, value);
}

/* Each key has one writer. The first is never replaced. */
static void pin_next_version(unsigned number)
{
    struct name name;
    uint64_t version = atomic_load(&versions[number]) + 1;
    canon_result result = kernel_result(number, version);
    result.keep = CANON_KEEP_ALWAYS;
    EXPECT_OK(canon_cache_put(cache, &(canon_key){.bytes = name_write(&name, number)}, &result, NULL));
    atomic_store(&versions[number], version);
}

static void read_pinned(unsigned number)
{
    struct name name;
    canon_bytes bytes = name_write(&name, number);
    uint64_t at_least = atomic_load(&versions[number]);
    canon_status status = CANON_OK;
    canon_ref *ref = canon_cache_get_bytes(cache, bytes.data, bytes.size, &status).ref;
    EXPECT_OK(status);
    CHECK(payload_hold(ref, number)->content >= at_least);
    linger();
    payload_release(ref);
}

static uint64_t uneven_bytes(void)
{
    bool is_huge = one_in(sized(2048, 32));
    return 1 + random_below(is_huge ? (unsigned)roomy_entries * BYTES_FOR_ENTRY / 2 : BYTES_FOR_ENTRY);
}

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user;
    (void)error;
    *result = kernel_result(name_read(key->bytes), 0);
    result->bytes = uneven_bytes();
    return CANON_OK;
}

/* An odd key has a name too, which is spelled out or interned. */
static canon_ref *get_passing_key(unsigned number)
{
    struct name name;
    canon_key key = {.bytes = name_write(&name, number)};
    canon_ref *ref = NULL;
    if (number % 2 && one_in(2))
        key.interned = interned_name;
    else if (number % 2)
        key.name = canon_text(ODD_NAME);
    EXPECT_OK(canon_cache_get_or_build(cache, &key, build, NULL, NULL, &ref));
    return ref;
}

static void use_passing_key(void)
{
    /* Now and then from a few, whose keys have only two sizes, so that they are hit and can be confused. */
    unsigned number = PINNED_KEYS + (one_in(4) ? random_below(4) * NAME_SIZES + random_below(2)
                                               : random_below(4 * (unsigned)roomy_entries));
    canon_ref *ref = get_passing_key(number);
    payload_hold(ref, number);
    if (one_in(16))
        EXPECT_OK(canon_cache_resize_value(cache, ref, uneven_bytes()));
    (one_in(4) ? payload_pass_on : payload_release)(ref);
}

static bool count_visit(void *user, const canon_key *key, void *value)
{
    struct census *census = user;
    uint64_t number = name_read(key->bytes);
    CHECK_EQUAL(payload_check(value)->key, number);
    census->entries++;
    if (number < PINNED_KEYS)
        census->visits[number]++;
    return true;
}

static uint64_t count_entries(void)
{
    struct census census = {0};
    EXPECT_OK(canon_cache_each(cache, count_visit, &census));
    CHECK_EQUAL(census.visits[0], 1);
    return census.entries;
}

static void set_room_for(uint64_t entries)
{
    EXPECT_OK(
        canon_cache_set_bounds(cache, entries ? entries : CANON_ZERO_BOUND, roomy_entries * BYTES_FOR_ENTRY));
}

static void administer(void)
{
    if (one_in(2))
        set_room_for(random_below(2 * PINNED_KEYS));
    else if (one_in(2))
        EXPECT_OK(canon_cache_trim(cache, NULL));
    else
        count_entries();
}

/* At rest no call excuses an excess. */
static void check_and_make_room(void)
{
    canon_cache_stats stats = kernels_stats(cache);
    uint64_t bound = stats.max_entries == CANON_ZERO_BOUND ? 0 : stats.max_entries;
    CHECK(stats.entries <= bound || (stats.entries == PINNED_KEYS && stats.bytes == pinned_bytes));
    CHECK(stats.bytes <= stats.max_bytes);
    CHECK_EQUAL(count_entries(), stats.entries);
    is_brief = run.small && !one_in(4);
    set_room_for(is_brief && stats.entries < roomy_entries ? stats.entries + 1 : roomy_entries);
}

static void play_a_round(void)
{
    unsigned steps = is_brief ? 1 : sized(2 * ROOMY_ENTRIES / run.active, (unsigned)roomy_entries / 2);
    for (unsigned step = 0; step < steps; step++) {
        use_passing_key();
        read_pinned(random_below(PINNED_KEYS));
        if (self->index + 1 < PINNED_KEYS && one_in(4))
            pin_next_version(self->index + 1);
        if (!is_brief && step >= steps / 2 && one_in(sized(ROOMY_ENTRIES, steps / 2)))
            administer();
    }
    meet(check_and_make_room);
}

static void begin_shards(void)
{
    roomy_entries = sized(ROOMY_ENTRIES, one_in(2) ? 8 : 16U << random_below(3));
    canon_cache_options options = {.size = sizeof options,
                                   .max_entries = roomy_entries,
                                   .max_bytes = roomy_entries * BYTES_FOR_ENTRY,
                                   .destroy = destroy_value};
    EXPECT_OK(canon_cache_create(run.context, &options, &cache));
    for (unsigned number = 0; number < PINNED_KEYS; number++)
        pin_next_version(number);
    EXPECT_OK(
        canon_key_intern(run.context, &(canon_key){.name = canon_text(ODD_NAME)}, &interned_name, NULL));
    pinned_bytes = kernels_stats(cache).bytes;
}

static void end_shards(void)
{
    canon_string_release(interned_name);
    kernels_close(cache);
}

const struct scenario shards = {
    .name = "shards",
    .summary = "uneven values spill over shards, whose indexes grow and shrink under readers",
    .begin = begin_shards,
    .step = play_a_round,
    .end = end_shards,
    .lockstep = true,
    .swing_bytes = 2 << 20, /* a round may end full or empty */
};
