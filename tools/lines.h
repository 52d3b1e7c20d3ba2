/* Reads lines as any editor or shell saves them: in UTF-8, or in UTF-16 with a byte-order mark. A line ends
 * in LF or CRLF, or with the input; in CR too, if the first line does. Blanks at its end are dropped. */
#ifndef CANON_TOOLS_LINES_H
#define CANON_TOOLS_LINES_H

#include <stdio.h>

#include <canon/base.h>

enum {
    LONGEST_LINE = 1 << 20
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
    canon_error error; /* has a message if the input could not be read or decoded */

    /* The rest is the reader's own. */
    char *whole;         /* UTF-16 is read at once, and decoded into this */
    canon_bytes decoded; /* what is left of it */
    enum line_ends ends;
    size_t blanks_owed; /* empty lines that have been read past */
    int byte_owed;      /* the byte after them, plus 1; or 0 */
};

/* Reads the next line, without its ending. False at the end of the input, or with an `error`. */
bool lines_next(struct lines *lines);

#endif
