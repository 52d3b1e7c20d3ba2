#include "lines.h"

#include <string.h>

static const char utf8_mark[] = "\xEF\xBB\xBF";

enum {
    UTF8_MARK_SIZE = sizeof utf8_mark - 1
};

/* The next code unit, or EOF. Half a unit at the end of the input reads as '?', and so is not lost. */
static int read_unit(struct lines *lines)
{
    int first = getc_unlocked(lines->stream);
    if (first == EOF || lines->encoding == ENCODING_UTF8)
        return first;
    if (lines->encoding == ENCODING_UNKNOWN && first != 0xFF && first != 0xFE) {
        lines->encoding = ENCODING_UTF8;
        return first;
    }
    int second = getc_unlocked(lines->stream);
    if (lines->encoding == ENCODING_UNKNOWN) {
        if (second != (first ^ 1)) {
            lines->encoding = ENCODING_UTF8;
            (void)ungetc(second, lines->stream);
            return first;
        }
        lines->encoding = first == 0xFF ? ENCODING_UTF16_LITTLE : ENCODING_UTF16_BIG;
    }
    if (second == EOF)
        return '?';
    return lines->encoding == ENCODING_UTF16_LITTLE ? second << 8 | first : first << 8 | second;
}

static void append(struct lines *lines, int byte)
{
    if (lines->size < LONGEST_LINE)
        lines->text[lines->size] = (char)byte;
    lines->size++;
    if (lines->size == UTF8_MARK_SIZE && memcmp(lines->text, utf8_mark, UTF8_MARK_SIZE) == 0)
        lines->size = 0;
}

/* As UTF-8. Surrogates are not paired: no name holds one, so they are only ever quoted in an error. */
static void append_unit(struct lines *lines, int unit)
{
    if (lines->encoding == ENCODING_UTF8 || unit < 0x80) {
        append(lines, unit);
        return;
    }
    if (unit < 0x800) {
        append(lines, 0xC0 | unit >> 6);
    } else {
        append(lines, 0xE0 | unit >> 12);
        append(lines, 0x80 | (unit >> 6 & 0x3F));
    }
    append(lines, 0x80 | (unit & 0x3F));
}

bool lines_next(struct lines *lines)
{
    lines->size = 0;
    int unit = read_unit(lines);
    for (; unit != EOF && unit != '\n'; unit = read_unit(lines))
        append_unit(lines, unit);
    bool found = unit != EOF || (lines->size && !ferror(lines->stream));
    while (lines->size && lines->size <= LONGEST_LINE && lines->text[lines->size - 1] == '\r')
        lines->size--;
    return found;
}
