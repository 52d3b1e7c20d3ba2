#include "reclaim/thread.h"

#include "reclaim/bookmark.h"
#include "reclaim/callbacks.h"
#include "reclaim/scan.h"

static unsigned vanished_generation, generations_seen;

static void clear_bookmarks(struct thread *thread)
{
    for (size_t place = 0; place < BOOKMARKS; place++)
        bookmark_set(thread, place, NULL);
}

/* For a record whose hazards are all free. */
static void give_back(struct thread *thread)
{
    for (struct destructor_mark *mark = &thread->marks; mark; mark = mark->next)
        atomic_store_explicit(&mark->container, NULL, memory_order_relaxed);
    thread->exit_duties = NULL;
    atomic_store_explicit(&thread->repeated_builds, 0, memory_order_relaxed);
    thread->os_id = 0;
    record_give_back(thread);
}

/* Each of the first three steps may run the host's code, which may use the record. */
static void on_thread_exit(void *record)
{
    struct thread *thread = (struct thread *)record;
    while (thread->exit_duties)
        thread->exit_duties->run(thread->exit_duties);
    callbacks_end_thread(thread);
    while (hazard_move_to_count(thread)) {
    }
    clear_bookmarks(thread);
    this_thread = NULL;
    give_back(thread);
}

/* The thread may have vanished anywhere. A hazard that it had yet to check may name freed memory, so the
 * hazards stay where they are, and with them the record. */
static void bury(struct thread *thread)
{
    if (section_is_open(thread))
        epoch_leave(&thread->epoch);
    clear_bookmarks(thread);
    atomic_store_explicit(&thread->is_moving, false, memory_order_relaxed);
    thread->callbacks = NULL;
    thread->is_calling_back = false;
    thread->os_id = 0;
    bool holds_any = false;
    for (size_t i = 0; i < HAZARDS; i++)
        holds_any |= hazard_own(&thread->hazards[i]) != 0;
    if (!holds_any)
        give_back(thread);
}

static void on_fork_in_child(uintptr_t surviving_thread)
{
    generations_seen++;
    struct record_walk walk = record_walk_begin();
    for (struct thread *thread = NULL; (thread = record_walk_next(&walk));) {
        if (thread->os_id != surviving_thread) {
            vanished_generation = generations_seen;
            bury(thread);
        }
    }
}

bool threads_init(void)
{
    if (!locks_init(on_fork_in_child) || !os_set_thread_exit_handler(on_thread_exit))
        return false;
    generations_seen = fork_generation();
    hazards_choose_fence();
    lock_init(&grace_lock);
    scans_init();
    callbacks_init();
    return true;
}

unsigned threads_vanished_generation(void)
{
    fork_generation();
    return vanished_generation;
}

NO_INLINE struct thread *thread_attach(void)
{
    fork_generation(); /* in a new child, this buries the vanished threads first */
    struct thread *thread = record_take();
    /* Pairs with grace_has_passed(), which may see only this thread's sections, and must follow those of the
     * record's last thread. */
    atomic_thread_fence(memory_order_release);
    if (thread && !os_arm_thread_exit(thread)) {
        give_back(thread);
        return NULL;
    }
    if (thread) {
        thread->os_id = os_thread_id();
        hazards_prepare(thread);
    }
    this_thread = thread;
    return thread;
}

NO_INLINE struct thread *thread_now(void)
{
    return thread_self();
}

/* Freeing all of them keeps references that are held for long out of the way of those that are not. */
NO_INLINE struct thread *thread_free_a_hazard(void)
{
    struct thread *thread = thread_self();
    while (thread && !hazard_find_free(thread)) {
        while (thread && hazard_move_to_count(thread))
            thread = thread_now();
    }
    return thread;
}
