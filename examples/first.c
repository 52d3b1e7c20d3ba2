#include <stdio.h>

#include <canon/canon.h>

static canon_status compile(void *rows, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)key, (void)error;
    printf("compiling for %d rows\n", *(int *)rows);
    result->value = *(int *)rows < 100 ? "the small kernel" : "the large kernel";
    return CANON_OK;
}

int main(void)
{
    canon_context *context;
    canon_cache *cache;
    if (canon_context_create(NULL, &context) || canon_cache_create(context, NULL, &cache))
        return 1;
    for (int step = 0; step < 4; step++) { /* any number of threads could do this at once */
        int rows = step % 2 ? 512 : 8;
        canon_found kernel = canon_cache_get_or_build_bytes(cache, &rows, sizeof rows, compile, &rows, NULL);
        printf("running %s\n", kernel.ref ? (const char *)kernel.value : "nothing");
        canon_ref_release(kernel.ref);
    }
    return canon_cache_destroy(cache) || canon_context_destroy(context);
}
