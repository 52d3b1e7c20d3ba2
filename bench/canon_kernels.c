/* canon in the kernel workloads, once for each form of key. Every key is zeroed and filled on each call. */
#include <stdlib.h>

#include "common.h"
#include "kernel_loops.h"

enum {
    DECLARED_BYTES = 65536 /* of a kernel in a cache that is bounded by bytes; an entry adds little to it */
};

struct held {
    canon_ref *refs[HELD_KERNELS];
    size_t next;
};

static canon_context *context;
static canon_cache *cache;
static canon_string *interned_node;      /* what all requests have in common */
static canon_string **interned_requests; /* by number */
static uint64_t kernel_bytes;
static _Thread_local struct lane *own_lane;

static canon_status build(void *number, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)key;
    (void)error;
    struct kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return CANON_NO_MEMORY;
    *kernel = (struct kernel){.number = (uintptr_t)number};
    result->value = kernel;
    result->bytes = kernel_bytes;
    own_lane->builds++;
    return CANON_OK;
}

static canon_status reserve_and_build(void *number, const canon_key *key, canon_result *result,
                                      canon_error *error)
{
    canon_status status = canon_claim_reserve(result->claim, kernel_bytes);
    return status == CANON_OK ? build(number, key, result, error) : status;
}

static void destroy(void *user, void *kernel, canon_cause cause)
{
    (void)user;
    (void)cause;
    free(kernel);
}

static INLINE canon_found find_by_bytes(uint32_t number, canon_builder builder)
{
    struct request request;
    describe_request(&request, number);
    return canon_cache_get_or_build_bytes(cache, &request, sizeof request, builder, (void *)(uintptr_t)number,
                                          NULL);
}

static INLINE uint64_t read_and_release(canon_found found)
{
    if (!found.ref)
        return 0;
    uint64_t read = ((const struct kernel *)found.value)->number;
    canon_ref_release(found.ref);
    return read;
}

static INLINE uint64_t fetch_by_bytes(struct lane *lane, uint32_t number)
{
    (void)lane;
    return read_and_release(find_by_bytes(number, build));
}

static INLINE uint64_t fetch_by_reserving(struct lane *lane, uint32_t number)
{
    (void)lane;
    return read_and_release(find_by_bytes(number, reserve_and_build));
}

static INLINE uint64_t fetch_and_hold(struct lane *lane, uint32_t number)
{
    struct held *held = lane->local;
    canon_found found = find_by_bytes(number, build);
    canon_ref **place = &held->refs[held->next++ % HELD_KERNELS];
    canon_ref_release(*place);
    *place = found.ref;
    return found.ref ? ((const struct kernel *)found.value)->number : 0;
}

static INLINE uint64_t fetch(const canon_key *key, uint32_t number)
{
    canon_ref *ref;
    if (canon_cache_get_or_build(cache, key, build, (void *)(uintptr_t)number, NULL, &ref) != CANON_OK)
        return 0;
    uint64_t read = ((const struct kernel *)canon_ref_value(ref))->number;
    canon_ref_release(ref);
    return read;
}

static INLINE canon_key initialized_key(const struct request *request)
{
    return (canon_key){.name = {"MatMul", 6}, .bytes = {(const char *)request, sizeof *request}};
}

static INLINE uint64_t fetch_by_key(struct lane *lane, uint32_t number)
{
    (void)lane;
    struct request request;
    describe_request(&request, number);
    canon_key key = initialized_key(&request);
    return fetch(&key, number);
}

static INLINE uint64_t fetch_by_named(struct lane *lane, uint32_t number)
{
    (void)lane;
    struct request request;
    describe_request(&request, number);
    canon_key key = canon_key_named("MatMul");
    key.bytes = (canon_bytes){(const char *)&request, sizeof request};
    return fetch(&key, number);
}

static INLINE uint64_t fetch_by_attrs(struct lane *lane, uint32_t number)
{
    (void)lane;
    struct request request;
    describe_request(&request, number);
    const canon_attr attrs[] = {
        canon_attr_shape("lhs", request.left, 2),
        canon_attr_shape("rhs", request.right, 2),
        canon_attr_dtype("dtype", request.dtype),
        canon_attr_bool("transpose", request.transposed),
    };
    canon_key key = {.name = {"MatMul", 6}, .attrs = attrs, .attr_count = COUNT_OF(attrs)};
    return fetch(&key, number);
}

static INLINE uint64_t fetch_by_interned(struct lane *lane, uint32_t number)
{
    (void)lane;
    canon_key key = {.interned = interned_requests[number]};
    return fetch(&key, number);
}

static INLINE uint64_t fetch_by_extended(struct lane *lane, uint32_t number)
{
    (void)lane;
    struct request request;
    describe_request(&request, number);
    canon_key key = {.interned = interned_node, .bytes = {(const char *)&request, sizeof request}};
    return fetch(&key, number);
}

static INLINE uint64_t fetch_by_args(struct lane *lane, uint32_t number)
{
    struct request request;
    describe_request(&request, number);
    canon_args *args = lane->local;
    canon_args_begin(args, CANON_ARGS_SHAPES);
    canon_args_tensor(args, request.dtype, request.left, 2);
    canon_args_tensor(args, request.dtype, request.right, 2);
    canon_args_bool(args, request.transposed);
    canon_key key = {.interned = interned_node};
    return canon_args_finish(args, &key.args, NULL) == CANON_OK ? fetch(&key, number) : 0;
}

static void open_cache(const struct task *task)
{
    context = task->context;
    kernel_bytes = task->by_bytes ? DECLARED_BYTES : sizeof(struct kernel);
    canon_cache_options options = {.size = sizeof options,
                                   .max_entries = task->by_bytes ? 0 : task->resident,
                                   .max_bytes = task->by_bytes ? task->resident * kernel_bytes : 0,
                                   .destroy = destroy};
    require(canon_cache_create(context, &options, &cache));
}

static void open_with_node(const struct task *task)
{
    const canon_attr attrs[] = {canon_attr_string("precision", "highest"), canon_attr_bool("fused", true)};
    open_cache(task);
    canon_key key = {.name = {"MatMul", 6}, .attrs = attrs, .attr_count = COUNT_OF(attrs)};
    require(canon_key_intern(context, &key, &interned_node, NULL));
}

static void open_with_requests(const struct task *task)
{
    open_cache(task);
    interned_requests = allocate(task->distinct_keys + 1, sizeof *interned_requests);
    for (uint32_t number = 1; number <= task->distinct_keys; number++) {
        struct request request;
        describe_request(&request, number);
        canon_key key = initialized_key(&request);
        require(canon_key_intern(context, &key, &interned_requests[number], NULL));
    }
}

static void enter(struct lane *lane)
{
    own_lane = lane;
}

static void enter_with_writer(struct lane *lane)
{
    enter(lane);
    canon_args *args = lane->local;
    if (!args)
        require(canon_args_create(context, &args));
    lane->local = args;
}

static void enter_with_ring(struct lane *lane)
{
    enter(lane);
    lane->local = allocate(1, sizeof(struct held));
}

static void leave_with_ring(struct lane *lane)
{
    struct held *held = lane->local;
    for (size_t i = 0; i < HELD_KERNELS; i++)
        canon_ref_release(held->refs[i]);
    free(held);
}

static void run_bytes(const struct task *task, struct lane *lane, size_t count)
{
    if (task->operation == OP_KERNEL_HELD)
        loop_kernels(task, lane, count, fetch_and_hold);
    else
        loop_kernels(task, lane, count, fetch_by_bytes);
}

const struct subject canon_bytes_kernels = {.operations = KERNEL_OPERATIONS,
                                            .open = open_cache,
                                            .run = run_bytes,
                                            .enter = enter_with_ring,
                                            .leave = leave_with_ring};

#define SUBJECT(form, opener, enterer)                                               \
    static void run_##form(const struct task *task, struct lane *lane, size_t count) \
    {                                                                                \
        loop_kernels(task, lane, count, fetch_by_##form);                            \
    }                                                                                \
    const struct subject canon_##form##_kernels = {                                  \
        .operations = UNHELD_KERNEL_OPERATIONS, .open = (opener), .run = run_##form, .enter = (enterer)}

SUBJECT(key, open_cache, enter);
SUBJECT(named, open_cache, enter);
SUBJECT(attrs, open_cache, enter);
SUBJECT(interned, open_with_requests, enter);
SUBJECT(extended, open_with_node, enter);
SUBJECT(args, open_with_node, enter_with_writer);

static void run_reserving(const struct task *task, struct lane *lane, size_t count)
{
    loop_kernels(task, lane, count, fetch_by_reserving);
}

const struct subject canon_reserving_kernels = {
    .operations = 1U << OP_KERNEL_EVICT, .open = open_cache, .run = run_reserving, .enter = enter};
