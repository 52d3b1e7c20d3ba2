#include "wire.h"

enum {
    LARGEST_FIELD_NUMBER = (1 << 29) - 1,
    LONGEST_PREFIX = 5 /* protobuf reads no longer tag or length */
};

_Static_assert(CANON_TF_MAX_DEPTH == 256, "the words below have the number");
const char wire_too_deep[] = "messages nest more than 256 deep";

enum wire_type wire_type_of(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE:
        return WIRE_SIZED;
    case PROTOBUF_C_TYPE_FLOAT:
        return WIRE_FIXED32;
    case PROTOBUF_C_TYPE_DOUBLE:
    case PROTOBUF_C_TYPE_FIXED64:
        return WIRE_FIXED64;
    default:
        return WIRE_VARINT;
    }
}

bool wire_type_suits(enum wire_type type, const ProtobufCFieldDescriptor *field)
{
    return type == wire_type_of(field->type) ||
           (type == WIRE_SIZED && field->label == PROTOBUF_C_LABEL_REPEATED);
}

bool wire_take_number(canon_bytes *rest, uint64_t *out_number)
{
    *out_number = 0;
    for (size_t i = 0; i < rest->size && i < 10; i++) {
        *out_number |= (uint64_t)(rest->data[i] & 0x7f) << (7 * i);
        if (!(rest->data[i] & 0x80)) {
            *rest = bytes_from(*rest, i + 1);
            return true;
        }
    }
    return false;
}

static bool take_prefix(canon_bytes *rest, uint64_t *out_number)
{
    size_t before = rest->size;
    return wire_take_number(rest, out_number) && before - rest->size <= LONGEST_PREFIX;
}

const char *wire_take_tag(canon_bytes *rest, struct wire_field *out_field)
{
    uint64_t tag = 0;
    if (!take_prefix(rest, &tag))
        return "a field's tag is cut off";
    if (tag >> 3 == 0 || tag >> 3 > LARGEST_FIELD_NUMBER || (tag & 7) > WIRE_FIXED32)
        return "there is no valid field here";
    *out_field = (struct wire_field){.number = (uint32_t)(tag >> 3), .type = (enum wire_type)(tag & 7)};
    return NULL;
}

/* Up to and including the tag that ends it. */
static const char *take_group(canon_bytes *rest, uint32_t number, unsigned levels_left)
{
    if (levels_left == 0)
        return wire_too_deep;
    while (rest->size) {
        canon_bytes after_tag = *rest;
        struct wire_field inner;
        if (!wire_take_tag(&after_tag, &inner) && inner.type == WIRE_GROUP_END && inner.number == number) {
            *rest = after_tag;
            return NULL;
        }
        const char *fault = wire_take_field(rest, levels_left - 1, &inner);
        if (fault)
            return fault;
    }
    return "a group is not closed";
}

static const char *take_value(canon_bytes *rest, unsigned levels_left, struct wire_field *field)
{
    uint64_t size = field->type == WIRE_FIXED32 ? 4 : 8;
    if (field->type == WIRE_GROUP)
        return take_group(rest, field->number, levels_left);
    if (field->type == WIRE_GROUP_END)
        return "a group ends that has not begun";
    if (field->type == WIRE_VARINT)
        return wire_take_number(rest, &size) ? NULL : "a number is cut off";
    if (field->type == WIRE_SIZED && !take_prefix(rest, &size))
        return "a length is cut off or too large";
    if (size > rest->size)
        return "a field runs past the end of what holds it";
    field->content = (canon_bytes){rest->data, size};
    *rest = bytes_from(*rest, size);
    return NULL;
}

const char *wire_take_field(canon_bytes *rest, unsigned levels_left, struct wire_field *out_field)
{
    const char *fault = wire_take_tag(rest, out_field);
    if (fault)
        return fault;
    canon_bytes before = *rest;
    fault = take_value(rest, levels_left, out_field);
    out_field->encoded = (canon_bytes){before.data, before.size - rest->size};
    if (out_field->type != WIRE_SIZED)
        out_field->content = out_field->encoded;
    return fault;
}

/* The messages that one field holds. */
struct children {
    ProtobufCMessage **items;
    size_t *count; /* NULL for a field that holds one */
};

static struct children children_of(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    void *member = (char *)message + field->offset;
    void *quantifier = (char *)message + field->quantifier_offset;
    if (field->type != PROTOBUF_C_TYPE_MESSAGE ||
        (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(uint32_t *)quantifier != field->id))
        return (struct children){NULL, NULL};
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return (struct children){*(ProtobufCMessage ***)member, quantifier};
    return (struct children){*(ProtobufCMessage **)member ? member : NULL, NULL};
}

void wire_walk(struct job *job, ProtobufCMessage *message, message_visitor *visit, void *user)
{
    visit(job, message, user);
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        struct children children = children_of(message, &message->descriptor->fields[i]);
        for (size_t j = 0; children.items && j < (children.count ? *children.count : 1); j++)
            wire_walk(job, children.items[j], visit, user);
    }
}

canon_bytes wire_pack(struct job *job, const ProtobufCMessage *message)
{
    struct buffer packed = {0};
    buffer_reserve(job, &packed, protobuf_c_message_get_packed_size(message));
    packed.size = protobuf_c_message_pack(message, (uint8_t *)packed.data);
    return buffer_bytes(&packed);
}
