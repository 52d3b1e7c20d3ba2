#include <stdatomic.h>

#include <canon/base.h>

canon_token canon_token_new(void)
{
    static _Atomic uint64_t next = UINT64_C(1) << 63;
    return atomic_fetch_add_explicit(&next, 1, memory_order_relaxed);
}
