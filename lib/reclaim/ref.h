/* References. A canon_ref is its object's address. Each is recorded in one of two ways: as a hazard of the
 * thread that took it, which writes nothing shared, or in the object's count.
 *
 *     holders = the hazards that name the object + its count
 *
 * References to one object are interchangeable. A release frees a hazard of its own thread if there is one,
 * and otherwise lowers the count, even below zero. A thread that runs out of hazards, or ends, moves them to
 * counts, so a scan is short however many references are held. */
#ifndef CANON_LIB_REF_H
#define CANON_LIB_REF_H

#include <canon/ref.h>

#include "reclaim/record.h"

/* A dropped object that only its count holds is parked: it is on no list, and costs no scan anything. Its
 * `next` is its owner's inbox, where the last release puts it. */
enum {
    COUNT_PARKED = 1,
    COUNT_ONE = 2
};

/* The head of everything that can be retired or referred to. */
struct object {
    IF_CHECKING(_Atomic(int64_t) references;)
    _Atomic(struct object *) next; /* relaxed: the head of its list publishes it */
    _Atomic(int64_t) count;
    void *value; /* what canon_ref_value() gives */
};

typedef _Atomic(struct object *) shared_list;

struct inbox {
    shared_list objects;
    _Atomic(size_t) parked; /* until a scan has them back. Relaxed: the list orders it. */
};

/* A list that is one thread's own. */
struct batch {
    struct object *first, *last;
};

static inline struct object *object_next(struct object *object)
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

/* Whether nothing is in it or on its way there. */
static inline bool inbox_is_idle(struct inbox *inbox)
{
    return list_is_empty(&inbox->objects) && !atomic_load_explicit(&inbox->parked, memory_order_relaxed);
}

void list_push(shared_list *list, struct object *first, struct object *last); /* ignores NULL */
struct object *list_take(shared_list *list);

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

hazard *hazard_find_free(struct thread *thread);
void hazards_move_to_counts(struct thread *thread);

/* Whether the hazard at hand is free, if need be after a step to the one behind it. Relaxed: no other thread
 * fills them. */
static ALWAYS_INLINE bool hazard_is_at_hand(struct thread *thread)
{
    uintptr_t named = atomic_load_explicit(thread->next_hazard, memory_order_relaxed);
    if (LIKELY(named == HAZARD_FREE))
        return true;
    return named != HAZARD_END &&
           atomic_load_explicit(++thread->next_hazard, memory_order_relaxed) == HAZARD_FREE;
}

static ALWAYS_INLINE void hazard_bring_to_hand(struct thread *thread)
{
    if (UNLIKELY(!hazard_is_at_hand(thread)))
        thread->next_hazard = hazard_find_free(thread);
}

/* This is enough inside the section that found the object, if its owner scans only after a grace period; or
 * under a lock that the owner's scans take. */
static ALWAYS_INLINE hazard *hazard_fill(struct thread *thread, struct object *object)
{
    PAUSE(ref_filling);
    hazard_bring_to_hand(thread);
    hazard *place = thread->next_hazard;
    /* Release, like every store to a hazard. It pairs with the scan, which may see only this occupant, and
     * must still come after all that was done with the last. */
    atomic_store_explicit(place, (uintptr_t)object, memory_order_release);
    return place;
}

/* For an object that may be destroyed at any moment. Afterwards the caller checks that it has not been
 * dropped, and then has a reference; otherwise it clears the hazard. scan.h shows why that is enough. */
static ALWAYS_INLINE hazard *hazard_publish_at_hand(struct thread *thread, struct object *object)
{
    PAUSE(ref_taking);
    hazard *place = thread->next_hazard;
    atomic_store_explicit(place, (uintptr_t)object, memory_order_release); /* as in hazard_fill() */
    /* Pairs with count_hazards(). On x86 any locked instruction is a full fence. The compilers' own choices
     * are slower, as is an exchange of the hazard: each delays the next load of its word. */
#if defined(__x86_64__) && !defined(SANITIZED)
    __asm__ volatile("lock orl $0, -128(%%rsp)" : : : "cc", "memory");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
    PAUSE(ref_published);
    return place;
}

static ALWAYS_INLINE hazard *hazard_publish(struct thread *thread, struct object *object)
{
    hazard_bring_to_hand(thread);
    return hazard_publish_at_hand(thread, object);
}

/* For its own thread. Relaxed: the load that found `object` orders this after any erase. */
static ALWAYS_INLINE bool hazard_names(hazard *place, const struct object *object)
{
    return atomic_load_explicit(place, memory_order_relaxed) == (uintptr_t)object;
}

static ALWAYS_INLINE void hazard_clear(hazard *place)
{
    atomic_store_explicit(place, HAZARD_FREE, memory_order_release); /* pairs with the scan */
}

/* A bookmark is a hazard that a thread leaves filled between its calls. It may go back to that object with no
 * section, and so with no fence. The object is held until the place is used for another, or the thread ends.
 */

static ALWAYS_INLINE bool bookmark_is(struct thread *thread, size_t place, const struct object *object)
{
    return hazard_names(&thread->hazards[place], object);
}

/* Call inside the section that found `object`, unless it is NULL. */
static ALWAYS_INLINE void bookmark_set(struct thread *thread, size_t place, struct object *object)
{
    atomic_store_explicit(&thread->hazards[place], (uintptr_t)object, memory_order_release); /* as above */
}

#endif
