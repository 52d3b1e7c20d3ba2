/* The lookup hash of a request, taken where it lies. What may come in any order is hashed piece by piece and
 * summed. It also vets every pointer, so that matching need not. */
#include "key/key.h"
#include "key/request.h"
#include "key/tensor.h"

#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

/* Enough for the most values and thrice the most bytes, since some are read again. A graph of shared values
 * soon spends it. */
#define VALUE_COST ((CANON_KEY_MAX_BYTES + UINT64_C(1)) / CANON_KEY_MAX_VALUES)
#define FULL_BUDGET ((int64_t)CANON_KEY_MAX_BYTES * 4 + 4)

struct walk {
    int64_t budget; /* negative once the key is refused */
    unsigned depth;
};

static ALWAYS_INLINE uint64_t refuse(struct walk *walk)
{
    walk->budget = -1;
    return 0;
}

/* Pays for reading an array, and says whether it may be read. */
static ALWAYS_INLINE bool afford(struct walk *walk, const void *array, uint64_t count, uint64_t cost)
{
    if (UNLIKELY(count > CANON_KEY_MAX_BYTES || (!array && count)))
        return refuse(walk);
    walk->budget -= (int64_t)(count * cost);
    return walk->budget >= 0 || refuse(walk);
}

static ALWAYS_INLINE uint64_t fold(uint64_t a, uint64_t b)
{
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static ALWAYS_INLINE uint64_t absorb(uint64_t state, canon_kind kind, uint64_t word)
{
    return fold(state ^ word, GOLDEN + (uint64_t)kind);
}

static NO_INLINE uint64_t hash_any_bytes(struct walk *walk, canon_bytes bytes)
{
    return bytes.size && afford(walk, bytes.data, bytes.size, 1) ? hash_bytes(bytes) : 0;
}

static ALWAYS_INLINE uint64_t absorb_bytes(struct walk *walk, uint64_t state, canon_bytes bytes)
{
    const uint8_t *data = (const uint8_t *)bytes.data;
    size_t size = bytes.size;
    if (UNLIKELY(size - 1 >= 16 || !data))
        return absorb(state, CANON_KIND_STRING, size ? hash_any_bytes(walk, bytes) : 0);
    uint64_t front = data[0];
    uint64_t back = data[size - 1];
    if (size >= 8) {
        front = load64(data);
        back = load64(data + size - 8);
    } else if (size >= 4) {
        front = load32(data);
        back = load32(data + size - 4);
    } else {
        front |= (uint64_t)data[size / 2] << 8;
    }
    return fold(front ^ state, back ^ hash_seed ^ GOLDEN) + size * GOLDEN;
}

static ALWAYS_INLINE uint64_t absorb_shape(struct walk *walk, uint64_t state, canon_shape shape)
{
    state = absorb(state, CANON_KIND_SHAPE, (uint64_t)shape.rank);
    if (shape.rank > 0 && afford(walk, shape.dims, (uint64_t)shape.rank, 8))
        for (int64_t i = 0; i < shape.rank; i++)
            state = absorb(state, CANON_KIND_INT, (uint64_t)shape.dims[i]);
    return state;
}

static NO_INLINE uint64_t absorb_tensor(struct walk *walk, uint64_t state, const canon_tensor *tensor)
{
    struct tensor_extent extent;
    if (walk->budget < 0 || !afford(walk, tensor, tensor_given_bytes(tensor), 1) ||
        tensor_trim(tensor, &extent))
        return refuse(walk);
    state = absorb_shape(walk, absorb(state, CANON_KIND_TENSOR, (uint32_t)tensor->dtype), tensor->shape);
    state = absorb_bytes(walk, state, (canon_bytes){tensor->content.data, extent.content_size});
    for (size_t i = 0; i < extent.string_count; i++)
        state = absorb_bytes(walk, state, tensor->strings[i]);
    return state;
}

static uint64_t absorb_compound(struct walk *walk, uint64_t state, const canon_value *value);

static ALWAYS_INLINE uint64_t absorb_value(struct walk *walk, uint64_t state, const canon_value *value)
{
    if (kind_is_scalar(value->kind))
        return absorb(state, value->kind, scalar_word(value));
    return absorb_compound(walk, state, value);
}

static ALWAYS_INLINE uint64_t hash_attr(struct walk *walk, const canon_attr *attr)
{
    return absorb_value(walk, absorb_bytes(walk, hash_seed, attr->name), &attr->value);
}

static NO_INLINE uint64_t absorb_list(struct walk *walk, uint64_t state, canon_list list)
{
    if (walk->depth == CANON_KEY_MAX_DEPTH || !afford(walk, list.items, list.count, VALUE_COST))
        return refuse(walk);
    state = absorb(state, CANON_KIND_LIST, list.count);
    walk->depth++;
    for (size_t i = 0; i < list.count; i++)
        state = absorb_value(walk, state, &list.items[i]);
    walk->depth--;
    return state;
}

static NO_INLINE uint64_t absorb_func(struct walk *walk, uint64_t state, const canon_func *func)
{
    if (walk->depth == CANON_KEY_MAX_DEPTH || !func ||
        !afford(walk, func->attrs, func->attr_count, VALUE_COST))
        return refuse(walk);
    uint64_t sum = 0;
    walk->depth++;
    for (size_t i = 0; i < func->attr_count; i++)
        sum += hash_attr(walk, &func->attrs[i]);
    walk->depth--;
    return absorb(absorb_bytes(walk, state, func->name), CANON_KIND_FUNC, sum);
}

static NO_INLINE uint64_t absorb_string(struct walk *walk, uint64_t state, const canon_value *value)
{
    return absorb_bytes(walk, absorb(state, value->kind, 0), value->string);
}

static NO_INLINE uint64_t absorb_compound(struct walk *walk, uint64_t state, const canon_value *value)
{
    switch (value->kind) {
    case CANON_KIND_STRING:
    case CANON_KIND_PLACEHOLDER:
        return absorb_string(walk, state, value);
    case CANON_KIND_SHAPE:
        return absorb_shape(walk, state, value->shape);
    case CANON_KIND_TENSOR:
        return absorb_tensor(walk, state, value->tensor);
    case CANON_KIND_LIST:
        return absorb_list(walk, state, value->list);
    case CANON_KIND_FUNC:
        return absorb_func(walk, state, value->func);
    default:
        return refuse(walk);
    }
}

static ALWAYS_INLINE uint64_t hash_placement(struct walk *walk, const canon_placement *placement)
{
    if (placement->spec)
        return placement->spec->name.size ? placement->spec->name_hash : 0;
    return placement->text.size ? hash_any_bytes(walk, placement->text) : 0;
}

static uint64_t absorb_placements(struct walk *walk, uint64_t state, const canon_placement *placements,
                                  size_t count)
{
    if (afford(walk, placements, count, 4))
        for (size_t i = 0; i < count; i++)
            state = absorb(state, CANON_KIND_STRING, hash_placement(walk, &placements[i]));
    return absorb(state, CANON_KIND_LIST, count);
}

static uint64_t absorb_inputs(struct walk *walk, uint64_t state, struct inputs inputs)
{
    if (inputs.count > CANON_KEY_MAX_INPUTS)
        return refuse(walk);
    uint64_t sum = 0;
    for (size_t i = 0; i < inputs.count; i++) {
        canon_input_resource input = input_at(inputs, i);
        uint64_t word = (uint64_t)input.index << 32 | (uint32_t)input.dtype;
        sum += absorb_shape(walk, absorb(hash_seed, CANON_KIND_DTYPE, word), input.shape);
    }
    return absorb(state, CANON_KIND_LIST, sum);
}

/* What the options add to the sum of the attrs, less the attr that moves into them. */
static NO_INLINE uint64_t hash_options(struct walk *walk, const canon_key *key)
{
    struct settled_options settled;
    if (request_settle_options(key, &settled))
        return refuse(walk);
    uint64_t moved = settled.moved ? hash_attr(walk, settled.moved) : 0;
    if (!settled.any)
        return -moved;

    const canon_key_options *options = &settled.options;
    uint64_t state = absorb(hash_seed, CANON_KIND_TOKEN, options->library);
    state = absorb_placements(walk, state, options->input_devices, options->input_device_count);
    state = absorb_placements(walk, state, options->output_devices, options->output_device_count);
    state = absorb_inputs(walk, state, input_shapes_of(options));
    state = absorb_inputs(walk, state, input_resources_of(options));
    state = absorb_bytes(walk, state, options->state_handle);
    state = absorb_bytes(walk, state, options->executor_type);
    return absorb_bytes(walk, state, options->config) - moved;
}

/* Also makes the hash non-zero, in a bit that tables do not use. */
static ALWAYS_INLINE uint64_t finish(const struct walk *walk, uint64_t state, uint64_t word)
{
    return walk->budget < 0 ? 0 : absorb(state, CANON_KIND_UNSET, word) | 1;
}

static NO_INLINE uint64_t extend_with_args(uint64_t hash, canon_bytes args)
{
    struct walk walk = {.budget = FULL_BUDGET};
    uint64_t word = hash_any_bytes(&walk, args);
    return hash ? finish(&walk, hash, word) : 0;
}

static NO_INLINE uint64_t hash_interned(const canon_key *key)
{
    /* Relaxed: the hash follows from the string's bytes, and publishes nothing. */
    uint64_t hash = atomic_load_explicit(&key->interned->key_hash, memory_order_relaxed);
    if (!hash || request_has_fields(key))
        return 0;
    if (!key->args.size)
        return hash;
    canon_bytes encoding = string_bytes(key->interned);
    return header_of(encoding)->args_offset == encoding.size ? extend_with_args(hash, key->args) : 0;
}

uint64_t key_hash(const canon_key *key)
{
    if (key->interned)
        return hash_interned(key);
    if (UNLIKELY(key->attr_count > CANON_KEY_MAX_ATTRS || (!key->attrs && key->attr_count)))
        return 0;

    struct walk walk = {.budget = FULL_BUDGET};
    uint64_t sum = hash_placement(&walk, &key->target);
    bool has_options = key->options;
    const canon_attr *attr = key->attrs;
    for (size_t left = key->attr_count; left; left--, attr++) {
        if (!kind_is_scalar(attr->value.kind) && UNLIKELY(is_executor_name(attr->name)))
            has_options = true;
        sum += hash_attr(&walk, attr);
    }
    if (UNLIKELY(has_options))
        sum += hash_options(&walk, key);
    uint64_t state = absorb_bytes(&walk, hash_seed, key->name);
    if (key->bytes.size)
        state = absorb_bytes(&walk, state, key->bytes);
    uint64_t hash = finish(&walk, state, sum);
    return key->args.size ? extend_with_args(hash, key->args) : hash;
}
