#ifndef CANON_TESTS_KEY_HELPERS_H
#define CANON_TESTS_KEY_HELPERS_H

#include "support/data.h"

#define TEXT(literal) ((canon_bytes){literal, sizeof(literal) - 1})
#define VALUE(KIND, ...) ((canon_value){.kind = CANON_KIND_##KIND, __VA_ARGS__})
#define ATTR(name, KIND, ...) ((canon_attr){TEXT(name), VALUE(KIND, __VA_ARGS__)})
#define ATTRS(...) .attrs = (canon_attr[]){__VA_ARGS__}, .attr_count = COUNT(((canon_attr[]){__VA_ARGS__}))
#define DIMS(...) ((canon_shape){(int64_t[]){__VA_ARGS__}, (int64_t)COUNT(((int64_t[]){__VA_ARGS__}))})

/* Asks in every way that the library has of comparing keys, and fails the test if they disagree. */
bool keys_are_one(canon_context *context, const canon_key *a, const canon_key *b);

/* The same, for the values of an attr. */
bool values_are_one(void **state, canon_value a, canon_value b);

static inline canon_context *context_of(void **state)
{
    return ((struct fixture *)*state)->context;
}

/* In the plain style. Valid until the next call. */
const char *printed(canon_context *context, const canon_key *key);

#endif
