/* References. A canon_ref is one of two things:
 *
 *   a slot   the address of a word in the record of the thread that took it, which names the object.
 *            Lookups take these, because they write nothing shared.
 *   a pin    the object's address with the low bit set, counted in `pins`. Duplicates are pins: a scan for
 *            slots could miss one that was copied behind it. So are references taken on a slow path.
 *
 * A new reference comes from an open section or from another reference. So once a retired object's grace
 * period is over, a scan that finds no slot and then no pin proves that nobody holds it. */
#ifndef CANON_LIB_REF_H
#define CANON_LIB_REF_H

#include <canon/ref.h>

#include "base/thread.h"

/* The head of everything that can be retired or referred to. */
struct object {
    struct object *next_retired;
    unsigned retired_epoch;
    _Atomic unsigned pins;
    void *value; /* what canon_ref_value() gives */
};

/* Call inside the section that found `object`, or while holding it. */
static inline void object_pin(struct object *object)
{
    /* Relaxed: the end of that section, or the release of that reference, publishes it. */
    atomic_fetch_add_explicit(&object->pins, 1, memory_order_relaxed);
}

static inline void object_unpin(struct object *object)
{
    /* Release: pairs with holders_include(), so that the holder's reads precede the free. */
    atomic_fetch_sub_explicit(&object->pins, 1, memory_order_release);
}

/* Turns a pin that the caller has into a reference. */
static inline canon_ref *ref_from_pin(struct object *object)
{
    return (canon_ref *)(void *)((char *)object + 1);
}

/* Acquire and release: they pass the last holder's canon_ref_release() on to holders_scan(), which may only
 * ever see the new occupant. */
static ALWAYS_INLINE bool slot_try_fill(ref_slot *slot, struct object *object)
{
    if (UNLIKELY(atomic_load_explicit(slot, memory_order_acquire)))
        return false;
    atomic_store_explicit(slot, object, memory_order_release);
    return true;
}

canon_ref *ref_take_further(struct thread *thread, struct object *object);

/* Call these inside the section that found `object`. The first makes no call, and gives NULL if the thread's
 * first slot is taken. The second cannot fail: without memory for slots it pins. */
static ALWAYS_INLINE canon_ref *ref_try_take(struct thread *thread, struct object *object)
{
    PAUSE(ref_taking);
    return slot_try_fill(&thread->slots[0], object) ? (canon_ref *)(void *)&thread->slots[0] : NULL;
}

static ALWAYS_INLINE canon_ref *ref_take(struct thread *thread, struct object *object)
{
    canon_ref *ref = ref_try_take(thread, object);
    return LIKELY(ref) ? ref : ref_take_further(thread, object);
}

/* A bookmark is a slot that a thread leaves filled between its calls. It may go back to that object with no
 * section, and so with no fence. The object is held until the place is used for another, or the thread ends.
 */

static ALWAYS_INLINE bool bookmark_is(const struct thread *thread, size_t place, const struct object *object)
{
    /* Relaxed: only this thread fills it, and the load that found `object` orders this after any erase. */
    return atomic_load_explicit(&thread->bookmarks[place], memory_order_relaxed) == object;
}

/* Call inside the section that found `object`, unless it is NULL. */
static ALWAYS_INLINE void bookmark_set(struct thread *thread, size_t place, struct object *object)
{
    /* Release: pairs with scan_slots(), so that the reads of the object before precede its free. */
    atomic_store_explicit(&thread->bookmarks[place], object, memory_order_release);
}

/* Before freeing an object that nobody can be using but that may be bookmarked. Whatever next had its address
 * would otherwise count as held. */
void bookmarks_erase(size_t place, struct object *object);

/* The objects that slots named during one scan of all threads, as a hash set. */
struct holders {
    const struct object **cells; /* NULL if memory ran out: each question then scans again */
    size_t capacity, count;
    const struct object *first_cells[32];
};

void holders_scan(struct holders *holders);
bool holders_include(const struct holders *holders, const struct object *object); /* by slot or by pin */
void holders_free(struct holders *holders);

#endif
