/* The allocator that every run uses. It counts, and poisons what is fresh or freed, so that a use after free
 * shows without a sanitizer too. */
#ifndef CANON_STRESS_MEMORY_H
#define CANON_STRESS_MEMORY_H

#include <canon/context.h>

extern const canon_allocator counting_allocator;

struct memory {
    int64_t live;    /* from counting_allocator */
    int64_t process; /* all that jemalloc has handed out, thread records included; 0 without jemalloc */
};

/* Call while no worker runs. */
struct memory memory_measure(void);

/* The most that was ever live, to within 4 KiB for each thread. */
int64_t memory_peak(void);

/* For the child of a fork(): stops counting, and avoids malloc(), which a sanitizer may have left locked. */
void memory_detach(void);

#endif
