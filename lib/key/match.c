/* Comparing a request with an encoding, in place. The encoding is valid, and key_hash() has vetted the
 * request's pointers. A function that takes `at` returns the end of what it matched, or NULL. */
#include "key/key.h"
#include "key/request.h"
#include "key/tensor.h"

#define EACH_BYTE UINT64_C(0x0101010101010101)

static ALWAYS_INLINE const char *match_raw(const char *at, canon_bytes bytes)
{
    return same_bytes_at(at, bytes.data, bytes.size) ? at + bytes.size : NULL;
}

static ALWAYS_INLINE const char *match_sized(const char *at, canon_bytes bytes)
{
    return load32(at) == bytes.size ? match_raw(at + 4, bytes) : NULL;
}

static ALWAYS_INLINE const char *match_shape(const char *at, canon_shape shape)
{
    if (load64(at) != (uint64_t)shape.rank)
        return NULL;
    at += 8;
    for (int64_t i = 0; i < shape.rank; i++, at += 8)
        if (load64(at) != (uint64_t)shape.dims[i])
            return NULL;
    return at;
}

static NO_INLINE const char *match_tensor(const char *at, const canon_tensor *tensor)
{
    struct tensor_extent extent;
    at = match_shape(at, tensor->shape);
    if (!at || load32(at) != (uint32_t)tensor->dtype || tensor_trim(tensor, &extent))
        return NULL;
    at = match_sized(at + 4, (canon_bytes){tensor->content.data, extent.content_size});
    if (!at || load32(at) != extent.string_count)
        return NULL;
    at += 4;
    for (size_t i = 0; at && i < extent.string_count; i++)
        at = match_sized(at, tensor->strings[i]);
    return at;
}

static const char *match_compound(const char *at, const canon_value *value);

static ALWAYS_INLINE const char *match_value(const char *at, const canon_value *value)
{
    if (UNLIKELY((uint8_t)*at != (unsigned)value->kind))
        return NULL;
    if (kind_is_scalar(value->kind))
        return LIKELY(load64(at + 1) == scalar_word(value)) ? at + VALUE_HEAD : NULL;
    return match_compound(at + 1, value);
}

/* Finds `name` among the stored attrs by comparing eight tags at a time, and returns its value. A tag that
 * is wrongly flagged only costs a comparison of names. */
static ALWAYS_INLINE const char *find_attr(const char *list, size_t count, canon_bytes name,
                                           size_t *out_index)
{
    const char *tags = list + ATTRS_HEAD;
    uint64_t wanted = attr_tag(name) * EACH_BYTE;
    for (size_t first = 0; first < count; first += 8) {
        uint64_t differences = load64(tags + first) ^ wanted;
        uint64_t flagged = (differences - EACH_BYTE) & ~differences & EACH_BYTE << 7;
        for (; flagged; flagged &= flagged - 1) {
            size_t index = first + (size_t)__builtin_ctzll(flagged) / 8;
            if (UNLIKELY(index >= count))
                return NULL;
            const char *value = match_sized(list + load32(tags + count + 4 * index), name);
            if (LIKELY(value)) {
                *out_index = index;
                return value;
            }
        }
    }
    return NULL;
}

/* Sets a bit, and says whether it was clear. Without this, {a, a} would match {a, b}. */
static ALWAYS_INLINE bool first_visit(uint64_t *visited, size_t index)
{
    uint64_t before = visited[index / 64];
    visited[index / 64] = before | UINT64_C(1) << index % 64;
    return visited[index / 64] != before;
}

/* `skipped` is one of `attrs`, or NULL. */
static NO_INLINE const char *match_attrs(const char *at, const canon_attr *attrs, size_t count,
                                         const canon_attr *skipped)
{
    size_t stored = load32(at + 4);
    if (stored != count - (skipped != NULL))
        return NULL;
    uint64_t visited[CANON_KEY_MAX_ATTRS / 64];
    memset(visited, 0, (stored + 63) / 64 * sizeof *visited);
    for (size_t i = 0, index = 0; i < count; i++) {
        if (&attrs[i] == skipped)
            continue;
        const char *value = find_attr(at, stored, attrs[i].name, &index);
        if (!value || !first_visit(visited, index) || !match_value(value, &attrs[i].value))
            return NULL;
    }
    return at + load32(at);
}

/* The usual case of the above, with one word for a bitmap. */
static ALWAYS_INLINE bool match_few_attrs(const char *at, const canon_attr *attr, size_t count)
{
    uint64_t unvisited = (UINT64_C(1) << count) - 1;
    for (size_t left = count, index = 0; left; left--, attr++) {
        const char *value = find_attr(at, count, attr->name, &index);
        if (UNLIKELY(!value || !match_value(value, &attr->value)))
            return false;
        unvisited &= ~(UINT64_C(1) << index);
    }
    return unvisited == 0;
}

static NO_INLINE const char *match_list(const char *at, canon_list list)
{
    if (load64(at) != list.count)
        return NULL;
    at += 8;
    for (size_t i = 0; at && i < list.count; i++)
        at = match_value(at, &list.items[i]);
    return at;
}

static ALWAYS_INLINE const char *match_string(const char *at, canon_bytes string)
{
    return load64(at) == string.size ? match_raw(at + 8, string) : NULL;
}

static NO_INLINE const char *match_compound(const char *at, const canon_value *value)
{
    switch (value->kind) {
    case CANON_KIND_SHAPE:
        return match_shape(at, value->shape);
    case CANON_KIND_TENSOR:
        return match_tensor(at, value->tensor);
    case CANON_KIND_LIST:
        return match_list(at, value->list);
    case CANON_KIND_FUNC:
        at = match_string(at, value->func->name);
        return at ? match_attrs(at, value->func->attrs, value->func->attr_count, NULL) : NULL;
    default:
        return match_string(at, value->string);
    }
}

static const char *match_placements(const char *at, const canon_placement *placements, size_t count)
{
    if (!at || load32(at) != count)
        return NULL;
    at += 4;
    for (size_t i = 0; at && i < count; i++)
        at = match_sized(at, placement_text(&placements[i]));
    return at;
}

/* The place of the first stored input whose index is at least `index`, or else of the last. */
static size_t find_input(const char *list, size_t count, uint32_t index)
{
    size_t low = 0;
    for (size_t high = count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (load32(list + load32(list + 8 + 4 * middle)) < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const char *match_inputs(const char *at, struct inputs inputs)
{
    if (!at || load32(at + 4) != inputs.count)
        return NULL;
    uint64_t visited[CANON_KEY_MAX_INPUTS / 64];
    if (inputs.count)
        memset(visited, 0, (inputs.count + 63) / 64 * sizeof *visited);
    for (size_t i = 0; i < inputs.count; i++) {
        canon_input_resource input = input_at(inputs, i);
        size_t place = find_input(at, inputs.count, input.index);
        const char *stored = at + load32(at + 8 + 4 * place);
        if (load32(stored) != input.index || load32(stored + 4) != (uint32_t)input.dtype ||
            !match_shape(stored + 8, input.shape) || !first_visit(visited, place))
            return NULL;
    }
    return at + load32(at);
}

static bool match_options(const char *at, const canon_key_options *options)
{
    if (load64(at) != options->library)
        return false;
    const canon_bytes texts[] = {options->state_handle, options->executor_type, options->config};
    at += 8;
    for (size_t i = 0; at && i < COUNT_OF(texts); i++)
        at = match_sized(at, texts[i]);
    at = match_placements(at, options->input_devices, options->input_device_count);
    at = match_placements(at, options->output_devices, options->output_device_count);
    at = match_inputs(at, input_shapes_of(options));
    return match_inputs(at, input_resources_of(options));
}

static NO_INLINE bool match_options_and_attrs(const char *at, size_t options_size, const canon_key *key)
{
    struct settled_options settled;
    if (request_settle_options(key, &settled) || settled.any != (options_size != 0))
        return false;
    return (!settled.any || match_options(at, &settled.options)) &&
           match_attrs(at + options_size, key->attrs, key->attr_count, settled.moved);
}

bool key_matches(const canon_key *key, canon_bytes encoding)
{
    ASSERT(header_of(encoding)->version == FORMAT_VERSION &&
           header_of(encoding)->args_offset <= encoding.size);
    ASSERT(!key->interned);
    const struct header *header = header_of(encoding);
    canon_bytes target = placement_text(&key->target);
    if (UNLIKELY((header->name_size ^ key->name.size) | (header->target_size ^ target.size) |
                 (header->bytes_size ^ key->bytes.size) |
                 ((encoding.size - header->args_offset) ^ key->args.size)))
        return false;

    const char *at = encoding.data + sizeof *header;
    if (UNLIKELY(!same_bytes_at(at, key->name.data, key->name.size)))
        return false;
    at += key->name.size;
    if (UNLIKELY(!same_bytes_at(at, target.data, target.size)))
        return false;
    at += target.size;
    if (key->bytes.size | key->args.size) {
        if (!same_bytes_at(at, key->bytes.data, key->bytes.size) ||
            !same_bytes_at(encoding.data + header->args_offset, key->args.data, key->args.size))
            return false;
        at += key->bytes.size;
    }
    if (UNLIKELY(key->options || header->options_size || load32(at + 4) != key->attr_count ||
                 key->attr_count >= 64))
        return match_options_and_attrs(at, header->options_size, key);
    return match_few_attrs(at, key->attrs, key->attr_count);
}
