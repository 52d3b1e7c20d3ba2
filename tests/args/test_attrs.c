#include "every_attr.h"
#include "key/helpers.h"

static void test_each_constructor_gives_what_an_initializer_does(void **state)
{
    struct fixture *f = *state;
    const int64_t dims[] = {8, -1};
    const canon_tensor tensor = {.dtype = CANON_DTYPE_INT8, .content = TEXT("\5")};
    const canon_value items[] = {canon_value_bool(false), canon_value_string("x")};
    const canon_value plain_items[] = {VALUE(BOOL, .b = false), VALUE(STRING, .string = TEXT("x"))};
    const canon_func func = {.name = TEXT("g")};
    const canon_attr expected[EVERY_ATTR_COUNT] = {
        ATTR("int", INT, .i = INT64_MIN),
        ATTR("uint", UINT, .u = UINT64_MAX),
        ATTR("float", FLOAT, .f = 0.1F),
        ATTR("double", DOUBLE, .d = 0.1),
        ATTR("bool", BOOL, .b = true),
        ATTR("dtype", DTYPE, .dtype = CANON_DTYPE_HALF),
        ATTR("token", TOKEN, .token = 7),
        ATTR("bytes", STRING, .string = TEXT("a\0b")),
        ATTR("string", STRING, .string = TEXT("NHWC")),
        ATTR("shape", SHAPE, .shape = {dims, 2}),
        ATTR("tensor", TENSOR, .tensor = &tensor),
        ATTR("list", LIST, .list = {plain_items, 2}),
        ATTR("func", FUNC, .func = &func),
        ATTR("value", INT, .i = 1),
    };
    canon_attr made[EVERY_ATTR_COUNT];
    write_every_attr(dims, &tensor, items, &func, made);
    for (size_t i = 0; i < EVERY_ATTR_COUNT; i++)
        assert_true(keys_are_one(f->context, &(canon_key){.attrs = &made[i], .attr_count = 1},
                                 &(canon_key){.attrs = &expected[i], .attr_count = 1}));
}

static void test_a_null_string_has_no_bytes(void **state)
{
    struct fixture *f = *state;
    assert_true(keys_are_one(f->context, &(canon_key){ATTRS(canon_attr_string(NULL, NULL))},
                             &(canon_key){ATTRS(canon_attr_string("", ""))}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_each_constructor_gives_what_an_initializer_does),
        fixture_test(test_a_null_string_has_no_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
