#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "key/dtype.h"
#include "key/excerpt.h"
#include "text/print.h"

enum {
    REFERENCE_OFFSET = 100, /* from a DataType to a reference to it */
    LONG_QUOTED = 80,       /* TensorFlow shortens escaped text of this length, */
    QUOTED_END = 10         /* to this much of each end */
};

void print_text(struct printer *printer, const char *text)
{
    buffer_put(&printer->text, text, strlen(text));
}

void print_raw(struct printer *printer, canon_bytes bytes)
{
    buffer_put(&printer->text, bytes.data, bytes.size);
}

void print_format(struct printer *printer, const char *format, ...)
{
    char word[64];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);
    print_text(printer, word);
}

/* With a point, whatever the host's locale has put in its place. */
static void print_decimal(struct printer *printer, const char *word)
{
    size_t whole = strspn(word, "+-0123456789aefin");
    print_raw(printer, (canon_bytes){word, whole});
    if (word[whole]) {
        print_text(printer, ".");
        print_text(printer, word + whole + strcspn(word + whole, "0123456789"));
    }
}

void print_float(struct printer *printer, float number)
{
    char word[48];
    (void)snprintf(word, sizeof word, "%.6g", (double)number);
    if (strtof(word, NULL) != number)
        (void)snprintf(word, sizeof word, "%.9g", (double)number);
    /* Not every CPU keeps the sign of a NaN that it widens. */
    print_decimal(printer, !isnan(number) ? word : signbit(number) ? "-nan" : "nan");
}

void print_double(struct printer *printer, double number)
{
    char word[48];
    (void)snprintf(word, sizeof word, "%.15g", number);
    if (strtod(word, NULL) != number)
        (void)snprintf(word, sizeof word, "%.17g", number);
    print_decimal(printer, word);
}

static void print_escaped_up_to(struct printer *printer, canon_bytes bytes, uint8_t last_escaped)
{
    for (size_t i = 0; i < bytes.size && printer_wants_more(printer); i++) {
        char escaped[4] = {bytes.data[i]};
        uint8_t byte = (uint8_t)bytes.data[i];
        size_t size = byte <= last_escaped ? escape_byte(byte, escaped) : 1;
        buffer_put(&printer->text, escaped, size);
    }
}

void print_escaped(struct printer *printer, canon_bytes bytes)
{
    print_escaped_up_to(printer, bytes, 0xff);
}

void print_utf8_escaped(struct printer *printer, canon_bytes bytes)
{
    print_escaped_up_to(printer, bytes, 0x7f);
}

void print_quoted(struct printer *printer, canon_bytes bytes)
{
    struct buffer *text = &printer->text;
    print_text(printer, "\"");
    size_t start = text->size;
    print_escaped(printer, bytes);
    if (printer_is_tf(printer) && text->size - start >= LONG_QUOTED) {
        memset(text->data + start + QUOTED_END, '.', 3);
        buffer_erase(text, start + QUOTED_END + 3, text->size - QUOTED_END);
    }
    print_text(printer, "\"");
}

static canon_dtype dereference(canon_dtype dtype)
{
    return dtype > REFERENCE_OFFSET ? dtype - REFERENCE_OFFSET : dtype;
}

void print_dtype(struct printer *printer, canon_dtype dtype)
{
    if (dtype >= CANON_DTYPE_HOST && !printer_is_tf(printer)) {
        print_format(printer, "host%" PRId32, dtype - CANON_DTYPE_HOST);
        return;
    }
    const char *name = dtype_info(dereference(dtype))->name;
    if (name)
        print_text(printer, name);
    else
        print_format(printer, "unknown dtype enum (%" PRId32 ")", dereference(dtype));
    if (dereference(dtype) != dtype)
        print_text(printer, "_ref");
}

void print_dtype_enum(struct printer *printer, canon_dtype dtype)
{
    const char *name = dtype_info(dereference(dtype))->name;
    if (!name) {
        if (!printer_is_tf(printer))
            print_dtype(printer, dtype);
        return;
    }
    print_text(printer, "DT_");
    for (; *name; name++)
        print_format(printer, "%c", *name >= 'a' ? *name - 'a' + 'A' : *name);
    if (dereference(dtype) != dtype)
        print_text(printer, "_REF");
}

void print_shape(struct printer *printer, canon_shape shape)
{
    if (shape.rank < 0) {
        print_text(printer, "<unknown>");
        return;
    }
    print_text(printer, "[");
    for (int64_t i = 0; i < shape.rank && printer_wants_more(printer); i++) {
        print_text(printer, i ? "," : "");
        if (shape.dims[i] == -1)
            print_text(printer, "?");
        else
            print_format(printer, "%" PRId64, shape.dims[i]);
    }
    print_text(printer, "]");
}
