/* The least that a host does with the cache. weigh.sh weighs it, with and without canon. */
#include <stdio.h>

#ifdef WITHOUT_CANON

int main(void)
{
    return printf("%p\n", (void *)stdout) < 0;
}

#else

#include <canon/canon.h>

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)key, (void)error;
    result->value = user;
    return CANON_OK;
}

int main(void)
{
    canon_context *context = NULL;
    canon_cache *cache = NULL;
    if (canon_context_create(NULL, &context) || canon_cache_create(context, NULL, &cache))
        return 1;
    canon_found found = canon_cache_get_or_build_bytes(cache, "key", 3, build, stdout, NULL);
    canon_ref_release(found.ref);
    return printf("%p\n", found.value) < 0 || canon_cache_destroy(cache) || canon_context_destroy(context);
}

#endif
