/* What the cache's tests share: a cache of numbered values, builders that follow a recipe, and lookups on
 * other threads. The teardown checks that each value was destroyed exactly once. */
#ifndef CANON_TESTS_RIG_H
#define CANON_TESTS_RIG_H

#include "support/fixture.h"
#include "support/gate.h"

#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

enum {
    ABSENT = -1
};

struct rig {
    struct fixture *fixture;
    canon_context *context;
    canon_cache *cache;
    _Atomic long made, destroyed;
    _Atomic long causes[CANON_CAUSE_NOT_KEPT + 1];
    _Atomic uint64_t live_bytes; /* as declared */
};

struct value {
    long number;
    uint64_t bytes;
    canon_ref *holds;       /* released by the destructor */
    const char *then_build; /* a key that the destructor asks for */
};

struct recipe {
    struct rig *rig;
    long number;
    uint64_t bytes, cost;
    canon_keep keep;
    canon_status failure;
    struct gate *entered, *proceed; /* NULL for a build that does not stop */
};

/* A lookup on a thread of its own. */
struct lookup {
    struct recipe recipe;
    canon_key key;
    struct gate stopped, proceed;
    pthread_t thread;

    canon_status status;
    canon_outcome outcome;
    canon_error error;
    long number;
};

int rig_setup(void **state);
int rig_teardown(void **state);

/* Runs the tests as they are, with the smallest table, and with every hash alike. */
int run_on_each_table(const struct CMUnitTest *tests, size_t count);

/* Another cache whose values the rig counts. */
canon_cache *rig_new_cache(struct rig *rig);

canon_key named(const char *name);

/* `number` lives as long as the key. */
canon_key numbered(const long *number);

canon_result make_result(const struct recipe *recipe);
canon_status follow_recipe(void *recipe, const canon_key *key, canon_result *result, canon_error *error);

/* Releases `ref`. NULL gives ABSENT. */
long take_number(canon_ref *ref);

/* These assert nothing, so any thread may call them. A failure gives NULL or ABSENT. */
canon_ref *hold(canon_key key, struct recipe recipe);
long get_or_build(struct rig *rig, canon_key key, long number);
long get(struct rig *rig, canon_key key);
void fill(struct rig *rig, long first, long count);
canon_cache_stats stats_of(struct rig *rig);

canon_cache_usage trim(struct rig *rig);

/* Returns once the lookup is inside its builder, where it stays until finish(). */
struct lookup *start_held_build(canon_key key, struct recipe recipe);

/* Returns once the lookup waits for another's build. If it comes to build after all, it follows `recipe`. */
struct lookup *start_waiter(canon_key key, struct recipe recipe);

/* Lets the lookup end, frees it, and returns a copy. */
struct lookup finish(struct lookup *lookup);

#endif
