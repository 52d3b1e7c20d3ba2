/* The text of device names, in TensorFlow's two dialects. Nothing here allocates. */
#ifndef CANON_LIB_SYNTAX_H
#define CANON_LIB_SYNTAX_H

#include <canon/device.h>

#include "base/compiler.h"

extern HIDDEN const canon_device_fields syntax_no_fields;

/* The error for text past CANON_DEVICE_MAX_TEXT, which a public call refuses before it reads a byte. */
canon_status syntax_too_long(canon_error *error);

/* The names in `out_fields` point into `text` or to static storage. */
canon_status syntax_parse(canon_dialect dialect, canon_bytes text, canon_device_fields *out_fields,
                          canon_error *error);

/* Reads the runtime dialect, or TYPE:INDEX. */
canon_status syntax_parse_local(canon_bytes text, canon_device_fields *out_fields, canon_error *error);

/* Whether some text could have given these fields. */
canon_status syntax_check_fields(const canon_device_fields *fields, canon_error *error);

/* Returns the size of the canonical name. Unless both are NULL, writes it with a NUL to `out_text`, and to
 * `out_fields` a copy of `fields` that points into it. */
size_t syntax_print(const canon_device_fields *fields, char *out_text, canon_device_fields *out_fields);

/* Adds to the message about malformed `text` what was probably meant, if that is plain. */
void syntax_suggest(canon_bytes text, canon_error *error);

enum {
    QUOTED_BYTES = 32
};

struct quoted {
    char text[QUOTED_BYTES * sizeof "xFF" + sizeof "\"...\""];
};

/* For messages: printable ASCII on one line, so that an invisible or look-alike character shows. */
struct quoted syntax_quote(canon_bytes bytes);

/* ASCII alone, whatever the locale. */
static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool is_same_letter(char a, char b)
{
    return a == b || (is_letter(a) && (a ^ b) == ('a' ^ 'A'));
}

/* Whether `bytes` are `word` in any case. */
static inline bool is_word_in_any_case(canon_bytes bytes, const char *word)
{
    size_t at = 0;
    while (at < bytes.size && word[at] && is_same_letter(bytes.data[at], word[at]))
        at++;
    return at == bytes.size && !word[at];
}

/* CPU, GPU, TPU, EPU or CUSTOM if `word` is one of them in any case; otherwise NULL. */
const char *syntax_short_type(canon_bytes word);

#endif
