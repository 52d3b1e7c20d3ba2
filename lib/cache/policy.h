/* Which entries of a shard stay. It has the queues of S3-FIFO (Yang et al., SOSP 2023), and judges a key that
 * comes back as LIRS does (Jiang and Zhang, SIGMETRICS 2002).
 *
 * A new entry is on probation in the small queue. A hit there takes it to the main queue, where hits buy
 * further rounds, as does being dear. A key that comes back after its probation joins the main queue only if
 * it came back sooner than the entry that it would displace has been waiting, so a loop keeps the part of
 * itself that fits. The small queue's share adapts. Time is the number of entries added to the shard.
 *
 * A hit only raises the entry's own saturating counter; the queues move on misses. All calls are made under
 * the shard's lock. */
#ifndef CANON_LIB_POLICY_H
#define CANON_LIB_POLICY_H

#include "cache/entry.h"
#include "cache/ghost.h"

enum queue_name {
    QUEUE_NONE,   /* while room is made for it, and once it has left */
    QUEUE_EXEMPT, /* on no list either, and never evicted */
    QUEUE_SMALL,
    QUEUE_MAIN,
    QUEUE_HELD, /* passed over by a reservation because it was held; evicted last */
    QUEUE_END
};

struct queue {
    struct entry *oldest, *newest;
    struct amount size;
};

struct policy {
    struct queue queues[QUEUE_END - QUEUE_SMALL];
    struct ghosts ghosts;
    double small_share;
    uint32_t now;
    bool has_evicted; /* until then, new entries go straight to the main queue */
    uint32_t costs_seen;
    double mean_log_cost;
};

static inline struct queue *policy_queue(struct policy *policy, enum queue_name name)
{
    return &policy->queues[name - QUEUE_SMALL];
}

/* Those in the small and the main queue. */
static inline uint64_t policy_entries(struct policy *policy)
{
    return policy_queue(policy, QUEUE_SMALL)->size.entries + policy_queue(policy, QUEUE_MAIN)->size.entries;
}

void policy_init(struct policy *policy);

/* Sets the rounds that an entry survives without a hit, from what it cost, which is not 0. */
void policy_weigh(struct policy *policy, struct entry *entry, uint64_t cost);

/* Call it after making room. */
void policy_add(struct policy *policy, struct entry *entry);

/* These take an entry that is on no list too. The first leaves the ghost of an eviction. */
void policy_evict(struct policy *policy, struct entry *entry);
void policy_remove(struct policy *policy, struct entry *entry);
void policy_resize(struct policy *policy, struct entry *entry, uint64_t bytes);

/* To the newest end of a queue. */
void policy_move(struct policy *policy, struct entry *entry, enum queue_name name);

/* The entry to evict, or NULL if the small and the main queue are empty. It moves a bounded number of others.
 */
struct entry *policy_choose_victim(struct policy *policy);

/* How many entries have been added since this one last joined a queue. */
uint32_t policy_age(const struct policy *policy, const struct entry *entry);

#endif
