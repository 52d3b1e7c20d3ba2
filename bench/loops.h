/* The timed loops of the map and interner workloads, for C and C++. An implementation passes its own
 * functions, which the compiler then inlines, so each gets the same loop and none pays for an indirect call.
 *
 * A key's value is its own address. Every answer is checked. */
#ifndef CANON_BENCH_LOOPS_H
#define CANON_BENCH_LOOPS_H

#include "subject.h"

typedef void *map_get(struct lane *lane, canon_string *key); /* NULL if it is absent */
typedef bool map_change(struct lane *lane, canon_string *key);
typedef void *text_find(struct lane *lane, canon_bytes text);

static INLINE void loop_get(const struct task *task, struct lane *lane, size_t count, map_get *get)
{
    uint64_t wrong = 0;
    size_t position = lane->position;
    for (; count; count--) {
        canon_string *key = task->sequence[next_place(task, &position)];
        wrong += get(lane, key) != key;
    }
    lane->position = position;
    lane->wrong += wrong;
}

static INLINE void loop_mix(const struct task *task, struct lane *lane, size_t count, map_get *get,
                            map_change *insert, map_change *erase)
{
    for (; count; count--) {
        canon_string *key = task->keys[random_below(&lane->random, task->key_count)];
        size_t choice = random_below(&lane->random, 200);
        if (choice < 2 * task->lookup_percent) {
            void *value = get(lane, key);
            lane->wrong += (value != NULL) & (value != key);
        } else if (choice % 2) {
            lane->inserted += insert(lane, key);
        } else {
            lane->inserted -= erase(lane, key);
        }
    }
}

static INLINE void loop_churn(const struct task *task, struct lane *lane, size_t count, map_change *insert,
                              map_change *erase)
{
    size_t share = task->key_count / lane->count, window = task->resident / lane->count;
    canon_string *const *keys = task->keys + share * lane->index;
    for (; count; count--) {
        size_t newest = lane->position;
        lane->position = newest + 1 == share ? 0 : newest + 1;
        lane->wrong += !insert(lane, keys[newest]);
        if (lane->inserted < (int64_t)window)
            lane->inserted++;
        else
            lane->wrong += !erase(lane, keys[newest >= window ? newest - window : newest + share - window]);
    }
}

static INLINE void loop_grow(const struct task *task, struct lane *lane, size_t count, map_change *insert)
{
    canon_string *const *keys = task->keys + task->key_count / lane->count * lane->index;
    lane->inserted += (int64_t)count;
    for (; count; count--)
        lane->wrong += !insert(lane, keys[lane->position++]);
}

/* A count of 0 is the audit after the last round: it takes each entry that it finds off `inserted`. */
static INLINE void loop_map(const struct task *task, struct lane *lane, size_t count, map_get *get,
                            map_change *insert, map_change *erase)
{
    if (count == 0)
        for (size_t i = 0; i < task->key_count; i++)
            lane->inserted -= get(lane, task->keys[i]) == task->keys[i];
    else if (task->operation == OP_GET)
        loop_get(task, lane, count, get);
    else if (task->operation == OP_MIX)
        loop_mix(task, lane, count, get, insert, erase);
    else if (task->operation == OP_CHURN)
        loop_churn(task, lane, count, insert, erase);
    else
        loop_grow(task, lane, count, insert);
}

/* How many of the first keys a map has before its first round. */
static INLINE size_t initial_keys(const struct task *task)
{
    return task->operation == OP_CHURN ? 0 : task->resident;
}

static INLINE void loop_intern(const struct task *task, struct lane *lane, size_t count, text_find *find)
{
    uint64_t wrong = 0;
    size_t position = lane->position;
    for (; count; count--) {
        const struct probe *probe = &task->probes[next_place(task, &position)];
        wrong += find(lane, probe->text) != probe->handle;
    }
    lane->position = position;
    lane->wrong += wrong;
}

#endif
