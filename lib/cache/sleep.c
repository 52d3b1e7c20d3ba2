#include "cache/sleep.h"

#include "cache/claim.h"

enum {
    FIRST_POLL_NS = 20000,
    LONGEST_POLL_NS = 1000000
};

/* The sleeping waiters of all caches. */
static struct lock graph_lock;
static struct waiter *asleep;
static unsigned graph_generation;

void sleeps_init(void)
{
    lock_init(&graph_lock);
}

/* The walk ends, because the thread that would have closed any other cycle was turned away. */
static bool leads_back(const struct waiter *start)
{
    for (const struct waiter *waiter = start; waiter && waiter_is_pending(waiter);) {
        const struct thread *builder = atomic_load_explicit(&waiter->awaited, memory_order_relaxed);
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
    bool closes_cycle = leads_back(waiter);
    if (!closes_cycle) {
        waiter->next_asleep = asleep;
        asleep = waiter;
    }
    lock_release(&graph_lock);
    return !closes_cycle;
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

canon_status sleep_for_verdict(struct waiter *waiter, uint64_t deadline_ns)
{
    ASSERT(waiter->thread);
    if (!enter_graph(waiter))
        return CANON_CYCLE;
    while (waiter_is_pending(waiter) && (deadline_ns == OS_NEVER || os_now_ns() < deadline_ns)) {
        PAUSE(cache_sleeping);
        wait_unlocked(&waiter->verdict, VERDICT_PENDING, deadline_ns);
    }
    leave_graph(waiter);
    return waiter_is_pending(waiter) ? CANON_TIMED_OUT : CANON_OK;
}

bool sleep_and_poll(struct poller *poller)
{
    callbacks_catch_up(thread_now());
    uint64_t now_ns = os_now_ns();
    if (now_ns >= poller->deadline_ns)
        return false;
    poller->interval_ns =
        poller->interval_ns ? least_of(2 * poller->interval_ns, LONGEST_POLL_NS) : FIRST_POLL_NS;
    PAUSE(cache_polling);
    sleep_unlocked(least_of(poller->interval_ns, poller->deadline_ns - now_ns));
    return true;
}
