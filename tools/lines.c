#include "lines.h"

#include <errno.h>
#include <string.h>

static const char utf8_mark[] = "\xEF\xBB\xBF";

enum {
    UTF8_MARK_SIZE = sizeof utf8_mark - 1,
    UTF16_UNIT = 2
};

static void look_for_utf16(struct lines *lines)
{
    int first = getc_unlocked(lines->stream);
    if (first == 0xFF || first == 0xFE) {
        int second = getc_unlocked(lines->stream);
        if (second == (first ^ 1)) {
            lines->utf16.converter = iconv_open("UTF-8", first == 0xFF ? "UTF-16LE" : "UTF-16BE");
            lines->is_utf16 = lines->utf16.converter != (iconv_t)-1;
        }
        if (lines->is_utf16)
            return;
        (void)ungetc(second, lines->stream);
    }
    lines->byte_owed = first + 1;
}

/* A byte at a time, so that a line is answered before the next is written. What is no character reads as '?',
 * so that its line is refused and not the input. */
static int read_converted(struct conversion *utf16, FILE *stream)
{
    while (utf16->taken == utf16->out_size) {
        int byte = getc_unlocked(stream);
        if (byte != EOF)
            utf16->in[utf16->in_size++] = (char)byte;
        if (!utf16->in_size)
            return EOF;
        char *in = utf16->in, *out = utf16->out;
        size_t room = sizeof utf16->out;
        if (iconv(utf16->converter, &in, &utf16->in_size, &out, &room) == (size_t)-1 &&
            (errno != EINVAL || byte == EOF)) {
            size_t skipped = utf16->in_size < UTF16_UNIT ? utf16->in_size : UTF16_UNIT;
            in += skipped;
            utf16->in_size -= skipped;
            *out++ = '?';
        }
        memmove(utf16->in, in, utf16->in_size);
        utf16->out_size = (size_t)(out - utf16->out);
        utf16->taken = 0;
    }
    return (uint8_t)utf16->out[utf16->taken++];
}

static int read_byte(struct lines *lines)
{
    return lines->is_utf16 ? read_converted(&lines->utf16, lines->stream) : getc_unlocked(lines->stream);
}

static void append(struct lines *lines, int byte)
{
    if (lines->size < LONGEST_LINE)
        lines->text[lines->size] = (char)byte;
    lines->size++;
    if (lines->size == UTF8_MARK_SIZE && memcmp(lines->text, utf8_mark, UTF8_MARK_SIZE) == 0)
        lines->size = 0;
}

bool lines_next(struct lines *lines)
{
    lines->size = 0;
    if (lines->blanks_owed) {
        lines->blanks_owed--;
        return true;
    }
    if (lines->ends == ENDS_UNKNOWN)
        look_for_utf16(lines);
    int byte = lines->byte_owed ? lines->byte_owed - 1 : read_byte(lines);
    /* What a run of CRs means depends on what follows it: before an LF, or at the end, it is part of that one
     * ending. */
    size_t returns = 0;
    for (lines->byte_owed = 0; byte != EOF && byte != '\n'; byte = read_byte(lines)) {
        if (byte == '\r') {
            returns++;
        } else if (returns && lines->ends != ENDS_WITH_LF) {
            lines->ends = ENDS_WITH_CR;
            lines->blanks_owed = returns - 1;
            lines->byte_owed = byte + 1;
            return true;
        } else {
            for (; returns; returns--)
                append(lines, '\r');
            append(lines, byte);
        }
    }
    if (lines->ends == ENDS_UNKNOWN)
        lines->ends = ENDS_WITH_LF;
    return byte != EOF || (lines->size + returns != 0 && !ferror(lines->stream));
}
