/* Every access here is sequentially consistent. Taking a record thus pairs with giving it back, and a walk
 * pairs with both: it sees a new record whole, and the counts that an ended thread left. */
#include "reclaim/record.h"

#include "base/heap.h"

enum {
    MOST_GROUPS = 1 << 14
};

THREAD_LOCAL(struct thread *, record);

static _Atomic(uint64_t) in_use[MOST_GROUPS];
static _Atomic(struct group *) groups[MOST_GROUPS];
static _Atomic(size_t) groups_reached, in_use_count;

static struct group *get_group(size_t number)
{
    struct group *winner = atomic_load(&groups[number]);
    struct group *group = winner ? NULL : (struct group *)heap_alloc_lines(&system_heap, sizeof *group);
    if (!group)
        return winner;
    epoch_init(&group->epoch);
    if (atomic_compare_exchange_strong(&groups[number], &winner, group))
        return group;
    heap_free_lines(&system_heap, group, sizeof *group);
    return winner;
}

/* The caller has set the bit for `index`. */
static struct thread *get_record(size_t index)
{
    struct group *group = get_group(index / GROUP_SIZE);
    struct thread *thread = group ? atomic_load(&group->threads[index % GROUP_SIZE]) : NULL;
    if (thread || !group)
        return thread;
    thread = (struct thread *)heap_alloc_lines(&system_heap, sizeof *thread);
    if (!thread)
        return NULL;
    thread->index = index;
    thread->next_hazard = &thread->hazards[BOOKMARKS];
    atomic_init(thread->next_hazard, HAZARD_END);
    epoch_join(&group->epoch, &thread->epoch);
    atomic_store(&group->threads[index % GROUP_SIZE], thread);
    return thread;
}

static uint64_t bit_of(size_t index)
{
    return UINT64_C(1) << index % GROUP_SIZE;
}

struct thread *record_take(void)
{
    for (size_t number = 0; number < MOST_GROUPS; number++) {
        size_t reached = number;
        atomic_compare_exchange_strong(&groups_reached, &reached, number + 1);
        for (uint64_t taken = atomic_load(&in_use[number]); ~taken;) {
            size_t index = number * GROUP_SIZE + (size_t)__builtin_ctzll(~taken);
            taken = atomic_fetch_or(&in_use[number], bit_of(index));
            if (taken & bit_of(index))
                continue;
            struct thread *thread = get_record(index);
            if (thread)
                atomic_fetch_add(&in_use_count, 1);
            else
                atomic_fetch_and(&in_use[number], ~bit_of(index));
            return thread;
        }
    }
    return NULL;
}

void record_give_back(struct thread *thread)
{
    atomic_fetch_sub(&in_use_count, 1);
    atomic_fetch_and(&in_use[thread->index / GROUP_SIZE], ~bit_of(thread->index));
}

struct group *group_next(size_t *index)
{
    for (size_t number = *index, reached = atomic_load(&groups_reached); number < reached; number++) {
        struct group *group = atomic_load(&in_use[number]) ? atomic_load(&groups[number]) : NULL;
        if (group) {
            *index = number + 1;
            return group;
        }
    }
    return NULL;
}

struct thread *record_next(size_t *index)
{
    for (size_t at = *index, reached = atomic_load(&groups_reached); at / GROUP_SIZE < reached;) {
        uint64_t rest = atomic_load(&in_use[at / GROUP_SIZE]) >> at % GROUP_SIZE;
        if (!rest) {
            at += GROUP_SIZE - at % GROUP_SIZE;
            continue;
        }
        at += (size_t)__builtin_ctzll(rest);
        struct group *group = atomic_load(&groups[at / GROUP_SIZE]);
        struct thread *thread = group ? atomic_load(&group->threads[at % GROUP_SIZE]) : NULL;
        *index = ++at;
        if (thread)
            return thread;
    }
    return NULL;
}

size_t records_in_use(void)
{
    return atomic_load(&in_use_count);
}
