/* What one key of each structure would do if calls never overlapped. State 0 is "absent" in all three. */
#ifndef CANON_STRESS_MODELS_H
#define CANON_STRESS_MODELS_H

#include "linear/history.h"

/* X(kind). A call's `value` is never 0 when it means something. */
#define CALL_KINDS(X)                                                           \
    X(STRING_INTERN) /* value: the handle */                                    \
    X(STRING_FIND)                                                              \
    X(STRING_RELEASE)                                                           \
    X(MAP_GET)                                                                  \
    X(MAP_INSERT)                                                               \
    X(MAP_PUT)                                                                  \
    X(MAP_COMPARE_SWAP)                                                         \
    X(MAP_REMOVE)                                                               \
    X(CACHE_GET)     /* also any other lookup that did not get to build */      \
    X(CACHE_CLAIM)   /* or the start of a build; value: what it will produce */ \
    X(CACHE_REFRESH) /* value: the same */                                      \
    X(CACHE_FULFIL)  /* or the end of a build */                                \
    X(CACHE_ABANDON) /* or a failure */                                         \
    X(CACHE_PUT)                                                                \
    X(CACHE_INVALIDATE)                                                         \
    X(CACHE_CLEAR)

enum call_kind {
#define CALL_KIND_ENUMERATOR(kind) kind,
    CALL_KINDS(CALL_KIND_ENUMERATOR)
#undef CALL_KIND_ENUMERATOR
};

bool call_only_reads(const struct call *call);

sequential_model interner_model, map_model;

/* Without bounds, so nothing is evicted. */
sequential_model cache_model;

#endif
