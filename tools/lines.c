#include "lines.h"

#include <errno.h>
#include <iconv.h>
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

static void append(struct lines *lines, int unit)
{
    if (lines->size < LONGEST_LINE && lines->encoding == ENCODING_UTF8) {
        lines->text[lines->size] = (char)unit;
    } else if (lines->size < LONGEST_LINE) {
        lines->utf16[2 * lines->size] = (char)unit;
        lines->utf16[2 * lines->size + 1] = (char)(unit >> 8);
    }
    lines->size++;
    bool is_mark = lines->encoding == ENCODING_UTF8
                       ? lines->size == UTF8_MARK_SIZE && memcmp(lines->text, utf8_mark, UTF8_MARK_SIZE) == 0
                       : lines->size == 1 && unit == 0xFEFF;
    if (is_mark)
        lines->size = 0;
}

/* Leaves `size` in code units. What a run of CRs means depends on what follows it: before an LF, or at the
 * end, it is part of that one ending. */
static bool read_line(struct lines *lines)
{
    int unit = lines->unit_owed ? lines->unit_owed - 1 : read_unit(lines);
    size_t returns = 0;
    for (lines->unit_owed = 0; unit != EOF && unit != '\n'; unit = read_unit(lines)) {
        if (unit == '\r') {
            returns++;
        } else if (returns && lines->ends != ENDS_WITH_LF) {
            lines->ends = ENDS_WITH_CR;
            lines->blanks_owed = returns - 1;
            lines->unit_owed = unit + 1;
            return true;
        } else {
            for (; returns; returns--)
                append(lines, '\r');
            append(lines, unit);
        }
    }
    if (lines->ends == ENDS_UNKNOWN)
        lines->ends = ENDS_WITH_LF;
    return unit != EOF || (lines->size + returns != 0 && !ferror(lines->stream));
}

/* A '?' stands for all from the first thing that is no character, so that the line is refused and not the
 * input. */
static void convert_from_utf16(struct lines *lines)
{
    static iconv_t converter;
    if (!converter)
        converter = iconv_open("UTF-8", "UTF-16LE");
    char *in = lines->utf16, *out = lines->text;
    size_t left = 2 * (lines->size < LONGEST_LINE ? lines->size : LONGEST_LINE), room = LONGEST_LINE;
    if (converter != (iconv_t)-1)
        (void)iconv(converter, &in, &left, &out, &room);
    bool is_too_long = lines->size > LONGEST_LINE || (left && (errno == E2BIG || !room));
    if (left && !is_too_long)
        *out++ = '?';
    lines->size = is_too_long ? LONGEST_LINE + 1 : (size_t)(out - lines->text);
}

bool lines_next(struct lines *lines)
{
    lines->size = 0;
    if (lines->blanks_owed) {
        lines->blanks_owed--;
        return true;
    }
    if (!read_line(lines))
        return false;
    if (lines->encoding != ENCODING_UTF8)
        convert_from_utf16(lines);
    return true;
}
