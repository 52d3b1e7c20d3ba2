/* Between dtypes and DLPack's codes. The codes are written out, since distributions have a dlpack.h that is
 * older than bool and the 8-bit floats. */
#include <canon/value.h>

#include "base/compiler.h"

enum {
    DLPACK_INT = 0,
    DLPACK_UINT = 1,
    DLPACK_FLOAT = 2,
    DLPACK_BFLOAT = 4,
    DLPACK_COMPLEX = 5,
    DLPACK_BOOL = 6,
    DLPACK_FLOAT8_E4M3B11FNUZ = 9,
    DLPACK_FLOAT8_E4M3FN = 10,
    DLPACK_FLOAT8_E4M3FNUZ = 11,
    DLPACK_FLOAT8_E5M2 = 12,
    DLPACK_FLOAT8_E5M2FNUZ = 13
};

static const struct {
    canon_dtype dtype;
    uint8_t code, bits;
} pairs[] = {
    {CANON_DTYPE_FLOAT, DLPACK_FLOAT, 32},
    {CANON_DTYPE_HALF, DLPACK_FLOAT, 16},
    {CANON_DTYPE_BFLOAT16, DLPACK_BFLOAT, 16},
    {CANON_DTYPE_DOUBLE, DLPACK_FLOAT, 64},
    {CANON_DTYPE_BOOL, DLPACK_BOOL, 8},
    {CANON_DTYPE_INT64, DLPACK_INT, 64},
    {CANON_DTYPE_INT32, DLPACK_INT, 32},
    {CANON_DTYPE_INT16, DLPACK_INT, 16},
    {CANON_DTYPE_INT8, DLPACK_INT, 8},
    {CANON_DTYPE_INT4, DLPACK_INT, 4},
    {CANON_DTYPE_UINT64, DLPACK_UINT, 64},
    {CANON_DTYPE_UINT32, DLPACK_UINT, 32},
    {CANON_DTYPE_UINT16, DLPACK_UINT, 16},
    {CANON_DTYPE_UINT8, DLPACK_UINT, 8},
    {CANON_DTYPE_UINT4, DLPACK_UINT, 4},
    {CANON_DTYPE_COMPLEX64, DLPACK_COMPLEX, 64},
    {CANON_DTYPE_COMPLEX128, DLPACK_COMPLEX, 128},
    {CANON_DTYPE_FLOAT8_E5M2, DLPACK_FLOAT8_E5M2, 8},
    {CANON_DTYPE_FLOAT8_E4M3FN, DLPACK_FLOAT8_E4M3FN, 8},
    {CANON_DTYPE_FLOAT8_E4M3FNUZ, DLPACK_FLOAT8_E4M3FNUZ, 8},
    {CANON_DTYPE_FLOAT8_E4M3B11FNUZ, DLPACK_FLOAT8_E4M3B11FNUZ, 8},
    {CANON_DTYPE_FLOAT8_E5M2FNUZ, DLPACK_FLOAT8_E5M2FNUZ, 8},
};

canon_status canon_dtype_to_dlpack(canon_dtype dtype, canon_dlpack_type *out_type)
{
    if (!out_type)
        return CANON_INVALID_ARGUMENT;
    *out_type = (canon_dlpack_type){0};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i].dtype == dtype) {
            *out_type = (canon_dlpack_type){pairs[i].code, pairs[i].bits, 1};
            return CANON_OK;
        }
    }
    return CANON_UNSUPPORTED;
}

canon_status canon_dtype_from_dlpack(canon_dlpack_type type, canon_dtype *out_dtype)
{
    if (!out_dtype)
        return CANON_INVALID_ARGUMENT;
    *out_dtype = 0;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i].code == type.code && pairs[i].bits == type.bits && type.lanes == 1) {
            *out_dtype = pairs[i].dtype;
            return CANON_OK;
        }
    }
    return CANON_UNSUPPORTED;
}
