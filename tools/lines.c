#include "lines.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <canon/tf.h>

/* At the start of any line, since files get joined. */
static const char utf8_mark[] = "\xEF\xBB\xBF";

enum {
    UTF8_MARK_SIZE = sizeof utf8_mark - 1
};

static void fail(struct lines *lines, int code)
{
    (void)snprintf(lines->error.message, sizeof lines->error.message, "%s", strerror(code));
}

/* `whole` gets the bytes, and behind them the room to decode them in. */
static void decode_whole(struct lines *lines)
{
    size_t size = 0;
    for (size_t capacity = BUFSIZ; !feof(lines->stream); capacity *= 2) {
        char *grown = size <= CANON_TF_MAX_BYTES ? realloc(lines->whole, 3 * capacity) : NULL;
        if (!grown) {
            fail(lines, size <= CANON_TF_MAX_BYTES ? ENOMEM : EFBIG);
            return;
        }
        lines->whole = grown;
        size += fread(grown + size, 1, capacity - size, lines->stream);
        if (ferror(lines->stream))
            return;
    }
    (void)canon_tf_decode_text((canon_bytes){lines->whole, size}, lines->whole + size, &lines->decoded,
                               &lines->error);
}

/* UTF-8 never has the two bytes that make UTF-16's mark, and is answered line by line. */
static void start(struct lines *lines)
{
    int first = ungetc(getc_unlocked(lines->stream), lines->stream);
    if (first == 0xFF || first == 0xFE)
        decode_whole(lines);
}

static int read_byte(struct lines *lines)
{
    if (!lines->whole)
        return getc_unlocked(lines->stream);
    if (!lines->decoded.size)
        return EOF;
    lines->decoded.size--;
    return (uint8_t)*lines->decoded.data++;
}

static void append(struct lines *lines, int byte)
{
    if (lines->size < LONGEST_LINE)
        lines->text[lines->size] = (char)byte;
    lines->size++;
    if (lines->size == UTF8_MARK_SIZE && memcmp(lines->text, utf8_mark, UTF8_MARK_SIZE) == 0)
        lines->size = 0;
}

static bool read_line(struct lines *lines)
{
    lines->size = 0;
    if (lines->blanks_owed) {
        lines->blanks_owed--;
        return true;
    }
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
    return byte != EOF || lines->size + returns != 0;
}

bool lines_next(struct lines *lines)
{
    if (lines->ends == ENDS_UNKNOWN)
        start(lines);
    bool has_line = !*lines->error.message && read_line(lines);
    if (ferror(lines->stream))
        fail(lines, errno);
    if (!has_line || *lines->error.message) {
        free(lines->whole);
        lines->whole = NULL;
        return false;
    }
    while (lines->size && lines->size <= LONGEST_LINE && isblank((uint8_t)lines->text[lines->size - 1]))
        lines->size--;
    return true;
}
