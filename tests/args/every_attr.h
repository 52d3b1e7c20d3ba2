#ifndef CANON_TESTS_EVERY_ATTR_H
#define CANON_TESTS_EVERY_ATTR_H

#include <canon/attr.h>

enum {
    EVERY_ATTR_COUNT = 14
};

/* Writes one attr by each constructor. The shape has two dimensions, and the list two items. */
void write_every_attr(const int64_t *dims, const canon_tensor *tensor, const canon_value *items,
                      const canon_func *func, canon_attr *out);

#endif
