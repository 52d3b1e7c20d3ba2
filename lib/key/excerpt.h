/* Any bytes, made fit for a line of text. */
#ifndef CANON_LIB_KEY_EXCERPT_H
#define CANON_LIB_KEY_EXCERPT_H

#include <canon/base.h>

/* Writes `byte` as a C string would hold it, in up to four characters, and returns how many. */
size_t escape_byte(uint8_t byte, char *out);

struct excerpt {
    char text[100];
};

/* For messages: the start of `name`, with its control characters escaped. */
struct excerpt name_excerpt(canon_bytes name);

#endif
