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

static NO_INLINE uint64_t hash_with_xxhash(const char *data, size_t size)
{
    return XXH3_64bits_withSecret(data, size, hash_secret, sizeof hash_secret);
}

static ALWAYS_INLINE uint64_t hash_32_bytes(const char *data, size_t lane)
{
    return hash_16_bytes(data, 0, lane, NULL, false) + hash_16_bytes(data, 16, lane + 1, NULL, false);
}

uint64_t hash_long_bytes(const char *data, size_t size)
{
    if (size > 128)
        return hash_with_xxhash(data, size);
    uint64_t sum =
        size + hash_32_bytes(data, 0) + hash_32_bytes(data + 32, 2) + hash_32_bytes(data + size - 32, 4);
    return size > 96 ? sum + hash_32_bytes(data + 64, 6) : sum;
}
