/* Quick printing into a buffer on the stack, for the baselines. What does not fit is dropped. */
#ifndef CANON_BENCH_TEXT_H
#define CANON_BENCH_TEXT_H

#include <string.h>

#include "subject.h"

struct text {
    char *at, *end;
};

static INLINE void put(struct text *text, canon_bytes bytes)
{
    if (bytes.size && bytes.size <= (size_t)(text->end - text->at))
        text->at = (char *)memcpy(text->at, bytes.data, bytes.size) + bytes.size;
}

#define PUT(text, literal) put(text, (canon_bytes){literal, sizeof(literal) - 1})

static inline void put_integer(struct text *text, int64_t number)
{
    char digits[24], *first = digits + sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--first = '-';
    put(text, (canon_bytes){first, (size_t)(digits + sizeof digits - first)});
}

#endif
