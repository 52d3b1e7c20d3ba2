#include "reclaim/bookmark.h"

static _Atomic(size_t) places_chosen;

size_t bookmark_choose_places(size_t count)
{
    return atomic_fetch_add_explicit(&places_chosen, count, memory_order_relaxed) % BOOKMARKS;
}

bool bookmarks_name(size_t place, const void *array)
{
    FULL_FENCE(); /* pairs with the reader's: it finds that the array has gone, or this sees its bookmark */
    struct record_walk walk = record_walk_begin();
    for (struct thread *thread = NULL; (thread = record_walk_next(&walk));)
        if (atomic_load_explicit(&thread->bookmarks[place], memory_order_acquire) == (uintptr_t)array)
            return true;
    return false;
}
