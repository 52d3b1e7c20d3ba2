#include "reclaim/scan.h"

#include <string.h>

#include "base/lock.h"

/* The count of an object that was found unheld, which no hazards that are left can raise to a holder. */
#define COUNT_UNHELD (INT64_MIN / 2)

/* A walk over the hazards of all threads. It starts zeroed. */
struct hazard_walk {
    size_t index;
    hazard *place; /* of the last that it gave */
};

/* The content of the next hazard that is filled, or HAZARD_FREE at the end. */
static ALWAYS_INLINE uintptr_t next_hazard(struct hazard_walk *walk)
{
    for (;;) {
        /* Acquire: pairs with every store to a hazard, so that a holder's reads and counts come first. */
        uintptr_t named =
            walk->place ? atomic_load_explicit(++walk->place, memory_order_acquire) : (uintptr_t)HAZARD_END;
        if (named == HAZARD_END) {
            PAUSE(scan_between_threads);
            struct thread *thread = record_next(&walk->index);
            if (!thread)
                return HAZARD_FREE;
            walk->place = thread->hazards;
            named = atomic_load_explicit(walk->place, memory_order_acquire);
        }
        if (named != HAZARD_FREE)
            return named;
    }
}

static struct object *object_named(uintptr_t named)
{
    return (struct object *)(named & ~(uintptr_t)HAZARD_MOVING);
}

/* In a hash table of the objects' numbers, from 1: the cell that has `object`, or the free one for it. */
static uint16_t *cell_for(uint16_t *cells, size_t mask, struct object *const *objects,
                          const struct object *object)
{
    size_t at = (size_t)(((uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15)) >> 40);
    while (cells[at & mask] && objects[cells[at & mask] - 1] != object)
        at++;
    return &cells[at & mask];
}

/* Gives the hazards that name `objects[i]` in `out_hazards[i + 1]`. */
static void count_hazards(struct object *const *objects, size_t count, int64_t *out_hazards)
{
    uint16_t cells[4 * SCAN_BATCH];
    size_t mask = ((size_t)4 << (63 - __builtin_clzll(count))) - 1;
    memset(cells, 0, (mask + 1) * sizeof *cells);
    memset(out_hazards, 0, (count + 1) * sizeof *out_hazards);
    for (size_t i = 0; i < count; i++)
        *cell_for(cells, mask, objects, objects[i]) = (uint16_t)(i + 1);

    atomic_thread_fence(memory_order_seq_cst); /* pairs with hazard_publish() */
    struct hazard_walk walk = {0, NULL};
    for (uintptr_t named = 0; (named = next_hazard(&walk));)
        out_hazards[*cell_for(cells, mask, objects, object_named(named))]++;
    PAUSE(scan_hazards_read);
}

static int64_t load_count(struct object *object)
{
    /* Acquire: pairs with canon_ref_release(). */
    return atomic_load_explicit(&object->count, memory_order_acquire);
}

static bool has_holders(int64_t hazards, int64_t count)
{
    return hazards * COUNT_ONE + count >= COUNT_ONE;
}

static void wait_for_mover(void)
{
    fork_generation(); /* in a new child, this ends the moves of the threads that have vanished */
    os_yield();
}

bool object_is_held(struct object *object, enum precision precision)
{
    for (atomic_thread_fence(memory_order_seq_cst);; wait_for_mover()) { /* pairs with hazard_publish() */
        int64_t before = load_count(object), hazards = 0;
        bool moving = false;
        struct hazard_walk walk = {0, NULL};
        for (uintptr_t named = 0; (named = next_hazard(&walk));) {
            hazards += object_named(named) == object;
            moving = moving || named == (uintptr_t)object + HAZARD_MOVING;
        }
        int64_t after = load_count(object);
        if (precision == SCAN_QUICK || (!moving && before == after))
            return has_holders(hazards, after);
    }
}

static bool is_held(struct object *object, int64_t hazards, enum precision precision)
{
    return has_holders(hazards, load_count(object)) &&
           (precision == SCAN_QUICK || !hazards || object_is_held(object, precision));
}

bool hazards_erase(struct object *object, enum precision precision)
{
    atomic_store_explicit(&object->count, COUNT_UNHELD, memory_order_relaxed);
    struct hazard_walk walk = {0, NULL};
    for (uintptr_t named = 0; (named = next_hazard(&walk));) {
        while (object_named(named) == object) {
            PAUSE(scan_erasing);
            if (named & HAZARD_MOVING) {
                if (precision == SCAN_QUICK)
                    return false;
                wait_for_mover();
            }
            /* A swap, since its thread may be moving it. Acquire: as in next_hazard(). */
            named = (uintptr_t)object;
            if (atomic_compare_exchange_strong_explicit(walk.place, &named, HAZARD_FREE, memory_order_acquire,
                                                        memory_order_acquire))
                break;
        }
    }
    return true;
}

/* For an object that no hazard names. False if its holders have gone. */
static bool park(struct object *object, struct inbox *inbox)
{
    object_set_next(object, (struct object *)(void *)inbox);
    atomic_fetch_add_explicit(&inbox->parked, 1, memory_order_relaxed);
    /* Release: pairs with the last canon_ref_release(), which reads `next`. Acquire: as in load_count(). */
    for (int64_t count = load_count(object); count > 0;)
        if (atomic_compare_exchange_weak_explicit(&object->count, &count, count + COUNT_PARKED,
                                                  memory_order_acq_rel, memory_order_acquire))
            return true;
    atomic_fetch_sub_explicit(&inbox->parked, 1, memory_order_relaxed);
    return false;
}

canon_ref *ref_if_parked(struct object *object)
{
    /* Relaxed: as in ref_by_count(). */
    int64_t count = atomic_load_explicit(&object->count, memory_order_relaxed);
    while (count & COUNT_PARKED && count > COUNT_ONE)
        if (atomic_compare_exchange_weak_explicit(&object->count, &count, count + COUNT_ONE,
                                                  memory_order_relaxed, memory_order_relaxed))
            return ref_from(object);
    return NULL;
}

void object_unpark(struct object *object, struct inbox *inbox)
{
    if (atomic_load_explicit(&object->count, memory_order_relaxed) & COUNT_PARKED) {
        atomic_fetch_sub_explicit(&object->count, COUNT_PARKED, memory_order_relaxed);
        atomic_fetch_sub_explicit(&inbox->parked, 1, memory_order_relaxed);
    }
}

static void sort_object(struct scanned *scanned, struct object *object, int64_t hazards, struct inbox *inbox,
                        enum precision precision)
{
    object_unpark(object, inbox);
    bool held = is_held(object, hazards, precision);
    if (hazards)
        batch_add(held || !hazards_erase(object, precision) ? &scanned->held : &scanned->unheld, object);
    else if (!held || !park(object, inbox))
        batch_add(&scanned->unheld, object);
}

void scan_dropped(struct scanned *scanned, struct object *list, struct inbox *inbox, enum precision precision)
{
    while (list) {
        struct object *objects[SCAN_BATCH];
        int64_t hazards[SCAN_BATCH + 1];
        size_t count = 0;
        for (; count < SCAN_BATCH && list; list = object_next(list))
            objects[count++] = list;
        count_hazards(objects, count, hazards);
        for (size_t i = 0; i < count; i++)
            sort_object(scanned, objects[i], hazards[i + 1], inbox, precision);
    }
}

size_t census_finish(struct census *census)
{
    int64_t hazards[SCAN_BATCH + 1];
    if (census->waiting)
        count_hazards(census->objects, census->waiting, hazards);
    for (; census->waiting; census->waiting--)
        census->held +=
            is_held(census->objects[census->waiting - 1], hazards[census->waiting], census->precision);
    return census->held;
}

void census_add(struct census *census, struct object *object)
{
    census->objects[census->waiting++] = object;
    if (census->waiting == SCAN_BATCH)
        census_finish(census);
}
