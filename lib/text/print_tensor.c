#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "key/dtype.h"
#include "key/tensor.h"
#include "text/print.h"

enum {
    TF_ELEMENTS = 3,
    /* Past these the plain style drops the brackets and counts the repeats, so that its text follows the
     * stored bytes and not the declared shape. */
    PLAIN_MAX_REPEATS = 256,
    PLAIN_MAX_RANK = 16
};

static float widen(const struct dtype *type, uint32_t bits)
{
    uint32_t sign = type->width == 1 ? 0x80 : 0x8000;
    uint32_t magnitude = bits & (sign - 1);
    uint32_t exponent = magnitude >> type->bits;
    uint32_t fraction = magnitude - (exponent << type->bits);
    float number = 0;
    if (type->form == ELEMENT_IEEE_FLOAT && exponent == (sign - 1) >> type->bits) {
        number = fraction ? NAN : INFINITY;
    } else if ((type->form == ELEMENT_FN_FLOAT && magnitude == sign - 1) ||
               (type->form == ELEMENT_FNUZ_FLOAT && bits == sign)) {
        number = NAN;
    } else {
        /* A power of two, built from its bits because the library does not link libm. */
        uint64_t scale_bits = (uint64_t)(1023 + (exponent ? exponent : 1) - type->bias - type->bits) << 52;
        double scale = 0;
        memcpy(&scale, &scale_bits, sizeof scale);
        number = (float)(scale * (exponent ? fraction + (1U << type->bits) : fraction));
    }
    return bits & sign ? -number : number;
}

static void print_real(struct printer *printer, const char *data, size_t width)
{
    union {
        float single;
        double wide;
    } number = {.wide = 0};
    memcpy(&number, data, width);
    if (width == sizeof number.single)
        print_float(printer, number.single);
    else
        print_double(printer, number.wide);
}

void print_element(struct printer *printer, const canon_tensor *tensor, uint64_t index)
{
    const struct dtype *type = dtype_info(tensor->dtype);
    canon_bytes element = tensor_element(tensor, index);
    uint64_t bits = 0;
    if (type->width && type->width <= sizeof bits)
        memcpy(&bits, element.data, type->width);
    unsigned unused = 64U - type->bits;
    switch (type->form) {
    case ELEMENT_OPAQUE:
    case ELEMENT_STRING:
        print_utf8_escaped(printer, element);
        break;
    case ELEMENT_BOOL:
        print_text(printer, bits ? "1" : "0");
        break;
    case ELEMENT_SIGNED:
        print_format(printer, "%" PRId64, (int64_t)(bits << unused) >> unused);
        break;
    case ELEMENT_UNSIGNED:
        print_format(printer, "%" PRIu64, bits << unused >> unused);
        break;
    case ELEMENT_FLOAT:
        print_real(printer, element.data, type->width);
        break;
    case ELEMENT_COMPLEX:
        print_text(printer, "(");
        print_real(printer, element.data, type->width / 2);
        print_text(printer, ",");
        print_real(printer, element.data + type->width / 2, type->width / 2);
        print_text(printer, ")");
        break;
    default:
        print_float(printer, widen(type, (uint32_t)bits));
    }
}

/* How many bracketed levels begin at element `index`. No dimension is 0. */
static int64_t levels_beginning(canon_shape shape, uint64_t index)
{
    int64_t levels = 0;
    for (int64_t axis = shape.rank - 1; axis > 0 && index % (uint64_t)shape.dims[axis] == 0; axis--) {
        index /= (uint64_t)shape.dims[axis];
        levels++;
    }
    return levels;
}

static void print_times(struct printer *printer, const char *text, int64_t times)
{
    for (; times > 0; times--)
        print_text(printer, text);
}

/* The first `count` elements, in the brackets of `layout`. */
static void print_elements(struct printer *printer, const canon_tensor *tensor, canon_shape layout,
                           uint64_t count)
{
    if (count == 0)
        return;
    for (uint64_t i = 0; i < count && printer_wants_more(printer); i++) {
        int64_t levels = levels_beginning(layout, i);
        if (i)
            print_times(printer, levels ? "]" : " ", levels ? levels : 1);
        print_times(printer, "[", levels);
        print_element(printer, tensor, i);
    }
    if (layout.rank > 1 && levels_beginning(layout, count) == 0)
        print_text(printer, "...");
    print_times(printer, "]", layout.rank - 1);
}

static const canon_shape flat;

static void print_tf_values(struct printer *printer, const canon_tensor *tensor, canon_shape layout,
                            uint64_t count)
{
    enum element_form form = dtype_info(tensor->dtype)->form;
    uint64_t shown = count < TF_ELEMENTS ? count : TF_ELEMENTS;
    if (form == ELEMENT_OPAQUE || form == ELEMENT_COMPLEX || tensor->dtype == CANON_DTYPE_QINT32)
        for (uint64_t i = 0; i < shown; i++)
            print_text(printer, i ? " ?" : "?");
    else
        print_elements(printer, tensor, layout, shown);
    if (shown < count)
        print_text(printer, "...");
}

static void print_plain_values(struct printer *printer, const canon_tensor *tensor, canon_shape layout,
                               uint64_t count)
{
    uint64_t stored = tensor_stored_count(tensor) ? tensor_stored_count(tensor) : 1;
    uint64_t repeats = count > stored ? count - stored : 0;
    size_t last_size = tensor_element(tensor, stored).size;
    if (!canon_dtype_width(tensor->dtype) && (tensor->content.size || tensor->dtype != CANON_DTYPE_STRING)) {
        print_quoted(printer, tensor->content);
        print_elements(printer, tensor, flat, tensor->string_count);
    } else if (repeats == 0 || (repeats <= PLAIN_MAX_REPEATS && last_size <= PLAIN_MAX_REPEATS)) {
        print_elements(printer, tensor, layout.rank <= PLAIN_MAX_RANK ? layout : flat, count);
    } else {
        print_elements(printer, tensor, flat, stored);
        print_format(printer, " (%" PRIu64 " times)", repeats + 1);
    }
}

void print_tensor(struct printer *printer, const canon_tensor *tensor)
{
    print_text(printer, "Tensor<type: ");
    print_dtype(printer, tensor->dtype);
    print_text(printer, " shape: ");
    print_shape(printer, tensor->shape);
    print_text(printer, " values: ");
    canon_shape layout = tensor->shape;
    uint64_t count = tensor_element_count(layout);
    if (count == TENSOR_COUNT_UNKNOWN) {
        layout = flat;
        count = tensor_stored_count(tensor);
    }
    if (printer_is_tf(printer))
        print_tf_values(printer, tensor, layout, count);
    else
        print_plain_values(printer, tensor, layout, count);
    print_text(printer, ">");
}
