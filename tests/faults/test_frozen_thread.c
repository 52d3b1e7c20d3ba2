/* Lock-freedom: a thread is frozen at each pause point in turn, and another still finishes its lookups,
 * inserts and removes, whole table migrations included. A hang here is the failure, which the gates turn into
 * an abort. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/testing.h"
#include "key/helpers.h"
#include "support/gate.h"

enum {
    KEYS = 48
};

static struct {
    canon_context *context;
    canon_map *map;
    canon_cache *cache;
    canon_string *shared; /* a key that both threads write */
    _Atomic size_t wrong;
} world;

#define EXPECT(condition) (world.wrong += !(condition))

static void forget(void *user, void *value)
{
    (void)user, (void)value;
}

static bool keep_going(void *user, canon_string *key, void *value)
{
    (void)user;
    EXPECT(value == key);
    return true;
}

/* The tables start at one bucket, so this grows and shrinks each of them several times. */
static void use_tables(unsigned owner)
{
    canon_string *keys[KEYS];
    for (unsigned i = 0; i < KEYS; i++) {
        char text[32];
        canon_ref *ref = NULL;
        const canon_device *device = NULL, *merged = NULL;
        snprintf(text, sizeof text, "/task:%u/replica:%u", i, owner);
        EXPECT(canon_intern(world.context, canon_text(text), &keys[i]) == CANON_OK);
        EXPECT(canon_map_insert(world.map, keys[i], keys[i]) == CANON_OK);
        EXPECT(canon_map_put(world.map, world.shared, world.shared) == CANON_OK);
        EXPECT(canon_map_acquire(world.map, keys[i / 2], &ref) == CANON_OK &&
               canon_ref_value(ref) == keys[i / 2]);
        canon_ref_release(ref);
        canon_map_remove(world.map, world.shared, NULL);
        EXPECT(canon_device_parse(world.context, CANON_DIALECT_RUNTIME, canon_text(text), &device, NULL) ==
               CANON_OK);
        for (int again = 0; again < 2; again++)
            EXPECT(canon_merger_apply(canon_device_merger(device), device, &merged) == CANON_OK &&
                   merged == device);
    }
    EXPECT(canon_map_each(world.map, keep_going, NULL) == CANON_OK);
    for (unsigned i = 0; i < KEYS; i++) {
        void *value = NULL;
        EXPECT(canon_map_remove(world.map, keys[i], &value) == CANON_OK && value == keys[i]);
        EXPECT(canon_map_get(world.map, keys[i], &value) == CANON_NOT_FOUND);
        canon_string_release(keys[i]);
    }
}

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)key, (void)error;
    result->value = user;
    result->keep = user ? CANON_KEEP_EVICTABLE : CANON_KEEP_ALWAYS;
    return CANON_OK;
}

static void fetch(unsigned number)
{
    canon_ref *ref = NULL;
    void *value = (void *)(uintptr_t)number;
    canon_key key = {.bytes = {(const char *)&number, sizeof number}};
    EXPECT(canon_cache_get_or_build(world.cache, &key, build, value, NULL, &ref) == CANON_OK &&
           canon_ref_value(ref) == value);
    canon_ref_release(ref);
}

static void wait_for_own_claim(void)
{
    canon_key key = {.name = TEXT("awaited")};
    canon_ref *ref = NULL;
    canon_claim *claim = NULL;
    EXPECT(canon_cache_claim(world.cache, &key, NULL, &ref, &claim) == CANON_OK);
    canon_lookup lookup = {.size = sizeof lookup, .timeout_ns = 1000};
    for (int i = 0; i < 12;
         i++, lookup.timeout_ns *= 2) /* until the deadline outlasts the way to the sleep */
        EXPECT(canon_cache_wait(world.cache, &key, &lookup, &ref) == CANON_TIMED_OUT);
    canon_claim_abandon(claim);
}

static struct {
    const char *point;
    size_t passes_left;
    struct gate stopped, resume, others_done;
    bool frozen;
} freeze;

static _Thread_local bool is_victim;

static void on_pause(const char *point)
{
    if (!is_victim || strcmp(point, freeze.point) != 0 || freeze.passes_left-- != 0)
        return;
    freeze.frozen = true;
    gate_open(&freeze.stopped);
    gate_wait(&freeze.resume);
}

static void *be_victim(void *unused)
{
    is_victim = true;
    use_tables(1);
    for (unsigned i = 1; i < KEYS; i++)
        fetch(i);
    if (strcmp(freeze.point, "cache_sleeping") == 0)
        wait_for_own_claim();
    gate_open(&freeze.stopped);
    return unused;
}

/* A miss takes the cache's lock, so only hits go on while the victim has it. */
static void *be_the_others(void *unused)
{
    use_tables(2);
    fetch(0);
    for (unsigned i = 0; i < KEYS && strncmp(freeze.point, "cache_locked", strlen("cache_locked")) != 0; i++)
        fetch(KEYS + i);
    gate_open(&freeze.others_done);
    return unused;
}

/* Returns whether the victim passed the point that often. */
static bool freeze_at(const char *point, size_t pass)
{
    struct ledger ledger = {0};
    canon_context_options options = {
        .size = sizeof options, .allocator = ledger_allocator(&ledger), .max_device_memos = 20};
    assert_ok(canon_context_create(&options, &world.context));
    assert_ok(canon_map_create(world.context, &(canon_map_options){sizeof(canon_map_options), forget, NULL},
                               &world.map));
    assert_ok(canon_cache_create(
        world.context, &(canon_cache_options){.size = sizeof(canon_cache_options), .max_entries = 8},
        &world.cache));
    assert_ok(canon_intern(world.context, TEXT("shared"), &world.shared));
    fetch(0);

    memset(&freeze, 0, sizeof freeze);
    freeze.point = point;
    freeze.passes_left = pass;
    pthread_t victim = start_thread(be_victim, NULL);
    gate_wait(&freeze.stopped);
    pthread_t others = start_thread(be_the_others, NULL);
    gate_wait(&freeze.others_done);
    gate_open(&freeze.resume);
    pthread_join(others, NULL);
    pthread_join(victim, NULL);

    if (world.wrong)
        fail_msg("wrong answers with a thread frozen at pass %zu of %s", pass, point);
    canon_string_release(world.shared);
    assert_ok(canon_cache_destroy(world.cache));
    assert_ok(canon_map_destroy(world.map));
    assert_ok(canon_context_destroy(world.context));
    assert_int_equal(ledger.live_bytes, 0);
    return freeze.frozen;
}

static size_t freeze_at_each_point_of(const char *source)
{
    size_t points = 0;
    char *text = read_whole_file(source, NULL), point[64];
    for (const char *at = text; (at = strstr(at, "  PAUSE(")); at++, points++) {
        assert_int_equal(sscanf(at, " PAUSE(%63[a-z_])", point), 1);
        size_t pass = 0;
        while (freeze_at(point, pass))
            pass = 1 + 3 * pass;
        if (pass == 0)
            fail_msg("nothing here reaches %s", point);
    }
    free(text);
    return points;
}

/* The points are read from the source, so that a new one cannot be left out. */
static void test_others_finish_while_a_thread_is_frozen_at_any_point(void **state)
{
    (void)state;
    glob_t sources;
    size_t points = 0;
    testing.pause = on_pause;
    testing.smallest_table = true;
    assert_int_equal(chdir(TEST_DATA "/../../lib"), 0);
    assert_int_equal(glob("*/*.[ch]", 0, NULL, &sources), 0);
    for (size_t i = 0; i < sources.gl_pathc; i++)
        points += freeze_at_each_point_of(sources.gl_pathv[i]);
    globfree(&sources);
    print_message("%zu pause points\n", points);
    assert_true(points >= 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_others_finish_while_a_thread_is_frozen_at_any_point)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
