#include "key/helpers.h"
#include "support/absurd.h"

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

static void test_the_hosts_own_bytes_print_as_a_quoted_string(void **state)
{
    struct fixture *f = *state;
    assert_string_equal(printed(f->context, &(canon_key){.name = TEXT("f"), .bytes = TEXT("a\0\xff\n")}),
                        "f[_bytes=\"a\\000\\377\\n\"]");
}

static void assert_past_the_limit(void **state, const canon_key *key)
{
    canon_string *text = NULL;
    assert_int_equal(canon_key_print(((struct fixture *)*state)->context, key, NULL, &text, NULL),
                     CANON_LIMIT);
    assert_null(text);
}

static void test_an_absurd_size_in_a_value_is_refused_unread(void **state)
{
    for (size_t i = 0; i < COUNT(absurd_sizes); i++) {
        size_t size = absurd_sizes[i];
        canon_bytes bytes = {unreadable(), size};
        canon_shape shape = {unreadable(), size > INT64_MAX ? INT64_MAX : (int64_t)size};
        const canon_attr attrs[] = {
            {bytes, VALUE(INT, .i = 1)},
            ATTR("a", STRING, .string = bytes),
            ATTR("a", PLACEHOLDER, .string = bytes),
            ATTR("a", SHAPE, .shape = shape),
            ATTR("a", LIST, .list = {unreadable(), size}),
            ATTR("a", FUNC, .func = &(canon_func){.name = bytes}),
            ATTR("a", FUNC, .func = &(canon_func){.attrs = unreadable(), .attr_count = size}),
            ATTR("a", TENSOR, .tensor = &(canon_tensor){CANON_DTYPE_INT8, .shape = shape}),
            ATTR("a", TENSOR, .tensor = &(canon_tensor){CANON_DTYPE_INT8, .content = bytes}),
            ATTR("a", TENSOR,
                 .tensor = &(canon_tensor){CANON_DTYPE_STRING, .strings = &bytes, .string_count = 1}),
            ATTR("a", TENSOR,
                 .tensor =
                     &(canon_tensor){CANON_DTYPE_STRING, .strings = unreadable(), .string_count = size}),
        };
        for (size_t j = 0; j < COUNT(attrs); j++)
            assert_past_the_limit(state, &(canon_key){ATTRS(ATTR("z", INT, .i = 1), attrs[j])});
    }
}

static void test_an_absurd_size_in_a_key_or_its_options_is_refused_unread(void **state)
{
    for (size_t i = 0; i < COUNT(absurd_sizes); i++) {
        size_t size = absurd_sizes[i];
        canon_bytes bytes = {unreadable(), size};
        const canon_key keys[] = {{.name = bytes},
                                  {.target.text = bytes},
                                  {.bytes = bytes},
                                  {.args = bytes},
                                  {.attrs = unreadable(), .attr_count = size}};
        for (size_t j = 0; j < COUNT(keys); j++)
            assert_past_the_limit(state, &keys[j]);

        canon_key_options options[] = {
            {.state_handle = bytes},
            {.executor_type = bytes},
            {.config = bytes},
            {.input_devices = unreadable(), .input_device_count = size},
            {.output_devices = unreadable(), .output_device_count = size},
            {.output_devices = &(canon_placement){.text = bytes}, .output_device_count = 1},
            {.input_shapes = unreadable(), .input_shape_count = size},
            {.input_resources = unreadable(), .input_resource_count = size},
        };
        for (size_t j = 0; j < COUNT(options); j++) {
            options[j].size = sizeof options[j];
            assert_past_the_limit(state, &(canon_key){.options = &options[j]});
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_the_plain_text),
        fixture_test(test_the_hosts_own_bytes_print_as_a_quoted_string),
        fixture_test(test_an_absurd_size_in_a_value_is_refused_unread),
        fixture_test(test_an_absurd_size_in_a_key_or_its_options_is_refused_unread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
