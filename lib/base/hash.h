/* Hashing, seeded once per process. */
#ifndef CANON_LIB_HASH_H
#define CANON_LIB_HASH_H

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <canon/base.h>

#include "base/compiler.h"

/* Written once, before the first context exists. */
extern HIDDEN uint64_t hash_seed;
extern HIDDEN unsigned char
    hash_secret[XXH3_SECRET_DEFAULT_SIZE]; /* the seed, spread out as XXH3 reads it fastest */

void hash_set_seed(uint64_t seed);

static inline uint64_t hash_bytes(canon_bytes bytes)
{
    return XXH3_64bits_withSecret(bytes.data, bytes.size, hash_secret, sizeof hash_secret);
}

static inline bool bytes_equal(canon_bytes a, canon_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, b.size) == 0);
}

static inline bool bytes_valid(canon_bytes bytes)
{
    return bytes.data || bytes.size == 0;
}

#endif
