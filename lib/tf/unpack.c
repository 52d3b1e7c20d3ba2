/* protobuf-c has an unpacker of its own, which departs from protobuf's rules in ways that files meet. It
 * refuses a group and a field of an unexpected wire type, where both are to be kept as unknown fields. When a
 * message comes in parts, it drops some of what they hold. It also recurses without a limit, and does not say
 * what is wrong. So its structs are filled here, from its descriptors. */
#include "unpack.h"

#include <string.h>

struct unpacker {
    struct job *job;
    const char *start; /* of the input, for offsets */
};

static void *member_at(ProtobufCMessage *message, unsigned offset)
{
    return (char *)message + offset;
}

/* `items` is NULL, or is from an earlier call, which left its capacity in the word before it. */
static void *with_room(struct job *job, void *items, size_t count, size_t more, size_t item_size)
{
    if (items && count + more <= ((size_t *)items)[-1])
        return items;
    size_t capacity = count + (more > count ? more : count);
    size_t *block = job_alloc(job, sizeof *block + capacity * item_size, 1);
    *block = capacity;
    return items ? memcpy(block + 1, items, count * item_size) : block + 1;
}

static size_t size_in_struct(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(ProtobufCMessage *);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

/* Where the field's next `count` values go. Only a repeated field has more than one. */
static void *place_for(struct job *job, ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                       size_t count)
{
    void *member = member_at(message, field->offset);
    size_t size = size_in_struct(field->type);
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        size_t *length = member_at(message, field->quantifier_offset);
        char *items = *(void **)member = with_room(job, *(void **)member, *length, count, size);
        *length += count;
        return items + (*length - count) * size;
    }
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
        uint32_t *chosen = member_at(message, field->quantifier_offset);
        if (*chosen != field->id)
            memset(member, 0, size);
        *chosen = field->id;
    }
    return member;
}

static ProtobufCBinaryData copy_of(struct job *job, canon_bytes bytes)
{
    uint8_t *data = bytes.size ? memcpy(NEW(job, uint8_t, bytes.size), bytes.data, bytes.size) : NULL;
    return (ProtobufCBinaryData){bytes.size, data};
}

static void store_number(void *place, ProtobufCType type, uint64_t number)
{
    if (type == PROTOBUF_C_TYPE_BOOL)
        number = number != 0;
    else if (type == PROTOBUF_C_TYPE_SINT64)
        number = number >> 1 ^ -(number & 1);
    if (size_in_struct(type) == sizeof number)
        memcpy(place, &number, sizeof number);
    else
        memcpy(place, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
}

/* `packed` has any number of values, one after another. Returns NULL, or what is wrong with them. */
static const char *store_numbers(struct job *job, ProtobufCMessage *message,
                                 const ProtobufCFieldDescriptor *field, canon_bytes packed)
{
    size_t size = size_in_struct(field->type), count = 0;
    if (packed.size == 0)
        return NULL;
    if (wire_type_of(field->type) != WIRE_VARINT) {
        if (packed.size % size)
            return "a number is cut off";
        memcpy(place_for(job, message, field, packed.size / size), packed.data, packed.size);
        return NULL;
    }
    for (size_t i = 0; i < packed.size; i++)
        count += !(packed.data[i] & 0x80);
    for (char *place = place_for(job, message, field, count); packed.size; place += size) {
        uint64_t number = 0;
        if (!wire_take_number(&packed, &number))
            return "a number is cut off";
        store_number(place, field->type, number);
    }
    return NULL;
}

static void keep_unknown(struct job *job, ProtobufCMessage *message, const struct wire_field *field)
{
    message->unknown_fields = with_room(job, message->unknown_fields, message->n_unknown_fields, 1,
                                        sizeof *message->unknown_fields);
    ProtobufCBinaryData encoded = copy_of(job, field->encoded);
    message->unknown_fields[message->n_unknown_fields++] = (ProtobufCMessageUnknownField){
        field->number, (ProtobufCWireType)field->type, encoded.len, encoded.data};
}

/* Makes `*message` if it is NULL. A later part of a message is read as if it followed the earlier ones, which
 * is how protobuf defines their merging. */
static void unpack_into(const struct unpacker *unpacker, ProtobufCMessage **message,
                        const ProtobufCMessageDescriptor *type, canon_bytes rest, unsigned depth)
{
    struct job *job = unpacker->job;
    if (!*message) {
        *message = job_alloc(job, type->sizeof_message, 1);
        protobuf_c_message_init(type, *message);
    }
    while (rest.size) {
        size_t offset = (size_t)(rest.data - unpacker->start);
        struct wire_field field;
        const char *fault = wire_take_field(&rest, CANON_TF_MAX_DEPTH - depth, &field);
        const ProtobufCFieldDescriptor *known =
            fault ? NULL : protobuf_c_message_descriptor_get_field(type, field.number);
        if (known && wire_type_suits(field.type, known)) {
            if (known->type == PROTOBUF_C_TYPE_BYTES)
                *(ProtobufCBinaryData *)place_for(job, *message, known, 1) = copy_of(job, field.content);
            else if (known->type != PROTOBUF_C_TYPE_MESSAGE)
                fault = store_numbers(job, *message, known, field.content);
            else if (depth == CANON_TF_MAX_DEPTH)
                fault = wire_too_deep;
            else
                unpack_into(unpacker, place_for(job, *message, known, 1), known->descriptor, field.content,
                            depth + 1);
        } else if (!fault) {
            keep_unknown(job, *message, &field);
        }
        if (fault)
            job_fail(job, fault == wire_too_deep ? CANON_LIMIT : CANON_MALFORMED, offset, "at byte %zu, %s",
                     offset, fault);
    }
}

static void settle_attrs(struct job *job, Tf__Attr **attrs, size_t *count)
{
    size_t in_order = 1;
    while (in_order < *count &&
           compare_bytes(bytes_of(attrs[in_order - 1]->key), bytes_of(attrs[in_order]->key)) < 0)
        in_order++;
    if (in_order >= *count)
        return;
    struct index names = {0};
    buffer_reserve(job, &names.entries, *count * sizeof(struct indexed));
    for (size_t i = 0; i < *count; i++)
        index_add(job, &names, bytes_of(attrs[i]->key), i);
    index_sort(&names);
    Tf__Attr **stored = memcpy(NEW(job, Tf__Attr *, *count), attrs, *count * sizeof *attrs);
    *count = 0;
    for (size_t i = 0; i < names.count; i++)
        if (i + 1 == names.count || compare_bytes(index_at(&names, i)->name, index_at(&names, i + 1)->name))
            attrs[(*count)++] = stored[index_at(&names, i)->number];
}

static void settle_message(struct job *job, ProtobufCMessage *message, void *user)
{
    (void)user;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->descriptor == &tf__attr__descriptor)
            settle_attrs(job, *(Tf__Attr ***)member_at(message, field->offset),
                         member_at(message, field->quantifier_offset));
    }
}

void *unpack_message(struct job *job, const ProtobufCMessageDescriptor *type, canon_bytes bytes)
{
    if (bytes.size > CANON_TF_MAX_BYTES)
        job_fail(job, CANON_LIMIT, 0, "larger than protobuf's limit of %u bytes", CANON_TF_MAX_BYTES);
    ProtobufCMessage *message = NULL;
    unpack_into(&(struct unpacker){job, bytes.data}, &message, type, bytes, 0);
    wire_walk(job, message, settle_message, NULL);
    return message;
}
