/* XXH3-128, in its canonical byte order. It is a large part of a load, so on x86-64 it is compiled once more
 * for each of the wider vector units. All give the same result. */
#ifndef CANON_LIB_STORE_CHECKSUM_H
#define CANON_LIB_STORE_CHECKSUM_H

#include <canon/key.h>

canon_fingerprint store_checksum(const void *data, size_t size);

canon_fingerprint store_checksum_avx2(const void *data, size_t size);
canon_fingerprint store_checksum_avx512(const void *data, size_t size);

#endif
