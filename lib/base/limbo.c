#include "base/limbo.h"

#include "base/os.h"

enum {
    GRACE_EPOCHS = 2,
    BYTES_PER_WEIGHT = 4096,
    DUE_WEIGHT = 128, /* so many small objects, or half a megabyte */
    DUE_WRITES = 251, /* a prime, so that limbos tended in turn all come due */
    TRIM_YIELDS = 200
};

struct batch {
    struct object *first, *last;
};

static void batch_add(struct batch *batch, struct object *object)
{
    object->next_retired = batch->first;
    batch->first = object;
    if (!batch->last)
        batch->last = object;
}

static void push(_Atomic(struct object *) *list, struct batch batch)
{
    if (!batch.last)
        return;
    batch.last->next_retired = atomic_load_explicit(list, memory_order_relaxed);
    /* Release: pairs with take(), so that the unlink precedes the collector's epoch_now(). */
    while (!atomic_compare_exchange_weak_explicit(list, &batch.last->next_retired, batch.first,
                                                  memory_order_release, memory_order_relaxed)) {
    }
}

static struct object *take(_Atomic(struct object *) *list)
{
    if (!atomic_load_explicit(list, memory_order_relaxed))
        return NULL;
    return atomic_exchange_explicit(list, NULL, memory_order_acquire);
}

void limbo_retire(struct limbo *limbo, struct object *object, size_t bytes)
{
    PAUSE(limbo_retiring);
    push(&limbo->fresh, (struct batch){object, object});
    atomic_fetch_add_explicit(&limbo->fresh_weight, 1 + bytes / BYTES_PER_WEIGHT, memory_order_relaxed);
}

/* Takes the fresh objects and, if the epoch has moved, the stamped ones too, as one list. */
static struct object *take_candidates(struct limbo *limbo, struct thread *thread, bool *out_took_all)
{
    atomic_store_explicit(&limbo->fresh_weight, 0, memory_order_relaxed);
    struct object *list = take(&limbo->fresh);
    struct object **end = &list;
    for (unsigned stamp = epoch_now(); *end; end = &(*end)->next_retired)
        (*end)->retired_epoch = stamp;
    PAUSE(limbo_stamped);

    for (int i = 0; i < GRACE_EPOCHS; i++)
        epoch_advance(thread);
    unsigned epoch = ck_epoch_value(&global_epoch);
    *out_took_all = atomic_exchange_explicit(&limbo->swept_epoch, epoch, memory_order_relaxed) != epoch;
    if (*out_took_all)
        *end = take(&limbo->stamped);
    return list;
}

struct sweep {
    bool disposed_any, held_any, young_any;
};

static struct sweep sweep(struct limbo *limbo, struct thread *thread)
{
    bool took_all = false;
    struct object *list = take_candidates(limbo, thread, &took_all);
    /* Read after the taking, so that no stamp is later than this, and before the scan of slots. */
    unsigned epoch = epoch_now();
    PAUSE(limbo_taken);

    struct sweep result = {.young_any = !took_all};
    struct batch kept = {NULL, NULL}, doomed = {NULL, NULL};
    struct holders holders;
    holders_scan(&holders);
    for (struct object *object = list, *next = NULL; object; object = next) {
        next = object->next_retired;
        bool young = epoch - object->retired_epoch < GRACE_EPOCHS;
        bool held = !young && holders_include(&holders, object);
        result.young_any |= young;
        result.held_any |= held;
        batch_add(young || held ? &kept : &doomed, object);
    }
    holders_free(&holders);
    push(&limbo->stamped, kept);
    PAUSE(limbo_disposing);

    result.disposed_any = doomed.first != NULL;
    for (struct object *object = doomed.first, *next = NULL; object; object = next) {
        next = object->next_retired;
        limbo->dispose(limbo, object);
    }
    return result;
}

bool limbo_collect(struct limbo *limbo, struct thread *thread)
{
    while (!limbo_is_empty(limbo)) {
        struct sweep result = sweep(limbo, thread);
        /* A destructor may have released the reference that held another object. */
        if (!result.disposed_any || !result.held_any || result.young_any)
            return !result.young_any;
    }
    return true;
}

void limbo_collect_if_due(struct limbo *limbo, struct thread *thread)
{
    if (atomic_load_explicit(&limbo->fresh_weight, memory_order_relaxed) >= DUE_WEIGHT ||
        ++thread->writes % DUE_WRITES == 0)
        sweep(limbo, thread);
}

void limbo_trim(struct limbo *limbo, struct thread *thread)
{
    for (int i = 0; i < TRIM_YIELDS && !limbo_collect(limbo, thread); i++)
        os_yield();
}

static size_t count_held(_Atomic(struct object *) *list, const struct holders *holders)
{
    size_t held = 0;
    struct batch batch = {take(list), NULL};
    for (struct object *object = batch.first; object; object = object->next_retired) {
        held += holders_include(holders, object);
        batch.last = object;
    }
    push(list, batch);
    return held;
}

size_t limbo_count_held(struct limbo *limbo, const struct holders *holders)
{
    return count_held(&limbo->fresh, holders) + count_held(&limbo->stamped, holders);
}

void limbo_drain(struct limbo *limbo)
{
    while (!limbo_is_empty(limbo)) {
        struct object *object = take(&limbo->fresh);
        if (!object)
            object = take(&limbo->stamped);
        for (struct object *next = NULL; object; object = next) {
            next = object->next_retired;
            limbo->dispose(limbo, object);
        }
    }
}
