/* What the epochs of Concurrency Kit 0.7 do, in C11, for one marker at a time.
 *
 * Its inline calls have no fences here, as in a cross-build with the wrong header. Its compiled calls have
 * those that they have on every processor, and following the list of records is an acquire. */
#ifndef CANON_MODEL_CK_EPOCH_H
#define CANON_MODEL_CK_EPOCH_H

#include <stdatomic.h>

#define CK_LOAD(place) atomic_load_explicit(place, memory_order_relaxed)
#define CK_STORE(place, value) atomic_store_explicit(place, value, memory_order_relaxed)

typedef struct {
    char unused;
} ck_epoch_entry_t;

typedef ck_epoch_entry_t *ck_stack_t;
#define CK_STACK_INITIALIZER NULL
#define CK_STACK_ISEMPTY(stack) (!*(stack))

typedef struct {
    _Atomic unsigned epoch;
    _Atomic(struct ck_epoch_record *) records;
} ck_epoch_t;

typedef struct ck_epoch_record {
    ck_epoch_t *global;
    struct ck_epoch_record *next;
    unsigned active; /* its own thread's view of `shown_active` */
    _Atomic unsigned shown_active, epoch;
    ck_epoch_entry_t *pending;
    unsigned pending_since;
} ck_epoch_record_t;

static inline void ck_epoch_init(ck_epoch_t *global)
{
    atomic_init(&global->epoch, 1);
}

/* `record` is zeroed. */
static inline void ck_epoch_register(ck_epoch_t *global, ck_epoch_record_t *record, void *context)
{
    record->global = global;
    while (!atomic_compare_exchange_weak_explicit(&global->records, &record->next, record,
                                                  memory_order_release, memory_order_relaxed)) {
    }
}

static inline void ck_epoch_begin(ck_epoch_record_t *record, void *section)
{
    CHECK(record->active++ == 0);
    CK_STORE(&record->shown_active, 1);
    CK_STORE(&record->epoch, CK_LOAD(&record->global->epoch));
}

static inline void ck_epoch_end(ck_epoch_record_t *record, void *section)
{
    CHECK(record->active-- == 1);
    CK_STORE(&record->shown_active, 0);
}

static inline void ck_epoch_call(ck_epoch_record_t *record, ck_epoch_entry_t *entry,
                                 void (*callback)(ck_epoch_entry_t *))
{
    CHECK(!record->pending);
    record->pending = entry;
    record->pending_since = CK_LOAD(&record->global->epoch);
}

/* Hands back what was called for in `epoch`, of which only the remainder by four is kept. */
static inline void ck_hand_back(ck_epoch_record_t *record, unsigned epoch, ck_stack_t *returned)
{
    if (record->pending && (epoch - record->pending_since) % 4 == 0) {
        *returned = record->pending;
        record->pending = NULL;
    }
}

static inline void ck_epoch_poll_deferred(ck_epoch_record_t *poller, ck_stack_t *returned)
{
    ck_epoch_t *global = poller->global;
    unsigned epoch = CK_LOAD(&global->epoch);
    atomic_thread_fence(memory_order_seq_cst);
    ck_hand_back(poller, epoch - 2, returned);

    bool any_active = false;
    for (ck_epoch_record_t *record = atomic_load_explicit(&global->records, memory_order_acquire); record;
         record = record->next) {
        if (!CK_LOAD(&record->shown_active))
            continue;
        if (CK_LOAD(&record->epoch) != epoch)
            return;
        any_active = true;
    }
    if (any_active)
        CK_STORE(&global->epoch, epoch + 1); /* a swap that cannot fail, since polls take turns */
    ck_hand_back(poller, any_active ? epoch - 1 : poller->pending_since, returned);
}

#endif
