/* Every access here is sequentially consistent: see `struct record_walk`. */
#include "reclaim/record.h"

#include "base/heap.h"

THREAD_LOCAL(struct thread *, record);
struct group_block first_group_block;

static _Atomic(size_t) in_use_count;

static struct group_block *get_next_block(struct group_block *block)
{
    struct group_block *winner = atomic_load(&block->next);
    if (winner)
        return winner;
    struct group_block *next = (struct group_block *)heap_alloc_lines(&system_heap, sizeof *next);
    if (!next || atomic_compare_exchange_strong(&block->next, &winner, next))
        return next;
    heap_free_lines(&system_heap, next, sizeof *next);
    return winner;
}

static struct group *get_group(_Atomic(struct group *) *place)
{
    struct group *winner = atomic_load(place);
    struct group *group = winner ? NULL : (struct group *)heap_alloc_lines(&system_heap, sizeof *group);
    if (!group)
        return winner;
    epoch_init(&group->epoch);
    if (atomic_compare_exchange_strong(place, &winner, group))
        return group;
    heap_free_lines(&system_heap, group, sizeof *group);
    return winner;
}

/* The caller has set the bit for `index`. `group` may be NULL. */
static struct thread *get_record(struct group *group, size_t index)
{
    struct thread *thread = group ? atomic_load(&group->threads[index % GROUP_SIZE]) : NULL;
    if (thread || !group)
        return thread;
    thread = (struct thread *)heap_alloc_lines(&system_heap, sizeof *thread);
    if (!thread)
        return NULL;
    thread->index = index;
    thread->group = group;
    thread->bit = UINT64_C(1) << index % GROUP_SIZE;
    thread->at_hand = thread->hazards;
    epoch_join(&group->epoch, &thread->epoch);
    atomic_store(&group->threads[index % GROUP_SIZE], thread);
    return thread;
}

/* Sets the lowest bit that is clear, and gives its place; or GROUP_SIZE if there is none. */
static size_t take_lowest_bit(_Atomic(uint64_t) *in_use)
{
    for (uint64_t taken = atomic_load(in_use); ~taken;) {
        size_t place = (size_t)__builtin_ctzll(~taken);
        taken = atomic_fetch_or(in_use, UINT64_C(1) << place);
        if (!(taken & UINT64_C(1) << place))
            return place;
    }
    return GROUP_SIZE;
}

struct thread *record_take(void)
{
    struct group_block *block = &first_group_block;
    for (size_t number = 0; block; number++) {
        size_t at = number % GROUPS_IN_BLOCK, reached = at;
        atomic_compare_exchange_strong(&block->reached, &reached, at + 1);
        size_t place = take_lowest_bit(&block->in_use[at]);
        if (place < GROUP_SIZE) {
            struct thread *thread = get_record(get_group(&block->groups[at]), number * GROUP_SIZE + place);
            if (thread)
                atomic_fetch_add(&in_use_count, 1);
            else
                atomic_fetch_and(&block->in_use[at], ~(UINT64_C(1) << place));
            return thread;
        }
        if (at == GROUPS_IN_BLOCK - 1)
            block = get_next_block(block);
    }
    return NULL;
}

void record_give_back(struct thread *thread)
{
    struct group_block *block = &first_group_block;
    size_t number = thread->index / GROUP_SIZE;
    for (; number >= GROUPS_IN_BLOCK; number -= GROUPS_IN_BLOCK)
        block = atomic_load(&block->next);
    atomic_fetch_sub(&in_use_count, 1);
    atomic_fetch_and(&block->in_use[number], ~thread->bit);
}

struct thread *record_walk_next(struct record_walk *walk)
{
    struct thread *thread = record_walk_next_in_group(walk);
    while (!thread && record_walk_next_group(walk))
        thread = record_walk_next_in_group(walk);
    return thread;
}

size_t records_in_use(void)
{
    return atomic_load(&in_use_count);
}
