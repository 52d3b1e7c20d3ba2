/* Which entries stay: S3-FIFO (Yang et al., SOSP 2023), with extra laps for dear entries.
 *
 * A new entry is on probation in a small queue. If it is hit there, or comes back soon after its eviction, it
 * joins the main queue, where each hit buys another round. A hit only raises the entry's own saturating
 * counter; the queues move on misses. All calls are made under the shard's lock. */
#ifndef CANON_LIB_POLICY_H
#define CANON_LIB_POLICY_H

#include "cache/entry.h"
#include "cache/ghost.h"

enum queue_name {
    QUEUE_SMALL,
    QUEUE_MAIN,
    QUEUE_EXEMPT,
    QUEUE_COUNT
};

struct amount {
    uint64_t entries, bytes;
};

static inline struct amount amount_add(struct amount a, struct amount b)
{
    return (struct amount){a.entries + b.entries, a.bytes + b.bytes};
}

static inline struct amount amount_subtract(struct amount a, struct amount b)
{
    return (struct amount){a.entries - b.entries, a.bytes - b.bytes};
}

static inline bool amount_fits(struct amount size, struct amount bound)
{
    return size.entries <= bound.entries && size.bytes <= bound.bytes;
}

static inline struct amount amount_of(const struct entry *entry)
{
    return (struct amount){1, entry->bytes};
}

struct queue {
    struct entry *newest, *oldest;
    struct amount size;
};

struct policy {
    struct queue queues[QUEUE_COUNT];
    struct amount size, bound;
    uint64_t peak_entries; /* since the bounds were last set: what the ghosts are sized for */
    uint64_t costs_seen;
    double mean_log_cost;
    struct ghosts ghosts;
};

/* Sets the laps that an entry survives without a hit, from what it cost, which is not 0. */
void policy_weigh(struct policy *policy, struct entry *entry, uint64_t cost);

void policy_add(struct policy *policy, struct entry *entry, canon_keep keep);
void policy_remove(struct policy *policy, struct entry *entry);
void policy_resize(struct policy *policy, struct entry *entry, uint64_t bytes);

/* Moves an entry to the newest end of the same queue in `to`. */
void policy_transfer(struct policy *from, struct policy *to, struct entry *entry);

/* The entry to evict, or NULL if all are exempt. It moves a bounded number of others. */
struct entry *policy_choose_victim(struct policy *policy);

/* The entry after `entry`, queue by queue from the oldest, or the first after NULL. */
struct entry *policy_next(const struct policy *policy, const struct entry *entry);

#endif
