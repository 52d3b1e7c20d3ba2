// An exception passes through two nested builders of the C interface, and both keys can be built afterwards.
// scripts/check-single-file links this to the single file, compiled without -fexceptions.
#include <cstdio>

#include <canon/canon.h>

namespace
{

canon_cache *cache;
char keys[] = "ab";

canon_status recurse_or_throw(void *key, const canon_key * /*unused*/, canon_result * /*unused*/,
                              canon_error * /*unused*/)
{
    if (key == &keys[1])
        throw 7;
    canon_cache_get_or_build_bytes(cache, &keys[1], 1, recurse_or_throw, &keys[1], nullptr);
    return CANON_BUILD_FAILED;
}

bool throws_through()
{
    try {
        canon_cache_get_or_build_bytes(cache, keys, 1, recurse_or_throw, keys, nullptr);
    } catch (int thrown) {
        return thrown == 7;
    }
    return false;
}

// A claim that was left behind would give CANON_BUSY.
bool is_unclaimed(const char *key)
{
    canon_status status = CANON_OK;
    canon_cache_get_bytes(cache, key, 1, &status);
    return status == CANON_NOT_FOUND;
}

} // namespace

int main()
{
    canon_context *context = nullptr;
    if (canon_context_create(nullptr, &context) || canon_cache_create(context, nullptr, &cache))
        return 1;
    for (int round = 0; round < 3; round++) {
        if (!throws_through() || !is_unclaimed(&keys[0]) || !is_unclaimed(&keys[1])) {
            std::puts("an exception was lost, or left a claim behind");
            return 1;
        }
    }
    return canon_cache_destroy(cache) || canon_context_destroy(context);
}
