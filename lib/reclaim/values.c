/* Marks are relaxed: only their own thread sets and reads them, and a stale one only puts work off. */
#include "reclaim/values.h"

#include "base/heap.h"
#include "reclaim/thread.h"

static struct destructor_mark *find_mark(struct thread *thread, const void *owner)
{
    struct destructor_mark *mark = &thread->marks;
    while (mark && atomic_load_explicit(&mark->owner, memory_order_relaxed) != owner)
        mark = mark->next;
    return mark;
}

/* A thread needs one for each owner whose destructor it is in. Like its record, they are never freed. */
static struct destructor_mark *add_mark(struct thread *thread)
{
    struct destructor_mark *mark = heap_alloc_lines(&system_heap, sizeof *mark);
    if (mark) {
        mark->next = thread->marks.next;
        thread->marks.next = mark;
    }
    return mark;
}

bool values_are_being_destroyed_here(const struct values *values)
{
    return this_thread && find_mark(this_thread, values);
}

/* An object joins each list at most once, and the section keeps its address from being used again. */
static struct object *pop(shared_list *list)
{
    /* Acquire: pairs with list_push(). */
    struct object *object = atomic_load_explicit(list, memory_order_acquire);
    PAUSE(values_popping);
    while (object && !atomic_compare_exchange_weak_explicit(list, &object, object_next(object),
                                                            memory_order_acquire, memory_order_acquire)) {
    }
    return object;
}

bool values_destroy(struct values *values, shared_list *list)
{
    ASSERT(!lock_any_is_held());
    bool any = false;
    while (!list_is_empty(list)) {
        struct thread *thread = thread_now();
        if (!thread || find_mark(thread, values))
            break;
        struct destructor_mark *mark = find_mark(thread, NULL);
        if (!mark && !(mark = add_mark(thread)))
            break;
        section_begin(thread);
        struct object *object = pop(list);
        if (object && values->unlink)
            values->unlink(values, thread, object);
        section_end(thread);
        if (!object)
            break;
        PAUSE(values_destroying);
        atomic_store_explicit(&mark->owner, values, memory_order_relaxed);
        values->destroy(values, object);
        atomic_store_explicit(&mark->owner, NULL, memory_order_relaxed);
        any = true;
    }
    return any;
}
