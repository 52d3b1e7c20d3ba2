#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "key/helpers.h"

/* With TensorFlow's name, and PyTorch's where it has the type. Its int4 is exported as 8 bits. */
static const struct {
    canon_dtype dtype;
    const char *name, *in_torch;
} named[] = {
    {CANON_DTYPE_FLOAT, "float", "float32"},
    {CANON_DTYPE_DOUBLE, "double", "float64"},
    {CANON_DTYPE_INT32, "int32", "int32"},
    {CANON_DTYPE_UINT8, "uint8", "uint8"},
    {CANON_DTYPE_INT16, "int16", "int16"},
    {CANON_DTYPE_INT8, "int8", "int8"},
    {CANON_DTYPE_STRING, "string", NULL},
    {CANON_DTYPE_COMPLEX64, "complex64", "complex64"},
    {CANON_DTYPE_INT64, "int64", "int64"},
    {CANON_DTYPE_BOOL, "bool", "bool"},
    {CANON_DTYPE_QINT8, "qint8", NULL},
    {CANON_DTYPE_QUINT8, "quint8", NULL},
    {CANON_DTYPE_QINT32, "qint32", NULL},
    {CANON_DTYPE_BFLOAT16, "bfloat16", "bfloat16"},
    {CANON_DTYPE_QINT16, "qint16", NULL},
    {CANON_DTYPE_QUINT16, "quint16", NULL},
    {CANON_DTYPE_UINT16, "uint16", "uint16"},
    {CANON_DTYPE_COMPLEX128, "complex128", "complex128"},
    {CANON_DTYPE_HALF, "half", "float16"},
    {CANON_DTYPE_RESOURCE, "resource", NULL},
    {CANON_DTYPE_VARIANT, "variant", NULL},
    {CANON_DTYPE_UINT32, "uint32", "uint32"},
    {CANON_DTYPE_UINT64, "uint64", "uint64"},
    {CANON_DTYPE_FLOAT8_E5M2, "float8_e5m2", "float8_e5m2"},
    {CANON_DTYPE_FLOAT8_E4M3FN, "float8_e4m3fn", "float8_e4m3fn"},
    {CANON_DTYPE_FLOAT8_E4M3FNUZ, "float8_e4m3fnuz", "float8_e4m3fnuz"},
    {CANON_DTYPE_FLOAT8_E4M3B11FNUZ, "float8_e4m3b11fnuz", NULL},
    {CANON_DTYPE_FLOAT8_E5M2FNUZ, "float8_e5m2fnuz", "float8_e5m2fnuz"},
    {CANON_DTYPE_INT4, "int4", NULL},
    {CANON_DTYPE_UINT4, "uint4", NULL},
};

static void test_each_constant_has_tensorflows_number(void **state)
{
    struct fixture *f = *state;
    for (size_t i = 0; i < COUNT(named); i++) {
        char expected[64];
        snprintf(expected, sizeof expected, "[T=%s]", named[i].name);
        assert_int_equal(named[i].dtype, i + 1);
        assert_string_equal(
            printed(f->context, &(canon_key){ATTRS(ATTR("T", DTYPE, .dtype = named[i].dtype))}), expected);
    }
}

/* A width decides which repeats are left out of the encoding, so to give one to a dtype that had none would
 * change stored fingerprints. This content is trimmed to another length by each width. */
static void test_widths_fingerprints_and_text_are_the_first_releases(void **state)
{
    struct fixture *f = *state;
    char *file = read_whole_file(TEST_DATA "/vectors/dtypes_format1.tsv", NULL);
    size_t rows = 0;
    for (char *rest = file; *rest; rows++) {
        canon_tensor tensor = {.dtype = (canon_dtype)strtol(take_until(&rest, '\t'), NULL, 10),
                               .shape = DIMS(1000),
                               .content = TEXT("0123456789abcdef"
                                               "zzzzzzzzzzzzzzzz"
                                               "zzzzzzzzzzzzzzzz")};
        canon_key key = {ATTRS(ATTR("t", TENSOR, .tensor = &tensor))};
        canon_fingerprint fingerprint;
        assert_ok(canon_key_fingerprint(f->context, &key, &fingerprint, NULL));
        char digits[2 * sizeof fingerprint + 1];
        for (size_t i = 0; i < sizeof fingerprint; i++)
            snprintf(digits + 2 * i, 3, "%02x", fingerprint.bytes[i]);
        assert_int_equal(canon_dtype_width(tensor.dtype), strtol(take_until(&rest, '\t'), NULL, 10));
        assert_string_equal(digits, take_until(&rest, '\t'));
        assert_string_equal(printed(f->context, &key), take_until(&rest, '\n'));
    }
    free(file);
    assert_true(rows > 60);
}

static void test_dlpack_codes_are_those_that_pytorch_exports(void **state)
{
    char *file = read_whole_file(TEST_DATA "/vectors/dlpack_torch.tsv", NULL);
    (void)state;
    for (size_t i = 0; i < COUNT(named); i++) {
        if (!named[i].in_torch)
            continue;
        canon_dlpack_type type;
        char row[64];
        assert_ok(canon_dtype_to_dlpack(named[i].dtype, &type));
        snprintf(row, sizeof row, "\n%s\t%d\t%d\t%d\n", named[i].in_torch, type.code, type.bits, type.lanes);
        assert_true(strstr(file, row) || strstr(file, row + 1) == file);
    }
    free(file);
}

static canon_dtype from_dlpack(unsigned code, unsigned bits, unsigned lanes)
{
    canon_dtype dtype = -1;
    canon_status status =
        canon_dtype_from_dlpack((canon_dlpack_type){(uint8_t)code, (uint8_t)bits, (uint16_t)lanes}, &dtype);
    assert_int_equal(status, dtype ? CANON_OK : CANON_UNSUPPORTED);
    return dtype;
}

static void test_dlpack_conversions_undo_each_other(void **state)
{
    (void)state;
    size_t converted = 0;
    for (unsigned i = 0; i < 256 * 256; i++) {
        canon_dtype dtype = from_dlpack(i / 256, i % 256, 1);
        if (!dtype)
            continue;
        canon_dlpack_type type;
        assert_ok(canon_dtype_to_dlpack(dtype, &type));
        assert_int_equal(type.code * 256 + type.bits, i);
        assert_int_equal((type.bits + 7) / 8, canon_dtype_width(dtype));
        assert_int_equal(from_dlpack(type.code, type.bits, 0), 0);
        assert_int_equal(from_dlpack(type.code, type.bits, 4), 0);
        converted++;
    }
    assert_int_equal(converted, 22);
    /* Those that PyTorch lacks, by dlpack.h 1.3. */
    assert_int_equal(from_dlpack(0, 4, 1), CANON_DTYPE_INT4);
    assert_int_equal(from_dlpack(1, 4, 1), CANON_DTYPE_UINT4);
    assert_int_equal(from_dlpack(9, 8, 1), CANON_DTYPE_FLOAT8_E4M3B11FNUZ);
}

static void test_a_dtype_that_dlpack_lacks_is_refused(void **state)
{
    const canon_dtype lacking[] = {-1, 0,   CANON_DTYPE_STRING, CANON_DTYPE_QINT8, CANON_DTYPE_RESOURCE,
                                   31, 101, CANON_DTYPE_HOST};
    (void)state;
    for (size_t i = 0; i < COUNT(lacking); i++) {
        canon_dlpack_type type = {1, 1, 1};
        assert_int_equal(canon_dtype_to_dlpack(lacking[i], &type), CANON_UNSUPPORTED);
        assert_int_equal(type.code | type.bits | type.lanes, 0);
    }
    assert_int_equal(canon_dtype_to_dlpack(CANON_DTYPE_FLOAT, NULL), CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_dtype_from_dlpack((canon_dlpack_type){2, 32, 1}, NULL), CANON_INVALID_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_each_constant_has_tensorflows_number),
        fixture_test(test_widths_fingerprints_and_text_are_the_first_releases),
        cmocka_unit_test(test_dlpack_codes_are_those_that_pytorch_exports),
        cmocka_unit_test(test_dlpack_conversions_undo_each_other),
        cmocka_unit_test(test_a_dtype_that_dlpack_lacks_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
