/* What is known of TensorFlow's element types. */
#ifndef CANON_LIB_KEY_DTYPE_H
#define CANON_LIB_KEY_DTYPE_H

#include <canon/value.h>

enum element_form {
    ELEMENT_OPAQUE,
    ELEMENT_STRING,
    ELEMENT_BOOL,
    ELEMENT_SIGNED,
    ELEMENT_UNSIGNED,
    ELEMENT_FLOAT,
    ELEMENT_COMPLEX,
    /* Floats of one or two bytes. */
    ELEMENT_IEEE_FLOAT, /* the highest exponent is for infinities and NaNs */
    ELEMENT_FN_FLOAT,   /* finite; all ones is NaN */
    ELEMENT_FNUZ_FLOAT  /* finite; what would be -0 is NaN */
};

struct dtype {
    const char *name; /* NULL for a reference, a host's type or an unknown number */
    enum element_form form;
    uint8_t width;
    uint8_t bits; /* of an integer, or of a small float's fraction */
    uint8_t bias; /* of a small float's exponent */
};

const struct dtype *dtype_info(canon_dtype dtype);

#endif
