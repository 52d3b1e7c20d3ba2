/* One thread builds a value and another reads it. Nothing but the cache orders the two, so ThreadSanitizer
 * reports a race unless it can see the library's atomics. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#include <canon/canon.h>

static canon_cache *cache;
static int value;
static atomic_bool is_built;

static canon_status build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user, (void)key, (void)error;
    value = 42;
    result->value = &value;
    return CANON_OK;
}

static void *read_value(void *out_value)
{
    canon_key key = {.name = canon_text("answer")};
    canon_ref *ref = NULL;
    if (canon_cache_get_or_build(cache, &key, build, NULL, NULL, &ref) == CANON_OK)
        *(int *)out_value = *(const int *)canon_ref_value(ref);
    canon_ref_release(ref);
    /* Relaxed, so that it orders nothing. */
    atomic_store_explicit(&is_built, true, memory_order_relaxed);
    return NULL;
}

int main(void)
{
    canon_context *context = NULL;
    pthread_t builder;
    int first = 0, second = 0;
    if (canon_context_create(NULL, &context) || canon_cache_create(context, NULL, &cache) ||
        pthread_create(&builder, NULL, read_value, &first))
        return 1;
    while (!atomic_load_explicit(&is_built, memory_order_relaxed))
        sched_yield();
    read_value(&second);
    printf("%d\n", second);
    return pthread_join(builder, NULL) || first != second || canon_cache_destroy(cache) ||
           canon_context_destroy(context);
}
