/* Protobuf's binary form. protobuf-c does the packing and unpacking, but recurses without a limit and does
 * not say what is wrong, so bytes are checked here first. */
#ifndef CANON_TF_WIRE_H
#define CANON_TF_WIRE_H

#include <saved_model.pb-c.h>

#include "index.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_SIZED = 2,
    WIRE_FIXED32 = 5
};

enum wire_type wire_type_of(ProtobufCType type);

/* Reads a varint from the front of `rest`. False if it is cut off or too long. */
bool wire_take_number(canon_bytes *rest, uint64_t *out_number);

struct wire_field {
    uint32_t number;
    enum wire_type type;
    canon_bytes content; /* for WIRE_SIZED */
};

/* Reads a field from the front of `rest`. Returns NULL, or what is wrong with it. */
const char *wire_take_field(canon_bytes *rest, struct wire_field *out_field);

/* The message, in the job's arena, with each list of attrs in name order and only the last of a repeated
 * name. If a field would not survive being written, and `*lost` is NULL, that gets words for it. Fails with
 * CANON_MALFORMED or CANON_LIMIT. */
void *wire_unpack(struct job *job, const ProtobufCMessageDescriptor *type, canon_bytes bytes,
                  const char **lost);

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
