/* Reads lines as any editor or shell saves them. A line ends in LF or CRLF, or with the input; in CR too, if
 * the first line does. It may begin with a byte-order mark, which is dropped; the first one tells UTF-16 from
 * UTF-8. */
#ifndef CANON_TOOLS_LINES_H
#define CANON_TOOLS_LINES_H

#include <stdio.h>

#include <canon/base.h>

enum {
    LONGEST_LINE = 1 << 20
};

enum encoding {
    ENCODING_UNKNOWN,
    ENCODING_UTF8,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG
};

enum line_ends {
    ENDS_UNKNOWN,
    ENDS_WITH_LF,
    ENDS_WITH_CR
};

/* Zero it and set `stream`. */
struct lines {
    FILE *stream;
    size_t size; /* of the last line; if above LONGEST_LINE, `text` has only its start */
    char text[LONGEST_LINE];

    /* The rest is the reader's own. */
    enum encoding encoding;
    enum line_ends ends;
    size_t blanks_owed;           /* empty lines that have been read past */
    int unit_owed;                /* the code unit after them, plus 1; or 0 */
    char utf16[2 * LONGEST_LINE]; /* the line before it is converted, little-endian */
};

/* Reads the next line, without its ending. False at the end of the input, or if ferror(stream). */
bool lines_next(struct lines *lines);

#endif
