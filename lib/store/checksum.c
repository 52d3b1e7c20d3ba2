#include "checksum_inline.h"

canon_fingerprint store_checksum(const void *data, size_t size)
{
#ifdef CANON_HAS_WIDE_CHECKSUMS
    if (__builtin_cpu_supports("avx512f"))
        return store_checksum_avx512(data, size);
    if (__builtin_cpu_supports("avx2"))
        return store_checksum_avx2(data, size);
#endif
    return checksum_inline(data, size);
}
