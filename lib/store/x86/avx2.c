#include "../checksum_inline.h"

canon_fingerprint store_checksum_avx2(const void *data, size_t size)
{
    return checksum_inline(data, size);
}
