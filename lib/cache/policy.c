#include "cache/policy.h"

enum {
    SMALL_SHARE = 10,
    MAX_LAPS = 32,
    COST_WINDOW = 1024
};

static void enqueue(struct policy *policy, struct entry *entry, enum queue_name name)
{
    struct queue *queue = &policy->queues[name];
    entry->queue = (uint8_t)name;
    entry->newer = NULL;
    entry->older = queue->newest;
    *(queue->newest ? &queue->newest->newer : &queue->oldest) = entry;
    queue->newest = entry;
    queue->size.entries++;
    queue->size.bytes += entry->bytes;
}

static void dequeue(struct policy *policy, struct entry *entry)
{
    struct queue *queue = &policy->queues[entry->queue];
    *(entry->newer ? &entry->newer->older : &queue->newest) = entry->older;
    *(entry->older ? &entry->older->newer : &queue->oldest) = entry->newer;
    queue->size.entries--;
    queue->size.bytes -= entry->bytes;
}

struct amount policy_size(const struct policy *policy)
{
    struct amount total = {0, 0};
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        total.entries += policy->queues[i].size.entries;
        total.bytes += policy->queues[i].size.bytes;
    }
    return total;
}

static bool fits(struct amount size, struct amount extra, struct amount bound)
{
    return extra.entries <= bound.entries && size.entries <= bound.entries - extra.entries &&
           extra.bytes <= bound.bytes && size.bytes <= bound.bytes - extra.bytes;
}

bool policy_can_fit(const struct policy *policy, uint64_t bytes, struct amount freed)
{
    struct amount exempt = policy->queues[QUEUE_EXEMPT].size;
    return fits((struct amount){exempt.entries - freed.entries, exempt.bytes - freed.bytes},
                (struct amount){1, bytes}, policy->bound);
}

static bool small_is_over_its_share(const struct policy *policy)
{
    struct amount small = policy->queues[QUEUE_SMALL].size, large = policy->queues[QUEUE_MAIN].size;
    return small.entries > large.entries / (SMALL_SHARE - 1) ||
           small.bytes > policy->bound.bytes / SMALL_SHARE;
}

/* Spends a hit or a lap of the oldest entry of a queue, if it has one. */
static bool earns_another_round(struct entry *entry)
{
    uint8_t hits = atomic_load_explicit(&entry->hits, memory_order_relaxed);
    if (hits == 0)
        return entry->laps_left > 1 && entry->laps_left--;
    atomic_store_explicit(&entry->hits, entry->queue == QUEUE_SMALL ? 0 : hits - 1, memory_order_relaxed);
    entry->laps_left = entry->laps;
    return true;
}

struct entry *policy_next_victim(struct policy *policy, struct amount extra)
{
    struct amount size = policy_size(policy);
    if (fits(size, extra, policy->bound))
        return NULL;
    /* Limited, because hits on other threads could otherwise keep every entry going round for ever. */
    for (uint64_t rounds = size.entries * (MAX_HITS + MAX_LAPS);; rounds--) {
        struct entry *entry =
            policy->queues[small_is_over_its_share(policy) ? QUEUE_SMALL : QUEUE_MAIN].oldest;
        if (!entry || rounds == 0 || !earns_another_round(entry))
            return entry;
        dequeue(policy, entry);
        enqueue(policy, entry, QUEUE_MAIN);
    }
}

/* Base 2, linear between powers of two, which is near enough and needs no maths library. */
static double rough_log(uint64_t number)
{
    int whole = 63 - __builtin_clzll(number);
    return whole + (double)number / (double)(UINT64_C(1) << whole) - 1;
}

/* The cost over the running geometric mean of costs. */
static uint8_t laps_for(struct policy *policy, uint64_t cost)
{
    if (cost == 0)
        return 1;
    double log_cost = rough_log(cost);
    policy->costs_seen += policy->costs_seen < COST_WINDOW;
    policy->mean_log_cost += (log_cost - policy->mean_log_cost) / (double)policy->costs_seen;
    uint8_t laps = 1;
    while (laps < MAX_LAPS && rough_log(laps + 1U) <= log_cost - policy->mean_log_cost)
        laps++;
    return laps;
}

void policy_add(struct policy *policy, struct entry *entry, const canon_result *result)
{
    uint64_t entries = policy_size(policy).entries + 1;
    if (entries > policy->peak_entries)
        policy->peak_entries = entries;

    struct ghost *ghost = ghosts_find(&policy->ghosts, entry->link.hash);
    bool came_back = ghost && ghost->on_probation && ghost_age(&policy->ghosts, ghost) < entries;
    if (ghost)
        ghost->hash = 0;

    entry->laps = entry->laps_left = laps_for(policy, result->cost);
    if (result->keep == CANON_KEEP_ALWAYS)
        enqueue(policy, entry, QUEUE_EXEMPT);
    else
        enqueue(policy, entry, came_back ? QUEUE_MAIN : QUEUE_SMALL);
}

void policy_remove(struct policy *policy, struct entry *entry, canon_cause cause)
{
    dequeue(policy, entry);
    if (cause != CANON_CAUSE_REPLACED)
        ghosts_add(&policy->ghosts, entry->link.hash, cause,
                   cause == CANON_CAUSE_EVICTED && entry->queue == QUEUE_SMALL);
}

struct entry *policy_next(const struct policy *policy, const struct entry *entry)
{
    struct entry *next = entry ? entry->newer : NULL;
    for (size_t i = entry ? entry->queue + 1U : 0; !next && i < QUEUE_COUNT; i++)
        next = policy->queues[i].oldest;
    return next;
}

size_t policy_ghosts_wanted(const struct policy *policy)
{
    return ghosts_capacity_for(policy->peak_entries < policy->bound.entries ? policy->peak_entries
                                                                            : policy->bound.entries);
}
