/* A call of the host's code that notices an exception passing through it, whatever the compiler's flags. */
#ifndef CANON_LIB_GUARD_H
#define CANON_LIB_GUARD_H

#include "base/compiler.h"

/* guarded_call() calls `body`. If an exception leaves that, `on_exception` runs before it goes on. */

#if !defined(__EXCEPTIONS) &&                                                       \
    (defined(__SEH__) || (defined(__ELF__) && defined(__GCC_HAVE_DWARF2_CFI_ASM) && \
                          (defined(__x86_64__) || defined(__aarch64__))))

#define GUARD_BY_UNWIND_TABLE
void guarded_call(void (*body)(void *data), void (*on_exception)(void *data), void *data);

#else

struct guard {
    void (*on_exception)(void *data); /* NULL once the body has returned */
    void *data;
};

static ALWAYS_INLINE void guard_leave(struct guard *guard)
{
    if (UNLIKELY(guard->on_exception))
        guard->on_exception(guard->data);
}

static ALWAYS_INLINE void guarded_call(void (*body)(void *data), void (*on_exception)(void *data), void *data)
{
    struct guard guard ON_LEAVING(guard_leave) = {on_exception, data};
    body(guard.data);
    guard.on_exception = NULL;
}

#endif
#endif
