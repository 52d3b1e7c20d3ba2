/* The one printer of keys. print_word.c has the numbers, strings, types and shapes, print_tensor.c the
 * constants, print_value.c the containers, and print_key.c the whole. It is given only decoded keys. */
#ifndef CANON_LIB_TEXT_PRINT_H
#define CANON_LIB_TEXT_PRINT_H

#include <canon/key.h>

#include "base/buffer.h"

struct printer {
    struct buffer text;
    struct buffer pieces; /* a stack of struct piece */
    size_t max_value_bytes;
    size_t enough; /* text past this size will be cut, and need not be made */
    uint64_t (*fingerprint64)(const char *data, size_t size); /* NULL for the plain style */
};

/* Text that is printed first and put in order later. */
struct piece {
    size_t start, end;
    /* For the key's own entries, in the tf style. */
    size_t label_size;
    int64_t index;         /* -1 if the label has none */
    canon_bytes unescaped; /* or no bytes, if the value is as printed */
};

/* TensorFlow writes a value in a way that depends on where it sits. */
enum position {
    POSITION_TOP,    /* an attr of the key */
    POSITION_INNER,  /* an attr of a function that is top or inner */
    POSITION_LISTED, /* in or below a list */
    POSITION_ARGUMENT
};

static inline bool printer_is_tf(const struct printer *printer)
{
    return printer->fingerprint64 != NULL;
}

static inline bool printer_wants_more(const struct printer *printer)
{
    return printer->text.size <= printer->enough && !printer->text.failed;
}

void print_text(struct printer *printer, const char *text);
void print_raw(struct printer *printer, canon_bytes bytes);
void print_format(struct printer *printer, const char *format, ...) PRINTF_LIKE(2, 3); /* a short word */
void print_float(struct printer *printer, float number);
void print_double(struct printer *printer, double number);
void print_escaped(struct printer *printer, canon_bytes bytes);
void print_utf8_escaped(struct printer *printer, canon_bytes bytes); /* leaves bytes from 0x80 up */
void print_quoted(struct printer *printer, canon_bytes bytes);
void print_dtype(struct printer *printer, canon_dtype dtype);
void print_dtype_enum(struct printer *printer, canon_dtype dtype);
void print_shape(struct printer *printer, canon_shape shape);

void print_element(struct printer *printer, const canon_tensor *tensor, uint64_t index);
void print_tensor(struct printer *printer, const canon_tensor *tensor);

void print_value(struct printer *printer, const canon_value *value, enum position position);

/* Pieces are pushed as each is printed, ending where the text then ends. */
size_t pieces_count(const struct printer *printer);
void pieces_push(struct printer *printer, struct piece piece);

/* Sorts and pops the pieces from `first` on, which end the text, and joins them with `separator`. */
typedef int piece_compare(const char *text, const struct piece *a, const struct piece *b);
int pieces_compare_whole(const char *text, const struct piece *a, const struct piece *b);
void pieces_join_sorted(struct printer *printer, size_t first, piece_compare *compare, const char *separator);

#endif
