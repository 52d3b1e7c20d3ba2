#include "cache/wait.h"

/* The sleeping waiters of all caches. */
static struct lock graph_lock;
static struct waiter *asleep;
static unsigned graph_generation;

void waits_init(void)
{
    lock_init(&graph_lock);
}

void waiter_join(struct waiter *waiter, canon_claim *claim)
{
    ASSERT(lock_any_is_held() && !waiter->link && entry_state(claim->entry) == ENTRY_BUILDING);
    atomic_store_explicit(&waiter->verdict, VERDICT_PENDING, memory_order_relaxed);
    waiter->generation = claim->generation;
    waiter->builder = claim->builder;
    waiter->next = claim->waiters;
    waiter->link = &claim->waiters;
    if (waiter->next)
        waiter->next->link = &waiter->next;
    claim->waiters = waiter;
}

/* A list from before a fork() runs through the stacks of threads that are gone, and is never touched. */
bool waiter_leave(struct waiter *waiter)
{
    ASSERT(lock_any_is_held());
    bool listed = waiter->link;
    if (listed && waiter->generation == fork_generation()) {
        *waiter->link = waiter->next;
        if (waiter->next)
            waiter->next->link = waiter->link;
    }
    waiter->link = NULL;
    return listed;
}

/* The list has the latest first, so `*told` gets the earliest first. */
void waiters_tell(canon_claim *claim, enum verdict verdict, canon_status status, const canon_error *error,
                  struct waiter **told)
{
    ASSERT(lock_any_is_held() && claim->generation == fork_generation());
    for (struct waiter *waiter = NULL; (waiter = claim->waiters);) {
        waiter_leave(waiter);
        waiter->status = status;
        waiter->ref =
            verdict == VERDICT_ENDED && status == CANON_OK ? ref_by_count(&claim->entry->object) : NULL;
        if (verdict == VERDICT_ENDED && status != CANON_OK && waiter->error)
            *waiter->error = *error;
        bool sleeps = !waiter->notify;
        if (!sleeps) {
            waiter->next = *told;
            *told = waiter;
        }
        /* Release: pairs with is_pending(). A thread may return at once, so only the address is used after.
         */
        atomic_store_explicit(&waiter->verdict, verdict, memory_order_release);
        if (sleeps)
            os_wake(&waiter->verdict, 1);
    }
}

static bool is_pending(const struct waiter *waiter)
{
    return atomic_load_explicit(&waiter->verdict, memory_order_acquire) == VERDICT_PENDING;
}

/* The walk ends, because the thread that would have closed any other cycle was turned away. */
static bool leads_back(const struct waiter *start)
{
    for (const struct waiter *waiter = start; waiter && waiter->builder && is_pending(waiter);) {
        const struct thread *builder = waiter->builder;
        if (builder == start->thread)
            return true;
        for (waiter = asleep; waiter && waiter->thread != builder;)
            waiter = waiter->next_asleep;
    }
    return false;
}

/* Returns false, and records nothing, if the wait would never end. */
static bool enter_graph(struct waiter *waiter)
{
    lock_acquire(&graph_lock);
    if (graph_generation != fork_generation())
        asleep = NULL;
    graph_generation = fork_generation();
    bool cycle = leads_back(waiter);
    if (!cycle) {
        waiter->next_asleep = asleep;
        asleep = waiter;
    }
    lock_release(&graph_lock);
    return !cycle;
}

static void leave_graph(const struct waiter *waiter)
{
    lock_acquire(&graph_lock);
    struct waiter **link = &asleep;
    while (*link != waiter)
        link = &(*link)->next_asleep;
    *link = waiter->next_asleep;
    lock_release(&graph_lock);
}

canon_status waiter_sleep(struct waiter *waiter, const struct thread *thread, uint64_t deadline_ns)
{
    waiter->thread = thread;
    if (!enter_graph(waiter))
        return CANON_CYCLE;
    while (is_pending(waiter) && (deadline_ns == OS_NEVER || os_now_ns() < deadline_ns)) {
        PAUSE(cache_sleeping);
        wait_unlocked(&waiter->verdict, VERDICT_PENDING, deadline_ns);
    }
    leave_graph(waiter);
    return is_pending(waiter) ? CANON_TIMED_OUT : CANON_OK;
}
