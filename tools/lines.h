/* Reads lines as any editor or shell saves them. A line ends in LF or CRLF, or with the input. It may
 * begin with a byte-order mark, which is dropped; the first one tells UTF-16 from UTF-8. */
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

/* Zero it and set `stream`. */
struct lines {
    FILE *stream;
    enum encoding encoding;
    size_t size; /* of the last line; if above LONGEST_LINE, `text` has only its start */
    char text[LONGEST_LINE];
};

/* Reads the next line, without its ending. False at the end of the input, or if ferror(stream). */
bool lines_next(struct lines *lines);

#endif
