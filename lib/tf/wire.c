#include "wire.h"

#include <string.h>

enum {
    LARGEST_FIELD_NUMBER = (1 << 29) - 1,
    MOST_MERGES = 256, /* protobuf-c copies all the earlier parts of a message for each further one */
    LONGEST_PREFIX = 5 /* protobuf-c reads no longer tag or length */
};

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

static const char *take_content(canon_bytes *rest, enum wire_type type, canon_bytes *out_content)
{
    uint64_t size = type == WIRE_FIXED32 ? 4 : 8;
    if (type == WIRE_VARINT)
        return wire_take_number(rest, &size) ? NULL : "a number is cut off";
    if (type == WIRE_SIZED && !take_prefix(rest, &size))
        return "a length is cut off or too large";
    if (size > rest->size)
        return "a field runs past the end of what holds it";
    *out_content = (canon_bytes){rest->data, size};
    *rest = bytes_from(*rest, size);
    return NULL;
}

const char *wire_take_field(canon_bytes *rest, struct wire_field *out_field)
{
    uint64_t tag = 0;
    if (!take_prefix(rest, &tag))
        return "a field's tag is cut off";
    *out_field = (struct wire_field){.number = (uint32_t)(tag >> 3), .type = (enum wire_type)(tag & 7)};
    if (tag >> 3 == 0 || tag >> 3 > LARGEST_FIELD_NUMBER ||
        (out_field->type > WIRE_SIZED && out_field->type != WIRE_FIXED32))
        return "there is no valid field here";
    return take_content(rest, out_field->type, &out_field->content);
}

struct check {
    struct job *job;
    const char *start;
    bool has_unknown;
    const char *given_twice; /* the name of a field that holds one message */
};

static const char *check_content(const ProtobufCFieldDescriptor *known, const struct wire_field *field)
{
    enum wire_type type = wire_type_of(known->type);
    if (field->type == type)
        return NULL;
    if (field->type != WIRE_SIZED || known->label != PROTOBUF_C_LABEL_REPEATED)
        return "a field holds the wrong kind of value";
    const char *fault = NULL;
    for (canon_bytes packed = field->content, element; packed.size && !fault;)
        fault = take_content(&packed, type, &element);
    return fault;
}

static void check_message(struct check *check, const ProtobufCMessageDescriptor *type, canon_bytes rest,
                          unsigned depth)
{
    for (uint64_t seen = 0, merges = 0; rest.size;) {
        size_t offset = (size_t)(rest.data - check->start);
        struct wire_field field;
        const char *fault = wire_take_field(&rest, &field);
        const ProtobufCFieldDescriptor *known =
            fault ? NULL : protobuf_c_message_descriptor_get_field(type, field.number);
        if (known)
            fault = check_content(known, &field);
        if (fault)
            job_fail(check->job, CANON_MALFORMED, offset, "at byte %zu, %s", offset, fault);
        check->has_unknown |= !known;
        if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        uint64_t bit = UINT64_C(1) << (known - type->fields);
        if (known->label != PROTOBUF_C_LABEL_REPEATED && seen & bit) {
            check->given_twice = known->name;
            /* Protobuf merges the parts of an alternative too, but protobuf-c would keep only the last. */
            if (known->flags & PROTOBUF_C_FIELD_FLAG_ONEOF || ++merges > MOST_MERGES)
                job_fail(check->job, CANON_LIMIT, offset,
                         "at byte %zu, `%s` is given in more parts than can be merged", offset, known->name);
        }
        seen |= bit;
        if (depth == CANON_TF_MAX_DEPTH)
            job_fail(check->job, CANON_LIMIT, offset, "at byte %zu, messages nest more than %d deep", offset,
                     CANON_TF_MAX_DEPTH);
        check_message(check, known->descriptor, field.content, depth + 1);
    }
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
        struct children attrs = children_of(message, field);
        if (field->descriptor == &tf__attr__descriptor && attrs.items && attrs.count)
            settle_attrs(job, (Tf__Attr **)attrs.items, attrs.count);
    }
}

static void *allocate_for_protobuf(void *job, size_t size)
{
    return job_alloc(job, size, 1);
}

static void leave_in_arena(void *job, void *memory)
{
    (void)job;
    (void)memory;
}

void *wire_unpack(struct job *job, const ProtobufCMessageDescriptor *type, canon_bytes bytes,
                  const char **lost)
{
    if (bytes.size > CANON_TF_MAX_BYTES)
        job_fail(job, CANON_LIMIT, 0, "larger than protobuf's limit of %u bytes", CANON_TF_MAX_BYTES);
    struct check check = {.job = job, .start = bytes.data};
    check_message(&check, type, bytes, 0);
    /* protobuf-c merges the two, and drops the unknown fields of the first. */
    if (check.given_twice && check.has_unknown && !*lost)
        *lost = join(job, canon_text("the unknown fields beside `"), canon_text(check.given_twice),
                     canon_text("`, which is given twice"))
                    .data;

    ProtobufCAllocator allocator = {allocate_for_protobuf, leave_in_arena, job};
    ProtobufCMessage *message =
        protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
    if (!message)
        job_fail(job, CANON_MALFORMED, 0, "a message is given twice, in parts that cannot be merged");
    wire_walk(job, message, settle_message, NULL);
    return message;
}

canon_bytes wire_pack(struct job *job, const ProtobufCMessage *message)
{
    struct buffer packed = {0};
    buffer_reserve(job, &packed, protobuf_c_message_get_packed_size(message));
    packed.size = protobuf_c_message_pack(message, (uint8_t *)packed.data);
    return buffer_bytes(&packed);
}
