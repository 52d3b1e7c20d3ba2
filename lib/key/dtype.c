#include "key/dtype.h"

#include "base/compiler.h"

/* By TensorFlow's DataType number. */
static const struct dtype known_dtypes[] = {
    {"INVALID", ELEMENT_OPAQUE, 0, 0, 0},
    {"float", ELEMENT_FLOAT, 4, 0, 0},
    {"double", ELEMENT_FLOAT, 8, 0, 0},
    {"int32", ELEMENT_SIGNED, 4, 32, 0},
    {"uint8", ELEMENT_UNSIGNED, 1, 8, 0},
    {"int16", ELEMENT_SIGNED, 2, 16, 0},
    {"int8", ELEMENT_SIGNED, 1, 8, 0},
    {"string", ELEMENT_STRING, 0, 0, 0},
    {"complex64", ELEMENT_COMPLEX, 8, 0, 0},
    {"int64", ELEMENT_SIGNED, 8, 64, 0},
    {"bool", ELEMENT_BOOL, 1, 0, 0},
    {"qint8", ELEMENT_SIGNED, 1, 8, 0},
    {"quint8", ELEMENT_UNSIGNED, 1, 8, 0},
    {"qint32", ELEMENT_SIGNED, 4, 32, 0},
    {"bfloat16", ELEMENT_IEEE_FLOAT, 2, 7, 127},
    {"qint16", ELEMENT_SIGNED, 2, 16, 0},
    {"quint16", ELEMENT_UNSIGNED, 2, 16, 0},
    {"uint16", ELEMENT_UNSIGNED, 2, 16, 0},
    {"complex128", ELEMENT_COMPLEX, 16, 0, 0},
    {"half", ELEMENT_IEEE_FLOAT, 2, 10, 15},
    {"resource", ELEMENT_OPAQUE, 0, 0, 0},
    {"variant", ELEMENT_OPAQUE, 0, 0, 0},
    {"uint32", ELEMENT_UNSIGNED, 4, 32, 0},
    {"uint64", ELEMENT_UNSIGNED, 8, 64, 0},
    {"float8_e5m2", ELEMENT_IEEE_FLOAT, 1, 2, 15},
    {"float8_e4m3fn", ELEMENT_FN_FLOAT, 1, 3, 7},
    {"float8_e4m3fnuz", ELEMENT_FNUZ_FLOAT, 1, 3, 8},
    {"float8_e4m3b11fnuz", ELEMENT_FNUZ_FLOAT, 1, 3, 11},
    {"float8_e5m2fnuz", ELEMENT_FNUZ_FLOAT, 1, 2, 16},
    {"int4", ELEMENT_SIGNED, 1, 4, 0},
    {"uint4", ELEMENT_UNSIGNED, 1, 4, 0},
};

const struct dtype *dtype_info(canon_dtype dtype)
{
    static const struct dtype unknown = {.form = ELEMENT_OPAQUE};
    return (uint32_t)dtype < COUNT_OF(known_dtypes) ? &known_dtypes[dtype] : &unknown;
}

size_t canon_dtype_width(canon_dtype dtype)
{
    return dtype_info(dtype)->width;
}
