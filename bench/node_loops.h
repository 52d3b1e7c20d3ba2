/* The timed loops of the device and cache workloads, in the manner of loops.h. */
#ifndef CANON_BENCH_NODE_LOOPS_H
#define CANON_BENCH_NODE_LOOPS_H

#include "subject.h"

typedef const canon_device *device_find(canon_bytes text);
typedef const canon_device *device_merge(const canon_device *scope, const canon_device *node);

/* Gets or builds, reads the value, and releases it. A build counts itself in the lane, and gives `value`. */
typedef uintptr_t cache_fetch(struct lane *lane, const canon_key *key, uintptr_t value);

/* Keys are zeroed and filled on each call, as a host's would be. */
static INLINE canon_key describe(const struct node *node, const canon_device *device)
{
    return (canon_key){.name = node->op,
                       .attrs = node->attrs,
                       .attr_count = node->attr_count,
                       .target.spec = device,
                       .bytes = node->bytes};
}

static INLINE canon_key numbered_key(const uint64_t *number)
{
    return (canon_key){.name = {"kernel", 6}, .bytes = {(const char *)number, sizeof *number}};
}

static INLINE bool answers_rightly(enum operation operation, const struct node *node, struct lane *lane,
                                   device_find *find, device_merge *merge, cache_fetch *fetch)
{
    if (operation == OP_DEVICE)
        return find(node->device) == node->spec;
    if (operation == OP_MERGE)
        return merge(node->scope, node->spec) == node->placed;
    const canon_device *device =
        operation == OP_REPLAY ? merge(node->scope, find(node->device)) : node->placed;
    canon_key key =
        operation == OP_REPLAY_PREPARED ? (canon_key){.interned = node->prepared} : describe(node, device);
    return fetch(lane, &key, node->number) == node->number;
}

static INLINE void loop_nodes(enum operation operation, const struct task *task, struct lane *lane,
                              size_t count, device_find *find, device_merge *merge, cache_fetch *fetch)
{
    uint64_t wrong = 0;
    size_t position = lane->position;
    for (; count; count--)
        wrong +=
            !answers_rightly(operation, &task->nodes[next_place(task, &position)], lane, find, merge, fetch);
    lane->position = position;
    lane->wrong += wrong;
}

static INLINE void loop_evict(const struct task *task, struct lane *lane, size_t count, cache_fetch *fetch)
{
    for (; count; count--) {
        uint64_t rank = task->ranks[next_place(task, &lane->position)];
        canon_key key = numbered_key(&rank);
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
