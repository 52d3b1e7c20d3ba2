/* Processes share a small folder with the workers, and are killed at random moments. Nobody has a deadline,
 * so a lease that outlived its holder would hang the run. */
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <canon/store.h>

#include "harness/memory.h"
#include "scenarios/scenarios.h"

enum {
    BOUND = 1 << 20,
    KEYS = 256, /* three times what fits */
    MAX_WORDS = 1500,
    FORKING_WORKERS = 4,
    LONGEST_LIFE_NS = 4000000,
    LOOKUPS_PER_STEP = 2048,
    LOOKUPS_PER_MISS = 256
};

static char folder[] = "/tmp/canon-stress-XXXXXX";
static canon_store *store;
static canon_cache *cache;
static uint64_t folder_bytes;

/* A value is a place in this array, and what is stored is the words from there on. */
static uint64_t words[KEYS + MAX_WORDS];

static unsigned number_of(const canon_key *key)
{
    unsigned number;
    memcpy(&number, key->bytes.data, sizeof number);
    return number;
}

static size_t bytes_of(unsigned number)
{
    return (1 + words[number] % MAX_WORDS) * sizeof *words;
}

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user, (void)error;
    linger();
    result->value = &words[number_of(key)];
    return CANON_OK;
}

static canon_status dump(void *user, const canon_key *key, void *value, canon_store_sink *sink,
                         canon_error *error)
{
    (void)user, (void)error;
    return canon_store_write(sink, value, bytes_of(number_of(key)));
}

static canon_status load(void *user, const canon_key *key, canon_bytes bytes, canon_result *result,
                         canon_error *error)
{
    CHECK_EQUAL(bytes.size, bytes_of(number_of(key)));
    CHECK(memcmp(bytes.data, &words[number_of(key)], bytes.size) == 0);
    return build(user, key, result, error);
}

static void look_up(unsigned number)
{
    canon_status status;
    canon_found found = canon_cache_get_or_build_bytes(cache, &number, sizeof number, canon_store_build,
                                                       &(canon_stored_builder){store, build, NULL}, &status);
    EXPECT_OK(status);
    CHECK(found.value == &words[number]);
    canon_ref_release(found.ref);
}

/* An entry is published whole, so no death may leave one that is rejected. */
static void check_stats(void)
{
    canon_store_stats stats = {.size = sizeof stats};
    EXPECT_OK(canon_store_get_stats(store, &stats));
    CHECK_EQUAL(stats.rejections, 0);
}

static _Noreturn void live_until_killed(void)
{
    struct worker unshared = {.random = self->random};
    self = &unshared;
    memory_detach();
    timer_t timer;
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec life = {.it_value = {.tv_nsec = 1 + (long)random_below(LONGEST_LIFE_NS)}};
    CHECK(timer_create(CLOCK_MONOTONIC, &death, &timer) == 0 && timer_settime(timer, 0, &life, NULL) == 0);
    for (;;) {
        look_up(random_below(KEYS));
        check_stats();
    }
}

static int add_size(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)path, (void)place;
    folder_bytes += type == FTW_F ? (uint64_t)status->st_size : 4096;
    return 0;
}

static void check_bound(void)
{
    folder_bytes = 0;
    CHECK(nftw(folder, add_size, 4, FTW_PHYS) == 0);
    CHECK(folder_bytes <= BOUND + BOUND / 100);
    check_stats();
}

static void step(void)
{
    pid_t child = self->index < FORKING_WORKERS ? fork() : 0;
    if (child == 0 && self->index < FORKING_WORKERS)
        live_until_killed();
    /* It starts from the child's random state, so the two want the same keys first. */
    (void)random_below(1);
    unsigned number = 0;
    for (unsigned i = 0; i < LOOKUPS_PER_STEP; i++) {
        if (i % (LOOKUPS_PER_MISS * (1 + run.active / 16)) == 0)
            number = random_below(KEYS);
        look_up(number);
    }
    int status = 0;
    if (child != 0)
        CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status) &&
              WTERMSIG(status) == SIGKILL);
    meet(check_bound);
}

static void begin(void)
{
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = random_next(&random);
    CHECK(mkdtemp(folder));
    canon_cache_options cache_options = {sizeof cache_options, .max_entries = 8};
    EXPECT_OK(canon_cache_create(run.context, &cache_options, &cache));
    canon_store_layer layer = {sizeof layer, folder, .max_bytes = BOUND, .timeout_ns = CANON_UNLIMITED};
    canon_store_options options = {sizeof options,   canon_text("stress"),      dump, load, .layers = &layer,
                                   .layer_count = 1, .wait_ns = CANON_UNLIMITED};
    EXPECT_OK(canon_store_create(run.context, cache, &options, &store, NULL));
}

static canon_store_verdict check_and_remove(void *user, const canon_store_entry *entry,
                                            const canon_store_usage *usage)
{
    (void)user, (void)usage;
    CHECK_EQUAL(entry->status, CANON_OK);
    return CANON_STORE_REMOVE;
}

static int remove_unless_file_of_shard(const char *path, const struct stat *status, int type,
                                       struct FTW *place)
{
    (void)status, (void)type;
    return place->level > 1 || remove(path);
}

static void end(void)
{
    /* After all those deaths, a key can still be saved and then loaded. */
    unsigned number = 0;
    EXPECT_OK(
        canon_store_invalidate(store, &(canon_key){.bytes = {(const char *)&number, sizeof number}}, NULL));
    canon_store_stats before = {.size = sizeof before}, after = before;
    EXPECT_OK(canon_store_get_stats(store, &before));
    for (int round = 0; round < 2; round++) {
        EXPECT_OK(canon_cache_clear(cache));
        look_up(number);
    }
    EXPECT_OK(canon_store_get_stats(store, &after));
    CHECK(after.saves == before.saves + 1 && after.loads == before.loads + 1);
    EXPECT_OK(canon_store_destroy(store));
    EXPECT_OK(canon_cache_destroy(cache));
    canon_store_survey clear = {sizeof clear, CANON_STORE_READ_ALL, .tidy = true, .visit = check_and_remove};
    EXPECT_OK(canon_store_survey_folder(run.context, folder, &clear, NULL, NULL));
    CHECK(nftw(folder, remove_unless_file_of_shard, 4, FTW_DEPTH | FTW_PHYS) == 0);
}

const struct scenario killed_processes = {
    .name = "store",
    .summary = "processes on one folder are killed at random: no wrong value, stuck waiter or overflow",
    .begin = begin,
    .step = step,
    .end = end,
    .lockstep = true,
    .unscheduled = true,
};
