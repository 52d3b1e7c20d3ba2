/* The context's layout. Each folder defines the part that it owns; lib/context.c makes and destroys them. */
#ifndef CANON_LIB_CONTEXT_H
#define CANON_LIB_CONTEXT_H

#include <stdatomic.h>

#include "base/heap.h"

struct canon_context {
    struct heap heap;
    struct interner *interner;
    struct devices *devices;
    struct set *types;
    _Atomic bool lends_strings; /* canon_string_find() has been called, so a handle may have no count */
    _Atomic size_t shares;
    _Atomic size_t dependents; /* maps and caches */
};

#endif
