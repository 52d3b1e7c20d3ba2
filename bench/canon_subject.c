/* canon itself: the shared library, through its public interface. */
#include "common.h"
#include "loops.h"
#include "node_loops.h"

static canon_context *context;
static canon_map *map;
static canon_cache *cache;

static INLINE void *get(struct lane *lane, canon_string *key)
{
    (void)lane;
    void *value;
    canon_map_get(map, key, &value);
    return value;
}

static INLINE bool insert(struct lane *lane, canon_string *key)
{
    (void)lane;
    return canon_map_insert(map, key, key) == CANON_OK;
}

static INLINE bool erase(struct lane *lane, canon_string *key)
{
    (void)lane;
    return canon_map_remove(map, key, NULL) == CANON_OK;
}

static INLINE void *find_string(struct lane *lane, canon_bytes text)
{
    (void)lane;
    canon_ref *ref;
    if (canon_string_find(context, text, &ref) != CANON_OK)
        return NULL;
    void *handle = canon_ref_value(ref);
    canon_ref_release(ref);
    return handle;
}

static INLINE const canon_device *find_device(canon_bytes text)
{
    const canon_device *device;
    canon_device_parse(context, CANON_DIALECT_PYTHON, text, &device, NULL);
    return device;
}

static INLINE const canon_device *merge(const canon_device *scope, const canon_device *node)
{
    const canon_device *merged;
    canon_merger_apply(canon_device_merger(scope), node, &merged);
    return merged;
}

struct build {
    struct lane *lane;
    uintptr_t value;
};

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    const struct build *wanted = user;
    (void)key;
    (void)error;
    wanted->lane->builds++;
    result->value = (void *)wanted->value;
    return CANON_OK;
}

static INLINE uintptr_t fetch(struct lane *lane, const canon_key *key, uintptr_t value)
{
    canon_ref *ref;
    if (canon_cache_get_or_build(cache, key, build, &(struct build){lane, value}, NULL, &ref) != CANON_OK)
        return 0;
    uintptr_t found = (uintptr_t)canon_ref_value(ref);
    canon_ref_release(ref);
    return found;
}

static void open_map(const struct task *task)
{
    require(canon_map_create(task->context, NULL, &map));
    for (size_t i = 0; i < initial_keys(task); i++)
        insert(NULL, task->keys[i]);
}

static void open_canon(const struct task *task)
{
    context = task->context;
    if (1U << task->operation & MAP_OPERATIONS) {
        open_map(task);
        return;
    }
    canon_cache_options options = {.size = sizeof options,
                                   .max_entries =
                                       task->operation == OP_EVICT ? task->resident : CANON_UNLIMITED,
                                   .max_bytes = CANON_UNLIMITED};
    require(canon_cache_create(context, &options, &cache));
}

static void run_canon(const struct task *task, struct lane *lane, size_t count)
{
    if (map)
        loop_map(task, lane, count, get, insert, erase);
    else if (task->operation == OP_INTERN)
        loop_intern(task, lane, count, find_string);
    else
        loop_executor(task, lane, count, find_device, merge, fetch);
}

static void close_canon(void)
{
    require(canon_map_destroy(map));
}

const struct subject canon_subject = {
    .operations = ~KERNEL_OPERATIONS, .open = open_canon, .run = run_canon, .close = close_canon};

static INLINE void *get_by_text(struct lane *lane, canon_bytes text)
{
    (void)lane;
    canon_found found;
    canon_map_get_text(map, text, &found);
    return found.value;
}

static void run_by_text(const struct task *task, struct lane *lane, size_t count)
{
    loop_intern(task, lane, count, get_by_text);
}

/* A map that is looked up by text, which is what the peers do in the interner's workloads. */
const struct subject canon_text_subject = {
    .operations = 1U << OP_INTERN, .open = open_map, .run = run_by_text};
