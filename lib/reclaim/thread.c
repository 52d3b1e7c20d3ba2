#include "reclaim/thread.h"

#include "reclaim/ref.h"

static void clear_bookmarks(struct thread *thread)
{
    for (size_t place = 0; place < BOOKMARKS; place++)
        bookmark_set(thread, place, NULL);
}

/* For a record whose hazards are all free. */
static void give_back(struct thread *thread)
{
    thread->next_hazard = &thread->hazards[BOOKMARKS];
    atomic_store_explicit(thread->next_hazard, HAZARD_END, memory_order_release); /* as in hazard_fill() */
    for (struct destructor_mark *mark = &thread->marks; mark; mark = mark->next)
        atomic_store(&mark->owner, NULL);
    thread->os_id = 0;
    record_give_back(thread);
}

static void on_thread_exit(void *record)
{
    this_thread = NULL;
    clear_bookmarks(record);
    hazards_move_to_counts(record);
    give_back(record);
}

/* The thread may have vanished anywhere. A hazard that it had yet to check may name freed memory, so the
 * hazards stay where they are, and with them the record. */
static void bury(struct thread *thread)
{
    if (section_is_open(thread))
        epoch_leave(&thread->epoch);
    clear_bookmarks(thread);
    thread->os_id = 0;
    bool holds_any = false;
    for (hazard *place = &thread->hazards[BOOKMARKS]; atomic_load(place) != HAZARD_END; place++) {
        uintptr_t named = atomic_load(place);
        if (named & HAZARD_MOVING) { /* it may have been counted already, and then leaks */
            atomic_fetch_add(&((struct object *)(named - HAZARD_MOVING))->count, COUNT_ONE);
            hazard_clear(place);
        }
        holds_any |= atomic_load(place) != HAZARD_FREE;
    }
    if (!holds_any)
        give_back(thread);
}

static void on_fork_in_child(uintptr_t surviving_thread)
{
    size_t index = 0;
    for (struct thread *thread = NULL; (thread = record_next(&index));)
        if (thread->os_id != surviving_thread)
            bury(thread);
}

bool threads_init(void)
{
    if (!locks_init(on_fork_in_child) || !os_set_thread_exit_handler(on_thread_exit))
        return false;
    lock_init(&grace_lock);
    return true;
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
    if (thread)
        thread->os_id = os_thread_id();
    this_thread = thread;
    return thread;
}

NO_INLINE struct thread *thread_now(void)
{
    return thread_self();
}
