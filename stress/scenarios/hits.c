/* The cache's hits: on one key, and from threads that come and go. */
#include <pthread.h>

#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    HOT_KEY = 7,
    WARM_KEYS = 16,
    HITS_PER_THREAD = 100
};

static canon_cache *cache;
static canon_string *hot_key_interned;

/* Sequentially consistent: a reader of a version goes on to look for it in the cache. */
static _Atomic uint64_t version_stored;

static struct {
    _Alignas(64) uint64_t hits;
    uint64_t latest; /* the version or count that this worker saw last */
} tallies[MAX_THREADS];

static void store_next_version(void)
{
    struct request request;
    uint64_t version = atomic_load(&version_stored) + 1;
    canon_result result = kernel_result(HOT_KEY, version);
    EXPECT_OK(canon_cache_put(cache, request_write(&request, HOT_KEY), &result, NULL));
    atomic_store(&version_stored, version);
}

static void check_not_falling(uint64_t seen)
{
    CHECK(seen >= tallies[self->index].latest);
    tallies[self->index].latest = seen;
}

static void hit_the_hot_key(void)
{
    if (self->index == 0 && one_in(sized(1024, 4)))
        store_next_version();
    struct request request;
    canon_key prepared = {.interned = hot_key_interned};
    canon_ref *ref = NULL;
    uint64_t at_least = atomic_load(&version_stored);
    EXPECT_OK(canon_cache_get(cache, one_in(2) ? &prepared : request_write(&request, HOT_KEY), &ref));
    tallies[self->index].hits++;
    uint64_t version = payload_hold(ref, HOT_KEY)->content;
    CHECK(version >= at_least);
    check_not_falling(version);
    linger();
    payload_release(ref);
}

static void begin_hot_key(void)
{
    cache = kernels_open(0, 0);
    hot_key_interned = request_intern(HOT_KEY);
    store_next_version();
}

static void check_hit_count(void)
{
    uint64_t hits = 0;
    for (unsigned i = 0; i < run.threads; i++)
        hits += tallies[i].hits;
    CHECK_EQUAL(kernels_stats(cache).hits, hits);
    canon_string_release(hot_key_interned);
    kernels_close(cache);
}

const struct scenario hot_key = {
    .name = "hot-key",
    .summary = "all threads hit one key, which must never miss or go back while it is replaced",
    .begin = begin_hot_key,
    .step = hit_the_hot_key,
    .end = check_hit_count,
};

/* It stands in for its worker, who waits, and leaves references behind. */
static void *hit_and_exit(void *worker)
{
    self = worker;
    for (unsigned i = 0; i < HITS_PER_THREAD; i++) {
        canon_ref *ref = kernel_fetch(cache, random_below(WARM_KEYS));
        (one_in(4) ? payload_pass_on : payload_release)(ref);
    }
    struct request request;
    uint64_t number = random_below(WARM_KEYS);
    canon_result result = kernel_result(number, ~number);
    EXPECT_OK(canon_cache_put(cache, request_write(&request, number), &result, NULL));
    return NULL;
}

static void run_a_short_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, hit_and_exit, self) != 0)
        fail("cannot start a thread");
    pthread_join(thread, NULL);
    tallies[self->index].hits += HITS_PER_THREAD;
    check_not_falling(kernels_stats(cache).hits);
}

static void begin_short_threads(void)
{
    cache = kernels_open(0, 0);
    for (unsigned number = 0; number < WARM_KEYS; number++)
        payload_release(kernel_fetch(cache, number));
}

const struct scenario short_threads = {
    .name = "short-threads",
    .summary = "threads hit, leave references behind and exit; every hit must stay counted",
    .begin = begin_short_threads,
    .step = run_a_short_thread,
    .end = check_hit_count,
    .unscheduled = true,
};
