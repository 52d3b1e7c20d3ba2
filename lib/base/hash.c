#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(sizeof hash_secret >= XXH3_SECRET_SIZE_MIN, "xxHash has enough secret");

_Alignas(CACHE_LINE) uint64_t hash_secret[HASH_SECRET_WORDS];

void hash_set_seed(uint64_t seed)
{
    for (uint64_t i = 0; i < HASH_SECRET_WORDS; i++)
        hash_secret[i] = XXH64(&i, sizeof i, seed);
}

uint64_t hash_long_bytes(const char *data, size_t size)
{
    return XXH3_64bits_withSecret(data, size, hash_secret, sizeof hash_secret);
}
