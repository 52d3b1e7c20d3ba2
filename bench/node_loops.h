/* The timed loops of the device and cache workloads, in the manner of loops.h. */
#ifndef CANON_BENCH_NODE_LOOPS_H
#define CANON_BENCH_NODE_LOOPS_H

#include "subject.h"

typedef const canon_device *device_find(canon_bytes text);
typedef const canon_device *device_merge(const canon_device *scope, const canon_device *node);

/* Gets or builds, reads the value, and releases it. A build counts itself in the lane, and gives `value`. */
typedef uintptr_t cache_fetch(struct lane *lane, const canon_key *key, uintptr_t value);

/* Only the fields that a request has are set, as a host that reuses one zeroed key would. */
static INLINE void describe(canon_key *key, const struct node *node, const canon_device *device)
{
    key->name = node->op;
    key->attrs = node->attrs;
    key->attr_count = node->attr_count;
    key->target.spec = device;
    key->bytes = node->bytes;
}

static INLINE canon_key numbered_key(const uint64_t *number)
{
    return (canon_key){.name = {"kernel", 6}, .bytes = {(const char *)number, sizeof *number}};
}

static INLINE bool answers_rightly(enum operation operation, const struct node *node, canon_key *key,
                                   struct lane *lane, device_find *find, device_merge *merge,
                                   cache_fetch *fetch)
{
    if (operation == OP_DEVICE)
        return find(node->device) == node->spec;
    if (operation == OP_MERGE)
        return merge(node->scope, node->spec) == node->placed;
    if (operation == OP_REPLAY_PREPARED)
        key->interned = node->prepared;
    else
        describe(key, node, operation == OP_REPLAY ? merge(node->scope, find(node->device)) : node->placed);
    return fetch(lane, key, node->number) == node->number;
}

static INLINE void loop_nodes(enum operation operation, const struct task *task, struct lane *lane,
                              size_t count, device_find *find, device_merge *merge, cache_fetch *fetch)
{
    canon_key key = {0};
    uint64_t wrong = 0;
    size_t position = lane->position;
    for (; count; count--)
        wrong += !answers_rightly(operation, &task->nodes[next_place(task, &position)], &key, lane, find,
                                  merge, fetch);
    lane->position = position;
    lane->wrong += wrong;
}

static INLINE void loop_evict(const struct task *task, struct lane *lane, size_t count, cache_fetch *fetch)
{
    uint64_t rank = 0;
    canon_key key = numbered_key(&rank);
    for (; count; count--) {
        rank = task->ranks[next_place(task, &lane->position)];
        lane->wrong += fetch(lane, &key, rank) != rank;
    }
}

/* Each operation gets a loop of its own, with no test of which one it is. */
static INLINE void loop_executor(const struct task *task, struct lane *lane, size_t count, device_find *find,
                                 device_merge *merge, cache_fetch *fetch)
{
    if (task->operation == OP_DEVICE)
        loop_nodes(OP_DEVICE, task, lane, count, find, merge, fetch);
    else if (task->operation == OP_MERGE)
        loop_nodes(OP_MERGE, task, lane, count, find, merge, fetch);
    else if (task->operation == OP_INSTANTIATE)
        loop_nodes(OP_INSTANTIATE, task, lane, count, find, merge, fetch);
    else if (task->operation == OP_REPLAY)
        loop_nodes(OP_REPLAY, task, lane, count, find, merge, fetch);
    else if (task->operation == OP_REPLAY_PREPARED)
        loop_nodes(OP_REPLAY_PREPARED, task, lane, count, find, merge, fetch);
    else
        loop_evict(task, lane, count, fetch);
}

#endif
