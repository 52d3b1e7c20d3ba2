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
    _Atomic int64_t made, destroyed;
    _Atomic int64_t causes[CANON_CAUSE_EXPIRED + 1];
    _Atomic uint64_t live_bytes; /* as declared */
    _Atomic uint64_t now_ns;     /* the cache's clock */
    _Atomic int64_t clock_reads;
    _Atomic int64_t caches_freed;
    int64_t alive_when_freed; /* values, when the last of those was */
};

struct value {
    int64_t number;
    uint64_t bytes;
    canon_ref *holds;                  /* released by the destructor */
    const char *then_build;            /* a key that the destructor asks for */
    void (*then_call)(void *argument); /* by the destructor, while the value still counts as alive */
    void *argument;
};

struct recipe {
    struct rig *rig;
    int64_t number;
    uint64_t bytes, cost;
    canon_keep keep;
    canon_status failure;
    uint64_t ttl_ns; /* of the value or the failure */
    uint64_t idle_ns;
    canon_owner *owner;             /* named in the lookup, or else in the result */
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
    int64_t number;
};

/* A subscription, and what its callback got. */
struct subscriber {
    canon_subscription *handle;
    int calls;
    canon_status status;
    int64_t number;
    canon_claim *claim;
    canon_error error;
};

/* Stops a destructor: see stop_destructor(). */
struct stop {
    struct gate reached, resume;
};

int rig_setup(void **state);
int rig_teardown(void **state);

/* Runs the tests as they are, with the smallest table, with four shards, and with every hash alike. */
int run_on_each_table(const struct CMUnitTest *tests, size_t count);

/* Runs them on one shard, and on sixteen: for tests that are too large for the others. */
int run_with_and_without_shards(const struct CMUnitTest *tests, size_t count);

/* Another cache whose values the rig counts. */
canon_cache *rig_new_cache(struct rig *rig);

/* Replaces the rig's cache with one that is watched. `watch` gets the rig. */
void rig_watch(struct rig *rig, void (*watch)(void *rig, const canon_event *event));

canon_key named(const char *name);

/* `number` lives as long as the key. */
canon_key numbered(const int64_t *number);

canon_result make_result(const struct recipe *recipe);
canon_status follow_recipe(void *recipe, const canon_key *key, canon_result *result, canon_error *error);

/* Releases `ref`. NULL gives ABSENT. */
int64_t take_number(canon_ref *ref);

/* These assert nothing, so any thread may call them. A failure gives NULL or ABSENT. */
canon_ref *hold(canon_key key, struct recipe recipe);
int64_t get_or_build(struct rig *rig, canon_key key, int64_t number);
int64_t get(struct rig *rig, canon_key key);
void fill(struct rig *rig, int64_t first, int64_t count);
canon_cache_stats stats_of(struct rig *rig);

int64_t alive(const struct rig *rig);

/* Gives the status of a get, and lets go of what it found. */
canon_status status_of(struct rig *rig, canon_key key);

/* A refused value is destroyed by the rig. */
canon_status put(canon_key key, struct recipe recipe);

/* Looks a number up, and says whether that built it. */
bool builds(int64_t number, struct recipe recipe);

/* These assert success. */
void invalidate_key(struct rig *rig, canon_key key);
canon_owner_usage usage_of(const canon_owner *owner);
canon_cache_usage trim(struct rig *rig);
canon_claim *claim_key(struct rig *rig, canon_key key, canon_owner *owner);
void fulfil(canon_claim *claim, struct recipe recipe);
canon_explanation explain(struct rig *rig, canon_key key);
canon_owner *new_owner(struct rig *rig);

/* The key is being built. */
void subscribe(struct rig *rig, canon_key key, canon_owner *owner, struct subscriber *subscriber);

/* Makes the destructor of the value of `ref` open `reached` and wait for `resume`. Releases `ref`. */
void stop_destructor(canon_ref *ref, struct stop *stop);

/* Returns once the lookup is inside its builder, where it stays until finish(). */
struct lookup *start_held_build(canon_key key, struct recipe recipe);

/* Returns once the lookup waits for another's build. If it comes to build after all, it follows `recipe`. */
struct lookup *start_waiter(canon_key key, struct recipe recipe);

/* Lets the lookup end, frees it, and returns a copy. */
struct lookup finish(struct lookup *lookup);

#endif
