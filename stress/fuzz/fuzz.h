#ifndef CANON_FUZZ_H
#define CANON_FUZZ_H

#include <stdlib.h>
#include <string.h>

#include <canon/tf.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline bool same_bytes(canon_bytes a, canon_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

#endif
