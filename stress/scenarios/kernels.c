#include "scenarios/kernels.h"

enum {
    ENTRIES_FOR_ALL_SHARDS = 16384
};

canon_token request_owner(uint64_t number)
{
    return 1 + number % 3;
}

const canon_key *request_write(struct request *request, uint64_t number)
{
    const canon_attr attrs[COUNT_OF(request->attrs)] = {
        {{"N", 1}, {.kind = CANON_KIND_UINT, .u = number}},
        {{"T", 1}, {.kind = CANON_KIND_DTYPE, .dtype = CANON_DTYPE_HALF}},
        {{"owner", 5}, {.kind = CANON_KIND_TOKEN, .token = request_owner(number)}},
    };
    for (unsigned i = 0, turn = random_below(COUNT_OF(attrs)); i < COUNT_OF(attrs); i++)
        request->attrs[i] = attrs[(i + turn) % COUNT_OF(attrs)];
    request->key = (canon_key){.name = name_write(&request->name, number / KEYS_PER_NAME),
                               .attrs = request->attrs,
                               .attr_count = COUNT_OF(attrs)};
    return &request->key;
}

uint64_t request_read(const canon_key *key)
{
    const canon_value *number = canon_key_attr(key, canon_text("N"));
    CHECK(number && number->u / KEYS_PER_NAME == name_read(key->name));
    return number->u;
}

canon_string *request_intern(uint64_t number)
{
    struct request request;
    canon_string *interned = NULL;
    CHECK_EQUAL(canon_key_intern(run.context, request_write(&request, number), &interned, NULL), CANON_OK);
    return interned;
}

void kernel_destroy(void *user, void *value, canon_cause cause)
{
    CHECK(cause >= CANON_CAUSE_EVICTED && cause <= CANON_CAUSE_NOT_KEPT);
    payload_destroy(user, value);
}

/* A cache keeps the shards that it was made with. */
canon_cache *cache_open(canon_cache_options options)
{
    canon_cache_options first = options;
    first.size = sizeof first;
    first.max_entries = run.sharded ? ENTRIES_FOR_ALL_SHARDS : 0;
    first.max_bytes = 0;
    canon_cache *cache = NULL;
    EXPECT_OK(canon_cache_create(run.context, &first, &cache));
    EXPECT_OK(canon_cache_set_bounds(cache, options.max_entries, options.max_bytes));
    return cache;
}

uint64_t calls_making_room(void)
{
    return run.sharded && run.active ? run.active - 1 : 0;
}

canon_cache *kernels_open(uint64_t max_entries, uint64_t max_bytes)
{
    return cache_open(
        (canon_cache_options){.max_entries = max_entries, .max_bytes = max_bytes, .destroy = kernel_destroy});
}

void kernels_close(canon_cache *cache)
{
    payload_release_passed();
    EXPECT_OK(canon_cache_clear(cache));
    canon_cache_stats stats = kernels_stats(cache);
    CHECK_EQUAL(stats.entries + stats.bytes + stats.awaiting_bytes, 0);
    EXPECT_OK(canon_cache_destroy(cache));
}

canon_cache_stats kernels_stats(canon_cache *cache)
{
    canon_cache_stats stats = {.size = sizeof stats};
    EXPECT_OK(canon_cache_get_stats(cache, &stats));
    return stats;
}

canon_result kernel_result(uint64_t number, uint64_t content)
{
    return (canon_result){
        .size = sizeof(canon_result), .value = payload_make(number, content), .bytes = KERNEL_BYTES};
}

canon_status kernel_build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user;
    (void)error;
    uint64_t number = request_read(key);
    linger();
    *result = kernel_result(number, ~number);
    return CANON_OK;
}

canon_status kernel_get(canon_cache *cache, uint64_t number, canon_builder build, canon_lookup *lookup,
                        canon_ref **out_ref)
{
    struct request request;
    canon_key prepared = {.interned = one_in(4) ? request_intern(number) : NULL};
    const canon_key *key = prepared.interned ? &prepared : request_write(&request, number);

    canon_status status = operation(canon_cache_get_or_build(cache, key, build, NULL, lookup, out_ref));
    CHECK_EQUAL(*out_ref != NULL, status == CANON_OK);
    canon_string_release(prepared.interned);
    if (*out_ref)
        payload_hold(*out_ref, number);
    return status;
}

canon_ref *kernel_fetch(canon_cache *cache, uint64_t number)
{
    canon_ref *ref = NULL;
    CHECK_EQUAL(kernel_get(cache, number, kernel_build, NULL, &ref), CANON_OK);
    CHECK_EQUAL(payload_content(ref), ~number);
    return ref;
}
