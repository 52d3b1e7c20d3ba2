#include "reclaim/ref.h"

void list_push(shared_list *list, struct object *first, struct object *last)
{
    if (!first)
        return;
    struct object *head = atomic_load_explicit(list, memory_order_relaxed);
    do
        object_set_next(last, head);
    /* Release: pairs with list_take(), which hands the objects on. */
    while (!atomic_compare_exchange_weak_explicit(list, &head, first, memory_order_release,
                                                  memory_order_relaxed));
}

struct object *list_take(shared_list *list)
{
    return list_is_empty(list) ? NULL : atomic_exchange_explicit(list, NULL, memory_order_acquire);
}

/* The references of a hazard may all have been released on other threads, and a scan may be about to free its
 * object. That scan erases the hazard first, and cannot once it is marked as moving. */
void hazards_move_to_counts(struct thread *thread)
{
    for (hazard *place = &thread->hazards[BOOKMARKS];; place++) {
        uintptr_t named = atomic_load_explicit(place, memory_order_relaxed);
        if (named == HAZARD_END)
            return;
        if (named == HAZARD_FREE ||
            !atomic_compare_exchange_strong_explicit(place, &named, named | HAZARD_MOVING,
                                                     memory_order_relaxed, memory_order_relaxed))
            continue;
        PAUSE(ref_moving);
        atomic_fetch_add_explicit(&((struct object *)named)->count, COUNT_ONE, memory_order_relaxed);
        PAUSE(ref_counted);
        hazard_clear(place); /* a scan that no longer sees the hazard sees the count */
    }
}

hazard *hazard_find_free(struct thread *thread)
{
    for (hazard *place = &thread->hazards[BOOKMARKS]; place < &thread->hazards[HAZARDS - 1]; place++) {
        uintptr_t named = atomic_load_explicit(place, memory_order_relaxed);
        if (named == HAZARD_END) /* the store that fills `place` publishes the new end */
            atomic_store_explicit(place + 1, HAZARD_END, memory_order_relaxed);
        if (named == HAZARD_END || named == HAZARD_FREE)
            return place;
    }
    hazards_move_to_counts(thread);
    return &thread->hazards[BOOKMARKS];
}

void *canon_ref_value(const canon_ref *ref)
{
    return object_of(ref)->value;
}

canon_ref *canon_ref_duplicate(const canon_ref *ref)
{
    ASSERT(atomic_load_explicit(&object_of(ref)->references, memory_order_relaxed) > 0 && "released already");
    return ref_by_count(object_of(ref));
}

static NO_INLINE void release_in_any_case(struct object *object, struct thread *thread)
{
    for (hazard *place = thread ? &thread->hazards[BOOKMARKS] : NULL; place; place++) {
        uintptr_t named = atomic_load_explicit(place, memory_order_relaxed);
        if (named == HAZARD_END)
            break;
        if (named == (uintptr_t)object) {
            hazard_clear(place);
            thread->next_hazard = place;
            return;
        }
    }
    /* Release: pairs with the scan's load of the count, so that the holder's reads precede the destructor.
     * Acquire: pairs with park(), and with the other holders, for whom the last one speaks. */
    if (atomic_fetch_sub_explicit(&object->count, COUNT_ONE, memory_order_acq_rel) ==
        COUNT_ONE + COUNT_PARKED) {
        PAUSE(ref_returning);
        list_push(&((struct inbox *)(void *)object_next(object))->objects, object, object);
    }
}

void canon_ref_release(canon_ref *ref)
{
    struct thread *thread = this_thread;
    if (UNLIKELY(!ref))
        return;
    IF_CHECKING(int64_t left =
                    atomic_fetch_sub_explicit(&object_of(ref)->references, 1, memory_order_relaxed);)
    ASSERT(left > 0 && "a reference is released twice");
    if (LIKELY(thread && hazard_names(thread->next_hazard, object_of(ref))))
        hazard_clear(thread->next_hazard);
    else
        release_in_any_case(object_of(ref), thread);
}
