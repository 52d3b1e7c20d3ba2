#include "cache/policy.h"

enum {
    SMALL_SHARE = 10,
    MOST_EXTRA_LAPS = 31,
    COST_WINDOW = 1024,
    MOST_MOVES = 512 /* for one eviction */
};

static void set_older(struct entry *entry, struct entry *older)
{
    object_set_next(&entry->object, older ? &older->object : NULL);
}

static void enqueue(struct policy *policy, struct entry *entry, unsigned name)
{
    struct queue *queue = &policy->queues[name];
    entry->queue = name & 3U;
    entry->newer = NULL;
    set_older(entry, queue->newest);
    *(queue->newest ? &queue->newest->newer : &queue->oldest) = entry;
    queue->newest = entry;
    queue->size = amount_add(queue->size, amount_of(entry));
    policy->size = amount_add(policy->size, amount_of(entry));
    if (policy->size.entries > policy->peak_entries)
        policy->peak_entries = policy->size.entries;
}

/* The oldest entry's link to an older one is never read, which spares its eviction a write to the next. */
void policy_remove(struct policy *policy, struct entry *entry)
{
    struct queue *queue = &policy->queues[entry->queue];
    ASSERT(amount_fits(amount_of(entry), queue->size));
    struct entry *older = entry == queue->oldest ? NULL : entry_of_object(object_next(&entry->object));
    if (!entry->newer)
        queue->newest = older;
    else if (older)
        set_older(entry->newer, older);
    *(older ? &older->newer : &queue->oldest) = entry->newer;
    queue->size = amount_subtract(queue->size, amount_of(entry));
    policy->size = amount_subtract(policy->size, amount_of(entry));
}

void policy_transfer(struct policy *from, struct policy *to, struct entry *entry)
{
    policy_remove(from, entry);
    enqueue(to, entry, entry->queue);
}

void policy_resize(struct policy *policy, struct entry *entry, uint64_t bytes)
{
    policy->queues[entry->queue].size.bytes += bytes - entry->bytes;
    policy->size.bytes += bytes - entry->bytes;
    entry->bytes = bytes;
}

static bool small_is_over_its_share(const struct policy *policy)
{
    struct amount small = policy->queues[QUEUE_SMALL].size, large = policy->queues[QUEUE_MAIN].size;
    return small.entries > large.entries / (SMALL_SHARE - 1) ||
           small.bytes > policy->bound.bytes / SMALL_SHARE;
}

static uint8_t hits_of(const struct entry *entry)
{
    return atomic_load_explicit(&entry->hits, memory_order_relaxed);
}

/* Spends a hit or a lap of the oldest entry of a queue, if it has one. */
static bool earns_another_round(struct entry *entry)
{
    uint8_t hits = hits_of(entry);
    if (hits == 0)
        return entry->laps_left && entry->laps_left--;
    atomic_store_explicit(&entry->hits, entry->queue == QUEUE_SMALL ? 0 : hits - 1, memory_order_relaxed);
    entry->laps_left = entry->laps;
    return true;
}

/* The oldest entries are the ones least likely to be in any cache of the CPU's. */
static void prefetch_successors(struct policy *policy, const struct entry *entry)
{
    const struct entry *next = entry->newer;
    if (!next)
        return;
    ghosts_prefetch(&policy->ghosts, next->link.hash);
    if (next->newer) {
        __builtin_prefetch(next->newer, 1);
        __builtin_prefetch(&next->newer->state, 1);
    }
}

struct entry *policy_choose_victim(struct policy *policy)
{
    for (int moves = 0;; moves++) {
        struct entry *entry =
            policy->queues[small_is_over_its_share(policy) ? QUEUE_SMALL : QUEUE_MAIN].oldest;
        if (entry && moves == MOST_MOVES) { /* all that were tried are in use: rather one that is not */
            struct entry *newest = policy->queues[QUEUE_SMALL].newest;
            return newest && !hits_of(newest) && newest->laps_left <= entry->laps_left ? newest : entry;
        }
        if (entry)
            prefetch_successors(policy, entry);
        if (!entry || !earns_another_round(entry))
            return entry;
        PAUSE(policy_locked_moving);
        policy_remove(policy, entry);
        enqueue(policy, entry, QUEUE_MAIN);
    }
}

/* Base 2, linear between powers of two, which is near enough and needs no maths library. */
static double rough_log(uint64_t number)
{
    int whole = 63 - __builtin_clzll(number);
    return whole + (double)number / (double)(UINT64_C(1) << whole) - 1;
}

/* In all, as many laps as its cost is times the running geometric mean of costs. */
void policy_weigh(struct policy *policy, struct entry *entry, uint64_t cost)
{
    double log_cost = rough_log(cost);
    policy->costs_seen += policy->costs_seen < COST_WINDOW;
    policy->mean_log_cost += (log_cost - policy->mean_log_cost) / (double)policy->costs_seen;
    while (entry->laps < MOST_EXTRA_LAPS && rough_log(entry->laps + 2U) <= log_cost - policy->mean_log_cost)
        entry->laps++;
}

void policy_add(struct policy *policy, struct entry *entry, canon_keep keep)
{
    struct ghost *ghost = ghosts_find(&policy->ghosts, entry->link.hash);
    bool came_back = ghost && ghost->departure == DEPARTURE_ON_PROBATION &&
                     ghost_age(&policy->ghosts, ghost) <= policy->size.entries;
    if (ghost)
        ghost->departure = DEPARTURE_NONE;
    entry->laps_left = entry->laps;
    enqueue(policy, entry, keep == CANON_KEEP_ALWAYS ? QUEUE_EXEMPT : came_back ? QUEUE_MAIN : QUEUE_SMALL);
}

struct entry *policy_next(const struct policy *policy, const struct entry *entry)
{
    struct entry *next = entry ? entry->newer : NULL;
    for (size_t i = entry ? entry->queue + 1U : 0; !next && i < QUEUE_COUNT; i++)
        next = policy->queues[i].oldest;
    return next;
}
