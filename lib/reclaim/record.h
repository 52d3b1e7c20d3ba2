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

/* A hazard holds one of these, or the address of an object. Only its own thread fills it. */
typedef _Atomic(uintptr_t) hazard;
enum {
    HAZARD_FREE = 0,
    HAZARD_MOVING = 1, /* a bit beside the address, while the hazard is turned into a count */
    HAZARD_END = 2     /* follows the last that the thread has needed so far */
};

enum {
    BOOKMARKS = 8, /* the first hazards: see ref.h */
    HAZARDS = BOOKMARKS + 32,
    GROUP_SIZE = 64
};

/* Says that the thread is inside a destructor: see values.h. */
struct destructor_mark {
    _Atomic(const void *) owner;
    struct destructor_mark *next;
};

struct thread {
    struct epoch_reader epoch;
    _Alignas(CACHE_LINE) hazard hazards[HAZARDS];
    size_t index; /* fixed; dense, from 0 */

    /* Its own thread's alone. */
    hazard *next_hazard; /* the one at hand: a hit fills it, and a release looks there first */
    struct destructor_mark marks;
    uintptr_t os_id;
    unsigned writes; /* paces limbo_reclaim_if_due() */
};

struct group {
    _Atomic(struct thread *) threads[GROUP_SIZE];
    struct epoch epoch;
};

/* NULL until the thread's first call: see thread.h. */
extern HIDDEN THREAD_LOCAL(struct thread *, record);
#define this_thread PER_THREAD(record)

struct thread *record_take(void); /* NULL when out of memory */
void record_give_back(struct thread *thread);

/* Each gives the first in use from `*index` on and steps past it, or gives NULL. After a full fence, they see
 * every thread that has made a fence of its own. */
struct thread *record_next(size_t *index);
struct group *group_next(size_t *index);

size_t records_in_use(void);

#endif
