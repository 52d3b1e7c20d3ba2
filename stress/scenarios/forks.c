/* fork() while the other threads build, evict and migrate. */
#include <sys/wait.h>
#include <unistd.h>

#include "harness/memory.h"
#include "harness/system.h"
#include "scenarios/kernels.h"
#include "scenarios/scenarios.h"

enum {
    CAPACITY = 16,
    PASSING_KEYS = 4 * CAPACITY,
    LASTING_KEY = PASSING_KEYS,
    FORKING_WORKERS = 2
};

static canon_cache *cache;
static canon_map *map;

static void use_key(unsigned number)
{
    payload_release(kernel_fetch(cache, number));
    canon_string *string = name_intern(number);
    EXPECT_OK(canon_map_put(map, string, string));
    void *value = NULL;
    canon_status status = operation(canon_map_remove(map, string, &value));
    CHECK(status == CANON_OK ? value == string : status == CANON_NOT_FOUND);
    canon_string_release(string);
}

/* The keys include any that a vanished thread was building, and a wait for that would never end. */
static _Noreturn void live_as_child(void)
{
    system_die_with_parent();
    struct worker unshared = {.random = LOAD(&self->operations)};
    self = &unshared;
    memory_detach();

    struct request request;
    canon_ref *ref = NULL;
    EXPECT_OK(canon_cache_get(cache, request_write(&request, LASTING_KEY), &ref));
    payload_hold(ref, LASTING_KEY);
    for (unsigned number = 0; number < PASSING_KEYS; number++)
        use_key(number);
    CHECK(kernels_stats(cache).entries <= CAPACITY + calls_making_room());
    CHECK(self->destructors + calls_making_room() >= PASSING_KEYS - 2 * CAPACITY);
    payload_release(ref);
    _exit(0);
}

static void work_or_fork(void)
{
    use_key(random_below(PASSING_KEYS));
    if (self->index >= FORKING_WORKERS || !one_in(sized(256, 16)))
        return;
    pid_t child = fork();
    if (child == 0)
        live_as_child();
    int child_status = 0;
    CHECK(child > 0 && waitpid(child, &child_status, 0) == child);
    CHECK_EQUAL(child_status, 0);
}

static void begin(void)
{
    cache = kernels_open(CAPACITY, 0);
    EXPECT_OK(canon_map_create(run.context, NULL, &map));
    struct request request;
    canon_result result = kernel_result(LASTING_KEY, 0);
    result.keep = CANON_KEEP_ALWAYS;
    EXPECT_OK(canon_cache_put(cache, request_write(&request, LASTING_KEY), &result, NULL));
}

static void end(void)
{
    CHECK_EQUAL(canon_map_count(map), 0);
    EXPECT_OK(canon_map_destroy(map));
    kernels_close(cache);
}

const struct scenario forks = {
    .name = "fork",
    .summary = "fork under load: each child must hit, build, evict and free",
    .begin = begin,
    .step = work_or_fork,
    .end = end,
    .unscheduled = true,
};
