/* A device spec for each number, with its own arithmetic for merges. */
#ifndef CANON_STRESS_SPECS_H
#define CANON_STRESS_SPECS_H

#include "harness/stress.h"

enum {
    SPEC_COUNT = 1 << 10
};

/* Parses two specs below `limit` and merges one over the other. Checks the fields of all three, and that each
 * is the pointer that every other call has seen. */
void specs_merge_any(canon_context *context, unsigned limit);

/* A context for the call above, which then forgets the pointers of the last one. */
canon_context *specs_open_context(uint64_t max_memos);

#endif
