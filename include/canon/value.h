/* Typed values: the attrs of a key. They are plain structs that own nothing, so a request can be written
 * on the stack. Kind and bits are identity: 1, 1.0, true and "1" are four values, and a NaN equals the same
 * bits. attr.h has their constructors. */
#ifndef CANON_VALUE_H
#define CANON_VALUE_H

#include <canon/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An element type. Numbers below CANON_DTYPE_HOST are TensorFlow's DataType; the rest are the host's own. */
typedef int32_t canon_dtype;

enum {
    CANON_DTYPE_FLOAT = 1,
    CANON_DTYPE_DOUBLE = 2,
    CANON_DTYPE_INT32 = 3,
    CANON_DTYPE_UINT8 = 4,
    CANON_DTYPE_INT16 = 5,
    CANON_DTYPE_INT8 = 6,
    CANON_DTYPE_STRING = 7,
    CANON_DTYPE_COMPLEX64 = 8,
    CANON_DTYPE_INT64 = 9,
    CANON_DTYPE_BOOL = 10,
    CANON_DTYPE_QINT8 = 11,
    CANON_DTYPE_QUINT8 = 12,
    CANON_DTYPE_QINT32 = 13,
    CANON_DTYPE_BFLOAT16 = 14,
    CANON_DTYPE_QINT16 = 15,
    CANON_DTYPE_QUINT16 = 16,
    CANON_DTYPE_UINT16 = 17,
    CANON_DTYPE_COMPLEX128 = 18,
    CANON_DTYPE_HALF = 19,
    CANON_DTYPE_RESOURCE = 20,
    CANON_DTYPE_VARIANT = 21,
    CANON_DTYPE_UINT32 = 22,
    CANON_DTYPE_UINT64 = 23,
    CANON_DTYPE_FLOAT8_E5M2 = 24,
    CANON_DTYPE_FLOAT8_E4M3FN = 25,
    CANON_DTYPE_FLOAT8_E4M3FNUZ = 26,
    CANON_DTYPE_FLOAT8_E4M3B11FNUZ = 27,
    CANON_DTYPE_FLOAT8_E5M2FNUZ = 28,
    CANON_DTYPE_INT4 = 29, /* in a tensor, this and the next take a byte for each element */
    CANON_DTYPE_UINT4 = 30,
    CANON_DTYPE_HOST = 65536
};

#define CANON_UNKNOWN_RANK (-1)

/* A dimension of -1 is unknown. Rank 0 is a scalar. */
typedef struct canon_shape {
    const int64_t *dims;
    int64_t rank;
} canon_shape;

/* A constant. It may store fewer elements than its shape has: the last one then repeats, or zero (the empty
 * string) if there is none. Elements beyond the shape are ignored. All ways to store the same elements are
 * one value. */
typedef struct canon_tensor {
    canon_dtype dtype;
    canon_shape shape;
    canon_bytes content;        /* little-endian elements; opaque bytes for a dtype of unknown width */
    const canon_bytes *strings; /* the elements of CANON_DTYPE_STRING */
    size_t string_count;
} canon_tensor;

typedef enum canon_kind {
    CANON_KIND_UNSET = 0,
    CANON_KIND_INT = 1,
    CANON_KIND_UINT = 2,
    CANON_KIND_FLOAT = 3,
    CANON_KIND_DOUBLE = 4,
    CANON_KIND_BOOL = 5,
    CANON_KIND_DTYPE = 6,
    CANON_KIND_TOKEN = 7,
    CANON_KIND_STRING = 8,
    CANON_KIND_PLACEHOLDER = 9,
    CANON_KIND_SHAPE = 10,
    CANON_KIND_TENSOR = 11,
    CANON_KIND_LIST = 12,
    CANON_KIND_FUNC = 13,
    /* The rest are not for attrs. canon_args_read() gives them, and INT, DOUBLE, BOOL, TOKEN, STRING (for
     * bytes) and LIST. */
    CANON_KIND_NONE = 14,
    CANON_KIND_TEXT = 15,        /* in `string` */
    CANON_KIND_BIG_INT = 16,     /* in `string`: two's complement, the least significant byte first */
    CANON_KIND_TENSOR_SPEC = 17, /* in `tensor`, which has no elements */
    CANON_KIND_TUPLE = 18,       /* in `list` */
    CANON_KIND_DICT = 19,        /* in `list`: keys and values in turn */
    CANON_KIND_RECORD = 20,      /* in `record` */
    CANON_KIND_OBJECT = 21       /* in `record`: a registered type's name, and what its encoder wrote */
} canon_kind;

typedef struct canon_value canon_value;
typedef struct canon_attr canon_attr;

/* The items may be of several kinds. */
typedef struct canon_list {
    const canon_value *items;
    size_t count;
} canon_list;

/* A function with its attrs, in any order. */
typedef struct canon_func {
    canon_bytes name;
    const canon_attr *attrs;
    size_t attr_count;
} canon_func;

typedef struct canon_record {
    canon_bytes name;
    canon_list fields;
} canon_record;

struct canon_value {
    canon_kind kind;
    union {
        int64_t i;
        uint64_t u;
        float f;
        double d;
        bool b;
        canon_dtype dtype;
        canon_token token;
        canon_bytes string; /* also the name of a placeholder */
        canon_shape shape;
        const canon_tensor *tensor;
        canon_list list;
        const canon_func *func;
        const canon_record *record;
    };
};

struct canon_attr {
    canon_bytes name;
    canon_value value;
};

/* The bytes in one element of `dtype`, or 0 if that is not fixed or not known. */
CANON_API size_t canon_dtype_width(canon_dtype dtype);

/* An element type of DLPack, with the fields and the layout of its DLDataType. */
typedef struct canon_dlpack_type {
    uint8_t code; /* a DLDataTypeCode */
    uint8_t bits;
    uint16_t lanes;
} canon_dlpack_type;

/* Each undoes the other. On failure the result is zero.
 *
 * Errors: CANON_UNSUPPORTED for a type that the other side lacks: a string, a quantized type, a handle, a
 *   host's own, or one of several lanes. */
CANON_API canon_status canon_dtype_to_dlpack(canon_dtype dtype, canon_dlpack_type *out_type);
CANON_API canon_status canon_dtype_from_dlpack(canon_dlpack_type type, canon_dtype *out_dtype);

#ifdef __cplusplus
}
#endif
#endif
