#include "cache/rig.h"

#include <stdlib.h>

#include "base/testing.h"

static void destroy_value(void *user, void *pointer, canon_cause cause)
{
    struct rig *rig = user;
    struct value *value = pointer;
    canon_ref_release(value->holds);
    if (value->then_build)
        get_or_build(rig, named(value->then_build), value->number);
    if (value->then_call)
        value->then_call(value->argument);
    rig->live_bytes -= value->bytes;
    rig->causes[cause]++;
    rig->destroyed++;
    free(value);
}

static uint64_t read_clock(void *user)
{
    struct rig *rig = user;
    rig->clock_reads++;
    return rig->now_ns;
}

static void note_freed(void *user)
{
    struct rig *rig = user;
    rig->alive_when_freed = alive(rig);
    rig->caches_freed++;
}

static canon_cache *new_cache(struct rig *rig, void (*watch)(void *, const canon_event *))
{
    canon_cache_options options = {.size = sizeof options,
                                   .destroy = destroy_value,
                                   .user = rig,
                                   .watch = watch,
                                   .clock = read_clock,
                                   .freed = note_freed};
    canon_cache *cache = NULL;
    assert_ok(canon_cache_create(rig->context, &options, &cache));
    return cache;
}

canon_cache *rig_new_cache(struct rig *rig)
{
    return new_cache(rig, NULL);
}

void rig_watch(struct rig *rig, void (*watch)(void *rig, const canon_event *event))
{
    assert_ok(canon_cache_destroy(rig->cache));
    rig->cache = new_cache(rig, watch);
}

static void *zeroed(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

int rig_setup(void **state)
{
    if (fixture_setup(state) != 0)
        return -1;
    struct rig *rig = zeroed(sizeof *rig);
    rig->fixture = *state;
    rig->context = rig->fixture->context;
    rig->cache = rig_new_cache(rig);
    *state = rig;
    return 0;
}

int rig_teardown(void **state)
{
    struct rig *rig = *state;
    assert_ok(canon_cache_destroy(rig->cache));
    assert_int_equal(rig->destroyed, rig->made);
    *state = rig->fixture;
    free(rig);
    return fixture_teardown(state);
}

int run_on_each_table(const struct CMUnitTest *tests, size_t count)
{
    int failures = _cmocka_run_group_tests("usual table", tests, count, NULL, NULL);
    testing.smallest_table = true;
    failures += _cmocka_run_group_tests("smallest table", tests, count, NULL, NULL);
    testing.shards = 4;
    failures += _cmocka_run_group_tests("four shards", tests, count, NULL, NULL);
    testing.shards = 0;
    testing.constant_hash = true;
    failures += _cmocka_run_group_tests("constant hash", tests, count, NULL, NULL);
    testing.smallest_table = testing.constant_hash = false;
    return failures;
}

int run_with_and_without_shards(const struct CMUnitTest *tests, size_t count)
{
    int failures = _cmocka_run_group_tests("one shard", tests, count, NULL, NULL);
    testing.shards = 16;
    failures += _cmocka_run_group_tests("sixteen shards", tests, count, NULL, NULL);
    testing.shards = 0;
    return failures;
}

canon_key named(const char *name)
{
    return (canon_key){.name = canon_text(name)};
}

canon_key numbered(const int64_t *number)
{
    return (canon_key){.name = canon_text("numbered"), .bytes = {(const char *)number, sizeof *number}};
}

canon_result make_result(const struct recipe *recipe)
{
    struct value *value = zeroed(sizeof *value);
    *value = (struct value){.number = recipe->number, .bytes = recipe->bytes};
    recipe->rig->made++;
    recipe->rig->live_bytes += recipe->bytes;
    return (canon_result){.size = sizeof(canon_result),
                          .value = value,
                          .bytes = recipe->bytes,
                          .cost = recipe->cost,
                          .keep = recipe->keep,
                          .ttl_ns = recipe->ttl_ns,
                          .idle_ns = recipe->idle_ns,
                          .owner = recipe->owner};
}

canon_status follow_recipe(void *recipe, const canon_key *key, canon_result *result, canon_error *error)
{
    const struct recipe *given = recipe;
    (void)key;
    if (given->entered) {
        gate_open(given->entered);
        gate_wait(given->proceed);
    }
    result->failure_ttl_ns = given->ttl_ns;
    if (given->failure == CANON_OK)
        *result = make_result(given);
    else
        *error = (canon_error){.code = given->number, .message = "the recipe says to fail"};
    return given->failure;
}

int64_t take_number(canon_ref *ref)
{
    int64_t number = ref ? ((const struct value *)canon_ref_value(ref))->number : ABSENT;
    canon_ref_release(ref);
    return number;
}

canon_ref *hold(canon_key key, struct recipe recipe)
{
    canon_ref *ref = NULL;
    canon_lookup lookup = {.size = sizeof lookup, .owner = recipe.owner};
    canon_cache_get_or_build(recipe.rig->cache, &key, follow_recipe, &recipe, &lookup, &ref);
    return ref;
}

int64_t get_or_build(struct rig *rig, canon_key key, int64_t number)
{
    return take_number(hold(key, (struct recipe){.rig = rig, .number = number}));
}

int64_t get(struct rig *rig, canon_key key)
{
    canon_ref *ref = NULL;
    canon_cache_get(rig->cache, &key, &ref);
    return take_number(ref);
}

void fill(struct rig *rig, int64_t first, int64_t count)
{
    for (int64_t number = first; number < first + count; number++)
        get_or_build(rig, numbered(&number), number);
}

canon_cache_stats stats_of(struct rig *rig)
{
    canon_cache_stats stats = {.size = sizeof stats};
    canon_cache_get_stats(rig->cache, &stats);
    return stats;
}

int64_t alive(const struct rig *rig)
{
    int64_t made = rig->made; /* first, so that what other threads do meanwhile cannot raise the result */
    return made - rig->destroyed;
}

canon_status status_of(struct rig *rig, canon_key key)
{
    canon_ref *ref = NULL;
    canon_status status = canon_cache_get(rig->cache, &key, &ref);
    canon_ref_release(ref);
    return status;
}

canon_status put(canon_key key, struct recipe recipe)
{
    canon_result result = make_result(&recipe);
    canon_status status = canon_cache_put(recipe.rig->cache, &key, &result, NULL);
    if (status != CANON_OK)
        destroy_value(recipe.rig, result.value, 0);
    return status;
}

bool builds(int64_t number, struct recipe recipe)
{
    canon_key key = numbered(&number);
    canon_ref *ref = NULL;
    canon_lookup lookup = {.size = sizeof lookup, .owner = recipe.owner};
    recipe.number = number;
    canon_cache_get_or_build(recipe.rig->cache, &key, follow_recipe, &recipe, &lookup, &ref);
    canon_ref_release(ref);
    return lookup.outcome == CANON_OUTCOME_BUILT;
}

void invalidate_key(struct rig *rig, canon_key key)
{
    assert_ok(canon_cache_invalidate(rig->cache, &key));
}

canon_owner_usage usage_of(const canon_owner *owner)
{
    canon_owner_usage usage = {.size = sizeof usage};
    assert_ok(canon_owner_get_usage(owner, &usage));
    return usage;
}

canon_claim *claim_key(struct rig *rig, canon_key key, canon_owner *owner)
{
    canon_lookup lookup = {.size = sizeof lookup, .timeout_ns = CANON_NO_WAIT, .owner = owner};
    canon_ref *ref = NULL;
    canon_claim *claim = NULL;
    assert_ok(canon_cache_claim(rig->cache, &key, &lookup, &ref, &claim));
    assert_non_null(claim);
    return claim;
}

void fulfil(canon_claim *claim, struct recipe recipe)
{
    canon_result result = make_result(&recipe);
    assert_ok(canon_claim_fulfil(claim, &result, NULL));
}

canon_explanation explain(struct rig *rig, canon_key key)
{
    canon_explanation explanation = {.size = sizeof explanation};
    assert_ok(canon_cache_explain(rig->cache, &key, &explanation, NULL));
    return explanation;
}

canon_owner *new_owner(struct rig *rig)
{
    canon_owner *owner = NULL;
    assert_ok(canon_owner_create(rig->cache, &owner));
    return owner;
}

static void note_call(void *user, canon_status status, canon_ref *ref, canon_claim *claim,
                      const canon_error *error)
{
    struct subscriber *subscriber = user;
    subscriber->calls++;
    subscriber->status = status;
    subscriber->number = take_number(ref);
    subscriber->claim = claim;
    if (error)
        subscriber->error = *error;
}

void subscribe(struct rig *rig, canon_key key, canon_owner *owner, struct subscriber *subscriber)
{
    canon_lookup lookup = {.size = sizeof lookup, .owner = owner};
    canon_ref *ref = NULL;
    canon_claim *claim = NULL;
    *subscriber = (struct subscriber){0};
    assert_ok(canon_cache_subscribe(rig->cache, &key, note_call, subscriber, &lookup, &ref, &claim,
                                    &subscriber->handle));
    assert_true(!ref && !claim && subscriber->handle);
    assert_int_equal(lookup.outcome, CANON_OUTCOME_WAITED);
}

static void wait_at(void *argument)
{
    struct stop *stop = argument;
    gate_open(&stop->reached);
    gate_wait(&stop->resume);
}

void stop_destructor(canon_ref *ref, struct stop *stop)
{
    struct value *value = canon_ref_value(ref);
    value->then_call = wait_at;
    value->argument = stop;
    canon_ref_release(ref);
}

canon_cache_usage trim(struct rig *rig)
{
    canon_cache_usage usage = {.size = sizeof usage};
    assert_ok(canon_cache_trim(rig->cache, &usage));
    return usage;
}

static void *look_up(void *argument)
{
    struct lookup *lookup = argument;
    canon_lookup options = {.size = sizeof options, .error = &lookup->error, .owner = lookup->recipe.owner};
    canon_ref *ref = NULL;
    if (lookup->recipe.entered != &lookup->stopped)
        hold_at("cache_sleeping", &lookup->stopped, NULL);
    lookup->status = canon_cache_get_or_build(lookup->recipe.rig->cache, &lookup->key, follow_recipe,
                                              &lookup->recipe, &options, &ref);
    lookup->outcome = options.outcome;
    lookup->number = take_number(ref);
    return NULL;
}

static struct lookup *start(canon_key key, struct recipe recipe, bool is_builder)
{
    struct lookup *lookup = zeroed(sizeof *lookup);
    lookup->key = key;
    lookup->recipe = recipe;
    if (is_builder) {
        lookup->recipe.entered = &lookup->stopped;
        lookup->recipe.proceed = &lookup->proceed;
    }
    lookup->thread = start_thread(look_up, lookup);
    gate_wait(&lookup->stopped);
    return lookup;
}

struct lookup *start_held_build(canon_key key, struct recipe recipe)
{
    return start(key, recipe, true);
}

struct lookup *start_waiter(canon_key key, struct recipe recipe)
{
    return start(key, recipe, false);
}

struct lookup finish(struct lookup *lookup)
{
    gate_open(&lookup->proceed);
    pthread_join(lookup->thread, NULL);
    struct lookup copy = *lookup;
    free(lookup);
    return copy;
}
