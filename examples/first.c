#include <stdio.h>
#include <stdlib.h>

#include <canon/canon.h>

static canon_status compile(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user, (void)error;
    long rows = (long)canon_key_attr(key, canon_text("rows"))->i;
    printf("compiling for %ld rows\n", rows);
    result->value = rows < 100 ? "the small kernel" : "the large kernel";
    return CANON_OK;
}

int main(void)
{
    canon_context *context;
    canon_cache *cache;
    if (canon_context_create(NULL, &context) || canon_cache_create(context, NULL, &cache))
        return EXIT_FAILURE;

    for (int step = 0; step < 4; step++) { /* any number of threads could do this at once */
        canon_attr rows = {canon_text("rows"), {CANON_KIND_INT, .i = step % 2 ? 512 : 8}};
        canon_key key = {.name = canon_text("matmul"), .attrs = &rows, .attr_count = 1};
        canon_ref *kernel;
        if (canon_cache_get_or_build(cache, &key, compile, NULL, NULL, &kernel))
            return EXIT_FAILURE;
        printf("running %s\n", (const char *)canon_ref_value(kernel));
        canon_ref_release(kernel);
    }
    return canon_cache_destroy(cache) || canon_context_destroy(context);
}
