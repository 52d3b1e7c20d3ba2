/* The writer of call arguments. Values go straight into their final encoding; only a dict whose keys came out
 * of order is rearranged, when it closes. */
#include "args/args.h"

#include "base/buffer.h"
#include "base/context.h"
#include "key/excerpt.h"
#include "key/sort.h"

struct container {
    canon_kind kind;
    size_t start;      /* of its head, whose word gets the count on closing */
    size_t first_mark; /* for a dict */
    uint64_t count;
};

/* Where an item of an open dict begins: in the bytes, and among the tensors. */
struct mark {
    uint32_t offset, tensors;
};

struct canon_args {
    struct buffer bytes;
    struct buffer marks;
    struct buffer tensor_order; /* of uint32_t; empty until a dict moves a tensor */
    canon_args_mode mode;
    canon_status status;
    uint32_t values, tensors;
    unsigned depth;
    struct container open[CANON_KEY_MAX_DEPTH + 1]; /* the first is the call itself */
    canon_error error;
    struct heap heap; /* a copy, since a thread's writer may outlive its context */
};

canon_status canon_args_create(canon_context *context, canon_args **out_args)
{
    if (out_args)
        *out_args = NULL;
    if (!context || !out_args)
        return CANON_INVALID_ARGUMENT;
    canon_args *args = heap_alloc(&context->heap, sizeof *args);
    if (!args)
        return CANON_NO_MEMORY;
    args->heap = context->heap;
    args->bytes = args->marks = args->tensor_order = (struct buffer){.heap = &args->heap};
    canon_args_begin(args, CANON_ARGS_SHAPES);
    *out_args = args;
    return CANON_OK;
}

void canon_args_destroy(canon_args *args)
{
    if (!args)
        return;
    buffer_free(&args->bytes);
    buffer_free(&args->marks);
    buffer_free(&args->tensor_order);
    struct heap heap = args->heap;
    heap_free(&heap, args, sizeof *args);
}

/* Keeps the first error, and returns it. */
static NO_INLINE canon_status args_fail(canon_args *args, canon_status status, const char *cause)
{
    if (args->status == CANON_OK)
        args->status = FAIL(&args->error, status, 0, "%s", cause ? cause : canon_status_text(status));
    return args->status;
}

static NO_INLINE canon_status args_fail_limit(canon_args *args, size_t limit, const char *what)
{
    if (args->status == CANON_OK)
        args->status = FAIL(&args->error, CANON_LIMIT, 0, "the arguments have more than %zu %s", limit, what);
    return args->status;
}

void canon_args_begin(canon_args *args, canon_args_mode mode)
{
    args->bytes.size = args->marks.size = args->tensor_order.size = 0;
    args->bytes.failed = args->marks.failed = args->tensor_order.failed = false;
    args->mode = mode;
    args->status = CANON_OK;
    args->values = args->tensors = args->depth = 0;
    args->open[0] = (struct container){.kind = CANON_KIND_TUPLE};
    if ((unsigned)mode > CANON_ARGS_RANKS)
        args_fail(args, CANON_INVALID_ARGUMENT, "the mode is not a canon_args_mode");
}

static void push_mark(canon_args *args)
{
    struct mark *mark = buffer_extend(&args->marks, sizeof *mark);
    if (mark)
        *mark = (struct mark){(uint32_t)args->bytes.size, args->tensors};
    else
        args_fail(args, CANON_NO_MEMORY, NULL);
}

/* Writes a value's head, and returns the room for `extra` bytes after it, or NULL after an error. */
static ALWAYS_INLINE char *start_value(canon_args *args, canon_kind kind, uint64_t word, uint64_t extra)
{
    struct container *parent = &args->open[args->depth];
    if (UNLIKELY(extra > CANON_KEY_MAX_BYTES || args->bytes.size + VALUE_HEAD + extra > CANON_KEY_MAX_BYTES))
        args_fail_limit(args, CANON_KEY_MAX_BYTES, "bytes");
    else if (UNLIKELY(args->values == CANON_KEY_MAX_VALUES))
        args_fail_limit(args, CANON_KEY_MAX_VALUES, "values");
    else if (parent->kind == CANON_KIND_DICT && args->status == CANON_OK)
        push_mark(args);
    char *head = LIKELY(args->status == CANON_OK) ? buffer_extend(&args->bytes, VALUE_HEAD + extra) : NULL;
    if (UNLIKELY(!head)) {
        args_fail(args, CANON_NO_MEMORY, NULL);
        return NULL;
    }
    args->values++;
    parent->count++;
    head[0] = (char)kind;
    *(unaligned_u64 *)(head + 1) = word;
    return head + VALUE_HEAD;
}

static canon_status write_scalar(canon_args *args, canon_kind kind, uint64_t word)
{
    if (!args)
        return CANON_INVALID_ARGUMENT;
    start_value(args, kind, word, 0);
    return args->status;
}

static canon_status check_bytes(canon_args *args, canon_bytes bytes)
{
    if (!args)
        return CANON_INVALID_ARGUMENT;
    if (!bytes_valid(bytes))
        return args_fail(args, CANON_INVALID_ARGUMENT, "a string has a size but no data");
    return bytes.size > CANON_KEY_MAX_BYTES ? args_fail_limit(args, CANON_KEY_MAX_BYTES, "bytes")
                                            : args->status;
}

static canon_status write_string(canon_args *args, canon_kind kind, canon_bytes bytes)
{
    canon_status status = check_bytes(args, bytes);
    if (status != CANON_OK)
        return status;
    char *to = start_value(args, kind, bytes.size, bytes.size);
    if (to && bytes.size)
        memcpy(to, bytes.data, bytes.size);
    return args->status;
}

canon_status canon_args_none(canon_args *args)
{
    return write_scalar(args, CANON_KIND_NONE, 0);
}

canon_status canon_args_bool(canon_args *args, bool value)
{
    return write_scalar(args, CANON_KIND_BOOL, value);
}

canon_status canon_args_int(canon_args *args, int64_t value)
{
    return write_scalar(args, CANON_KIND_INT, (uint64_t)value);
}

canon_status canon_args_big_int(canon_args *args, canon_bytes value)
{
    canon_status status = check_bytes(args, value);
    if (status != CANON_OK)
        return status;
    value.size = big_int_size(value);
    if (value.size > sizeof(int64_t))
        return write_string(args, CANON_KIND_BIG_INT, value);
    int64_t small = value.size && value.data[value.size - 1] & 0x80 ? -1 : 0;
    if (value.size)
        memcpy(&small, value.data, value.size);
    return canon_args_int(args, small);
}

canon_status canon_args_double(canon_args *args, double value)
{
    return write_scalar(args, CANON_KIND_DOUBLE, load64(&value));
}

canon_status canon_args_text(canon_args *args, canon_bytes value)
{
    return write_string(args, CANON_KIND_TEXT, value);
}

canon_status canon_args_bytes(canon_args *args, canon_bytes value)
{
    return write_string(args, CANON_KIND_STRING, value);
}

canon_status canon_args_token(canon_args *args, canon_token value)
{
    if (args && !value)
        return args_fail(args, CANON_INVALID_ARGUMENT, "a token is 0");
    return write_scalar(args, CANON_KIND_TOKEN, value);
}

canon_status canon_args_tensor(canon_args *args, canon_dtype dtype, const int64_t *dims, int64_t rank)
{
    canon_shape shape = {dims, rank};
    if (!args)
        return CANON_INVALID_ARGUMENT;
    if (!shape_valid(shape))
        return args_fail(args, CANON_INVALID_ARGUMENT, "a tensor has no dimensions, or a rank below -1");
    size_t count = shape_dim_count(shape);
    char *to = start_value(args, CANON_KIND_TENSOR_SPEC, (uint64_t)rank,
                           count > CANON_KEY_MAX_BYTES ? count : count * 8 + 4);
    if (!to)
        return args->status;
    for (size_t i = 0; i < count; i++, to += 8) {
        if (dims[i] < -1)
            return args_fail(args, CANON_INVALID_ARGUMENT, "a tensor has a dimension below -1");
        *(unaligned_u64 *)to = args->mode == CANON_ARGS_RANKS ? UINT64_MAX : (uint64_t)dims[i];
    }
    *(unaligned_u32 *)to = (uint32_t)dtype;
    args->tensors++;
    return CANON_OK;
}

/* `name` is NULL for the kinds that have none. */
static canon_status open_container(canon_args *args, canon_kind kind, const canon_bytes *name)
{
    canon_status status = check_bytes(args, name ? *name : (canon_bytes){0});
    if (status != CANON_OK)
        return status;
    if (args->depth == CANON_KEY_MAX_DEPTH)
        return args_fail_limit(args, CANON_KEY_MAX_DEPTH, "levels of nesting, or contain themselves");
    size_t start = args->bytes.size;
    char *to = start_value(args, kind, 0, name ? 4 + name->size : 0);
    if (!to)
        return args->status;
    if (name)
        *(unaligned_u32 *)to = (uint32_t)name->size;
    if (name && name->size)
        memcpy(to + 4, name->data, name->size);
    args->open[++args->depth] = (struct container){kind, start, args->marks.size / sizeof(struct mark), 0};
    return CANON_OK;
}

canon_status canon_args_open_list(canon_args *args)
{
    return open_container(args, CANON_KIND_LIST, NULL);
}

canon_status canon_args_open_tuple(canon_args *args)
{
    return open_container(args, CANON_KIND_TUPLE, NULL);
}

canon_status canon_args_open_dict(canon_args *args)
{
    return open_container(args, CANON_KIND_DICT, NULL);
}

canon_status canon_args_open_record(canon_args *args, canon_bytes name)
{
    return open_container(args, CANON_KIND_RECORD, &name);
}

/* Pair n runs from mark 2n to mark 2n + 2, and its key to mark 2n + 1. */
struct pairs {
    const char *data;
    const struct mark *marks;
};

static canon_bytes key_of_pair(const struct pairs *pairs, size_t pair)
{
    const struct mark *key = &pairs->marks[2 * pair];
    return (canon_bytes){pairs->data + key[0].offset, key[1].offset - key[0].offset};
}

static int compare_pairs(const void *pairs, uint32_t a, uint32_t b)
{
    /* Most keys differ in their head, which is longer than a word. */
    canon_bytes first = key_of_pair(pairs, a), second = key_of_pair(pairs, b);
    uint64_t x = __builtin_bswap64(load64(first.data)), y = __builtin_bswap64(load64(second.data));
    return x != y ? (x > y) - (x < y) : bytes_compare(first, second);
}

/* The tensors that no dict has moved are in the order of their writing. */
static void complete_tensor_order(canon_args *args)
{
    uint32_t next = (uint32_t)(args->tensor_order.size / sizeof next);
    if (next >= args->tensors)
        return;
    uint32_t *to = buffer_extend(&args->tensor_order, (args->tensors - next) * sizeof next);
    while (to && next < args->tensors)
        *to++ = next++;
}

static void move_pairs(canon_args *args, const struct mark *marks, const uint32_t *order, size_t count)
{
    const struct mark *end = &marks[2 * count];
    bool has_tensors = end->tensors != marks->tensors;
    if (has_tensors)
        complete_tensor_order(args);
    for (size_t i = 0; i < count && !args->tensor_order.failed; i++) {
        const struct mark *pair = &marks[2 * (size_t)order[i]];
        buffer_repeat(&args->bytes, pair[0].offset, pair[2].offset);
        buffer_repeat(&args->tensor_order, pair[0].tensors * sizeof *order, pair[2].tensors * sizeof *order);
    }
    if (args->bytes.failed || args->tensor_order.failed) {
        args_fail(args, CANON_NO_MEMORY, NULL);
        return;
    }
    buffer_erase(&args->bytes, marks->offset, end->offset);
    if (has_tensors)
        buffer_erase(&args->tensor_order, marks->tensors * sizeof *order, end->tensors * sizeof *order);
}

static void sort_dict(canon_args *args, const struct container *dict)
{
    size_t count = dict->count / 2;
    push_mark(args);
    uint32_t *order = buffer_extend(&args->marks, count * sizeof *order);
    if (!order || args->status != CANON_OK) {
        args_fail(args, CANON_NO_MEMORY, NULL);
        return;
    }
    struct pairs pairs = {args->bytes.data, (const struct mark *)(void *)args->marks.data + dict->first_mark};
    sort_numbers(order, count, compare_pairs, &pairs);
    bool moved = false;
    for (size_t i = 1; i < count; i++) {
        if (compare_pairs(&pairs, order[i - 1], order[i]) == 0) {
            args_fail(args, CANON_INVALID_ARGUMENT, "a dict has the same key twice");
            return;
        }
        moved |= order[i] < order[i - 1];
    }
    if (moved)
        move_pairs(args, pairs.marks, order, count);
}

static canon_status close_container(canon_args *args)
{
    const struct container *closed = &args->open[args->depth--];
    *(unaligned_u64 *)(args->bytes.data + closed->start + 1) = closed->count;
    if (closed->kind != CANON_KIND_DICT)
        return CANON_OK;
    if (closed->count % 2)
        return args_fail(args, CANON_INVALID_ARGUMENT, "a dict has a key without a value");
    if (closed->count > 2)
        sort_dict(args, closed);
    args->marks.size = closed->first_mark * sizeof(struct mark);
    return args->status;
}

canon_status canon_args_close(canon_args *args)
{
    if (!args || args->status != CANON_OK)
        return args ? args->status : CANON_INVALID_ARGUMENT;
    if (args->depth == 0 || args->open[args->depth].kind == CANON_KIND_OBJECT)
        return args_fail(args, CANON_INVALID_ARGUMENT, "a container is closed that was not opened");
    return close_container(args);
}

canon_status args_write_object(canon_args *args, canon_bytes name, canon_type_encoder encode, void *user,
                               const void *object)
{
    if (args && !encode)
        return args_fail(args, CANON_INVALID_ARGUMENT, "a type is NULL");
    canon_status status = open_container(args, CANON_KIND_OBJECT, &name);
    if (status != CANON_OK)
        return status;
    unsigned depth = args->depth;
    status = encode(user, object, args);
    if (args->status == CANON_OK && (status != CANON_OK || args->depth != depth))
        args->status = FAIL(&args->error, status != CANON_OK ? status : CANON_INVALID_ARGUMENT, 0,
                            "the encoder of %s: %s", name_excerpt(name).text,
                            status != CANON_OK ? canon_status_text(status) : "a container is left open");
    return args->status == CANON_OK ? close_container(args) : args->status;
}

canon_status canon_args_finish(canon_args *args, canon_bytes *out_bytes, canon_error *error)
{
    if (out_bytes)
        *out_bytes = (canon_bytes){0};
    if (!args || !out_bytes)
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    if (args->depth != 0)
        args_fail(args, CANON_INVALID_ARGUMENT, "a container is left open");
    if (args->tensor_order.size)
        complete_tensor_order(args);
    if (args->tensor_order.failed)
        args_fail(args, CANON_NO_MEMORY, NULL);
    if (args->status == CANON_OK)
        *out_bytes = (canon_bytes){args->bytes.data, args->bytes.size};
    else if (error)
        *error = args->error;
    return args->status;
}

const uint32_t *canon_args_tensor_order(const canon_args *args)
{
    return args->tensor_order.size ? (const uint32_t *)(const void *)args->tensor_order.data : NULL;
}
