#include "text.h"

#include <stdio.h>
#include <string.h>

#include "lexer.h"
#include "unpack.h"

enum {
    LENGTH_BYTES = 5, /* a length is padded to this, since it is known only after its content */
    LONGEST_NAME = 64,
    LONGEST_QUOTE = 120,
    LONGEST_LOSS = 200
};

struct converter {
    struct lexer lexer;
    struct buffer wire;
    unsigned depth;
    const char *lost;
};

static void add_number(struct converter *converter, uint64_t number)
{
    buffer_add_number(converter->lexer.job, &converter->wire, number);
}

static size_t begin_sized(struct converter *converter)
{
    buffer_add(converter->lexer.job, &converter->wire, (char[LENGTH_BYTES]){0}, LENGTH_BYTES);
    return converter->wire.size;
}

static void end_sized(struct converter *converter, size_t start)
{
    size_t size = converter->wire.size - start;
    for (size_t i = 0; i < LENGTH_BYTES; i++, size >>= 7)
        converter->wire.data[start - LENGTH_BYTES + i] =
            (char)((size & 0x7f) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
}

/* protobuf-c looks names up as C strings. One that is too long for this is unknown anyway. */
struct name {
    char text[LONGEST_NAME + 1];
};

static struct name name_of(canon_bytes word)
{
    struct name name = {""};
    if (word.size && word.size <= LONGEST_NAME)
        memcpy(name.text, word.data, word.size);
    return name;
}

static uint64_t read_enum(struct lexer *lexer, const ProtobufCEnumDescriptor *type)
{
    size_t start = lexer->at;
    if (lexer_peek(lexer) <= '9')
        return lexer_integer(lexer, UINT64_C(1) << 31, INT32_MAX);
    struct name name = name_of(lexer_word(lexer));
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value_by_name(type, name.text);
    if (!value)
        lexer_expected(lexer, start, "a known enumerator");
    return (uint64_t)value->value;
}

static bool read_bool(struct lexer *lexer)
{
    static const char *const words[] = {"false", "true", "False", "True", "f", "t"};
    size_t start = lexer->at;
    if (lexer_peek(lexer) == '0' || lexer_peek(lexer) == '1')
        return lexer_integer(lexer, 0, 1);
    canon_bytes word = lexer_word(lexer);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (equals_text(word, words[i]))
            return i % 2;
    lexer_expected(lexer, start, "true or false");
}

static uint64_t read_varint(struct lexer *lexer, const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_ENUM:
        return read_enum(lexer, field->descriptor);
    case PROTOBUF_C_TYPE_BOOL:
        return read_bool(lexer);
    case PROTOBUF_C_TYPE_INT32:
        return lexer_integer(lexer, UINT64_C(1) << 31, INT32_MAX);
    case PROTOBUF_C_TYPE_UINT32:
        return lexer_integer(lexer, 0, UINT32_MAX);
    case PROTOBUF_C_TYPE_UINT64:
        return lexer_integer(lexer, 0, UINT64_MAX);
    default: {
        uint64_t number = lexer_integer(lexer, UINT64_C(1) << 63, INT64_MAX);
        return field->type == PROTOBUF_C_TYPE_SINT64 ? number << 1 ^ -(number >> 63) : number;
    }
    }
}

static void convert_fields(struct converter *converter, const ProtobufCMessageDescriptor *type, char closer);

/* `type` is NULL within an unknown field. */
static void convert_message(struct converter *converter, const ProtobufCMessageDescriptor *type)
{
    struct lexer *lexer = &converter->lexer;
    if (++converter->depth > CANON_TF_MAX_DEPTH)
        job_fail(lexer->job, CANON_LIMIT, lexer->at, "on line %zu, messages nest more than %d deep",
                 lexer_line(lexer, lexer->at), CANON_TF_MAX_DEPTH);
    if (lexer_accept(lexer, '{'))
        convert_fields(converter, type, '}');
    else if (lexer_accept(lexer, '<'))
        convert_fields(converter, type, '>');
    else
        lexer_expected(lexer, lexer->at, "`{`");
    converter->depth--;
}

static void skip_value(struct converter *converter)
{
    struct lexer *lexer = &converter->lexer;
    size_t kept = converter->wire.size;
    char first = lexer_peek(lexer);
    if (first == '{' || first == '<') {
        convert_message(converter, NULL);
    } else if (first == '"' || first == '\'') {
        lexer_strings(lexer, &converter->wire);
    } else {
        lexer_accept(lexer, '-');
        if (lexer_word(lexer).size == 0)
            lexer_expected(lexer, lexer->at, "a value");
    }
    converter->wire.size = kept;
}

/* Whether protobuf would take the field for set. Outside a oneof, a number or string is not if it is 0 or
 * empty. */
static bool sets_field(const ProtobufCFieldDescriptor *field, canon_bytes value)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE || field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return true;
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return value.size > LENGTH_BYTES;
    for (size_t i = 0; i < value.size; i++)
        if (value.data[i])
            return true;
    return false;
}

/* Returns what sets_field() says. */
static bool convert_value(struct converter *converter, const ProtobufCFieldDescriptor *field)
{
    struct lexer *lexer = &converter->lexer;
    if (!field) {
        skip_value(converter);
        return false;
    }
    enum wire_type type = wire_type_of(field->type);
    add_number(converter, field->id << 3 | type);
    size_t after_tag = converter->wire.size;
    if (type == WIRE_VARINT) {
        add_number(converter, read_varint(lexer, field));
    } else if (field->type == PROTOBUF_C_TYPE_FLOAT) {
        buffer_add(lexer->job, &converter->wire, &(float){(float)lexer_real(lexer)}, 4);
    } else if (field->type == PROTOBUF_C_TYPE_DOUBLE) {
        buffer_add(lexer->job, &converter->wire, &(double){lexer_real(lexer)}, 8);
    } else if (type == WIRE_FIXED64) {
        buffer_add(lexer->job, &converter->wire, &(uint64_t){lexer_integer(lexer, 0, UINT64_MAX)}, 8);
    } else {
        size_t start = begin_sized(converter);
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            convert_message(converter, field->descriptor);
        else
            lexer_strings(lexer, &converter->wire);
        end_sized(converter, start);
    }
    return sets_field(field, bytes_from(buffer_bytes(&converter->wire), after_tag));
}

/* Also an extension, or the type of an Any, as in `[host/package.Type]`, less its blanks and comments. */
static canon_bytes read_field_name(struct lexer *lexer, char closer)
{
    size_t start = lexer->at;
    if (lexer_accept(lexer, '[')) {
        struct buffer name = {0};
        buffer_add(lexer->job, &name, "[", 1);
        while (!lexer_accept(lexer, ']')) {
            canon_bytes part = lexer_accept(lexer, '/') ? canon_text("/") : lexer_word(lexer);
            if (part.size == 0)
                lexer_expected(lexer, lexer->at, "`]`");
            buffer_add(lexer->job, &name, part.data, part.size);
        }
        buffer_add(lexer->job, &name, "]", 1);
        return buffer_bytes(&name);
    }
    canon_bytes name = lexer_word(lexer);
    if (name.size == 0)
        lexer_expected(lexer, start, closer ? "a field or a closing bracket" : "a field");
    return name;
}

static void note_unknown_field(struct converter *converter, canon_bytes name, size_t offset)
{
    struct lexer *lexer = &converter->lexer;
    lexer_warn(lexer, offset, "the unknown field `%.*s` is ignored",
               name.size < LONGEST_QUOTE ? (int)name.size : LONGEST_QUOTE, name.data);
    if (converter->lost)
        return;
    char *words = NEW(lexer->job, char, LONGEST_LOSS);
    (void)snprintf(words, LONGEST_LOSS, "the unknown field `%s` on line %zu", printable(lexer->job, name),
                   lexer_line(lexer, offset));
    converter->lost = words;
}

/* `set` has a bit for each field of `type` that holds a value. Those that `field` replaces are cleared. */
static void note_replaced(struct lexer *lexer, size_t offset, const ProtobufCMessageDescriptor *type,
                          const ProtobufCFieldDescriptor *field, uint64_t *set)
{
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *other = &type->fields[i];
        /* The alternatives of a oneof share their place in the struct. */
        if (!(*set >> i & 1) || other->offset != field->offset)
            continue;
        *set &= ~(UINT64_C(1) << i);
        if (other != field)
            lexer_warn(lexer, offset, "protobuf refuses `%s` beside `%s`; the last counts", field->name,
                       other->name);
        else
            lexer_warn(lexer, offset, "protobuf refuses a second `%s`; %s", field->name,
                       field->type == PROTOBUF_C_TYPE_MESSAGE ? "the two are merged" : "the last counts");
    }
}

/* Text spells out the message in an Any. The one kind that TensorFlow itself stores so is an asset. */
static bool convert_if_asset(struct converter *converter, const ProtobufCMessageDescriptor *type,
                             canon_bytes name, size_t offset, uint64_t *set)
{
    static const char ending[] = "/tensorflow.AssetFileDef]";
    if (type != &tf__any__descriptor || name.size < sizeof ending ||
        !equals_text(bytes_from(name, name.size - strlen(ending)), ending))
        return false;
    struct job *job = converter->lexer.job;
    const ProtobufCMessageDescriptor *asset = &tf__meta_graph__asset_file__descriptor;
    size_t start = converter->wire.size;
    lexer_accept(&converter->lexer, ':');
    convert_message(converter, asset);

    /* Packed anew, because it stays as bytes, and its padded lengths would reach the output. */
    canon_bytes padded = bytes_from(buffer_bytes(&converter->wire), start);
    canon_bytes url = {name.data + 1, name.size - 2};
    canon_bytes value = wire_pack(job, unpack_message(job, asset, padded));
    converter->wire.size = start;
    for (unsigned i = 0; i < type->n_fields; i++) {
        canon_bytes content = i == 0 ? url : value;
        note_replaced(&converter->lexer, offset, type, &type->fields[i], set);
        *set |= (uint64_t)(content.size != 0) << i;
        add_number(converter, type->fields[i].id << 3 | WIRE_SIZED);
        buffer_add_sized(job, &converter->wire, content);
    }
    return true;
}

/* After the opening bracket. */
static void convert_list(struct converter *converter, const ProtobufCFieldDescriptor *field)
{
    struct lexer *lexer = &converter->lexer;
    if (lexer_accept(lexer, ']'))
        return;
    do
        convert_value(converter, field);
    while (lexer_accept(lexer, ','));
    if (!lexer_accept(lexer, ']'))
        lexer_expected(lexer, lexer->at, "`,` or `]`");
}

/* After its name, which is at `offset`. `set` is as for note_replaced(). */
static void convert_field(struct converter *converter, const ProtobufCMessageDescriptor *type,
                          canon_bytes word, size_t offset, uint64_t *set)
{
    struct lexer *lexer = &converter->lexer;
    struct name name = name_of(word);
    const ProtobufCFieldDescriptor *field =
        type ? protobuf_c_message_descriptor_get_field_by_name(type, name.text) : NULL;
    if (type && !field)
        note_unknown_field(converter, word, offset);
    if (!lexer_accept(lexer, ':')) {
        if (!strchr("{<[", lexer_peek(lexer)))
            lexer_expected(lexer, lexer->at, "`:` or `{`");
        if (field && field->type != PROTOBUF_C_TYPE_MESSAGE)
            lexer_warn(lexer, offset, "protobuf refuses `%s` without a colon after it", field->name);
    }

    if (field && field->label != PROTOBUF_C_LABEL_REPEATED) {
        note_replaced(lexer, offset, type, field, set);
        *set |= (uint64_t)convert_value(converter, field) << (field - type->fields);
    } else if (lexer_accept(lexer, '[')) {
        convert_list(converter, field);
    } else {
        convert_value(converter, field);
    }
}

/* A `closer` of 0 is the end of the text. */
static void convert_fields(struct converter *converter, const ProtobufCMessageDescriptor *type, char closer)
{
    struct lexer *lexer = &converter->lexer;
    for (uint64_t set = 0; closer ? !lexer_accept(lexer, closer) : lexer->at < lexer->text.size;) {
        size_t offset = lexer->at;
        canon_bytes word = read_field_name(lexer, closer);
        if (!convert_if_asset(converter, type, word, offset, &set))
            convert_field(converter, type, word, offset, &set);
        if (!lexer_accept(lexer, ','))
            lexer_accept(lexer, ';');
    }
}

struct document text_read(struct job *job, const ProtobufCMessageDescriptor *type, canon_bytes text)
{
    struct warnings warnings = {0};
    struct converter converter = {.lexer = lexer_start(job, text, &warnings)};
    convert_fields(&converter, type, '\0');
    warnings_finish(job, &warnings);
    return (struct document){unpack_message(job, type, buffer_bytes(&converter.wire)), converter.lost,
                             warnings};
}
