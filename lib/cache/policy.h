/* Which entries stay: S3-FIFO (Yang et al., SOSP 2023), with extra laps for dear entries.
 *
 * A new entry is on probation in a small queue. If it is hit there, or comes back soon after its eviction, it
 * joins the main queue, where each hit buys another round. A hit only raises the entry's own saturating
 * counter; the queues move on misses. All calls are made under the cache's lock. */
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

struct queue {
    struct entry *newest, *oldest;
    struct amount size;
};

struct policy {
    struct queue queues[QUEUE_COUNT];
    struct amount bound;
    struct ghosts ghosts;
    uint64_t peak_entries;
    uint64_t costs_seen;
    double mean_log_cost;
};

struct amount policy_size(const struct policy *policy);

/* Whether evicting could ever make room for an entry of so many bytes, once `freed` is no longer exempt. */
bool policy_can_fit(const struct policy *policy, uint64_t bytes, struct amount freed);

/* The entry to evict so that `extra` fits, or NULL if it does or nothing can be evicted. */
struct entry *policy_next_victim(struct policy *policy, struct amount extra);

void policy_add(struct policy *policy, struct entry *entry, const canon_result *result);
void policy_remove(struct policy *policy, struct entry *entry, canon_cause cause);

/* The entry after `entry` in no particular order, or the first after NULL. */
struct entry *policy_next(const struct policy *policy, const struct entry *entry);

/* How many cells the ghosts should have by now. */
size_t policy_ghosts_wanted(const struct policy *policy);

#endif
