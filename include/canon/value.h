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
    CANON_DTYPE_BFLOAT16 = 14,
    CANON_DTYPE_UINT16 = 17,
    CANON_DTYPE_COMPLEX128 = 18,
    CANON_DTYPE_HALF = 19,
    CANON_DTYPE_UINT32 = 22,
    CANON_DTYPE_UINT64 = 23,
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

#ifdef __cplusplus
}
#endif
#endif
