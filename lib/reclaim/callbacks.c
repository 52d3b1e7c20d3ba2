#include "reclaim/callbacks.h"

#include "base/heap.h"
#include "base/lock.h"

enum {
    DEEPEST_CATCHING_UP = 32
};

/* Guards each record's `callbacks` and `is_calling_back`, which a fiber may use from another thread. */
static struct lock callbacks_lock;

void callbacks_init(void)
{
    lock_init(&callbacks_lock);
}

/* Like records, marks are never freed. */
struct destructor_mark *destructor_add_mark(struct thread *thread)
{
    struct destructor_mark *mark =
        thread ? (struct destructor_mark *)heap_alloc_lines(&system_heap, sizeof *mark) : NULL;
    if (mark) {
        mark->next = thread->marks.next;
        thread->marks.next = mark;
    }
    return mark;
}

/* With none left, the outermost run is over. */
static struct callback *take_callback(struct thread *thread, bool is_outermost)
{
    lock_acquire(&callbacks_lock);
    struct callback *callback = thread->callbacks;
    if (callback)
        thread->callbacks = callback->next;
    else if (is_outermost)
        thread->is_calling_back = false;
    lock_release(&callbacks_lock);
    return callback;
}

/* Also runs if an exception or a cancellation leaves a callback, so that the others are not lost. */
static void run_the_rest(struct thread **running)
{
    for (struct callback *callback = NULL; *running && (callback = take_callback(*running, true));)
        callback->run(callback);
    *running = NULL;
}

void callbacks_run(struct thread *thread, struct callback_list list)
{
    ASSERT(!lock_any_is_held());
    if (!thread) {
        for (struct callback *callback = list.first, *next = NULL; callback; callback = next) {
            next = callback->next;
            callback->run(callback);
        }
        return;
    }
    lock_acquire(&callbacks_lock);
    list.last->next = thread->callbacks;
    thread->callbacks = list.first;
    struct thread *running ON_LEAVING(run_the_rest) = thread->is_calling_back ? NULL : thread;
    thread->is_calling_back = true;
    lock_release(&callbacks_lock);
    run_the_rest(&running);
}

static void end_catching_up(struct thread **thread)
{
    atomic_fetch_sub_explicit(&(*thread)->catching_up, 1, memory_order_relaxed);
}

/* The depth is relaxed: it orders nothing. */
void callbacks_catch_up(struct thread *thread)
{
    if (!thread || atomic_load_explicit(&thread->catching_up, memory_order_relaxed) >= DEEPEST_CATCHING_UP)
        return;
    atomic_fetch_add_explicit(&thread->catching_up, 1, memory_order_relaxed);
    struct thread *catching_up ON_LEAVING(end_catching_up) = thread;
    for (struct callback *callback = NULL; (callback = take_callback(catching_up, false));)
        callback->run(callback);
}

void callbacks_end_thread(struct thread *thread)
{
    atomic_store_explicit(&thread->catching_up, 0, memory_order_relaxed);
    run_the_rest(&thread);
}
