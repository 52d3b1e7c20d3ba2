/* The checksum, for whichever vector unit the including file is compiled for. */
#ifndef CANON_LIB_STORE_CHECKSUM_INLINE_H
#define CANON_LIB_STORE_CHECKSUM_INLINE_H

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "checksum.h"

static inline canon_fingerprint checksum_inline(const void *data, size_t size)
{
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits(data, size));
    canon_fingerprint checksum;
    memcpy(checksum.bytes, digest.digest, sizeof checksum.bytes);
    return checksum;
}

#endif
