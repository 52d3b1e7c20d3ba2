/* Sizes that cannot be right, and memory that shows whether a call believed one. */
#ifndef CANON_TESTS_ABSURD_H
#define CANON_TESTS_ABSURD_H

#include <sys/mman.h>

#include "support/fixture.h"

/* Among them are those that wrap to a small number when narrowed, added to or multiplied by 8. */
static const size_t absurd_sizes[] = {0xdeadbeef,      (size_t)1 << 32, (size_t)1 << 61, SIZE_MAX / 2,
                                      (size_t)1 << 63, SIZE_MAX - 4,    SIZE_MAX};

/* Any access to it crashes. */
static inline void *unreadable(void)
{
    static void *page;
    if (!page)
        page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(page, MAP_FAILED);
    return page;
}

#endif
