/* Protobuf's binary form, and messages as protobuf-c lays them out. */
#ifndef CANON_TF_WIRE_H
#define CANON_TF_WIRE_H

#include <saved_model.pb-c.h>

#include "index.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_SIZED = 2,
    WIRE_GROUP = 3,
    WIRE_GROUP_END = 4,
    WIRE_FIXED32 = 5
};

enum wire_type wire_type_of(ProtobufCType type);

/* Whether a value of `field` may be written so. Protobuf takes one that is not for an unknown field. */
bool wire_type_suits(enum wire_type type, const ProtobufCFieldDescriptor *field);

/* Reads a varint from the front of `rest`. False if it is cut off or too long. */
bool wire_take_number(canon_bytes *rest, uint64_t *out_number);

struct wire_field {
    uint32_t number;
    enum wire_type type;
    canon_bytes encoded; /* all that follows the tag */
    canon_bytes content; /* the same, without the length of a WIRE_SIZED field */
};

/* Each reads from the front of `rest`, and returns NULL or what is wrong. That is `wire_too_deep` if groups
 * nest more than `levels_left` deep. */
const char *wire_take_tag(canon_bytes *rest, struct wire_field *out_field);
const char *wire_take_field(canon_bytes *rest, unsigned levels_left, struct wire_field *out_field);
extern const char wire_too_deep[];

canon_bytes wire_pack(struct job *job, const ProtobufCMessage *message);

/* Calls `visit` on `message` and on every message below it, outer ones first. */
typedef void message_visitor(struct job *job, ProtobufCMessage *message, void *user);
void wire_walk(struct job *job, ProtobufCMessage *message, message_visitor *visit, void *user);

static inline canon_bytes bytes_of(ProtobufCBinaryData field)
{
    return (canon_bytes){(const char *)field.data, field.len};
}

static inline ProtobufCBinaryData field_of(canon_bytes bytes)
{
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)(uintptr_t)bytes.data};
}

#endif
