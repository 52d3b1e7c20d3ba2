/* One walk serves three ends. Without memory it checks the bytes, adds up the memory that their structs
 * need, and looks for tokens; with memory it fills those structs in. It checks that arguments are canonical,
 * and of the rest only that it can be read. */
#include "key/decode.h"

#include <canon/args.h>

#include "key/key.h"
#include "key/parts.h"

struct decoder {
    const char *at, *end;
    char *memory; /* NULL while measuring */
    size_t used;
    size_t values;
    unsigned depth;
    bool in_args;
    bool failed;
    size_t token_count;
    key_token_visitor *visit_token; /* may be NULL */
    void *user;
};

/* One allocation: this, the structs that it points to, and a copy of the bytes unless they are borrowed. */
struct decoded {
    struct heap heap; /* a copy, so that this may be freed after its context */
    size_t size;
    canon_list args;
    canon_key key;
};

/* After a failure every read gives zero. */
static bool require(struct decoder *decoder, bool condition)
{
    if (UNLIKELY(!condition)) {
        decoder->failed = true;
        decoder->at = decoder->end;
    }
    return condition;
}

/* `count`, if that many things of at least `width` bytes can remain; else 0. */
static size_t bounded(struct decoder *decoder, uint64_t count, size_t width)
{
    size_t left = (size_t)(decoder->end - decoder->at);
    return require(decoder, count <= left && count * width <= left) ? count : 0;
}

static canon_bytes take_bytes(struct decoder *decoder, uint64_t size)
{
    size = bounded(decoder, size, 1);
    decoder->at += size;
    return (canon_bytes){decoder->at - size, size};
}

static ALWAYS_INLINE uint64_t take_number(struct decoder *decoder, size_t width)
{
    uint64_t number = 0;
    canon_bytes bytes = take_bytes(decoder, width);
    if (bytes.size)
        memcpy(&number, bytes.data, width);
    return number;
}

static canon_bytes take_sized(struct decoder *decoder)
{
    return take_bytes(decoder, take_number(decoder, 4));
}

/* Room for structs, or NULL while measuring. Every size is a multiple of their alignment. */
static void *make(struct decoder *decoder, size_t count, size_t size)
{
    char *memory = decoder->memory && count ? decoder->memory + decoder->used : NULL;
    decoder->used += count * size;
    return memory;
}

/* As make(), for one struct that is filled in already. */
static void *keep(struct decoder *decoder, const void *object, size_t size)
{
    void *memory = make(decoder, 1, size);
    return memory ? memcpy(memory, object, size) : NULL;
}

static void note_token(struct decoder *decoder, canon_token token)
{
    if (token && decoder->visit_token)
        decoder->visit_token(decoder->user, token);
    decoder->token_count += token != 0;
}

static canon_shape take_shape(struct decoder *decoder, uint64_t rank)
{
    if ((int64_t)rank == CANON_UNKNOWN_RANK)
        return (canon_shape){NULL, CANON_UNKNOWN_RANK};
    size_t count = bounded(decoder, rank, 8);
    int64_t *dims = make(decoder, count, sizeof *dims);
    for (size_t i = 0; i < count; i++) {
        int64_t dim = (int64_t)take_number(decoder, 8);
        require(decoder, dim >= -1 || !decoder->in_args);
        if (dims)
            dims[i] = dim;
    }
    return (canon_shape){dims, (int64_t)count};
}

static const canon_tensor *take_tensor(struct decoder *decoder, uint64_t rank)
{
    canon_tensor tensor = {.shape = take_shape(decoder, rank)};
    tensor.dtype = (canon_dtype)take_number(decoder, 4);
    if (!decoder->in_args) {
        tensor.content = take_sized(decoder);
        tensor.string_count = bounded(decoder, take_number(decoder, 4), 4);
        canon_bytes *strings = make(decoder, tensor.string_count, sizeof *strings);
        for (size_t i = 0; i < tensor.string_count; i++) {
            canon_bytes string = take_sized(decoder);
            if (strings)
                strings[i] = string;
        }
        tensor.strings = strings;
    }
    return keep(decoder, &tensor, sizeof tensor);
}

static canon_value decode_value(struct decoder *decoder);

static canon_list take_items(struct decoder *decoder, canon_kind kind, uint64_t declared)
{
    size_t count = bounded(decoder, declared, VALUE_HEAD);
    canon_value *items = make(decoder, count, sizeof *items);
    require(decoder, kind != CANON_KIND_DICT || count % 2 == 0);
    canon_bytes last_key = {0};
    for (size_t i = 0; i < count && !decoder->failed; i++) {
        const char *start = decoder->at;
        canon_value item = decode_value(decoder);
        if (items)
            items[i] = item;
        if (kind == CANON_KIND_DICT && i % 2 == 0) {
            canon_bytes key = {start, (size_t)(decoder->at - start)};
            require(decoder, bytes_compare(last_key, key) < 0);
            last_key = key;
        }
    }
    return (canon_list){items, count};
}

/* Passes over the size and the directory with which attrs and inputs begin, and returns their count. */
static size_t take_directory(struct decoder *decoder, size_t entry_width)
{
    take_bytes(decoder, 4);
    size_t count = bounded(decoder, take_number(decoder, 4), entry_width + VALUE_HEAD);
    take_bytes(decoder, count * entry_width);
    return count;
}

static canon_func take_func(struct decoder *decoder, canon_bytes name)
{
    size_t count = take_directory(decoder, 5);
    canon_attr *attrs = make(decoder, count, sizeof *attrs);
    for (size_t i = 0; i < count && !decoder->failed; i++) {
        canon_attr attr = {.name = take_sized(decoder)};
        attr.value = decode_value(decoder);
        if (attrs)
            attrs[i] = attr;
    }
    return (canon_func){name, attrs, count};
}

static void take_container(struct decoder *decoder, uint64_t word, canon_value *value)
{
    if (!require(decoder, decoder->depth < CANON_KEY_MAX_DEPTH))
        return;
    decoder->depth++;
    if (value->kind == CANON_KIND_FUNC) {
        canon_func func = take_func(decoder, take_bytes(decoder, word));
        value->func = keep(decoder, &func, sizeof func);
    } else if (value->kind == CANON_KIND_RECORD || value->kind == CANON_KIND_OBJECT) {
        canon_record record = {.name = take_sized(decoder)};
        record.fields = take_items(decoder, value->kind, word);
        value->record = keep(decoder, &record, sizeof record);
    } else {
        value->list = take_items(decoder, value->kind, word);
    }
    decoder->depth--;
}

static bool kind_allowed(const struct decoder *decoder, uint64_t kind)
{
    const unsigned in_both = 1U << CANON_KIND_INT | 1U << CANON_KIND_DOUBLE | 1U << CANON_KIND_BOOL |
                             1U << CANON_KIND_TOKEN | 1U << CANON_KIND_STRING | 1U << CANON_KIND_LIST;
    if (kind >= CANON_KIND_NONE)
        return decoder->in_args && kind <= CANON_KIND_OBJECT;
    return !decoder->in_args || in_both >> kind & 1;
}

static canon_value decode_value(struct decoder *decoder)
{
    uint64_t kind = take_number(decoder, 1);
    uint64_t word = take_number(decoder, 8);
    if (!require(decoder, kind_allowed(decoder, kind) && ++decoder->values <= CANON_KEY_MAX_VALUES))
        return (canon_value){0};
    canon_value value = {.kind = (canon_kind)kind, .list = {0}};
    if (kind_is_scalar(value.kind)) {
        require(decoder, scalar_valid(value.kind, word));
        note_token(decoder, value.kind == CANON_KIND_TOKEN ? word : 0);
        value.u = word;
        return value;
    }
    switch (value.kind) {
    case CANON_KIND_NONE:
        require(decoder, word == 0);
        break;
    case CANON_KIND_STRING:
    case CANON_KIND_PLACEHOLDER:
    case CANON_KIND_TEXT:
        value.string = take_bytes(decoder, word);
        break;
    case CANON_KIND_BIG_INT:
        value.string = take_bytes(decoder, word);
        require(decoder, word > 8 && big_int_size(value.string) == word);
        break;
    case CANON_KIND_SHAPE:
        value.shape = take_shape(decoder, word);
        break;
    case CANON_KIND_TENSOR:
    case CANON_KIND_TENSOR_SPEC:
        value.tensor = take_tensor(decoder, word);
        break;
    default:
        take_container(decoder, word, &value);
    }
    return value;
}

static const canon_placement *take_placements(struct decoder *decoder, size_t *out_count)
{
    *out_count = bounded(decoder, take_number(decoder, 4), 4);
    canon_placement *placements = make(decoder, *out_count, sizeof *placements);
    for (size_t i = 0; i < *out_count; i++) {
        canon_bytes text = take_sized(decoder);
        if (placements)
            placements[i] = (canon_placement){.text = text};
    }
    return placements;
}

static canon_input_resource take_input(struct decoder *decoder)
{
    canon_input_resource input = {.index = (uint32_t)take_number(decoder, 4)};
    input.dtype = (canon_dtype)take_number(decoder, 4);
    input.shape = take_shape(decoder, take_number(decoder, 8));
    return input;
}

static void take_inputs(struct decoder *decoder, canon_key_options *options)
{
    options->input_shape_count = take_directory(decoder, 4);
    canon_input_shape *shapes = make(decoder, options->input_shape_count, sizeof *shapes);
    for (size_t i = 0; i < options->input_shape_count; i++) {
        canon_input_resource input = take_input(decoder);
        if (shapes)
            shapes[i] = (canon_input_shape){input.index, input.shape};
    }
    options->input_shapes = shapes;

    options->input_resource_count = take_directory(decoder, 4);
    canon_input_resource *resources = make(decoder, options->input_resource_count, sizeof *resources);
    for (size_t i = 0; i < options->input_resource_count; i++) {
        canon_input_resource input = take_input(decoder);
        if (resources)
            resources[i] = input;
    }
    options->input_resources = resources;
}

static const canon_key_options *take_options(struct decoder *decoder)
{
    canon_key_options options = {.size = sizeof options, .library = take_number(decoder, 8)};
    note_token(decoder, options.library);
    options.state_handle = take_sized(decoder);
    options.executor_type = take_sized(decoder);
    options.config = take_sized(decoder);
    options.input_devices = take_placements(decoder, &options.input_device_count);
    options.output_devices = take_placements(decoder, &options.output_device_count);
    take_inputs(decoder, &options);
    return keep(decoder, &options, sizeof options);
}

typedef void take_whole(struct decoder *decoder, struct decoded *out);

/* Arguments run to the end, so only the measuring pass finds their count, which it leaves in `out`. */
static void take_args(struct decoder *decoder, struct decoded *out)
{
    out->key.args = (canon_bytes){decoder->at, (size_t)(decoder->end - decoder->at)};
    decoder->in_args = true;
    decoder->values = 0;
    if (decoder->memory) {
        out->args = take_items(decoder, CANON_KIND_TUPLE, out->args.count);
        return;
    }
    for (; decoder->at != decoder->end; out->args.count++)
        decode_value(decoder);
    make(decoder, out->args.count, sizeof(canon_value));
}

static void take_key(struct decoder *decoder, struct decoded *out)
{
    canon_bytes start = take_bytes(decoder, sizeof(struct header));
    if (!require(decoder, start.size && header_of(start)->version == FORMAT_VERSION))
        return;
    const struct header *header = header_of(start);
    canon_key *key = &out->key;
    key->name = take_bytes(decoder, header->name_size);
    key->target.text = take_bytes(decoder, header->target_size);
    key->bytes = take_bytes(decoder, header->bytes_size);
    key->options = header->options_size ? take_options(decoder) : NULL;
    canon_func func = take_func(decoder, key->name);
    key->attrs = func.attrs;
    key->attr_count = func.attr_count;
    take_args(decoder, out);
}

static struct decoder measure(canon_bytes bytes, take_whole *whole, struct decoded *out)
{
    const char *data = bytes.size ? bytes.data : "";
    struct decoder decoder = {.at = data, .end = data + bytes.size};
    *out = (struct decoded){0};
    whole(&decoder, out);
    return decoder;
}

enum storage {
    BORROW,
    COPY
};

static canon_status decode(canon_context *context, canon_bytes bytes, take_whole *whole, enum storage storage,
                           struct decoded **out)
{
    struct decoded measured;
    struct decoder decoder = measure(bytes, whole, &measured);
    if (decoder.failed)
        return CANON_INVALID_ARGUMENT;
    measured.heap = context->heap;
    const size_t alignment = _Alignof(max_align_t);
    measured.size = sizeof measured + decoder.used + (storage == COPY ? bytes.size + alignment : 0);
    struct decoded *decoded = heap_alloc(&context->heap, measured.size);
    if (!decoded)
        return CANON_NO_MEMORY;
    *decoded = measured;

    char *memory = (char *)(decoded + 1);
    if (bytes.size) {
        if (storage == COPY) {
            /* A host reads its struct from the key's `bytes`, so the copy is placed to align those. */
            char *copy = memory + decoder.used;
            size_t offset = measured.key.bytes.size ? (size_t)(measured.key.bytes.data - bytes.data) : 0;
            bytes.data = memcpy(copy + -((uintptr_t)copy + offset) % alignment, bytes.data, bytes.size);
        }
        whole(&(struct decoder){.at = bytes.data, .end = bytes.data + bytes.size, .memory = memory}, decoded);
    }
    *out = decoded;
    return CANON_OK;
}

static canon_status decode_key(canon_context *context, canon_bytes encoding, enum storage storage,
                               canon_key **out_key)
{
    struct decoded *decoded = NULL;
    canon_status status = decode(context, encoding, take_key, storage, &decoded);
    *out_key = decoded ? &decoded->key : NULL;
    return status;
}

canon_status key_decode(canon_context *context, canon_bytes encoding, canon_key **out_key)
{
    return decode_key(context, encoding, COPY, out_key);
}

canon_status key_decode_borrowing(canon_context *context, canon_bytes encoding, canon_key **out_key)
{
    return decode_key(context, encoding, BORROW, out_key);
}

canon_list key_decoded_args(const canon_key *key)
{
    return CONTAINER_OF(key, const struct decoded, key)->args;
}

static void decoded_free(struct decoded *decoded)
{
    struct heap heap = decoded->heap;
    heap_free(&heap, decoded, decoded->size);
}

void canon_key_free(canon_key *key)
{
    if (key)
        decoded_free(CONTAINER_OF(key, struct decoded, key));
}

canon_status decode_check_args(canon_bytes args, canon_error *error)
{
    if (args.size > CANON_KEY_MAX_BYTES)
        return FAIL(error, CANON_LIMIT, 0, "more than %u bytes of arguments", CANON_KEY_MAX_BYTES);
    struct decoded unused;
    if (!bytes_valid(args) || measure(args, take_args, &unused).failed)
        return FAIL(error, CANON_INVALID_ARGUMENT, 0, "the arguments are not from canon_args_finish()");
    return CANON_OK;
}

canon_status canon_args_read(canon_context *context, canon_bytes bytes, canon_list **out_list,
                             canon_error *error)
{
    if (out_list)
        *out_list = NULL;
    if (!context || !out_list)
        return error_from_status(error, CANON_INVALID_ARGUMENT);
    struct decoded *decoded = NULL;
    canon_status status = decode_check_args(bytes, error);
    if (status == CANON_OK)
        status = error_from_status(error, decode(context, bytes, take_args, COPY, &decoded));
    if (status == CANON_OK)
        *out_list = &decoded->args;
    return status;
}

void canon_args_list_free(canon_list *list)
{
    if (list)
        decoded_free(CONTAINER_OF(list, struct decoded, args));
}

canon_bytes key_encoded_name(canon_bytes encoding)
{
    return (canon_bytes){encoding.data + sizeof(struct header), header_of(encoding)->name_size};
}

bool key_encoded_has_any_token(canon_bytes encoding)
{
    return key_parts_tokens(&(struct key_parts){.encoding = encoding}, NULL, NULL) != 0;
}

size_t key_parts_tokens(const struct key_parts *parts, key_token_visitor *visit, void *user)
{
    struct decoded unused = {0};
    struct decoder decoder = {.visit_token = visit, .user = user};
    decoder.at = parts->encoding.data;
    decoder.end = decoder.at + parts->encoding.size;
    take_key(&decoder, &unused);
    if (parts->args.size) {
        decoder.at = parts->args.data;
        decoder.end = decoder.at + parts->args.size;
        take_args(&decoder, &unused);
    }
    return decoder.token_count;
}

canon_status key_parts_view(canon_context *context, const struct key_parts *parts, canon_key **out_key)
{
    /* Bytes within an encoding may have any alignment. */
    enum storage storage = header_of(parts->encoding)->bytes_size ? COPY : BORROW;
    canon_status status = decode_key(context, parts->encoding, storage, out_key);
    if (status == CANON_OK && parts->bytes.size)
        (*out_key)->bytes = parts->bytes;
    if (status == CANON_OK && parts->args.size)
        (*out_key)->args = parts->args;
    return status;
}

canon_status key_view_of_bytes(canon_context *context, canon_bytes bytes, canon_key **out_key)
{
    const size_t offset = sizeof(struct decoded) + -sizeof(struct decoded) % _Alignof(max_align_t);
    struct decoded *decoded = heap_alloc(&context->heap, offset + bytes.size);
    *out_key = decoded ? &decoded->key : NULL;
    if (!decoded)
        return CANON_NO_MEMORY;
    *decoded = (struct decoded){.heap = context->heap, .size = offset + bytes.size};
    if (bytes.size)
        decoded->key.bytes =
            (canon_bytes){memcpy((char *)decoded + offset, bytes.data, bytes.size), bytes.size};
    return CANON_OK;
}
