#include "base/thread.h"

#include "base/heap.h"
#include "base/os.h"

_Alignas(CACHE_LINE) ck_epoch_t global_epoch;
THREAD_LOCAL struct thread *this_thread;

static _Atomic(struct thread *) records;
static _Atomic size_t record_count;

static void give_up(struct thread *thread)
{
    /* Release: pairs with scan_slots(), as in bookmark_set(). */
    for (size_t i = 0; i < THREAD_BOOKMARKS; i++)
        atomic_store_explicit(&thread->bookmarks[i], NULL, memory_order_release);
    /* Release: pairs with the acquire in take_over(), which hands on the owner's private fields. */
    atomic_store_explicit(&thread->owned, false, memory_order_release);
}

static void on_thread_exit(void *record)
{
    this_thread = NULL;
    give_up(record);
}

/* The other threads are gone, perhaps from inside a section, which would stop the epoch for ever. */
static void on_fork_in_child(void)
{
    for (struct thread *thread = thread_first(); thread; thread = thread->next) {
        if (thread == this_thread)
            continue;
        ck_pr_store_uint(&thread->epoch.active, 0);
        thread->rover = NULL;
        give_up(thread);
    }
}

bool thread_records_init(void)
{
    ck_epoch_init(&global_epoch);
    return os_set_thread_exit_handler(on_thread_exit) && os_on_fork(NULL, NULL, on_fork_in_child);
}

struct thread *thread_first(void)
{
    /* Acquire: pairs with the release in make_record(). */
    return atomic_load_explicit(&records, memory_order_acquire);
}

static struct thread *take_over(void)
{
    for (struct thread *thread = thread_first(); thread; thread = thread->next)
        if (!atomic_load_explicit(&thread->owned, memory_order_relaxed) &&
            !atomic_exchange_explicit(&thread->owned, true, memory_order_acquire))
            return thread;
    return NULL;
}

static struct thread *make_record(void)
{
    struct thread *thread = heap_alloc_lines(&system_heap, sizeof *thread);
    if (!thread)
        return NULL;
    atomic_init(&thread->owned, true);
    thread->index = atomic_fetch_add_explicit(&record_count, 1, memory_order_relaxed);
    ck_epoch_register(&global_epoch, &thread->epoch, NULL);
    thread->next = thread_first();
    /* Release: pairs with thread_first(). */
    while (!atomic_compare_exchange_weak_explicit(&records, &thread->next, thread, memory_order_release,
                                                  memory_order_relaxed)) {
    }
    return thread;
}

struct thread *thread_attach(void)
{
    struct thread *thread = take_over();
    if (!thread)
        thread = make_record();
    if (!thread)
        return NULL;
    if (!os_arm_thread_exit(thread)) {
        give_up(thread);
        return NULL;
    }
    this_thread = thread;
    return thread;
}

unsigned epoch_now(void)
{
    /* Pairs with the fences in section_begin(). Without it, the epoch could be read before an unlink is
     * visible, and a section of the next epoch could still reach the object. */
    ck_pr_fence_memory();
    unsigned epoch = ck_epoch_value(&global_epoch);
    /* Pairs with the release in section_end(): a free must not move up into a section that has ended. */
    ck_pr_fence_acquire();
    ANNOTATE_GRACE_PERIOD();
    return epoch;
}

/* Retired objects wait with their owners (limbo.h), so no callback is ever pending and a poll only moves the
 * epoch. It does so only while some section is open, hence this one. */
void epoch_advance(struct thread *thread)
{
    ck_stack_t no_callbacks = CK_STACK_INITIALIZER;
    ck_epoch_begin(&thread->epoch, NULL);
    ck_epoch_poll_deferred(&thread->epoch, &no_callbacks);
    ck_epoch_end(&thread->epoch, NULL);
}
