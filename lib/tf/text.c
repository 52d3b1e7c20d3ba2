#include "text.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "module.h"
#include "unpack.h"
#include "utf8.h"

/* The files of schema/, as protoc describes them. */
__asm__(".pushsection .rodata\n"
        "text_schema: .incbin \"" TEXT_SCHEMA "\"\n"
        "text_schema_end:\n"
        ".popsection");
extern const char text_schema[] __attribute__((visibility("hidden")));
extern const char text_schema_end[] __attribute__((visibility("hidden")));

static bool is_utf16(canon_bytes bytes)
{
    return starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff");
}

struct decoding {
    canon_bytes bytes, text;
    char *room;
};

static void decode(struct job *job, void *argument)
{
    struct decoding *decoding = argument;
    canon_bytes bytes = decoding->bytes;
    if (!is_utf16(bytes)) {
        decoding->text = bytes_from(bytes, starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0);
        return;
    }
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        job_fail(job, errno == ENOMEM ? CANON_NO_MEMORY : CANON_UNSUPPORTED, 0,
                 "the text is UTF-16, which this system's iconv cannot convert");
    char *in = (char *)(uintptr_t)bytes.data, *out = decoding->room;
    size_t left = bytes.size, room = 2 * bytes.size;
    size_t result = iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    canon_bytes text = {decoding->room, (size_t)(out - decoding->room)};
    if (result == (size_t)-1)
        job_fail(job, CANON_MALFORMED, bytes.size - left, "on line %zu, the text is not valid UTF-16",
                 line_of(text, text.size));
    decoding->text = text;
}

canon_status canon_tf_decode_text(canon_bytes bytes, char *room, canon_bytes *out_text, canon_error *error)
{
    if (out_text)
        *out_text = (canon_bytes){0};
    if (!out_text || (bytes.size && (!bytes.data || !room)))
        return invalid_argument(error);
    struct decoding decoding = {.bytes = bytes};
    decoding.room = room;
    canon_status status = job_run(NULL, decode, &decoding, error);
    *out_text = decoding.text;
    return status;
}

canon_bytes text_decode(struct job *job, canon_bytes bytes)
{
    struct decoding decoding = {.bytes = bytes, .room = NEW(job, char, is_utf16(bytes) ? 2 * bytes.size : 0)};
    decode(job, &decoding);
    return decoding.text;
}

static size_t offset_of(canon_bytes text, int line, int column)
{
    size_t at = 0;
    for (; line > 0 && at < text.size; at++)
        line -= text.data[at] == '\n';
    for (int64_t reached = 0; reached < column && at < text.size; at++)
        reached += text.data[at] == '\t' ? 8 - reached % 8 : 1;
    return at;
}

static void *allocate_in(void *arena, size_t size)
{
    return arena_try_alloc(arena, size);
}

static canon_bytes convert(struct job *job, const ProtobufCMessageDescriptor *type, canon_bytes input,
                           bool to_text)
{
    if (input.size > CANON_TF_MAX_BYTES)
        job_fail(job, CANON_LIMIT, 0, "larger than protobuf's limit of %u bytes", CANON_TF_MAX_BYTES);
    struct protobuf_request request = {
        .schema = {text_schema, (uintptr_t)text_schema_end - (uintptr_t)text_schema},
        .type = type->name,
        .input = input,
        .to_text = to_text,
        .allocate = allocate_in,
        .user = job->arena,
        .line = -1};
    canon_status status = module_convert(job, &request);
    if (status == CANON_OK)
        return request.output;
    if (status == CANON_NO_MEMORY)
        job_fail(job, status, 0, "%s", canon_status_text(status));
    for (char *c = request.fault; *c; c++)
        *c = (char)((uint8_t)*c < ' ' ? '?' : *c);
    if (request.line < 0)
        job_fail(job, status, 0, "%s", request.fault);
    job_fail(job, status, offset_of(input, request.line, request.column), "on line %d: %s", request.line + 1,
             request.fault);
}

static bool is_in_a_name(char c)
{
    return c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

canon_bytes text_first_word(struct job *job, canon_bytes text)
{
    size_t start = 0;
    for (bool in_comment = false; start < text.size; start++) {
        char c = text.data[start];
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
        if (!in_comment && c != ' ' && (c < '\t' || c > '\r'))
            break;
    }
    size_t end = start;
    while (end < text.size && is_in_a_name(text.data[end]))
        end++;
    return join(job, (canon_bytes){text.data + start, end - start}, (canon_bytes){0}, (canon_bytes){0});
}

/* Returns where the comment at `start` ends. Only a line feed ends one, so in a file whose lines end in
 * carriage returns it would hide all that follows. */
static size_t skip_comment(struct job *job, canon_bytes text, size_t start)
{
    size_t at = start;
    for (bool after_return = false; at < text.size && text.data[at] != '\n'; at++) {
        if (after_return && (uint8_t)text.data[at] > ' ')
            job_fail(job, CANON_MALFORMED, at,
                     "on line %zu, a comment hides what follows a carriage return; end lines with line feeds",
                     line_of(text, start));
        after_return |= text.data[at] == '\r';
    }
    return at;
}

/* For a text that protobuf has read, whose strings are therefore closed. */
static bool find_comments(struct job *job, canon_bytes text)
{
    bool found = false;
    char quote = 0;
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        if (quote && c == '\\') {
            at++;
        } else if (quote) {
            quote = (char)(c == quote ? 0 : quote);
        } else if (c == '"' || c == '\'') {
            quote = c;
        } else if (c == '#') {
            at = skip_comment(job, text, at);
            found = true;
        }
    }
    return found;
}

static ProtobufCMessage *unpack_text(struct job *job, const ProtobufCMessageDescriptor *type,
                                     canon_bytes text)
{
    return unpack_message(job, type, convert(job, type, text, false));
}

struct document text_read(struct job *job, const ProtobufCMessageDescriptor *type, canon_bytes text)
{
    struct document document = {.root = unpack_text(job, type, text), .is_text = true};
    document.has_comments = find_comments(job, text);
    utf8_require_names(job, document.root, text);
    return document;
}

static void refuse_unknown_fields(struct job *job, ProtobufCMessage *message, void *user)
{
    (void)user;
    if (message->n_unknown_fields)
        job_fail(job, CANON_UNSUPPORTED, 0,
                 "text would lose the unknown field %u of a %s; write a binary file",
                 message->unknown_fields[0].tag, message->descriptor->name);
}

canon_bytes text_write(struct job *job, ProtobufCMessage *root, canon_bytes packed)
{
    wire_walk(job, root, refuse_unknown_fields, NULL);
    canon_bytes text = convert(job, root->descriptor, packed, true);
    if (compare_bytes(wire_pack(job, unpack_text(job, root->descriptor, text)), packed) != 0)
        job_fail(job, CANON_UNSUPPORTED, 0,
                 "text would change a value, such as the bits of a NaN; write a binary file");
    return text;
}
