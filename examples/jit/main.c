/* A JIT whose kernels are compiled once for all processes. It runs an elementwise kernel for fifty shapes.
 *
 *     for i in 1 2 3 4 5 6 7 8; do jit /tmp/kernels & done; wait     fifty compiles between them
 *     jit /tmp/kernels                                               none
 *     jit /tmp/kernels redis://localhost                             a folder in front of a server */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <canon/store.h>

#include "compiler.h"

enum {
    SHAPES = 50,
    MAX_ROWS = 10,
    MAX_COLUMNS = 16 * SHAPES / MAX_ROWS
};

static canon_status compile(void *compiled, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)error;
    const int64_t *dims = canon_key_attr(key, canon_text("shape"))->shape.dims;
    struct kernel *kernel = kernel_compile(dims[0], dims[1]);
    if (!kernel)
        return CANON_BUILD_FAILED;
    ++*(int *)compiled;
    result->value = kernel;
    result->bytes = kernel->size;
    return CANON_OK;
}

static canon_status dump(void *user, const canon_key *key, void *value, canon_store_sink *sink,
                         canon_error *error)
{
    (void)user, (void)key, (void)error;
    const struct kernel *kernel = value;
    return canon_store_write(sink, kernel->image, kernel->size);
}

static canon_status load(void *user, const canon_key *key, canon_bytes bytes, canon_result *result,
                         canon_error *error)
{
    (void)user, (void)key, (void)error;
    result->value = kernel_load(bytes.data, bytes.size);
    return result->value ? CANON_OK : CANON_MALFORMED;
}

static void destroy(void *user, void *value, canon_cause cause)
{
    (void)user, (void)cause;
    kernel_free(value);
}

static void watch(void *user, const canon_event *event)
{
    (void)user;
    if (event->kind == CANON_EVENT_STORE_ERROR || event->kind == CANON_EVENT_STORE_REJECTED)
        fprintf(stderr, "jit: %s\n", event->error->message);
}

static bool computes_right(const struct kernel *kernel, int rows, int columns)
{
    float a[MAX_ROWS * MAX_COLUMNS], b[MAX_COLUMNS], out[MAX_ROWS * MAX_COLUMNS] = {0};
    for (int i = 0; i < MAX_ROWS * MAX_COLUMNS; i++)
        a[i] = (float)(i + 1);
    for (int i = 0; i < MAX_COLUMNS; i++)
        b[i] = (float)(3 * i);
    kernel->run(a, b, out);
    for (int i = 0; i < MAX_ROWS * MAX_COLUMNS; i++) {
        int expected = i < rows * columns ? (i + 1) * columns + 3 * (i % columns) - i / columns : 0;
        if (out[i] != (float)expected)
            return false;
    }
    return true;
}

static bool run_shape(canon_cache *cache, canon_stored_builder *builder, int number)
{
    int rows = number % MAX_ROWS + 1, columns = 16 * (number / MAX_ROWS + 1);
    canon_attr shape = {canon_text("shape"),
                        {CANON_KIND_SHAPE, .shape = {.dims = (int64_t[]){rows, columns}, .rank = 2}}};
    canon_key key = {.name = canon_text("scale_and_shift"), .attrs = &shape, .attr_count = 1};
    canon_ref *kernel;
    canon_status status = canon_cache_get_or_build(cache, &key, canon_store_build, builder, NULL, &kernel);
    bool is_right = status == CANON_OK && computes_right(canon_ref_value(kernel), rows, columns);
    if (!is_right)
        fprintf(stderr, "jit: shape %dx%d: %s\n", rows, columns,
                status ? canon_status_text(status) : "wrong output");
    canon_ref_release(kernel);
    return is_right;
}

static bool run_shapes(canon_context *context, canon_cache *cache, char **locations, size_t count)
{
    char salt[2048];
    if (!compiler_describe(salt, sizeof salt)) {
        fputs("jit: cannot run the C compiler, cc\n", stderr);
        return false;
    }
    canon_store_layer layers[CANON_STORE_MAX_LAYERS];
    for (size_t i = 0; i < count; i++)
        layers[i] = (canon_store_layer){sizeof *layers, .location = locations[i]};
    canon_store_options options = {sizeof options, canon_text(salt), dump,
                                   load,           .layers = layers, .layer_count = count};
    canon_store *store;
    canon_error error;
    if (canon_store_create(context, cache, &options, &store, &error)) {
        fprintf(stderr, "jit: %s\n", error.message);
        return false;
    }

    int compiled = 0;
    canon_stored_builder builder = {store, compile, &compiled};
    bool is_right = true;
    /* Each process starts at another shape, so that several compile at a time. */
    for (int i = 0; i < SHAPES && is_right; i++)
        is_right = run_shape(cache, &builder, (getpid() % SHAPES * 7 + i) % SHAPES);

    canon_store_stats stats = {.size = sizeof stats};
    canon_store_get_stats(store, &stats);
    printf("saved %.2f s of compiling, and waited %.2f s for others\n", (double)stats.build_ns_saved / 1e9,
           (double)stats.wait_ns / 1e9);
    printf("compiled %d, loaded %d\n", compiled, (int)stats.loads);
    return canon_store_destroy(store) == CANON_OK && is_right;
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > CANON_STORE_MAX_LAYERS + 1 || argv[1][0] == '-') {
        bool is_asked = argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0);
        fputs(
            "usage: jit STORE...\nEach STORE is a folder or a URL. Several are layers, the nearest first.\n",
            is_asked ? stdout : stderr);
        return is_asked ? EXIT_SUCCESS : 2;
    }
    canon_context *context;
    canon_cache *cache;
    canon_cache_options options = {sizeof options, .destroy = destroy, .watch = watch};
    if (canon_context_create(NULL, &context) || canon_cache_create(context, &options, &cache))
        return EXIT_FAILURE;
    bool is_right = run_shapes(context, cache, argv + 1, (size_t)argc - 1);
    return canon_cache_destroy(cache) || canon_context_destroy(context) || !is_right;
}
