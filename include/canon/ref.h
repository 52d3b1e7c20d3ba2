/* A reference keeps one value alive, even after its eviction and after the thread that took it has gone.
 * It is one pointer, so it fits the `void *` of a callback. Holding it delays the freeing of nothing else. */
#ifndef CANON_REF_H
#define CANON_REF_H

#include <canon/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct canon_ref canon_ref;

/* A value, and the reference that keeps it alive. The caller releases `ref`. */
typedef struct canon_found {
    void *value;
    canon_ref *ref;
} canon_found;

/* The value, valid until `ref` is released. */
CANON_API void *canon_ref_value(const canon_ref *ref);

/* A second reference to the same value, which the caller releases separately. It may be the same pointer.
 * Unlike a lookup, this writes to a shared count. */
CANON_API canon_ref *canon_ref_duplicate(const canon_ref *ref);

/* Lets go, once, on any thread. NULL is ignored. On another thread than the one that took the reference, it
 * writes to a shared count. It never blocks, allocates or runs a destructor, unless the value's cache has
 * been given up with canon_cache_release(). */
CANON_API void canon_ref_release(canon_ref *ref);

#ifdef __cplusplus
}
#endif
#endif
