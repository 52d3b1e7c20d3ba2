/* Sizes that cannot be right, and memory that shows whether a call believed one. */
#ifndef CANON_TESTS_ABSURD_H
#define CANON_TESTS_ABSURD_H

#include "support/fixture.h"

/* Among them are those that wrap to a small number when narrowed, added to or multiplied by 8. */
static const size_t absurd_sizes[] = {0xdeadbeef,      (size_t)1 << 32, (size_t)1 << 61, SIZE_MAX / 2,
                                      (size_t)1 << 63, SIZE_MAX - 4,    SIZE_MAX};

/* Any access to it crashes: no system maps the first page. */
static inline void *unreadable(void)
{
    static void *volatile first_page = (void *)64;
    return first_page;
}

#endif
