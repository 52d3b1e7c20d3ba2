/* The registry of a host's own types. They are only ever added, and live as long as the context. */
#ifndef CANON_LIB_ARGS_TYPES_H
#define CANON_LIB_ARGS_TYPES_H

#include "table/set.h"

struct set *types_create(const struct heap *heap); /* NULL when out of memory */
void types_destroy(struct set *types);             /* ignores NULL */

#endif
