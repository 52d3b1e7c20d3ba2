/* Reading a request for a lookup. One walk gives its hash and its transcript, and vets every pointer and
 * size, so that matching need not. What may come in any order is hashed piece by piece, and summed.
 *
 * The transcript holds all that the walk read, in the order given, with each size, count and kind before
 * what it governs. So two requests with one transcript are equal. A request that outgrows the transcript is
 * still walked to its end for the hash, writing over a transcript that is then thrown away.
 *
 * Scalars, short strings and small shapes are read inline, without a look at the room or the budget.
 * Everything else is read by a call, which looks at both. */
#include "key/key.h"
#include "key/tensor.h"

enum {
    SHORT_RUN = 32,
    MOST_FOR_AN_ATTR = 2 * (1 + SHORT_RUN) + 1, /* that is written inline */
    FEW_ATTRS = 16,
    SHORT_LIST = 64,
    SECRET_FOR_RANK_1 = 17,
    SECRET_FOR_RANK_2 = 18,

    /* A short run begins with its size in a byte. These stand in that place. */
    MARK_LONG_RUN = 0xff,
    MARK_UNKNOWN_RANK = 0xfe,
    MARK_SPEC = 0xfd,
    MARK_RARE_FIELDS = 0xfc,

    /* Values may share their parts, so a small request can stand for an endless walk. The budget ends it. A
     * word costs 1, and there is enough for the most values and thrice the most bytes, as some are read
     * again. */
    VALUE_COST = 16,
    FULL_BUDGET = VALUE_COST * CANON_KEY_MAX_VALUES + 3 * (CANON_KEY_MAX_BYTES / 8 + 1),

    /* A request's `findings`. */
    FOUND_FAULT = 1,
    FOUND_NO_ROOM = 2,
    FOUND_EXECUTOR = 4
};

_Static_assert(TRANSCRIPT_SIZE + TRANSCRIPT_SLACK <= UINT16_MAX, "a hint's size fits in 16 bits");
_Static_assert(TRANSCRIPT_SLACK >= (FEW_ATTRS + 2) * MOST_FOR_AN_ATTR, "what is written inline always fits");

/* Passed and returned in registers. */
struct cursor {
    char *at; /* in the transcript */
    uint64_t hash;
};

static NO_INLINE struct cursor refuse(struct key_request *request)
{
    request->findings |= FOUND_FAULT;
    request->budget = -1;
    return (struct cursor){request->transcript, 0};
}

/* Whether an array may be read. If not, the caller refuses the key. */
static ALWAYS_INLINE bool pay_for(struct key_request *request, const void *array, uint64_t count,
                                  uint64_t most, uint64_t cost)
{
    return LIKELY(count <= most) && (LIKELY(array) || !count) &&
           LIKELY((request->budget -= (int32_t)cost) >= 0);
}

static ALWAYS_INLINE char *grow_request(struct key_request *request, char *at)
{
    ASSERT(at >= request->transcript && at <= request->transcript + sizeof request->transcript);
    if (LIKELY(at <= request->transcript + TRANSCRIPT_SIZE))
        return at;
    request->findings |= FOUND_NO_ROOM;
    return request->transcript;
}

static ALWAYS_INLINE char *write_number(char *at, uint64_t number, size_t width)
{
    memcpy(at, &number, width);
    return at + width;
}

/* The kind picks a word of the secret, so that the same bits count differently in each kind. A `hash` of 0
 * would swallow the word, so chains start from something else. */
static ALWAYS_INLINE uint64_t mix(uint64_t hash, uint64_t word, size_t kind)
{
    return hash_multiply(word ^ hash_secret[kind], hash);
}

static ALWAYS_INLINE uint64_t chain_start(void)
{
    return hash_secret[HASH_SECRET_WORDS - 1];
}

static ALWAYS_INLINE struct cursor read_number(struct cursor cursor, uint64_t number, size_t kind)
{
    return (struct cursor){write_number(cursor.at, number, 8), mix(cursor.hash, number, kind)};
}

/* A run is a string or an array of dimensions. These three give its hash_sum_bytes(), or chain_start() if it
 * is empty. */

static ALWAYS_INLINE struct cursor read_short_run(char *at, const char *data, size_t size)
{
    ASSERT(size >= 1 && size <= SHORT_RUN);
    *at = (char)size;
    uint64_t hash = hash_sum_and_copy(data, size, at + 1, true);
    return (struct cursor){at + 1 + size, hash};
}

static NO_INLINE struct cursor read_any_run(struct key_request *request, char *at, const char *data,
                                            size_t size)
{
    at = grow_request(request, at);
    if (size == 0)
        return (struct cursor){write_number(at, 0, 1), chain_start()};
    if (!pay_for(request, data, size, KEY_LONGEST_RUN, size / 8))
        return refuse(request);
    if (size <= SHORT_RUN)
        return read_short_run(at, data, size);
    if (size > (size_t)(request->transcript + TRANSCRIPT_SIZE - at)) {
        request->findings |= FOUND_NO_ROOM;
        return (struct cursor){at, hash_sum_bytes((canon_bytes){data, size})};
    }
    at = write_number(write_number(at, MARK_LONG_RUN, 1), size, 2);
    return (struct cursor){at + size, hash_sum_and_copy(data, size, at, true)};
}

static ALWAYS_INLINE struct cursor read_run(struct key_request *request, char *at, const canon_bytes *run)
{
    const char *data = run->data;
    size_t size = run->size;
    if (LIKELY(data)) {
        /* These cases are alike. Apart, each leaves hash_sum_and_copy() fewer sizes to tell apart. */
        if (size < 4) {
            if (size >= 2)
                return read_short_run(at, data, size);
            if (LIKELY(size == 1))
                return read_short_run(at, data, 1);
        } else if (size < 8 || LIKELY(size <= 16) || LIKELY(size <= SHORT_RUN)) {
            return read_short_run(at, data, size);
        }
    }
    if (size == 0)
        return (struct cursor){write_number(at, 0, 1), chain_start()};
    return read_any_run(request, at, data, size);
}

/* Mixes a run that has been read into the hash that came before it. */
static ALWAYS_INLINE struct cursor mix_run(uint64_t hash, struct cursor run, size_t kind)
{
    return (struct cursor){run.at, mix(hash, run.hash, kind)};
}

static NO_INLINE struct cursor read_any_dims(struct key_request *request, char *at, const canon_shape *shape)
{
    if (shape->rank == CANON_UNKNOWN_RANK)
        return (struct cursor){write_number(at, MARK_UNKNOWN_RANK, 1), 1};
    if ((uint64_t)shape->rank > KEY_LONGEST_RUN / 8)
        return refuse(request);
    return read_any_run(request, at, (const char *)shape->dims, (size_t)shape->rank * 8);
}

/* One or two dimensions fit in the factors of a single product, with words of the secret that no kind uses.
 */
static ALWAYS_INLINE struct cursor read_shape(struct key_request *request, struct cursor cursor,
                                              const canon_shape *shape)
{
    const int64_t *dims = shape->dims;
    int64_t rank = shape->rank;
    if (LIKELY(dims)) {
        if (rank == 2) {
            uint64_t first = load64(dims), second = load64(dims + 1);
            char *at = write_number(write_number(write_number(cursor.at, 16, 1), first, 8), second, 8);
            return (struct cursor){at, mix(cursor.hash ^ first, second, SECRET_FOR_RANK_2)};
        }
        if (rank == 1)
            return read_number((struct cursor){write_number(cursor.at, 8, 1), cursor.hash}, load64(dims),
                               SECRET_FOR_RANK_1);
        if (rank == 3 || rank == 4)
            return mix_run(cursor.hash, read_short_run(cursor.at, (const char *)dims, (size_t)rank * 8),
                           CANON_KIND_SHAPE);
    }
    if (LIKELY(rank == 0))
        return (struct cursor){write_number(cursor.at, 0, 1), mix(cursor.hash, 0, CANON_KIND_SHAPE)};
    return mix_run(cursor.hash, read_any_dims(request, cursor.at, shape), CANON_KIND_SHAPE);
}

static NO_INLINE struct cursor read_tensor(struct key_request *request, struct cursor cursor,
                                           const canon_tensor *tensor)
{
    struct tensor_extent extent;
    uint64_t given = request->budget < 0 ? TENSOR_BROKEN : tensor_given_bytes(tensor);
    if (!pay_for(request, tensor, given, KEY_LONGEST_RUN, given / 8) || tensor_trim(tensor, &extent))
        return refuse(request);
    cursor.at = grow_request(request, cursor.at);
    cursor = read_number(cursor, (uint32_t)tensor->dtype | extent.string_count << 32, CANON_KIND_TENSOR);
    cursor = read_shape(request, cursor, &tensor->shape);
    canon_bytes content = {tensor->content.data, extent.content_size};
    cursor = mix_run(cursor.hash, read_run(request, cursor.at, &content), CANON_KIND_TENSOR);
    for (const canon_bytes *string = tensor->strings; extent.string_count; extent.string_count--, string++)
        cursor = mix_run(cursor.hash, read_any_run(request, cursor.at, string->data, string->size),
                         CANON_KIND_STRING);
    return cursor;
}

/* `depth` counts the lists and functions around the value. */
static struct cursor read_rare_value(struct key_request *request, struct cursor cursor,
                                     const canon_value *value, unsigned depth);

static ALWAYS_INLINE struct cursor read_scalar(struct cursor cursor, const canon_value *value, size_t kind)
{
    return read_number(cursor, load64(&value->u) & scalar_mask((canon_kind)kind), kind);
}

/* After its kind. */
static ALWAYS_INLINE struct cursor read_compound(struct key_request *request, struct cursor cursor,
                                                 const canon_value *value, size_t kind, unsigned depth)
{
    if (kind == CANON_KIND_SHAPE)
        return read_shape(request, cursor, &value->shape);
    if (kind == CANON_KIND_STRING)
        return mix_run(cursor.hash, read_run(request, cursor.at, &value->string), CANON_KIND_STRING);
    return read_rare_value(request, cursor, value, depth);
}

/* For a list that may be read. */
static ALWAYS_INLINE struct cursor read_items(struct key_request *request, struct cursor cursor,
                                              const canon_value *item, size_t count, unsigned depth)
{
    cursor.at = write_number(cursor.at, count, 4);
    cursor.hash += count;
    for (; count; count--, item++) {
        size_t kind = (unsigned)item->kind;
        cursor.at = write_number(grow_request(request, cursor.at), kind, 1);
        cursor = kind <= CANON_KIND_TOKEN ? read_scalar(cursor, item, kind)
                                          : read_compound(request, cursor, item, kind, depth + 1);
    }
    cursor.hash = mix(cursor.hash, 0, CANON_KIND_LIST);
    return cursor;
}

static NO_INLINE struct cursor read_list(struct key_request *request, struct cursor cursor,
                                         const canon_list *list, unsigned depth)
{
    if (depth == CANON_KEY_MAX_DEPTH ||
        !pay_for(request, list->items, list->count, CANON_KEY_MAX_VALUES, list->count * VALUE_COST))
        return refuse(request);
    return read_items(request, cursor, list->items, list->count, depth);
}

/* Adds the attr's own hash to the cursor's. `is_outermost` is a constant. */
static ALWAYS_INLINE struct cursor read_attr(struct key_request *request, struct cursor cursor,
                                             const canon_attr *attr, unsigned depth, bool is_outermost)
{
    const canon_value *value = &attr->value;
    struct cursor own = read_run(request, cursor.at, &attr->name);
    size_t kind = (unsigned)value->kind;
    own.at = write_number(own.at, kind, 1);
    if (LIKELY(kind <= CANON_KIND_TOKEN)) {
        own = read_scalar(own, value, kind);
    } else if (kind == CANON_KIND_SHAPE) {
        own = read_compound(request, own, value, CANON_KIND_SHAPE, depth);
    } else if (is_outermost && kind == CANON_KIND_LIST && LIKELY(value->list.count <= SHORT_LIST) &&
               (LIKELY(value->list.items) || !value->list.count)) {
        own = read_items(request, own, value->list.items, value->list.count, 0);
    } else {
        if (kind == CANON_KIND_STRING && UNLIKELY(is_executor_name(attr->name)))
            request->findings |= FOUND_EXECUTOR;
        own = read_compound(request, own, value, kind, depth);
    }
    return (struct cursor){own.at, cursor.hash + own.hash};
}

static NO_INLINE struct cursor read_attrs(struct key_request *request, struct cursor cursor,
                                          const canon_attr *attr, size_t count, unsigned depth)
{
    if (!pay_for(request, attr, count, CANON_KEY_MAX_ATTRS, count * VALUE_COST))
        return refuse(request);
    for (; count; count--, attr++) {
        cursor.at = grow_request(request, cursor.at);
        cursor = read_attr(request, cursor, attr, depth, false);
    }
    return cursor;
}

static NO_INLINE struct cursor read_func(struct key_request *request, struct cursor cursor,
                                         const canon_func *func, unsigned depth)
{
    if (depth == CANON_KEY_MAX_DEPTH || !func)
        return refuse(request);
    char *at = write_number(cursor.at, func->attr_count, 2);
    struct cursor own = read_any_run(request, at, func->name.data, func->name.size);
    own = read_attrs(request, own, func->attrs, func->attr_count, depth + 1);
    return mix_run(cursor.hash, own, CANON_KIND_FUNC);
}

static NO_INLINE struct cursor read_text(struct key_request *request, struct cursor cursor, canon_bytes text,
                                         size_t kind)
{
    return mix_run(cursor.hash, read_any_run(request, cursor.at, text.data, text.size), kind);
}

static NO_INLINE struct cursor read_rare_value(struct key_request *request, struct cursor cursor,
                                               const canon_value *value, unsigned depth)
{
    if (value->kind == CANON_KIND_TENSOR)
        return read_tensor(request, cursor, value->tensor);
    if (value->kind == CANON_KIND_LIST)
        return read_list(request, cursor, &value->list, depth);
    if (value->kind == CANON_KIND_FUNC)
        return read_func(request, cursor, value->func, depth);
    if (value->kind == CANON_KIND_PLACEHOLDER)
        return read_text(request, cursor, value->string, CANON_KIND_PLACEHOLDER);
    return refuse(request);
}

/* As read_run(), but 0 for an empty run. */
static ALWAYS_INLINE struct cursor read_optional_run(struct key_request *request, char *at, canon_bytes run)
{
    if (run.size == 0)
        return (struct cursor){write_number(at, 0, 1), 0};
    return read_any_run(request, at, run.data, run.size);
}

/* A spec and its canonical name have one hash, which is 0 if the name is empty. */
static ALWAYS_INLINE struct cursor read_placement(struct key_request *request, char *at,
                                                  const canon_placement *placement)
{
    const canon_device *spec = placement->spec;
    if (spec)
        return (struct cursor){write_number(write_number(at, MARK_SPEC, 1), (uintptr_t)spec, 8),
                               spec->name_hash};
    struct cursor text = read_optional_run(request, at, placement->text);
    return (struct cursor){text.at, hash_finish(text.hash)};
}

static struct cursor read_placements(struct key_request *request, struct cursor cursor,
                                     const canon_placement *placements, size_t count)
{
    if (!pay_for(request, placements, count, KEY_LONGEST_RUN / 4, count / 2))
        return refuse(request);
    cursor = read_number(cursor, count, CANON_KIND_LIST);
    for (size_t i = 0; i < count; i++) {
        char *at = grow_request(request, cursor.at);
        cursor = mix_run(cursor.hash, read_placement(request, at, &placements[i]), CANON_KIND_STRING);
    }
    return cursor;
}

static struct cursor read_inputs(struct key_request *request, struct cursor cursor, struct inputs inputs)
{
    if (inputs.count > CANON_KEY_MAX_INPUTS)
        return refuse(request);
    struct cursor sum = {write_number(cursor.at, inputs.count, 4), 0};
    for (size_t i = 0; i < inputs.count; i++) {
        canon_input_resource input = input_at(inputs, i);
        struct cursor own = {grow_request(request, sum.at), chain_start()};
        own = read_number(own, (uint64_t)input.index << 32 | (uint32_t)input.dtype, CANON_KIND_DTYPE);
        own = read_shape(request, own, &input.shape);
        sum = (struct cursor){own.at, sum.hash + own.hash};
    }
    return mix_run(cursor.hash, sum, CANON_KIND_SHAPE);
}

/* Gives what the options add to the sum of the fields, less the attr that moves into them. */
static NO_INLINE struct cursor read_options(struct key_request *request, char *at)
{
    struct settled_options settled;
    if (request->findings & FOUND_FAULT || request_settle_options(request->key, &settled))
        return refuse(request);
    uint64_t moved =
        settled.moved ? read_attrs(request, (struct cursor){at, 0}, settled.moved, 1, 0).hash : 0;
    if (!settled.any)
        return (struct cursor){at, -moved};

    const canon_key_options *options = &settled.options;
    struct cursor cursor =
        read_number((struct cursor){at, chain_start()}, options->library, CANON_KIND_TOKEN);
    cursor = read_text(request, cursor, options->state_handle, CANON_KIND_STRING);
    cursor = read_text(request, cursor, options->executor_type, CANON_KIND_STRING);
    cursor = read_text(request, cursor, options->config, CANON_KIND_STRING);
    cursor = read_placements(request, cursor, options->input_devices, options->input_device_count);
    cursor = read_placements(request, cursor, options->output_devices, options->output_device_count);
    cursor = read_inputs(request, cursor, input_shapes_of(options));
    cursor = read_inputs(request, cursor, input_resources_of(options));
    return (struct cursor){cursor.at, cursor.hash - moved};
}

/* Ends the walk of any key, after its name, its target's spec and its attrs. */
static NO_INLINE void read_rare_fields(struct key_request *request, struct cursor fields)
{
    const canon_key *key = request->key;
    char *at = write_number(grow_request(request, fields.at), MARK_RARE_FIELDS, 1);
    struct cursor target =
        key->target.spec ? (struct cursor){at, 0} : read_placement(request, at, &key->target);
    struct cursor bytes = read_optional_run(request, target.at, key->bytes);
    struct cursor args = read_optional_run(request, bytes.at, key->args);
    struct cursor options = {args.at, 0};
    if (key->options || request->findings & FOUND_EXECUTOR)
        options = read_options(request, args.at);

    request->hash = request->findings & FOUND_FAULT
                        ? 0
                        : 1 + key_part_for_fields(fields.hash + target.hash + options.hash) +
                              key_part_for_bytes(bytes.hash) + key_part_for_args(args.hash);
    bool is_kept = !(request->findings & (FOUND_FAULT | FOUND_NO_ROOM)) && !key_is_name_and_bytes(key);
    request->transcript_size = is_kept ? (size_t)(options.at - request->transcript) : 0;
}

void key_read_fields(const canon_key *key, struct key_request *request)
{
    request->budget = FULL_BUDGET;
    request->findings = 0;
    const canon_device *spec = key->target.spec;
    struct cursor cursor = {write_number(request->transcript, (uintptr_t)spec, 8), 0};
    cursor = LIKELY(key->name.size) ? read_run(request, cursor.at, &key->name)
                                    : (struct cursor){write_number(cursor.at, 0, 1), 0};
    if (spec)
        cursor.hash += spec->name_hash;

    const canon_attr *attr = key->attrs;
    size_t count = key->attr_count;
    if (UNLIKELY(count - 1 >= FEW_ATTRS) || UNLIKELY(!attr)) {
        read_rare_fields(request, count ? read_attrs(request, cursor, attr, count, 0) : cursor);
        return;
    }
    do
        cursor = read_attr(request, cursor, attr++, 0, true);
    while (--count);

    ASSERT(cursor.at <= request->transcript + sizeof request->transcript);
    key = request->key;
    if (UNLIKELY(request->findings | key->target.text.size | (uintptr_t)key->options | key->bytes.size |
                 key->args.size)) {
        read_rare_fields(request, cursor);
        return;
    }
    request->hash = 1 + key_part_for_fields(cursor.hash);
    request->transcript_size = (size_t)(cursor.at - request->transcript);
}

static ALWAYS_INLINE bool can_extend_by(canon_bytes bytes)
{
    return bytes.data && bytes.size <= KEY_LONGEST_RUN;
}

static NO_INLINE uint64_t extend_hash(const canon_key *key, uint64_t hash)
{
    const struct header *header = header_of(string_bytes(key->interned));
    if (key->bytes.size) {
        if (UNLIKELY(header->bytes_size || !can_extend_by(key->bytes)))
            return 0;
        hash += key_part_for_bytes(hash_sum_bytes(key->bytes));
    }
    if (key->args.size) {
        if (UNLIKELY(header->args_offset != key->interned->size || !can_extend_by(key->args)))
            return 0;
        hash += key_part_for_args(hash_sum_bytes(key->args));
    }
    return hash;
}

uint64_t key_hash_of_interned(const canon_key *key)
{
    uint64_t hash = key_interned_hash(key->interned);
    if (UNLIKELY(!hash || request_has_fields(key)))
        return 0;
    /* A few bytes need no call, and so no registers saved. */
    if (key->args.size || key->bytes.size > LONGEST_INLINE || !key->bytes.data ||
        header_of(string_bytes(key->interned))->bytes_size)
        return extend_hash(key, hash);
    return hash + key_part_for_bytes(hash_sum_bytes(key->bytes));
}

uint64_t key_hash(const canon_key *key)
{
    struct key_request request;
    key_read(key, &request);
    return request.hash;
}
