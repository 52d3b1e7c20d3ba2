/* Sorting without qsort(), which may allocate behind the host's back. */
#ifndef CANON_LIB_KEY_SORT_H
#define CANON_LIB_KEY_SORT_H

#include "key/format.h"

typedef int sort_compare(const void *items, uint32_t a, uint32_t b);

/* Sorts the numbers in `order` by the items that they stand for. Shell's method,
 * which for the usual handful is an insertion sort. */
static ALWAYS_INLINE void sort_order(unaligned_u32 *order, size_t count, sort_compare *compare,
                                     const void *items)
{
    size_t gap = 1;
    while (gap < count / 9)
        gap = gap * 3 + 1;
    for (; gap; gap /= 3) {
        for (size_t i = gap; i < count; i++) {
            uint32_t moving = order[i];
            size_t to = i;
            for (; to >= gap && compare(items, order[to - gap], moving) > 0; to -= gap)
                order[to] = order[to - gap];
            order[to] = moving;
        }
    }
}

/* The same, for the numbers below `count`. */
static ALWAYS_INLINE void sort_numbers(unaligned_u32 *order, size_t count, sort_compare *compare,
                                       const void *items)
{
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)i;
    sort_order(order, count, compare, items);
}

#endif
