#include "patience.h"

#include "process.h"

static struct patience *find(struct waits *waits, const canon_fingerprint *name)
{
    for (size_t i = 0, count = waits->count; i < count; i++)
        if (store_names_are_equal(&waits->suspended[i].name, name))
            return &waits->suspended[i];
    return NULL;
}

struct patience patience_resume(struct waits *waits, const canon_fingerprint *name, uint64_t wait_ns)
{
    store_process_lock();
    struct patience patience = {.name = *name, .since = store_monotonic_ns()};
    const struct patience *suspended = find(waits, name);
    if (suspended && patience.since - suspended->suspended_at <= wait_ns) {
        patience = *suspended;
        patience.is_resumed = true;
    }
    store_process_unlock();
    return patience;
}

static struct patience *find_oldest(struct waits *waits)
{
    struct patience *oldest = waits->suspended;
    for (size_t i = 1; i < SUSPENDED_WAITS; i++)
        if (waits->suspended[i].suspended_at < oldest->suspended_at)
            oldest = &waits->suspended[i];
    return oldest;
}

void patience_suspend(struct waits *waits, const struct patience *patience)
{
    store_process_lock();
    struct patience *place = find(waits, &patience->name);
    if (!place)
        place = waits->count < SUSPENDED_WAITS ? &waits->suspended[waits->count++] : find_oldest(waits);
    *place = *patience;
    place->suspended_at = store_monotonic_ns();
    store_process_unlock();
}

void patience_end(struct waits *waits, const canon_fingerprint *name)
{
    if (!waits->count)
        return;
    store_process_lock();
    struct patience *ended = find(waits, name);
    if (ended)
        *ended = waits->suspended[--waits->count];
    store_process_unlock();
}
