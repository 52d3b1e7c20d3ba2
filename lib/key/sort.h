/* Sorting without qsort(), which may allocate behind the host's back. */
#ifndef CANON_LIB_KEY_SORT_H
#define CANON_LIB_KEY_SORT_H

#include "key/format.h"

typedef int sort_compare(const void *items, uint32_t a, uint32_t b);

#define SORT_ALL_DIFFER UINT32_MAX

/* Sorts the numbers in `order` by the items that they stand for, by Shell's method, which for the usual
 * handful is an insertion sort. Returns the number of an item that equals another, or SORT_ALL_DIFFER. */
static ALWAYS_INLINE uint32_t sort_order(unaligned_u32 *order, size_t count, sort_compare *compare,
                                         const void *items)
{
    uint32_t repeated = SORT_ALL_DIFFER;
    size_t gap = 1;
    while (gap * 9 + 8 < count)
        gap = gap * 3 + 1;
    for (; gap; gap /= 3) {
        for (size_t i = gap; i < count; i++) {
            uint32_t moving = order[i];
            size_t to = i;
            int difference = 1;
            for (; to >= gap && (difference = compare(items, order[to - gap], moving)) > 0; to -= gap)
                order[to] = order[to - gap];
            order[to] = moving;
            /* In the last pass an item comes to rest just behind any that equals it. */
            if (UNLIKELY(difference == 0))
                repeated = moving;
        }
    }
    return repeated;
}

/* The same, for the numbers below `count`. */
static ALWAYS_INLINE uint32_t sort_numbers(unaligned_u32 *order, size_t count, sort_compare *compare,
                                           const void *items)
{
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)i;
    return sort_order(order, count, compare, items);
}

#endif
