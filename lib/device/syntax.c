/* A name is a sequence of pieces. The dialects read them alike, but for what `python` decides below:
 *
 *   job:NAME   replica:NUMBER   task:NUMBER   device:NAME[:NUMBER]   SHORT_TYPE:NUMBER
 *
 * A later piece overwrites an earlier one, and `*` for a name or a number unsets the field. */
#include "device/syntax.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/status.h"

#define LITERAL(text) ((canon_bytes){(text), sizeof(text) - 1})

struct reader {
    canon_bytes text;
    size_t at;
    bool python;
    bool has_device;
    const char *last; /* what was read last, for messages */
    canon_device_fields fields;
    canon_error *error;
};

const canon_device_fields syntax_no_fields = {
    .replica = CANON_DEVICE_UNSET, .task = CANON_DEVICE_UNSET, .index = CANON_DEVICE_UNSET};

struct quoted syntax_quote(canon_bytes bytes)
{
    struct quoted quoted = {"\""};
    size_t end = 1;
    for (size_t i = 0; i < bytes.size && i < QUOTED_BYTES; i++) {
        unsigned char c = (unsigned char)bytes.data[i];
        if (c >= ' ' && c <= '~' && c != '"')
            quoted.text[end++] = (char)c;
        else
            end += (size_t)snprintf(quoted.text + end, sizeof quoted.text - end, "\\x%02X", c);
    }
    (void)snprintf(quoted.text + end, sizeof quoted.text - end, "%s\"",
                   bytes.size > QUOTED_BYTES ? "..." : "");
    return quoted;
}

static size_t name_length(canon_bytes text, size_t start)
{
    size_t end = start;
    while (end < text.size && (is_letter(text.data[end]) ||
                               (end > start && (is_digit(text.data[end]) || text.data[end] == '_'))))
        end++;
    return end - start;
}

static bool accept(struct reader *reader, char c)
{
    bool found = reader->at < reader->text.size && reader->text.data[reader->at] == c;
    reader->at += found;
    return found;
}

static bool at_piece_end(const struct reader *reader)
{
    return reader->at == reader->text.size || reader->text.data[reader->at] == '/';
}

/* Quotes what is left of the present piece. */
static struct quoted quote_rest(const struct reader *reader)
{
    if (reader->at == reader->text.size)
        return (struct quoted){"the end"};
    canon_bytes rest = {reader->text.data + reader->at, 1};
    while (*rest.data != '/' && reader->at + rest.size < reader->text.size && rest.data[rest.size] != '/')
        rest.size++;
    return syntax_quote(rest);
}

static canon_status expected(const struct reader *reader, const char *wanted, const char *what)
{
    return FAIL(reader->error, CANON_MALFORMED, reader->at, "expected %s%s, found %s", wanted, what,
                quote_rest(reader).text);
}

static canon_status name_too_long(canon_error *error, size_t offset, const char *what)
{
    return FAIL(error, CANON_LIMIT, offset, "the %s is longer than %d bytes", what, CANON_DEVICE_MAX_NAME);
}

static canon_status read_name(struct reader *reader, const char *what, canon_bytes *out_name)
{
    reader->last = what;
    *out_name = (canon_bytes){reader->text.data + reader->at, name_length(reader->text, reader->at)};
    if (out_name->size > CANON_DEVICE_MAX_NAME)
        return name_too_long(reader->error, reader->at, what);
    reader->at += out_name->size;
    if (!out_name->size && !accept(reader, '*'))
        return expected(reader, "a letter to start the ", what);
    if (out_name->size && !at_piece_end(reader) && reader->text.data[reader->at] != ':')
        return FAIL(reader->error, CANON_MALFORMED, reader->at,
                    "unexpected %s in the %s, which holds only letters, digits and \"_\"",
                    syntax_quote((canon_bytes){reader->text.data + reader->at, 1}).text, what);
    return CANON_OK;
}

static canon_status read_decimal(struct reader *reader, const char *what, int32_t *out_number)
{
    reader->last = what;
    *out_number = CANON_DEVICE_UNSET;
    if (accept(reader, '*'))
        return CANON_OK;
    size_t start = reader->at;
    int64_t number = 0;
    for (; reader->at < reader->text.size && is_digit(reader->text.data[reader->at]); reader->at++)
        if (number <= INT32_MAX)
            number = number * 10 + (reader->text.data[reader->at] - '0');
    if (reader->at == start)
        return expected(reader, "digits or \"*\" for the ", what);
    if (number > INT32_MAX)
        return FAIL(reader->error, CANON_MALFORMED, start, "the %s %s is above the largest, %d", what,
                    syntax_quote((canon_bytes){reader->text.data + start, reader->at - start}).text,
                    INT32_MAX);
    *out_number = (int32_t)number;
    return CANON_OK;
}

const char *syntax_short_type(canon_bytes word)
{
    static const char *const types[] = {"CPU", "GPU", "TPU", "EPU", "CUSTOM"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (is_word_in_any_case(word, types[i]))
            return types[i];
    return NULL;
}

static bool is_lower_cpu_or_gpu(canon_bytes word)
{
    return bytes_equal(word, LITERAL("cpu")) || bytes_equal(word, LITERAL("gpu"));
}

static bool is_short_type(const struct reader *reader, canon_bytes word)
{
    if (reader->python)
        return syntax_short_type(word) != NULL;
    return is_lower_cpu_or_gpu(word) || bytes_equal(word, LITERAL("CPU")) ||
           bytes_equal(word, LITERAL("GPU"));
}

static canon_status read_optional_index(struct reader *reader)
{
    reader->last = "device type";
    reader->fields.index = CANON_DEVICE_UNSET;
    return accept(reader, ':') ? read_decimal(reader, "device index", &reader->fields.index) : CANON_OK;
}

static canon_status read_device(struct reader *reader)
{
    canon_bytes *type = &reader->fields.type;
    canon_status status = read_name(reader, "device type", type);
    if (reader->python && is_lower_cpu_or_gpu(*type))
        *type = canon_text(syntax_short_type(*type));
    return status == CANON_OK ? read_optional_index(reader) : status;
}

static canon_status read_short_device(struct reader *reader, canon_bytes word)
{
    reader->fields.type = canon_text(syntax_short_type(word));
    if (!reader->python && at_piece_end(reader))
        return expected(reader, "\":\" and an index after the ", "device type");
    return read_optional_index(reader);
}

static canon_status read_piece(struct reader *reader)
{
    size_t start = reader->at;
    canon_bytes word = {reader->text.data + start, name_length(reader->text, start)};
    if (!word.size)
        return expected(reader, "job, replica, task or device", "");
    reader->at += word.size;

    bool job = bytes_equal(word, LITERAL("job")), replica = bytes_equal(word, LITERAL("replica")),
         task = bytes_equal(word, LITERAL("task")), device = bytes_equal(word, LITERAL("device"));
    bool keyword = job || replica || task || device;
    if (!keyword && !is_short_type(reader, word))
        return FAIL(reader->error, CANON_MALFORMED, start, "unknown field %s", syntax_quote(word).text);
    if (keyword && !accept(reader, ':'))
        return expected(reader, "\":\" after ", syntax_quote(word).text);
    if (job)
        return read_name(reader, "job name", &reader->fields.job);
    if (replica)
        return read_decimal(reader, "replica", &reader->fields.replica);
    if (task)
        return read_decimal(reader, "task", &reader->fields.task);

    if (reader->python && reader->has_device)
        return FAIL(reader->error, CANON_MALFORMED, start, "a second device, where a name holds only one");
    reader->has_device = true;
    return device ? read_device(reader) : read_short_device(reader, word);
}

static canon_status unexpected_rest(const struct reader *reader)
{
    return FAIL(reader->error, CANON_MALFORMED, reader->at, "unexpected %s after the %s",
                quote_rest(reader).text, reader->last);
}

static canon_status read_pieces(struct reader *reader)
{
    if (bytes_equal(reader->text, LITERAL("/")))
        return CANON_OK;
    while (reader->at < reader->text.size) {
        if (!accept(reader, '/') && !reader->python)
            return expected(reader, "\"/\" to start the name", "");
        if (reader->python && at_piece_end(reader))
            continue;
        canon_status status = read_piece(reader);
        if (status != CANON_OK)
            return status;
        if (!at_piece_end(reader))
            return unexpected_rest(reader);
    }
    return CANON_OK;
}

static canon_status read_local(struct reader *reader)
{
    canon_status status = read_name(reader, "device type", &reader->fields.type);
    if (status != CANON_OK)
        return status;
    if (!accept(reader, ':'))
        return expected(reader, "\":\" and an index after the ", "device type");
    if (reader->at == reader->text.size || !is_digit(reader->text.data[reader->at]))
        return expected(reader, "digits for the ", "device index");
    status = read_decimal(reader, "device index", &reader->fields.index);
    return status == CANON_OK && reader->at < reader->text.size ? unexpected_rest(reader) : status;
}

static canon_status read_all(struct reader reader, canon_status (*read)(struct reader *),
                             canon_device_fields *out_fields)
{
    reader.fields = syntax_no_fields;
    canon_status status = read(&reader);
    *out_fields = reader.fields;
    return status;
}

canon_status syntax_too_long(canon_error *error)
{
    return FAIL(error, CANON_LIMIT, CANON_DEVICE_MAX_TEXT, "the device name is longer than %d bytes",
                CANON_DEVICE_MAX_TEXT);
}

canon_status syntax_parse(canon_dialect dialect, canon_bytes text, canon_device_fields *out_fields,
                          canon_error *error)
{
    struct reader reader = {.text = text, .python = dialect == CANON_DIALECT_PYTHON, .error = error};
    return read_all(reader, read_pieces, out_fields);
}

canon_status syntax_parse_local(canon_bytes text, canon_device_fields *out_fields, canon_error *error)
{
    struct reader reader = {.text = text, .error = error};
    return read_all(reader, text.size && is_letter(text.data[0]) ? read_local : read_pieces, out_fields);
}

static canon_status check_name(canon_bytes name, const char *what, canon_error *error)
{
    if (name.size > CANON_DEVICE_MAX_NAME)
        return name_too_long(error, 0, what);
    size_t valid = name_length(name, 0);
    if (valid == name.size)
        return CANON_OK;
    return FAIL(error, CANON_MALFORMED, valid,
                "the %s %s is not a letter followed by letters, digits and \"_\"", what,
                syntax_quote(name).text);
}

canon_status syntax_check_fields(const canon_device_fields *fields, canon_error *error)
{
    static const char *const names[] = {"replica", "task", "device index"};
    const int32_t numbers[] = {fields->replica, fields->task, fields->index};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i] < CANON_DEVICE_UNSET)
            return FAIL(error, CANON_MALFORMED, 0, "the %s %d is negative", names[i], numbers[i]);
    canon_status status = check_name(fields->job, "job name", error);
    return status == CANON_OK ? check_name(fields->type, "device type", error) : status;
}

struct writer {
    char *text; /* NULL to measure */
    size_t size;
};

/* Returns the copy. */
static canon_bytes write_bytes(struct writer *writer, canon_bytes bytes)
{
    char *copy = writer->text ? memcpy(writer->text + writer->size, bytes.data, bytes.size) : NULL;
    writer->size += bytes.size;
    return (canon_bytes){copy, bytes.size};
}

static canon_bytes write_name(struct writer *writer, canon_bytes label, canon_bytes name)
{
    if (!name.size)
        return LITERAL("");
    write_bytes(writer, label);
    return write_bytes(writer, name);
}

static void write_decimal(struct writer *writer, canon_bytes label, int32_t number)
{
    char digits[sizeof "2147483647"];
    if (number != CANON_DEVICE_UNSET)
        write_name(writer, label,
                   (canon_bytes){digits, (size_t)snprintf(digits, sizeof digits, "%d", number)});
}

size_t syntax_print(const canon_device_fields *fields, char *out_text, canon_device_fields *out_fields)
{
    struct writer writer = {out_text, 0};
    canon_device_fields copy = *fields;
    copy.job = write_name(&writer, LITERAL("/job:"), fields->job);
    write_decimal(&writer, LITERAL("/replica:"), fields->replica);
    write_decimal(&writer, LITERAL("/task:"), fields->task);
    copy.type = write_name(&writer, LITERAL("/device:"), fields->type);
    if (fields->type.size && fields->index == CANON_DEVICE_UNSET)
        write_bytes(&writer, LITERAL(":*"));
    else if (fields->type.size)
        write_decimal(&writer, LITERAL(":"), fields->index);
    if (out_text) {
        out_text[writer.size] = '\0';
        *out_fields = copy;
    }
    return writer.size;
}
