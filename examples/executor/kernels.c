#include "kernels.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const op_names[] = {[MATMUL] = "matmul", [ADD] = "add", [RELU] = "relu"};

/* Specialised to its shapes: where each output element starts to read is worked out once, when it is built.
 */
struct kernel {
    enum op op;
    int64_t dims[2], depth;
    struct {
        int64_t a, b;
    } starts[];
};

static void require(canon_status status, const canon_error *error)
{
    if (status == CANON_OK)
        return;
    fprintf(stderr, "executor: %s\n", error ? error->message : canon_status_text(status));
    exit(EXIT_FAILURE);
}

static canon_status compile(void *node, const canon_key *key, canon_result *result, canon_error *error)
{
    enum op op = ((const struct node *)node)->op;
    const int64_t *a = canon_key_attr(key, canon_text("a"))->shape.dims;
    const int64_t *b = canon_key_attr(key, canon_text("b"))->shape.dims;
    if (op == MATMUL ? a[1] != b[0] : a[0] != b[0] || a[1] != b[1]) {
        snprintf(error->message, sizeof error->message, "the shapes of a %s do not fit", op_names[op]);
        return CANON_BUILD_FAILED;
    }

    struct kernel *kernel = NULL;
    int64_t count = a[0] * b[1];
    result->bytes = sizeof *kernel + (size_t)count * sizeof kernel->starts[0];
    result->cost = (uint64_t)count;
    result->value = kernel = malloc(result->bytes);
    if (!kernel)
        return CANON_NO_MEMORY;
    *kernel = (struct kernel){op, {a[0], b[1]}, a[1]};
    for (int64_t i = 0; i < count; i++) {
        kernel->starts[i].a = op == MATMUL ? i / b[1] * a[1] : i;
        kernel->starts[i].b = op == MATMUL ? i % b[1] : i;
    }
    return CANON_OK;
}

static void destroy(void *user, void *kernel, canon_cause cause)
{
    (void)user, (void)cause;
    free(kernel);
}

static struct matrix launch(const struct kernel *kernel, const struct matrix inputs[2])
{
    struct matrix out = matrix_new(kernel->dims[0], kernel->dims[1]);
    for (int64_t i = 0; i < out.dims[0] * out.dims[1]; i++) {
        const float *a = inputs[0].data + kernel->starts[i].a, *b = inputs[1].data + kernel->starts[i].b;
        if (kernel->op == MATMUL)
            for (int64_t k = 0; k < kernel->depth; k++)
                out.data[i] += a[k] * b[k * out.dims[1]];
        else
            out.data[i] = kernel->op == ADD ? *a + *b : *a > 0 ? *a : 0;
    }
    return out;
}

/* An inner scope's fields win. Once a name or a merge has been seen, asking again takes no lock. */
static const canon_device *place(canon_context *context, const struct node *node)
{
    const char *names[] = {"/job:localhost/replica:0/task:0/cpu:0", node->scopes[0], node->scopes[1]};
    const canon_device *placed = NULL, *scope = NULL;
    canon_error error;
    for (size_t i = 0; i < 3 && names[i]; i++) {
        require(canon_device_parse(context, CANON_DIALECT_PYTHON, canon_text(names[i]), &scope, &error),
                &error);
        if (placed)
            require(canon_merger_apply(canon_device_merger(placed), scope, &placed), NULL);
        else
            placed = scope;
    }
    return placed;
}

struct matrix kernels_run(const struct kernels *kernels, const struct node *node,
                          const struct matrix inputs[2])
{
    canon_attr attrs[] = {{canon_text("a"), {CANON_KIND_SHAPE, .shape = {inputs[0].dims, 2}}},
                          {canon_text("b"), {CANON_KIND_SHAPE, .shape = {inputs[1].dims, 2}}}};
    canon_key key = {.name = canon_text(op_names[node->op]),
                     .attrs = attrs,
                     .attr_count = 2,
                     .target.spec = place(kernels->context, node)};
    canon_error error;
    canon_lookup lookup = {.size = sizeof lookup, .error = &error};
    canon_ref *kernel = NULL;
    require(canon_cache_get_or_build(kernels->cache, &key, compile, (void *)node, &lookup, &kernel), &error);
    /* Another thread may evict the kernel now. The reference keeps it until the launch is over. */
    struct matrix out = launch(canon_ref_value(kernel), inputs);
    canon_ref_release(kernel);
    return out;
}

struct kernels kernels_open(uint64_t max_bytes)
{
    struct kernels kernels;
    canon_cache_options options = {.size = sizeof options, .max_bytes = max_bytes, .destroy = destroy};
    require(canon_context_create(NULL, &kernels.context), NULL);
    require(canon_cache_create(kernels.context, &options, &kernels.cache), NULL);
    return kernels;
}

void kernels_report(const struct kernels *kernels)
{
    canon_cache_stats stats = {.size = sizeof stats};
    require(canon_cache_get_stats(kernels->cache, &stats), NULL);
    printf("%" PRIu64 " hits, %" PRIu64 " builds, %" PRIu64 " evictions; %" PRIu64 " kernels in %" PRIu64
           " bytes, from %s\n",
           stats.hits, stats.builds, stats.evictions, stats.entries, stats.bytes,
           canon_context_allocator_name(kernels->context));
}

void kernels_close(struct kernels *kernels)
{
    require(canon_cache_destroy(kernels->cache), NULL);
    require(canon_context_destroy(kernels->context), NULL);
}
