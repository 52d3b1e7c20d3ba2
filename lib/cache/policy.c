#include "cache/policy.h"

enum {
    MOST_SAVED_ROUNDS = 7, /* that hits can add up to */
    MOST_COST_ROUNDS = 31,
    COST_WINDOW = 1024,
    MOST_MOVES = 512, /* for one eviction */
    STRONG_HINT = 4   /* entries by which it moves the small queue's share */
};

#define LEAST_SHARE 0.01
#define FIRST_SHARE 0.02
#define MOST_SHARE 0.9

void policy_init(struct policy *policy)
{
    policy->small_share = FIRST_SHARE;
}

/* No count here reaches the sign bit, and the unsigned conversion is slow. */
static double real(uint64_t count)
{
    return (double)(int64_t)count;
}

static uint32_t age_of_stamp(const struct policy *policy, uint32_t stamp)
{
    return (policy->now - stamp) % (1U << STAMP_BITS);
}

uint32_t policy_age(const struct policy *policy, const struct entry *entry)
{
    return age_of_stamp(policy, entry->standing.stamp);
}

static void set_older(struct entry *entry, struct entry *older)
{
    object_set_next(&entry->object, older ? &older->object : NULL);
}

static inline void enqueue(struct policy *policy, struct entry *entry, enum queue_name name)
{
    struct queue *queue = policy_queue(policy, name);
    entry->standing.queue = (uint8_t)name;
    entry->standing.stamp = policy->now;
    entry->newer = NULL;
    set_older(entry, queue->newest);
    if (queue->newest)
        queue->newest->newer = entry;
    else
        queue->oldest = entry;
    queue->newest = entry;
    queue->size = amount_add(queue->size, amount_of(entry));
}

/* The oldest entry's link to an older one is never read, which spares its eviction a write to the next. */
static inline void dequeue(struct policy *policy, struct entry *entry)
{
    struct queue *queue = policy_queue(policy, (enum queue_name)entry->standing.queue);
    ASSERT(amount_fits(amount_of(entry), queue->size));
    struct entry *older = entry == queue->oldest ? NULL : entry_of(object_next(&entry->object));
    if (!entry->newer)
        queue->newest = older;
    else if (older)
        set_older(entry->newer, older);
    if (older)
        older->newer = entry->newer;
    else
        queue->oldest = entry->newer;
    queue->size = amount_subtract(queue->size, amount_of(entry));
}

void policy_remove(struct policy *policy, struct entry *entry)
{
    if (entry->standing.queue >= QUEUE_SMALL)
        dequeue(policy, entry);
    entry->standing.queue = QUEUE_NONE;
}

void policy_move(struct policy *policy, struct entry *entry, enum queue_name name)
{
    dequeue(policy, entry);
    enqueue(policy, entry, name);
}

void policy_resize(struct policy *policy, struct entry *entry, uint64_t bytes)
{
    if (entry->standing.queue >= QUEUE_SMALL)
        policy_queue(policy, (enum queue_name)entry->standing.queue)->size.bytes += bytes - entry->bytes;
    entry->bytes = bytes;
}

static void grow_small_share(struct policy *policy, int entries)
{
    double share = policy->small_share + entries / real(policy_entries(policy) + 1);
    if (share < LEAST_SHARE)
        share = LEAST_SHARE;
    policy->small_share = share < MOST_SHARE ? share : MOST_SHARE;
}

/* Base 2, linear between powers of two, which is near enough and needs no maths library. */
static double rough_log(uint64_t number)
{
    int whole = 63 - __builtin_clzll(number);
    return whole + (double)number / (double)(UINT64_C(1) << whole) - 1;
}

/* In all, an entry lasts as many rounds as its cost is times the running geometric mean of costs. */
void policy_weigh(struct policy *policy, struct entry *entry, uint64_t cost)
{
    double log_cost = rough_log(cost);
    policy->costs_seen += policy->costs_seen < COST_WINDOW;
    policy->mean_log_cost += (log_cost - policy->mean_log_cost) / policy->costs_seen;
    uint8_t rounds = 0;
    while (rounds < MOST_COST_ROUNDS && rough_log(rounds + 2U) <= log_cost - policy->mean_log_cost)
        rounds++;
    entry->standing.cost_rounds = rounds;
}

/* Learns from a key that came back, and says whether it has earned the main queue. One that left the main
 * queue never has: in a loop it would displace the next key to be used, and that one the next. */
static bool welcome_back(struct policy *policy, struct entry *entry, struct ghost ghost)
{
    uint64_t entries = policy_entries(policy);
    uint32_t age = age_of_stamp(policy, ghost.stamp);
    if (ghost.departure == DEPARTURE_EVICTED && age <= entries)
        grow_small_share(policy, -STRONG_HINT); /* a longer main queue would have kept it */
    if (ghost.departure != DEPARTURE_ON_PROBATION)
        return false;
    if (age < (policy->small_share + 0.125) * real(entries + 1))
        grow_small_share(policy, STRONG_HINT); /* a slightly longer probation would have */
    const struct entry *rival = policy_queue(policy, QUEUE_MAIN)->oldest;
    if (rival && age >= policy_age(policy, rival))
        return false;
    entry->standing.is_unproven = age <= entries;
    return true;
}

void policy_add(struct policy *policy, struct entry *entry)
{
    policy->now++;
    entry->standing.is_unproven = false;
    entry->standing.rounds = entry->standing.cost_rounds;
    bool joins_main = !policy->has_evicted;
    struct ghost *ghost = ghosts_find(&policy->ghosts, entry->hash);
    if (ghost) {
        joins_main |= welcome_back(policy, entry, *ghost);
        ghost->departure = DEPARTURE_NONE;
    }
    enqueue(policy, entry, joins_main ? QUEUE_MAIN : QUEUE_SMALL);
}

/* In entries or in bytes. True of a small queue that is all there is, and false of an empty one. */
static bool small_is_over_its_share(struct policy *policy)
{
    struct amount probation = policy_queue(policy, QUEUE_SMALL)->size;
    struct amount both = amount_add(probation, policy_queue(policy, QUEUE_MAIN)->size);
    return real(probation.entries) > policy->small_share * real(both.entries) ||
           real(probation.bytes) > policy->small_share * real(both.bytes);
}

static uint8_t hits_of(const struct entry *entry)
{
    return atomic_load_explicit(&entry->hits, memory_order_relaxed);
}

/* Turns the hits of a queue's oldest entry into rounds, and spends one if it has any. */
static bool earns_another_round(struct entry *entry)
{
    struct standing *standing = &entry->standing;
    unsigned hits = hits_of(entry);
    if (hits) {
        unsigned saved = standing->queue == QUEUE_SMALL ? 1 : standing->rounds + hits;
        standing->rounds = (uint8_t)(least_of(saved, MOST_SAVED_ROUNDS) + standing->cost_rounds);
        standing->is_unproven = false;
        atomic_store_explicit(&entry->hits, 0, memory_order_relaxed);
    }
    if (standing->rounds == 0)
        return false;
    standing->rounds--;
    return true;
}

/* The oldest entries are the ones least likely to be in any cache of the CPU's. */
static void prefetch_successors(struct policy *policy, const struct entry *entry)
{
    const struct entry *next = entry->newer;
    if (!next)
        return;
    ghosts_prefetch(&policy->ghosts, next->hash);
    if (next->newer) {
        __builtin_prefetch(next->newer, 1);
        __builtin_prefetch(&next->newer->hits, 1);
    }
}

struct entry *policy_choose_victim(struct policy *policy)
{
    for (int moves = 0; moves < MOST_MOVES; moves++) {
        struct entry *entry =
            policy_queue(policy, small_is_over_its_share(policy) ? QUEUE_SMALL : QUEUE_MAIN)->oldest;
        if (!entry)
            return NULL;
        prefetch_successors(policy, entry);
        if (!earns_another_round(entry))
            return entry;
        PAUSE(policy_locked_moving);
        policy_move(policy, entry, QUEUE_MAIN);
    }
    /* All that were tried are in use, so rather one that is not. */
    struct entry *newcomer = policy_queue(policy, QUEUE_SMALL)->oldest;
    return newcomer && !hits_of(newcomer) ? newcomer : policy_queue(policy, QUEUE_MAIN)->oldest;
}

void policy_evict(struct policy *policy, struct entry *entry)
{
    bool was_on_probation = entry->standing.queue == QUEUE_SMALL;
    policy->has_evicted = true;
    policy_remove(policy, entry);
    if (was_on_probation) {
        ghosts_add(&policy->ghosts, entry->hash, DEPARTURE_ON_PROBATION, entry->standing.stamp);
        return;
    }
    /* It had time for a hit and got none, so a longer probation would have caught its only reuse. */
    if (entry->standing.is_unproven && policy_age(policy, entry) > policy_entries(policy) / 8)
        grow_small_share(policy, 1);
    ghosts_add(&policy->ghosts, entry->hash, DEPARTURE_EVICTED, policy->now);
}
