/* The other default folders of a program (place.h). Most are of earlier salts, so nothing else would empty
 * them. The folder that was saved to longest ago goes first. Failures are passed by. */
#ifndef CANON_LIB_STORE_SIBLINGS_H
#define CANON_LIB_STORE_SIBLINGS_H

#include "support.h"

/* Evicts until the folders beside `path` together are within the largest of their bounds. */
void siblings_keep_bound(const char *path, const canon_allocator *allocator);

/* Evicts about `blocks` from them, or all that they have. */
void siblings_free_blocks(const char *path, const canon_allocator *allocator, uint64_t blocks);

#endif
