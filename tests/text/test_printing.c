#include "key/helpers.h"

static void test_the_plain_text(void **state)
{
    canon_context *context = ((struct fixture *)*state)->context;
    canon_key key = {.name = TEXT("f"),
                     ATTRS(ATTR("s", STRING, .string = TEXT("abc")),
                           ATTR("T", DTYPE, .dtype = CANON_DTYPE_FLOAT),
                           ATTR("T1", DTYPE, .dtype = CANON_DTYPE_INT32)),
                     .target.text = TEXT("/device:GPU:0")};
    assert_string_equal(printed(context, &key), "f[T1=int32,T=float,_target=/device:GPU:0,s=\"abc\"]");

    canon_key_options options = {.size = sizeof options,
                                 .input_devices = &(canon_placement){.text = key.target.text},
                                 .input_device_count = 1,
                                 .input_shapes = &(canon_input_shape){0, DIMS(2, 3)},
                                 .input_shape_count = 1};
    key.target.text.size = 0;
    key.options = &options;
    assert_string_equal(printed(context, &key),
                        "f[T1=int32,T=float,_input_dev0=/device:GPU:0,_input_tensor_shape0=[2,3],s=\"abc\"]");

    const int32_t elements[] = {1, 2, 3, 4, 5};
    canon_tensor tensor = {CANON_DTYPE_INT32, DIMS(2, 3), {(const char *)elements, sizeof elements}, NULL, 0};
    canon_func func = {TEXT("g"), ATTRS(ATTR("u", UINT, .u = UINT64_MAX), ATTR("d", DOUBLE, .d = 0.1))};
    key = (canon_key){.name = TEXT("f"),
                      ATTRS(ATTR("g", FUNC, .func = &func), ATTR("t", TENSOR, .tensor = &tensor))};
    assert_string_equal(printed(context, &key), "f[g=g[d=0.1, u=18446744073709551615],"
                                                "t=Tensor<type: int32 shape: [2,3] values: [1 2 3][4 5 5]>]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_the_plain_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
