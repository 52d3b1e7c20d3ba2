/* A record for each thread that is using the library, and the walk over them.
 *
 * Records are never freed: a new thread takes the lowest one that is free. They come in groups, each with a
 * word that says which are in use and an epoch of its own, so that walks pass over ended threads. */
#ifndef CANON_LIB_RECORD_H
#define CANON_LIB_RECORD_H

#include <stdbool.h>

#include "base/compiler.h"
#include "base/testing.h"
#include "reclaim/epoch.h"

enum {
    HAZARDS = 8, /* the last is the spare, which is filled only while another is moved to a count */
    BOOKMARKS = 32,
    GROUP_SIZE = 64,
    GROUPS_IN_BLOCK = 64,
    SUMMARY_WORDS = 32
};

/* See ref.h. Only its own thread writes `named`. */
struct hazard {
    _Atomic(uintptr_t) named;   /* an object's address, or 0 */
    _Atomic(uintptr_t) request; /* from a scan that wants to take the hazard over */
};

/* Says that the thread is inside a destructor: see callbacks.h. */
struct destructor_mark {
    _Atomic(const void *) container;
    _Atomic(uint64_t) values_left;
    struct destructor_mark *next;
};

struct thread {
    struct epoch_reader epoch;
    _Alignas(CACHE_LINE) struct hazard hazards[HAZARDS];

    /* Fixed. */
    size_t index; /* dense, from 0 */
    struct group *group;
    uint64_t bit; /* its own in the group's words */

    /* Its own thread's alone. */
    struct hazard *at_hand; /* the one that a hit fills, and where a release looks first */
    struct exit_duty *exit_duties;
    uintptr_t os_id;
    unsigned writes;       /* paces limbo_reclaim_if_due() */
    unsigned records_read; /* paces the summaries of scan.c */

    _Atomic(bool) is_moving; /* its hazards to counts */
    _Atomic(uintptr_t) bookmarks[BOOKMARKS];

    /* callbacks.c's. */
    struct destructor_mark marks;
    struct callback *callbacks;
    bool is_calling_back;
    _Atomic(int) catching_up;
    _Atomic(unsigned) repeated_builds; /* that it is inside: see cache/miss.c. Relaxed: it orders nothing. */
};

struct group {
    /* See scan.h. Each word has a bit for each record. */
    _Alignas(
        CACHE_LINE) _Atomic(uint64_t) recent; /* it has published a hazard since the last summary began */
    _Atomic(uint64_t) summarizing;            /* it was recent, and is not yet in the summary */
    _Atomic(uint64_t) summary[SUMMARY_WORDS];

    _Atomic(struct thread *) threads[GROUP_SIZE];
    struct epoch epoch;
};

/* The words of many groups lie together, so that a walk passes quickly over those whose threads have ended.
 */
struct group_block {
    _Atomic(size_t) reached; /* groups that have ever been in use */
    _Atomic(struct group_block *) next;
    _Atomic(uint64_t) in_use[GROUPS_IN_BLOCK];
    _Atomic(struct group *) groups[GROUPS_IN_BLOCK];
};

extern HIDDEN struct group_block first_group_block;

/* NULL until the thread's first call: see thread.h. */
extern HIDDEN THREAD_LOCAL(struct thread *, record);
#define this_thread PER_THREAD(record)

struct thread *record_take(void); /* NULL when out of memory */
void record_give_back(struct thread *thread);

size_t records_in_use(void);

/* A walk over what is in use. After a full fence, it sees every thread that has made a fence of its own. Its
 * loads are sequentially consistent, and pair with taking a record and with giving it back: it sees a new
 * record whole, and the counts that an ended thread left. */
struct record_walk {
    struct group_block *block;
    size_t next_group;
    struct group *group;
    uint64_t records; /* of that group, still to be given */
};

static inline struct record_walk record_walk_begin(void)
{
    return (struct record_walk){&first_group_block, 0, NULL, 0};
}

/* Steps to the next group. False at the end. */
static ALWAYS_INLINE bool record_walk_next_group(struct record_walk *walk)
{
    while (walk->block) {
        if (walk->next_group == atomic_load(&walk->block->reached)) {
            walk->block = atomic_load(&walk->block->next);
            walk->next_group = 0;
            continue;
        }
        size_t number = walk->next_group++;
        walk->records = atomic_load(&walk->block->in_use[number]);
        walk->group = walk->records ? atomic_load(&walk->block->groups[number]) : NULL;
        if (walk->group)
            return true;
    }
    return false;
}

/* The next record of the present group, or NULL. */
static ALWAYS_INLINE struct thread *record_walk_next_in_group(struct record_walk *walk)
{
    struct thread *thread = NULL;
    while (walk->records && walk->group && !thread) {
        thread = atomic_load(&walk->group->threads[__builtin_ctzll(walk->records)]);
        walk->records &= walk->records - 1;
    }
    return thread;
}

/* The next record of any group, or NULL. */
struct thread *record_walk_next(struct record_walk *walk);

#endif
