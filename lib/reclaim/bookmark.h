/* A bookmark names an array that its thread reads, and stays between calls. While an array is the one that is
 * bookmarked, the thread can go back to it with no fence. An outgrown array is freed once no bookmark names
 * it.
 *
 * A bookmark lasts until its place is used for another array or its thread ends, so an idle thread may keep
 * an outgrown one. That is why a reader leaves a bookmark only on a small array. */
#ifndef CANON_LIB_BOOKMARK_H
#define CANON_LIB_BOOKMARK_H

#include "reclaim/record.h"

/* Gives the first of `count` places, which are to be taken modulo BOOKMARKS. Any place will do, and taking
 * turns only spreads the arrays over them. */
size_t bookmark_choose_places(size_t count);

static ALWAYS_INLINE bool bookmark_is(const struct thread *thread, size_t place, const void *array)
{
    return LOAD_OWN(uintptr_t, &thread->bookmarks[place]) == (uintptr_t)array;
}

/* To rely on it, the caller is inside the section that found `array`, or fences and finds it again. */
static ALWAYS_INLINE void bookmark_set(struct thread *thread, size_t place, const void *array)
{
    /* Release: pairs with bookmarks_name(), so that the reads of the last array precede its free. */
    atomic_store_explicit(&thread->bookmarks[place], (uintptr_t)array, memory_order_release);
}

/* For an array that no reader can find any more. */
bool bookmarks_name(size_t place, const void *array);

#endif
