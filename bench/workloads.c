#include "workloads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <canon/tf.h>

#include "baselines/flat.h"
#include "node_loops.h"

const struct workload workloads[] = {
    {"replay", "for a model's node: find its device, merge it, describe its key, get or build", OP_REPLAY,
     .size = 0},
    {"replay-prepared", "the same node, by a key that was interned beforehand", OP_REPLAY_PREPARED,
     .size = 0},
    {"kernel-hot", "get or build by a 48-byte request, read the kernel, let go; one request", OP_KERNEL,
     .size = 1},
    {"kernel-16", "the same over sixteen requests", OP_KERNEL, .size = 16},
    {"kernel-1k", "the same over a thousand", OP_KERNEL, .size = 1000},
    {"kernel-30k", "the same over thirty thousand", OP_KERNEL, .size = 30000},
    {"kernel-evict", "the same over a Zipf(0.9) 200,000, keeping a tenth", OP_KERNEL_EVICT, .size = 200000,
     .skew = 0.9, .resident = 20000},
    {"kernel-bytes", "kernel-evict, with canon bounded by bytes", OP_KERNEL_EVICT, .size = 200000,
     .skew = 0.9, .resident = 20000, .by_bytes = true},
    {"kernel-small", "kernel-evict over a uniform 64, keeping 16", OP_KERNEL_EVICT, .size = 64,
     .resident = 16},
    {"kernel-held", "kernel-1k, with each thread holding its last 256 kernels", OP_KERNEL_HELD, .size = 1000},
    {"device", "from a device's spelling to its spec", OP_DEVICE, .size = 0},
    {"merge", "fetch a scope's merge function, and apply it", OP_MERGE, .size = 0},
    {"instantiate-3", "describe a key with 3 attrs, hit, release", OP_INSTANTIATE, .size = 3},
    {"instantiate-8", "the same with 8 attrs", OP_INSTANTIATE, .size = 8},
    {"get-1k", "map lookup among a thousand keys", OP_GET, .size = 1000, .resident = 1000},
    {"get-30k", "the same among thirty thousand", OP_GET, .size = 30000, .resident = 30000},
    {"get-1m", "the same among a million", OP_GET, .size = 1000000, .resident = 1000000},
    {"get-hot", "the same of one key", OP_GET, .size = 1, .resident = 1},
    {"intern-1k", "find one of a thousand strings by its 40 to 120 bytes, release", OP_INTERN, .size = 1000,
     .resident = 1000},
    {"intern-30k", "the same among thirty thousand", OP_INTERN, .size = 30000, .resident = 30000},
    {"intern-1m", "the same among a million", OP_INTERN, .size = 1000000, .resident = 1000000},
    {"mix-90", "90% lookups over 100,000 keys; the rest insert or remove", OP_MIX, .size = 100000,
     .resident = 50000, .lookup_percent = 90},
    {"mix-50", "the same with 50% lookups", OP_MIX, .size = 100000, .resident = 50000, .lookup_percent = 50},
    {"churn", "insert a fresh key and remove the oldest, at a steady 100,000", OP_CHURN, .size = 4000000,
     .resident = 100000},
    {"grow", "insert four million keys into an empty map", OP_GROW, .size = 4000000},
    {"evict", "get or build over a Zipf(0.9) million keys, keeping a tenth", OP_EVICT, .size = 1000000,
     .skew = 0.9, .resident = 100000},
    {0},
};

__asm__(".pushsection .rodata\n"
        "bundled_model: .incbin \"" BUNDLED_MODEL "\"\n"
        "bundled_model_end:\n"
        ".popsection");
extern const char bundled_model[] __attribute__((visibility("hidden")));
extern const char bundled_model_end[] __attribute__((visibility("hidden")));

enum {
    SHORTEST_SEQUENCE = 16384, /* too long for a branch predictor to learn */
    DRAWS_PER_RANK = 8,        /* in a Zipf sequence, which is then far longer than a cache remembers */
    DEVICE_CASES = 4096
};

static void make_keys(struct task *task, size_t count)
{
    uint64_t random = 1;
    task->key_count = count;
    task->keys = allocate(count, sizeof *task->keys);
    for (size_t i = 0; i < count; i++) {
        char text[128];
        size_t size = (size_t)snprintf(text, sizeof text, "model/layer_%zu/", i);
        for (size_t wanted = task->operation == OP_INTERN ? 40 + random_below(&random, 81) : 0;
             size < wanted;)
            text[size++] = (char)('a' + random_below(&random, 26));
        require(canon_intern(task->context, (canon_bytes){text, size}, &task->keys[i]));
    }
}

/* The texts lie in the order of their use, so that only the table's memory is visited at random. */
static void make_sequence(struct task *task)
{
    uint64_t random = 2;
    task->length = 2 * task->key_count > SHORTEST_SEQUENCE ? 2 * task->key_count : SHORTEST_SEQUENCE;
    task->sequence = allocate(task->length, sizeof *task->sequence);
    for (size_t i = 0; i < task->length; i++)
        task->sequence[i] = task->keys[random_below(&random, task->key_count)];
    if (task->operation != OP_INTERN)
        return;
    task->probes = allocate(task->length, sizeof *task->probes);
    char *texts = allocate(task->length, 120);
    for (size_t i = 0; i < task->length; i++) {
        canon_bytes text = canon_string_bytes(task->sequence[i]);
        task->probes[i] = (struct probe){{memcpy(texts, text.data, text.size), text.size}, task->sequence[i]};
        texts += text.size;
    }
}

/* Each pass has every number from 1 to `count` once, in an order of its own. */
static void make_shuffled_passes(struct task *task, size_t count)
{
    uint64_t random = 5;
    task->distinct_keys = count;
    task->length = (SHORTEST_SEQUENCE / count + 2) * count;
    task->ranks = allocate(task->length, sizeof *task->ranks);
    for (uint32_t *pass = task->ranks; pass < task->ranks + task->length; pass += count) {
        for (uint32_t i = 0; i < count; i++) {
            size_t other = random_below(&random, i + 1);
            pass[i] = pass[other];
            pass[other] = i + 1;
        }
    }
}

uint32_t *draw_zipf(size_t count, size_t ranks, double exponent)
{
    double *totals = allocate(ranks, sizeof *totals);
    for (size_t i = 0; i < ranks; i++)
        totals[i] = (i ? totals[i - 1] : 0) + pow((double)(i + 1), -exponent);
    uint32_t *draws = allocate(count, sizeof *draws);
    uint64_t random = 3;
    for (size_t i = 0; i < count; i++) {
        double point = (double)random_next(&random) / 0x1p32 * totals[ranks - 1];
        size_t low = 0;
        for (size_t span = ranks; span > 1; span -= span / 2)
            low += totals[low + span / 2 - 1] < point ? span / 2 : 0;
        draws[i] = (uint32_t)low + 1;
    }
    free(totals);
    return draws;
}

static const canon_device *device_named(const struct task *task, canon_bytes text)
{
    const canon_device *device = NULL;
    require(canon_device_parse(task->context, CANON_DIALECT_PYTHON, text, &device, NULL));
    return device;
}

/* Works out the right answers, and returns how many distinct devices the nodes name. */
static size_t solve_nodes(struct task *task, const char *source)
{
    struct flat keys = flat_make(64), devices = flat_make(64);
    for (struct node *node = task->nodes; node < task->nodes + task->length; node++) {
        canon_error error;
        if (canon_device_parse(task->context, CANON_DIALECT_PYTHON, node->device, &node->spec, &error) !=
            CANON_OK)
            die("%s: the device of node %td: %s", source, node - task->nodes + 1, error.message);
        require(canon_merger_apply(canon_device_merger(node->scope), node->spec, &node->placed));
        canon_key key = describe(node, node->placed);
        if (canon_key_intern(task->context, &key, &node->prepared, &error) != CANON_OK)
            die("%s: node %td: %s", source, node - task->nodes + 1, error.message);
        node->number = flat_number_of(&keys, (uintptr_t)node->prepared);
        flat_number_of(&devices, (uintptr_t)node->spec);
    }
    task->distinct_keys = keys.count;
    free(keys.cells);
    free(devices.cells);
    return devices.count;
}

static const char base_device[] = "/job:localhost/replica:0/task:0/device:CPU:0";

static int compare_name_hashes(const void *a, const void *b)
{
    uint64_t first = hash_text(((const canon_attr *)a)->name),
             second = hash_text(((const canon_attr *)b)->name);
    return (first > second) - (first < second);
}

/* A host keeps attrs in a hash map, as TensorFlow's NodeDef does, and so does not have them sorted. */
static const canon_attr *in_host_order(const canon_key *key)
{
    canon_attr *attrs = allocate(key->attr_count, sizeof *attrs);
    for (size_t i = 0; i < key->attr_count; i++)
        attrs[i] = key->attrs[i];
    qsort(attrs, key->attr_count, sizeof *attrs, compare_name_hashes);
    return attrs;
}

static void read_model(struct prepared *prepared, const char *path)
{
    struct task *task = &prepared->task;
    const char *source = path ? path : "the bundled transformer";
    canon_bytes bundled = {bundled_model, (uintptr_t)bundled_model_end - (uintptr_t)bundled_model};
    canon_tf_model *model = NULL;
    const canon_tf_node *nodes = NULL;
    canon_error error;
    canon_status status = path ? canon_tf_model_read(task->context, path, &model, &error)
                               : canon_tf_model_parse(task->context, bundled, &model, &error);
    if (status != CANON_OK || canon_tf_model_nodes(model, NULL, &nodes, &task->length, &error) != CANON_OK)
        die("%s: %s", source, error.message);
    if (task->length == 0)
        die("%s: the model has no nodes", source);

    task->nodes = allocate(task->length, sizeof *task->nodes);
    for (size_t i = 0; i < task->length; i++) {
        /* A copy lies in one block, as an executor's own node would, and not all over a parsed file. */
        canon_key *copy = NULL;
        if (canon_key_copy(task->context, &nodes[i].key, &copy, &error) != CANON_OK)
            die("%s: node %zu: %s", source, i + 1, error.message);
        const canon_key *key = copy->options ? &nodes[i].key : copy; /* where `_executor` is still an attr */
        task->nodes[i] = (struct node){.op = key->name,
                                       .attrs = in_host_order(key),
                                       .attr_count = key->attr_count,
                                       .bytes = key->bytes,
                                       .device = key->target.text,
                                       .scope = device_named(task, canon_text(base_device))};
    }
    size_t devices = solve_nodes(task, source);
    snprintf(prepared->description, sizeof prepared->description,
             "%.140s: %zu nodes, %zu distinct devices, %zu distinct keys", source, task->length, devices,
             task->distinct_keys);
}

static void make_devices(struct task *task)
{
    static const char *const formats[] = {"/job:worker/replica:0/task:%zu/device:GPU:%zu",
                                          "/job:ps/task:%zu/gpu:%zu", "/task:%zu/device:CPU:%zu",
                                          "/replica:%zu/task:%zu"};
    uint64_t random = 4;
    task->length = DEVICE_CASES;
    task->nodes = allocate(task->length, sizeof *task->nodes);
    char(*texts)[48] = allocate(task->length, sizeof *texts);
    for (size_t i = 0; i < task->length; i++) {
        size_t format = random_below(&random, COUNT_OF(formats)), first = random_below(&random, 4);
        size_t second = random_below(&random, 4);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
        snprintf(texts[i], sizeof texts[i], formats[format], first, second);
#pragma GCC diagnostic pop
        task->nodes[i].device = canon_text(texts[i]);
        task->nodes[i].scope =
            device_named(task, canon_text(i < 16 ? base_device : texts[random_below(&random, 16)]));
    }
    solve_nodes(task, "the devices");
}

#define ATTR(name, KIND, ...)                      \
    {                                              \
        {name, sizeof(name) - 1},                  \
        {                                          \
            .kind = CANON_KIND_##KIND, __VA_ARGS__ \
        }                                          \
    }

/* The request that peers/tensorflow.cc makes too. */
static void make_request(struct task *task, size_t attr_count)
{
    static const int64_t dims[] = {32, 128};
    static const canon_value strides[] = {{CANON_KIND_INT, .i = 1},
                                          {CANON_KIND_INT, .i = 2},
                                          {CANON_KIND_INT, .i = 2},
                                          {CANON_KIND_INT, .i = 1}};
    static const canon_value types[] = {{CANON_KIND_DTYPE, .dtype = CANON_DTYPE_FLOAT},
                                        {CANON_KIND_DTYPE, .dtype = CANON_DTYPE_INT32}};
    static const canon_attr attrs[] = {
        ATTR("T", DTYPE, .dtype = CANON_DTYPE_FLOAT),
        ATTR("transpose_a", BOOL, .b = false),
        ATTR("N", INT, .i = 4),
        ATTR("padding", STRING, .string = {"SAME", 4}),
        ATTR("epsilon", FLOAT, .f = 0.001F),
        ATTR("strides", LIST, .list = {strides, COUNT_OF(strides)}),
        ATTR("shape", SHAPE, .shape = {dims, COUNT_OF(dims)}),
        ATTR("Tin", LIST, .list = {types, COUNT_OF(types)}),
    };
    task->length = 1;
    task->nodes = allocate(1, sizeof *task->nodes);
    *task->nodes = (struct node){.op = canon_text("Same"),
                                 .attrs = attrs,
                                 .attr_count = attr_count,
                                 .device = canon_text("/job:worker/replica:0/task:1/device:CPU:0"),
                                 .scope = device_named(task, canon_text(base_device))};
    solve_nodes(task, "the request");
}

static void *allocate_for_canon(void *user, size_t size, size_t alignment)
{
    (void)user;
    void *memory = NULL;
    return posix_memalign(&memory, alignment < sizeof memory ? sizeof memory : alignment, size) == 0 ? memory
                                                                                                     : NULL;
}

static void free_for_canon(void *user, void *memory, size_t size, size_t alignment)
{
    (void)user, (void)size, (void)alignment;
    free(memory);
}

void prepare(const struct workload *workload, const char *model, bool only_malloc, struct prepared *out)
{
    struct task *task = &out->task;
    *out = (struct prepared){.task = {.operation = workload->operation,
                                      .resident = workload->resident,
                                      .by_bytes = workload->by_bytes,
                                      .lookup_percent = workload->lookup_percent}};
    canon_context_options options = {.size = sizeof options,
                                     .allocator = {allocate_for_canon, free_for_canon, NULL}};
    require(canon_context_create(only_malloc ? &options : NULL, &task->context));
    if (task->operation <= OP_INTERN)
        make_keys(task, workload->size);
    switch (task->operation) {
    case OP_GET:
    case OP_INTERN:
        make_sequence(task);
        break;
    case OP_DEVICE:
    case OP_MERGE:
        make_devices(task);
        break;
    case OP_INSTANTIATE:
        make_request(task, workload->size);
        break;
    case OP_REPLAY:
    case OP_REPLAY_PREPARED:
        read_model(out, model);
        break;
    case OP_KERNEL:
    case OP_KERNEL_HELD:
        make_shuffled_passes(task, workload->size);
        break;
    case OP_EVICT:
    case OP_KERNEL_EVICT:
        task->distinct_keys = workload->size;
        task->length = DRAWS_PER_RANK * workload->size;
        if (task->length < SHORTEST_SEQUENCE)
            task->length = SHORTEST_SEQUENCE;
        task->ranks = draw_zipf(task->length, workload->size, workload->skew);
        break;
    default:
        break;
    }
}
