#include "reclaim/limbo.h"

enum {
    LEAST_BYTES = 128, /* that an object counts as */
    DUE_OBJECTS = 12,  /* and one more for each thread, since a poll looks at them all */
    DUE_WRITES = 251,  /* a prime, so that limbos that are written in turn all come due */
    TRIM_YIELDS = 200
};

void limbo_retire(struct limbo *limbo, struct object *object, size_t bytes)
{
    PAUSE(limbo_retiring);
    list_push(&limbo->fresh.objects, object, object);
    bytes = limbo_bytes(limbo) + (bytes < LEAST_BYTES ? LEAST_BYTES : bytes);
    atomic_store_explicit(&limbo->fresh_bytes, bytes, memory_order_relaxed);
}

bool limbo_is_due(struct limbo *limbo, struct thread *thread)
{
    return ++thread->writes % DUE_WRITES == 0 ||
           limbo_bytes(limbo) / LEAST_BYTES >= DUE_OBJECTS + records_in_use();
}

static void free_unless_held(struct limbo *limbo, struct object *list)
{
    if (limbo->sift)
        list = limbo->sift(limbo, list);
    PAUSE(limbo_freeing);
    for (struct object *next = NULL; list; list = next) {
        next = object_next(list);
        limbo->free(limbo, list);
    }
}

bool limbo_reclaim(struct limbo *limbo)
{
    ASSERT(!this_thread || !section_is_open(this_thread));
    atomic_store_explicit(&limbo->fresh_bytes, 0, memory_order_relaxed);
    for (bool took_fresh = false; !took_fresh && !limbo_is_empty(limbo);) {
        if (!lock_try(&grace_lock))
            return false;
        took_fresh = list_is_empty(&limbo->waiting);
        if (took_fresh) {
            atomic_store_explicit(&limbo->waiting, list_take(&limbo->fresh.objects), memory_order_relaxed);
            limbo->grace = grace_begin();
        }
        PAUSE(limbo_polling);
        bool passed = grace_has_passed(limbo->grace);
        struct object *list = passed ? list_take(&limbo->waiting) : NULL;
        lock_release(&grace_lock);
        if (!passed)
            return false;
        free_unless_held(limbo, list);
    }
    return true;
}

void limbo_trim(struct limbo *limbo)
{
    for (int i = 0; i < TRIM_YIELDS && !limbo_reclaim(limbo); i++)
        os_yield();
}

bool limbo_reclaim_all(struct limbo *limbo)
{
    free_unless_held(limbo, list_take(&limbo->waiting));
    free_unless_held(limbo, list_take(&limbo->fresh.objects));
    if (!inbox_is_idle(&limbo->fresh)) {
        hazards_await_moves();
        free_unless_held(limbo, list_take(&limbo->fresh.objects));
    }
    return inbox_is_idle(&limbo->fresh);
}
