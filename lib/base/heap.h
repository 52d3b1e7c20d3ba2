/* Allocation: from the host's allocator, or else jemalloc if the process has it, or else malloc. */
#ifndef CANON_LIB_HEAP_H
#define CANON_LIB_HEAP_H

#include <canon/context.h>

#include "base/compiler.h"

struct heap {
    canon_allocator host; /* all zero for the system's */
};

/* More than any address space in use: a larger size is a mistake. */
#define LARGEST_SIZE (UINT64_C(1) << 47)

void heap_choose_allocator(void); /* once for the process, before any other call here */

/* For memory that outlives every context. */
extern HIDDEN const struct heap system_heap;

/* Aligned for any ordinary type. `size` is not 0. Returns NULL when out of memory. */
void *heap_alloc(const struct heap *heap, size_t size);
void heap_free(const struct heap *heap, void *memory, size_t size); /* ignores NULL */

/* A table this large spends its time on page walks unless it has huge pages, and is slow to zero at once.
 * Advice would outlive a block of the allocator's, so the library maps these itself. A smaller one is better
 * off in memory that the allocator has used before, which takes no page faults. */
enum {
    SMALLEST_MAPPED = 8 << 20
};

/* Zeroed, and aligned to a cache line. */
void *heap_alloc_lines(const struct heap *heap, size_t size);
void heap_free_lines(const struct heap *heap, void *memory, size_t size); /* ignores NULL */

canon_allocator heap_as_allocator(const struct heap *heap);
const char *heap_name(const struct heap *heap);

#endif
