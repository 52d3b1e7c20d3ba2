/* Waiting for another's claim, and the process-wide graph of who waits for whom. */
#include "cache/cache.h"

struct os_lock wait_graph_lock;

static bool is_pending(uint32_t verdict)
{
    return verdict == VERDICT_PENDING || verdict == VERDICT_PENDING_WITH_SLEEPERS;
}

void entry_give_verdict(struct entry *entry, enum verdict verdict)
{
    /* The exchange pairs with the loads in sleep_until_verdict(): it publishes the value or the failure, and
     * either sees the sleeper's mark or makes the sleeper's swap fail. */
    if (is_pending(atomic_load(&entry->verdict)) &&
        atomic_exchange(&entry->verdict, verdict) == VERDICT_PENDING_WITH_SLEEPERS)
        os_wake_all(&entry->verdict);
}

/* Each entry on the way is pinned by the thread that awaits it. The walk ends, because the thread that would
 * have closed any other cycle was turned away. */
static bool leads_back_to(const struct entry *entry, const struct thread *thread)
{
    for (; entry && entry->builder && is_pending(atomic_load(&entry->verdict));
         entry = entry->builder->awaited)
        if (entry->builder == thread)
            return true;
    return false;
}

/* Returns false, and records nothing, if the wait would never end. */
static bool record_wait(struct thread *thread, struct entry *entry)
{
    os_lock(&wait_graph_lock);
    bool cycle = leads_back_to(entry, thread);
    thread->awaited = cycle ? NULL : entry;
    os_unlock(&wait_graph_lock);
    return !cycle;
}

static enum verdict sleep_until_verdict(struct entry *entry, uint64_t deadline_ns)
{
    uint32_t verdict = atomic_load(&entry->verdict);
    while (is_pending(verdict) && (deadline_ns == OS_NEVER || os_now_ns() < deadline_ns)) {
        if (verdict == VERDICT_PENDING &&
            !atomic_compare_exchange_strong(&entry->verdict, &verdict, VERDICT_PENDING_WITH_SLEEPERS))
            continue;
        PAUSE(cache_sleeping);
        os_wait(&entry->verdict, VERDICT_PENDING_WITH_SLEEPERS, deadline_ns);
        verdict = atomic_load(&entry->verdict);
    }
    return verdict;
}

canon_status entry_await(struct entry *entry, struct thread *thread, uint64_t deadline_ns,
                         enum verdict *out_verdict)
{
    if (!record_wait(thread, entry))
        return CANON_CYCLE;
    *out_verdict = sleep_until_verdict(entry, deadline_ns);
    record_wait(thread, NULL);
    return is_pending(*out_verdict) ? CANON_TIMED_OUT : CANON_OK;
}
