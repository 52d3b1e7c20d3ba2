#include "reclaim/ref.h"

#include "base/os.h"

uintptr_t no_request;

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

/* A closed inbox has its own address in place of a list. */
static struct object *closed_mark(struct inbox *inbox)
{
    return (struct object *)(void *)inbox;
}

/* False if it is closed. */
static bool inbox_offer(struct inbox *inbox, struct object *object)
{
    struct object *head = atomic_load_explicit(&inbox->objects, memory_order_relaxed);
    while (head != closed_mark(inbox)) {
        object_set_next(object, head);
        /* Release: pairs with inbox_pop(), inbox_close() and list_take(), which hand the object on. */
        if (atomic_compare_exchange_weak_explicit(&inbox->objects, &head, object, memory_order_release,
                                                  memory_order_relaxed))
            return true;
    }
    return false;
}

void inbox_push(struct inbox *inbox, struct object *object)
{
    if (!inbox_offer(inbox, object))
        inbox->adopt(inbox, object);
}

struct object *inbox_pop(struct inbox *inbox)
{
    for (;;) {
        struct object *object = atomic_load_explicit(&inbox->objects, memory_order_acquire); /* as above */
        if (!object || object == closed_mark(inbox))
            return NULL;
        PAUSE(inbox_popping);
        if (atomic_compare_exchange_weak_explicit(&inbox->objects, &object, object_next(object),
                                                  memory_order_relaxed, memory_order_relaxed))
            return object;
    }
}

struct object *inbox_close(struct inbox *inbox)
{
    return atomic_exchange_explicit(&inbox->objects, closed_mark(inbox), memory_order_acquire); /* as above */
}

/* Gives the closed inbox that is to adopt the object, or NULL. It runs no code of the host's. */
static struct inbox *lower_count(struct object *object, int64_t references)
{
    /* Release: pairs with the scan's load of the count, so that the holder's reads precede the destructor.
     * Acquire: pairs with object_park(), and with the other holders, for whom the last one speaks. */
    int64_t before = atomic_fetch_sub_explicit(&object->count, references * COUNT_ONE, memory_order_acq_rel);
    if (before != references * COUNT_ONE + COUNT_PARKED)
        return NULL;
    PAUSE(ref_returning);
    struct inbox *inbox = (struct inbox *)(void *)object_next(object);
    return inbox_offer(inbox, object) ? NULL : inbox;
}

void object_release(struct object *object, int64_t references)
{
    struct inbox *closed = lower_count(object, references);
    if (closed)
        closed->adopt(closed, object);
}

void hazards_choose_fence(void)
{
    no_request = os_can_fence_all_threads() ? REQUEST_NONE : REQUEST_NONE_YET;
}

void hazards_prepare(struct thread *thread)
{
    for (size_t i = 0; i < HAZARDS; i++)
        hazard_answer(&thread->hazards[i]);
}

/* Without the system's help every clear answers, and its exchange orders it against the request. */
void hazards_fence_all_threads(void)
{
    if (no_request == REQUEST_NONE)
        os_fence_all_threads();
}

bool hazard_find_free(struct thread *thread)
{
    for (struct hazard *hazard = thread->hazards; hazard < &thread->hazards[HAZARDS - 1]; hazard++) {
        if (!hazard_own(hazard)) {
            thread->at_hand = hazard;
            return true;
        }
    }
    return false;
}

/* The reference may have been released on another thread, and then holds nothing. So the spare keeps the
 * object alive while its count is written. A scan reads the spare last, and takes it over as two references:
 * one for the hazard that is on its way to the count, and one for this call. */
bool hazard_move_to_count(struct thread *thread)
{
    struct hazard *hazard = thread->hazards, *spare = &thread->hazards[HAZARDS - 1];
    while (hazard < spare && !hazard_own(hazard))
        hazard++;
    if (hazard == spare)
        return false;
    /* Relaxed: only this thread undoes a take-over, and one that it misses here is settled below. */
    if (atomic_load_explicit(&hazard->request, memory_order_relaxed) == REQUEST_TAKEN)
        return hazard_clear(hazard);
    struct object *object = (struct object *)hazard_own(hazard);
    /* Relaxed, and release below: the hazards publish the first, and hazards_await_moves() reads the next. */
    atomic_store_explicit(&thread->is_moving, true, memory_order_relaxed);
    atomic_store_explicit(&spare->named, (uintptr_t)object, memory_order_release); /* as in hazard_fill() */
    bool is_counted = hazard_clear(hazard);
    PAUSE(ref_moving);
    if (!is_counted) /* relaxed: the spare's clear publishes it */
        atomic_fetch_add_explicit(&object->count, COUNT_ONE, memory_order_relaxed);
    PAUSE(ref_counted);
    struct inbox *closed = hazard_clear(spare) ? lower_count(object, 2) : NULL;
    atomic_store_explicit(&thread->is_moving, false, memory_order_release);
    if (closed) /* only now, so that nobody who awaits the move waits for a destructor */
        closed->adopt(closed, object);
    return true;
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
    if (thread) {
#pragma GCC unroll 8
        for (size_t i = 0; i < HAZARDS - 1; i++) {
            if (hazard_own(&thread->hazards[i]) == (uintptr_t)object) {
                thread->at_hand = &thread->hazards[i];
                hazard_withdraw(thread->at_hand, object);
                return;
            }
        }
    }
    object_release(object, 1);
}

/* NULL is like a reference for which a free hazard stands, so the usual case need not look for it. */
void canon_ref_release(canon_ref *ref)
{
    struct thread *thread = this_thread;
    struct object *object = object_of(ref);
    ASSERT((!ref || atomic_fetch_sub_explicit(&object->references, 1, memory_order_relaxed) > 0) &&
           "a reference is released twice");
    if (LIKELY(thread && hazard_own(thread->at_hand) == (uintptr_t)object))
        hazard_withdraw(thread->at_hand, object);
    else if (object)
        release_in_any_case(object, thread);
}
