/* The lookup hash of a request, and its transcript, taken in one walk where the request lies. What may come
 * in any order is hashed piece by piece and summed. The walk also vets every pointer, so that matching need
 * not.
 *
 * A transcript has every word that the walk read, and each size, count and kind before what it governs. So
 * two requests with one transcript are equal. */
#include "key/key.h"
#include "key/request.h"
#include "key/tensor.h"

#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

/* Enough for the most values and thrice the most bytes, since some are read again. A graph of shared values
 * soon spends it. */
#define VALUE_COST ((CANON_KEY_MAX_BYTES + UINT64_C(1)) / CANON_KEY_MAX_VALUES)
#define FULL_BUDGET ((int64_t)CANON_KEY_MAX_BYTES * 4 + 4)

enum {
    LONGEST_COPIED = 128 /* bytes of one string in a transcript */
};

/* Between two calls of make_room(), the walk writes at most one copied string and a few words. */
_Static_assert(TRANSCRIPT_SLACK >= LONGEST_COPIED / 8 + 12, "a transcript has room to run over");

struct walk {
    int64_t budget; /* negative once the key is refused */
    uint64_t *limit;
    unsigned depth;
    bool incomplete; /* the transcript */
};

/* Passed and returned in registers. */
struct pen {
    uint64_t *at;
    uint64_t hash;
};

static ALWAYS_INLINE struct pen refuse(struct walk *walk, struct pen pen)
{
    walk->budget = -1;
    return pen;
}

/* Pays for reading an array, and says whether it may be read. */
static ALWAYS_INLINE bool afford(struct walk *walk, const void *array, uint64_t count, uint64_t cost)
{
    walk->budget =
        count > CANON_KEY_MAX_BYTES || (!array && count) ? -1 : walk->budget - (int64_t)(count * cost);
    return LIKELY(walk->budget >= 0);
}

static ALWAYS_INLINE struct pen make_room(struct walk *walk, struct pen pen)
{
    if (UNLIKELY(pen.at > walk->limit)) {
        walk->incomplete = true;
        pen.at = walk->limit;
    }
    return pen;
}

static ALWAYS_INLINE uint64_t fold(uint64_t a, uint64_t b)
{
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The seed keeps a caller from choosing a word that makes a factor 0. */
static ALWAYS_INLINE uint64_t mix(uint64_t hash, uint64_t word)
{
    return fold(hash + GOLDEN, word ^ hash_secret[8]);
}

static ALWAYS_INLINE struct pen absorb(struct pen pen, uint64_t word)
{
    *pen.at = word;
    return (struct pen){pen.at + 1, mix(pen.hash, word)};
}

/* For a size, a count or a kind, which needs no more than a multiplication. */
static ALWAYS_INLINE struct pen absorb_head(struct pen pen, uint64_t head)
{
    *pen.at = head;
    return (struct pen){pen.at + 1, pen.hash + head * GOLDEN};
}

static ALWAYS_INLINE struct pen absorb_pair(struct pen pen, const char *first, const char *second)
{
    uint64_t a = load64(first), b = load64(second);
    pen.at[0] = a;
    pen.at[1] = b;
    return (struct pen){pen.at + 2, mix(pen.hash ^ a, b)};
}

static NO_INLINE uint64_t hash_any_bytes(struct walk *walk, canon_bytes bytes)
{
    return bytes.size && afford(walk, bytes.data, bytes.size, 1) ? hash_bytes(bytes) : 0;
}

static NO_INLINE struct pen absorb_long_or_empty(struct walk *walk, struct pen pen, canon_bytes bytes)
{
    if (bytes.size == 0)
        return pen;
    if (bytes.size > LONGEST_COPIED || !bytes.data) {
        walk->incomplete = true;
        return (struct pen){pen.at, mix(pen.hash, hash_any_bytes(walk, bytes))};
    }
    const char *last = bytes.data + bytes.size - 16;
    for (const char *at = bytes.data; at < last; at += 16)
        pen = absorb_pair(pen, at, at + 8);
    return make_room(walk, absorb_pair(pen, last, last + 8));
}

/* `kind` says what the bytes are, or what follows them. A short string is left for the next word to mix. */
static ALWAYS_INLINE struct pen absorb_bytes(struct walk *walk, struct pen pen, canon_bytes bytes,
                                             canon_kind kind)
{
    const char *data = bytes.data;
    size_t size = bytes.size;
    pen = absorb_head(pen, size + ((uint64_t)(unsigned)kind << 32));
    if (UNLIKELY(size - 1 >= 16 || !data))
        return absorb_long_or_empty(walk, pen, bytes);
    if (size > 8)
        return absorb_pair(pen, data, data + size - 8);
    uint64_t word = size >= 4 ? load32(data) | (uint64_t)load32(data + size - 4) << 32
                              : (uint8_t)data[0] | (uint64_t)(uint8_t)data[size / 2] << 8 |
                                    (uint64_t)(uint8_t)data[size - 1] << 16;
    *pen.at = word;
    return (struct pen){pen.at + 1, pen.hash ^ word};
}

static ALWAYS_INLINE struct pen stir(struct pen pen)
{
    return (struct pen){pen.at, mix(pen.hash, 0)};
}

static ALWAYS_INLINE struct pen absorb_string(struct walk *walk, struct pen pen, canon_bytes bytes)
{
    return stir(absorb_bytes(walk, stir(pen), bytes, CANON_KIND_STRING));
}

static ALWAYS_INLINE struct pen absorb_shape(struct walk *walk, struct pen pen, canon_shape shape)
{
    pen = absorb(pen, (uint64_t)shape.rank);
    if (shape.rank > 0 && afford(walk, shape.dims, (uint64_t)shape.rank, 8))
        for (int64_t i = 0; i < shape.rank; i++)
            pen = make_room(walk, absorb(pen, (uint64_t)shape.dims[i]));
    return pen;
}

static NO_INLINE struct pen absorb_tensor(struct walk *walk, struct pen pen, const canon_tensor *tensor)
{
    struct tensor_extent extent;
    if (walk->budget < 0 || !afford(walk, tensor, tensor_given_bytes(tensor), 1) ||
        tensor_trim(tensor, &extent))
        return refuse(walk, pen);
    pen = absorb_shape(walk, absorb(pen, (uint32_t)tensor->dtype | extent.string_count << 32), tensor->shape);
    pen = stir(
        absorb_bytes(walk, pen, (canon_bytes){tensor->content.data, extent.content_size}, CANON_KIND_TENSOR));
    for (size_t i = 0; i < extent.string_count; i++)
        pen = absorb_string(walk, make_room(walk, pen), tensor->strings[i]);
    return pen;
}

static struct pen absorb_compound(struct walk *walk, struct pen pen, const canon_value *value);

/* After its kind. */
static ALWAYS_INLINE struct pen absorb_value(struct walk *walk, struct pen pen, const canon_value *value)
{
    return kind_is_scalar(value->kind) ? absorb(pen, scalar_word(value)) : absorb_compound(walk, pen, value);
}

/* Adds the attr's own hash to the pen's. */
static ALWAYS_INLINE struct pen add_attr(struct walk *walk, struct pen pen, const canon_attr *attr)
{
    struct pen own = absorb_bytes(walk, (struct pen){pen.at, hash_secret[8]}, attr->name, attr->value.kind);
    own = make_room(walk, absorb_value(walk, own, &attr->value));
    return (struct pen){own.at, pen.hash + own.hash};
}

static NO_INLINE struct pen absorb_list(struct walk *walk, struct pen pen, canon_list list)
{
    if (walk->depth == CANON_KEY_MAX_DEPTH || !afford(walk, list.items, list.count, VALUE_COST))
        return refuse(walk, pen);
    pen = absorb(pen, list.count);
    walk->depth++;
    for (size_t i = 0; i < list.count; i++)
        pen = absorb_value(walk, absorb_head(make_room(walk, pen), (unsigned)list.items[i].kind),
                           &list.items[i]);
    walk->depth--;
    return make_room(walk, pen);
}

static NO_INLINE struct pen absorb_func(struct walk *walk, struct pen pen, const canon_func *func)
{
    if (walk->depth == CANON_KEY_MAX_DEPTH || !func ||
        !afford(walk, func->attrs, func->attr_count, VALUE_COST))
        return refuse(walk, pen);
    pen = make_room(walk, absorb(absorb_string(walk, pen, func->name), func->attr_count));
    walk->depth++;
    for (size_t i = 0; i < func->attr_count; i++)
        pen = add_attr(walk, pen, &func->attrs[i]);
    walk->depth--;
    return stir(pen);
}

static NO_INLINE struct pen absorb_compound(struct walk *walk, struct pen pen, const canon_value *value)
{
    switch (value->kind) {
    case CANON_KIND_STRING:
    case CANON_KIND_PLACEHOLDER:
        return absorb_string(walk, pen, value->string);
    case CANON_KIND_SHAPE:
        return absorb_shape(walk, pen, value->shape);
    case CANON_KIND_TENSOR:
        return absorb_tensor(walk, pen, value->tensor);
    case CANON_KIND_LIST:
        return absorb_list(walk, pen, value->list);
    case CANON_KIND_FUNC:
        return absorb_func(walk, pen, value->func);
    default:
        return refuse(walk, pen);
    }
}

static ALWAYS_INLINE uint64_t hash_placement(struct walk *walk, const canon_placement *placement)
{
    if (placement->spec)
        return placement->spec->name.size ? placement->spec->name_hash : 0;
    return placement->text.size ? hash_any_bytes(walk, placement->text) : 0;
}

static struct pen absorb_placements(struct walk *walk, struct pen pen, const canon_placement *placements,
                                    size_t count)
{
    if (afford(walk, placements, count, 4))
        for (size_t i = 0; i < count; i++)
            pen.hash = mix(pen.hash, hash_placement(walk, &placements[i]));
    return make_room(walk, absorb(pen, count));
}

static struct pen absorb_inputs(struct walk *walk, struct pen pen, struct inputs inputs)
{
    if (inputs.count > CANON_KEY_MAX_INPUTS)
        return refuse(walk, pen);
    for (size_t i = 0; i < inputs.count; i++) {
        canon_input_resource input = input_at(inputs, i);
        struct pen own =
            absorb((struct pen){pen.at, hash_secret[8]}, (uint64_t)input.index << 32 | (uint32_t)input.dtype);
        pen.hash += absorb_shape(walk, own, input.shape).hash;
    }
    return stir(pen);
}

/* What the options add to the sum of the attrs, less the attr that moves into them. They have no transcript.
 */
static NO_INLINE uint64_t hash_options(struct walk *walk, const canon_key *key)
{
    struct settled_options settled;
    struct pen pen = {walk->limit, 0};
    walk->incomplete = true;
    if (request_settle_options(key, &settled))
        return refuse(walk, pen).hash;
    uint64_t moved = settled.moved ? add_attr(walk, pen, settled.moved).hash : 0;
    if (!settled.any)
        return -moved;

    const canon_key_options *options = &settled.options;
    const canon_bytes texts[] = {options->state_handle, options->executor_type, options->config};
    pen.hash = mix(hash_secret[8], options->library);
    pen = absorb_placements(walk, pen, options->input_devices, options->input_device_count);
    pen = absorb_placements(walk, pen, options->output_devices, options->output_device_count);
    pen =
        absorb_inputs(walk, absorb_inputs(walk, pen, input_shapes_of(options)), input_resources_of(options));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        pen = make_room(walk, absorb_string(walk, pen, texts[i]));
    return pen.hash - moved;
}

static NO_INLINE uint64_t extend(uint64_t hash, const canon_key *key)
{
    struct walk walk = {.budget = FULL_BUDGET};
    if (!afford(&walk, key->bytes.data, key->bytes.size, 1) ||
        !afford(&walk, key->args.data, key->args.size, 1))
        return 0;
    return hash + key_part_for_bytes(key->bytes) + key_part_for_args(key->args);
}

static NO_INLINE uint64_t hash_interned(const canon_key *key)
{
    uint64_t hash = key_interned_hash(key->interned);
    if (!hash || request_has_fields(key))
        return 0;
    const struct header *header = header_of(string_bytes(key->interned));
    if ((key->args.size && header->args_offset != key->interned->size) ||
        (key->bytes.size && header->bytes_size))
        return 0;
    return extend(hash, key);
}

static uint64_t transcribe(const canon_key *key, struct key_request *out)
{
    if (key->interned)
        return hash_interned(key);
    if (key_is_name_and_bytes(key))
        return key_hash_of_name_and_bytes(key->name, key->bytes);
    if (UNLIKELY(key->attr_count > CANON_KEY_MAX_ATTRS || (!key->attrs && key->attr_count)))
        return 0;

    struct walk walk = {.budget = FULL_BUDGET, .limit = out->transcript + TRANSCRIPT_WORDS};
    if (!afford(&walk, key->name.data, key->name.size, 1))
        return 0;
    out->transcript[0] = (uintptr_t)key->target.spec;
    out->transcript[1] = key->attr_count;
    struct pen pen = absorb_bytes(&walk, (struct pen){out->transcript + 2, 0}, key->name, CANON_KIND_FUNC);
    pen.hash = hash_sum_bytes(key->name);
    bool has_options = key->options;
    const canon_attr *attr = key->attrs;
    for (size_t left = key->attr_count; left; left--, attr++) {
        if (!kind_is_scalar(attr->value.kind) && UNLIKELY(is_executor_name(attr->name)))
            has_options = true;
        pen = add_attr(&walk, pen, attr);
    }
    if (UNLIKELY(has_options))
        pen.hash += hash_options(&walk, key);
    if (UNLIKELY(key->bytes.size))
        pen.at = make_room(&walk, absorb_string(&walk, pen, key->bytes)).at;
    if (UNLIKELY(!key->target.spec && key->target.text.size))
        pen.at = make_room(&walk, absorb_bytes(&walk, pen, key->target.text, CANON_KIND_PLACEHOLDER)).at;
    uint64_t hash = 1 + key_part_for_fields(pen.hash + hash_placement(&walk, &key->target));
    if (walk.budget < 0)
        return 0;
    if (LIKELY(!key->args.size && !walk.incomplete))
        out->transcript_size = (size_t)(pen.at - out->transcript) * sizeof *out->transcript;
    return key->bytes.size | key->args.size ? extend(hash, key) : hash;
}

void key_read(const canon_key *key, struct key_request *out)
{
    out->key = key;
    out->transcript_size = 0;
    out->hash = transcribe(key, out);
}

uint64_t key_hash(const canon_key *key)
{
    struct key_request request;
    key_read(key, &request);
    return request.hash;
}
