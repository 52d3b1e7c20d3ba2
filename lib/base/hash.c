#include "base/hash.h"

uint64_t hash_seed;
_Alignas(CACHE_LINE) unsigned char hash_secret[XXH3_SECRET_DEFAULT_SIZE];

void hash_set_seed(uint64_t seed)
{
    hash_seed = seed;
    XXH3_generateSecret_fromSeed(hash_secret, seed);
}
