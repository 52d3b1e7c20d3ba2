#include "utf8.h"

#include <stdio.h>
#include <string.h>

static bool is_utf8(ProtobufCBinaryData name)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    for (size_t at = 0; at < name.len;) {
        uint32_t point = name.data[at++];
        if (point < 0x80)
            continue;
        size_t following = point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : 1;
        if (point < 0xc0 || point >= 0xf8 || following > name.len - at)
            return false;
        point &= 0x3fU >> following;
        for (size_t end = at + following; at < end; at++) {
            if ((name.data[at] & 0xc0) != 0x80)
                return false;
            point = point << 6 | (name.data[at] & 0x3f);
        }
        if (point < least[following] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
            return false;
    }
    return true;
}

/* These are `bytes` for TensorFlow too, or are in its one proto2 file, whose strings nothing checks. */
static bool takes_any_bytes(const ProtobufCMessageDescriptor *type, const ProtobufCFieldDescriptor *field)
{
    static const struct {
        const ProtobufCMessageDescriptor *type;
        const char *field; /* NULL for all */
    } fields[] = {{&tf__tensor__descriptor, NULL},
                  {&tf__variant__descriptor, "metadata"},
                  {&tf__list__descriptor, NULL},
                  {&tf__value__descriptor, "s"},
                  {&tf__collection__blobs__descriptor, NULL},
                  {&google__protobuf__any__descriptor, "value"},
                  {&tf__frame__descriptor, NULL},
                  {&tf__debug_info__descriptor, NULL},
                  {&tf__trace_by_name__descriptor, NULL},
                  {&tf__trace_id_by_name__descriptor, NULL}};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        if (fields[i].type == type && (!fields[i].field || strcmp(fields[i].field, field->name) == 0))
            return true;
    return false;
}

static _Noreturn void refuse(struct job *job, const char *field, canon_bytes name, canon_bytes text)
{
    char quoted[128] = "", place[48] = "";
    for (size_t i = 0, used = 0; i < name.size && used + sizeof "\\xFF" < sizeof quoted; i++) {
        uint8_t byte = (uint8_t)name.data[i];
        bool is_plain = byte >= ' ' && byte <= '~';
        used += (size_t)snprintf(quoted + used, sizeof quoted - used, is_plain ? "%c" : "\\x%02X", byte);
    }
    /* A name that the text writes with escapes is not found. */
    const char *found = text.size ? memmem(text.data, text.size, name.data, name.size) : NULL;
    size_t offset = found ? (size_t)(found - text.data) : text.size;
    if (found)
        (void)snprintf(place, sizeof place, "on line %zu, ", line_of(text, offset));
    job_fail(job, CANON_MALFORMED, offset, "%sthe %s \"%s\" is not UTF-8, so TensorFlow could not load it",
             place, field, quoted);
}

static void check_message(struct job *job, ProtobufCMessage *message, void *text)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type != PROTOBUF_C_TYPE_BYTES || takes_any_bytes(message->descriptor, field))
            continue;
        const void *member = (char *)message + field->offset;
        const void *quantifier = (char *)message + field->quantifier_offset;
        const ProtobufCBinaryData *names = member;
        size_t count = 1;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            names = *(ProtobufCBinaryData *const *)member;
            count = *(const size_t *)quantifier;
        } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
            count = *(const uint32_t *)quantifier == field->id;
        }
        for (size_t j = 0; j < count; j++)
            if (!is_utf8(names[j]))
                refuse(job, field->name, bytes_of(names[j]), *(const canon_bytes *)text);
    }
}

void utf8_require_names(struct job *job, ProtobufCMessage *root, canon_bytes text)
{
    wire_walk(job, root, check_message, &text);
}
