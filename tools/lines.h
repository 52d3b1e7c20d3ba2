/* Reads lines as any editor or shell saves them. A line ends in LF or CRLF, or with the input; in CR too, if
 * the first line does. It may begin with a byte-order mark, which is dropped; the first one tells UTF-16 from
 * UTF-8. */
#ifndef CANON_TOOLS_LINES_H
#define CANON_TOOLS_LINES_H

#include <iconv.h>
#include <stdio.h>

#include <canon/base.h>

enum {
    LONGEST_LINE = 1 << 20
};

struct conversion {
    iconv_t converter;
    char in[4], out[8]; /* a character that has come in part, and those that have not been taken */
    size_t in_size, out_size, taken;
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
    bool is_utf16;
    struct conversion utf16;
    enum line_ends ends;
    size_t blanks_owed; /* empty lines that have been read past */
    int byte_owed;      /* the byte after them, plus 1; or 0 */
};

/* Reads the next line, without its ending. False at the end of the input, or if ferror(stream). */
bool lines_next(struct lines *lines);

#endif
