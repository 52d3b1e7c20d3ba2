/* References. A canon_ref is its object's address. Each is recorded in one of two ways: as a hazard of the
 * thread that took it, which writes nothing shared, or in the object's count.
 *
 *     holders = the hazards that name the object + its count
 *
 * References to one object are interchangeable. A release clears a hazard of its own thread if there is one,
 * and otherwise lowers the count, even below zero. A thread that runs out of hazards, or ends, moves them to
 * counts.
 *
 * When an object is dropped, one scan takes over all the hazards that name it, and adds them to its count
 * (scan.h). If it is held, it is then parked: it is on no list and costs nothing, until its last release puts
 * it in the inbox of its container, which is the cache, map or interner that it belongs to. */
#ifndef CANON_LIB_REF_H
#define CANON_LIB_REF_H

#include <canon/ref.h>

#include "reclaim/record.h"

enum {
    COUNT_PARKED = 1,
    COUNT_ONE = 2
};

/* A hazard's `request` is one of these, or the address of the object for which a scan wants the hazard. */
enum {
    REQUEST_NONE = 0,
    REQUEST_NONE_YET = 1, /* where there is no os_fence_all_threads(): makes every clear answer */
    REQUEST_TAKEN = 2     /* the hazard stands for nothing, and its reference is in the count */
};

/* The head of everything that can be retired or referred to. */
struct object {
    IF_CHECKING(_Atomic(int64_t) references;)
    _Atomic(struct object *) next; /* or, while it is parked, its inbox. Relaxed: its list publishes it. */
    _Atomic(int64_t) count;
    void *value; /* what canon_ref_value() gives */
};

typedef _Atomic(struct object *) shared_list;

struct inbox {
    shared_list objects;
    _Atomic(size_t) parked; /* until object_unpark(). Relaxed: the list orders it. */
    /* After inbox_close(), a last release calls this, with no lock held and outside any section. */
    void (*adopt)(struct inbox *inbox, struct object *object);
};

/* A list that is one thread's own. */
struct batch {
    struct object *first, *last;
};

static inline struct object *object_next(const struct object *object)
{
    return atomic_load_explicit(&object->next, memory_order_relaxed);
}

static inline void object_set_next(struct object *object, struct object *next)
{
    atomic_store_explicit(&object->next, next, memory_order_relaxed);
}

static inline void batch_add(struct batch *batch, struct object *object)
{
    object_set_next(object, batch->first);
    batch->first = object;
    if (!batch->last)
        batch->last = object;
}

/* Relaxed: a hint, except where other means order it. */
static inline bool list_is_empty(shared_list *list)
{
    return !atomic_load_explicit(list, memory_order_relaxed);
}

void list_push(shared_list *list, struct object *first, struct object *last); /* ignores NULL */
struct object *list_take(shared_list *list);

/* Whether nothing is in it or on its way there. */
static inline bool inbox_is_idle(struct inbox *inbox)
{
    return list_is_empty(&inbox->objects) && !atomic_load_explicit(&inbox->parked, memory_order_relaxed);
}

void inbox_push(struct inbox *inbox, struct object *object); /* or has it adopted */

/* One object, or NULL. The caller keeps other threads from popping, or objects from being freed. */
struct object *inbox_pop(struct inbox *inbox);

/* Gives the list of what was in it. No other thread is popping. */
struct object *inbox_close(struct inbox *inbox);

static ALWAYS_INLINE canon_ref *ref_from(struct object *object)
{
    IF_CHECKING(atomic_fetch_add_explicit(&object->references, 1, memory_order_relaxed);)
    return (canon_ref *)(void *)object;
}

static ALWAYS_INLINE struct object *object_of(const canon_ref *ref)
{
    return (struct object *)(uintptr_t)ref;
}

/* For a caller that holds the object, or keeps it from being scanned. */
static inline canon_ref *ref_by_count(struct object *object)
{
    /* Relaxed: the release of that reference, or of that lock, publishes it. */
    atomic_fetch_add_explicit(&object->count, COUNT_ONE, memory_order_relaxed);
    return ref_from(object);
}

/* The same, for an object that no other thread can reach yet. */
static inline canon_ref *ref_first(struct object *object)
{
    atomic_store_explicit(&object->count, COUNT_ONE, memory_order_relaxed);
    return ref_from(object);
}

/* Lowers the count by so many references. Like any release, it may call the `adopt` of a closed inbox. */
void object_release(struct object *object, int64_t references);

void hazards_choose_fence(void);             /* once for the process, before any thread has a record */
void hazards_prepare(struct thread *thread); /* for a record that has just been taken */
void hazards_fence_all_threads(void);

static ALWAYS_INLINE uintptr_t hazard_own(const struct hazard *hazard)
{
    return LOAD_OWN(uintptr_t, &hazard->named);
}

/* Makes the hazard at hand a free one. False if all are in use. */
bool hazard_find_free(struct thread *thread);

/* Frees one hazard, or returns false if all are free. It releases, and so may run a destructor. */
bool hazard_move_to_count(struct thread *thread);

/* This is enough inside the section that found the object, if its container scans every thread after a grace
 * period. The hazard at hand is free: see thread_with_hazard(). */
static ALWAYS_INLINE struct hazard *hazard_fill(struct thread *thread, struct object *object)
{
    struct hazard *hazard = thread->at_hand;
    ASSERT(!hazard_own(hazard));
    PAUSE(ref_taking);
    /* Release, like every store to a hazard. It pairs with the scan, which may see only this occupant, and
     * must still come after all that was done with the last. */
    atomic_store_explicit(&hazard->named, (uintptr_t)object, memory_order_release);
    return hazard;
}

/* For an object that may be freed at any moment. Afterwards the caller checks that it has not been dropped,
 * and then has a reference; otherwise it calls hazard_withdraw(). scan.h shows why that is enough. */
static ALWAYS_INLINE struct hazard *hazard_publish(struct thread *thread, struct object *object)
{
    struct hazard *hazard = hazard_fill(thread, object);
    FULL_FENCE(); /* pairs with those of objects_collect() and summarize_hazards() */
    if (UNLIKELY(!(atomic_load_explicit(&thread->group->recent, memory_order_relaxed) & thread->bit))) {
        atomic_fetch_or_explicit(&thread->group->recent, thread->bit, memory_order_relaxed);
        FULL_FENCE(); /* as above */
    }
    PAUSE(ref_published);
    return hazard;
}

extern HIDDEN uintptr_t no_request; /* REQUEST_NONE or REQUEST_NONE_YET */

/* C3 of scan.h. */
static ALWAYS_INLINE bool hazard_answer(struct hazard *hazard)
{
    /* Release: pairs with the scan's request, which then sees the clear. */
    return atomic_exchange_explicit(&hazard->request, no_request, memory_order_release) == REQUEST_TAKEN;
}

/* Returns whether a scan had taken the hazard over. The caller then has a reference in the count. */
static ALWAYS_INLINE bool hazard_clear(struct hazard *hazard)
{
    PAUSE(ref_clearing);
    atomic_store_explicit(&hazard->named, 0, memory_order_release); /* pairs with the scan */
    atomic_signal_fence(memory_order_seq_cst); /* hazards_fence_all_threads() makes this a full fence */
    return UNLIKELY(atomic_load_explicit(&hazard->request, memory_order_relaxed)) && hazard_answer(hazard);
}

/* Gives up a hazard that named `object`. Like any release, it may call the `adopt` of a closed inbox. */
static ALWAYS_INLINE void hazard_withdraw(struct hazard *hazard, struct object *object)
{
    if (UNLIKELY(hazard_clear(hazard)))
        object_release(object, 1);
}

#endif
