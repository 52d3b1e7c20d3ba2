#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "key/helpers.h"

static canon_context *context_of(void **state)
{
    return ((struct fixture *)*state)->context;
}

static bool values_are_one(void **state, canon_value a, canon_value b)
{
    return keys_are_one(context_of(state), &(canon_key){ATTRS({TEXT("a"), a})},
                        &(canon_key){ATTRS({TEXT("a"), b})});
}

static void test_kind_and_bits_are_identity(void **state)
{
    const canon_value values[] = {
        VALUE(INT, .i = 1),
        VALUE(UINT, .u = 1),
        VALUE(FLOAT, .f = 1),
        VALUE(DOUBLE, .d = 1),
        VALUE(BOOL, .b = true),
        VALUE(DTYPE, .dtype = 1),
        VALUE(TOKEN, .token = 1),
        VALUE(STRING, .string = TEXT("1")),
        VALUE(PLACEHOLDER, .string = TEXT("1")),
        VALUE(SHAPE, .shape = DIMS(1)),
        VALUE(FLOAT, .f = 0.0F),
        VALUE(FLOAT, .f = -0.0F),
        VALUE(FLOAT, .f = NAN),
        VALUE(FLOAT, .f = nanf("5")),
        VALUE(UNSET, .i = 0),
        VALUE(LIST, .list = {0}),
        VALUE(SHAPE, .shape = {0}),
        VALUE(SHAPE, .shape = {NULL, CANON_UNKNOWN_RANK}),
        VALUE(DTYPE, .dtype = CANON_DTYPE_HOST + 1),
    };
    for (size_t i = 0; i < COUNT(values); i++)
        for (size_t j = 0; j < COUNT(values); j++)
            assert_int_equal(values_are_one(state, values[i], values[j]), i == j);
}

static canon_value ints(canon_tensor *tensor, canon_shape shape, const int32_t *elements, size_t count)
{
    *tensor = (canon_tensor){CANON_DTYPE_INT32, shape, {(const char *)elements, count * 4}, NULL, 0};
    return VALUE(TENSOR, .tensor = tensor);
}

static void test_all_ways_to_store_a_tensor_are_one_at_the_cost_of_the_stored_bytes(void **state)
{
    const int32_t elements[] = {1, 2, 2, 2, 9}, zeros[] = {0, 0};
    canon_tensor a, b;
    assert_true(values_are_one(state, ints(&a, DIMS(4), elements, 2), ints(&b, DIMS(4), elements, 5)));
    assert_false(values_are_one(state, ints(&a, DIMS(5), elements, 2), ints(&b, DIMS(5), elements, 5)));
    assert_false(values_are_one(state, ints(&a, DIMS(4), elements, 2), ints(&b, DIMS(2, 2), elements, 2)));
    canon_shape vast = DIMS(1000000000000, 1000000000000);
    assert_true(values_are_one(state, ints(&a, vast, NULL, 0), ints(&b, vast, zeros, 2)));
    assert_true(strlen(printed(context_of(state),
                               &(canon_key){ATTRS({TEXT("a"), ints(&a, vast, elements, 2)})})) < 200);
}

static void test_a_large_constant_costs_memory_in_proportion(void **state)
{
    enum {
        SIZE = 100 << 20
    };
    struct fixture *f = *state;
    char *content = calloc(SIZE, 1);
    assert_non_null(content);
    memset(content + SIZE - 1, 1, 1);
    canon_tensor tensor = {.dtype = CANON_DTYPE_UINT8, .shape = DIMS(SIZE), .content = {content, SIZE}};
    canon_string *key = NULL, *text = NULL;
    assert_ok(canon_key_intern(f->context, &(canon_key){ATTRS(ATTR("value", TENSOR, .tensor = &tensor))},
                               &key, NULL));
    assert_in_range(f->ledger.live_bytes, SIZE, SIZE + (1 << 20));
    canon_print_options options = {.size = sizeof options, .max_value_bytes = 256};
    assert_ok(canon_key_print(f->context, &(canon_key){.interned = key}, &options, &text, NULL));
    assert_in_range(canon_string_bytes(text).size, 256, 300);
    canon_string_release(text);
    canon_string_release(key);
    free(content);
}

static void test_the_executor_option_overrides_the_attr(void **state)
{
    canon_key_options options = {.size = sizeof options, .executor_type = TEXT("fast")};
    canon_key by_option = {.options = &options},
              by_attr = {ATTRS(ATTR("_executor", STRING, .string = TEXT("fast")))};
    canon_key both = {ATTRS(ATTR("_executor", STRING, .string = TEXT("slow"))), .options = &options};
    assert_true(keys_are_one(context_of(state), &by_option, &by_attr));
    assert_true(keys_are_one(context_of(state), &by_option, &both));
    both.options = NULL;
    assert_false(keys_are_one(context_of(state), &by_option, &both));
}

static void test_fields_are_read_back(void **state)
{
    canon_key key = {.name = TEXT("f"),
                     ATTRS(ATTR("z", INT, .i = -3), ATTR("a", SHAPE, .shape = DIMS(8, -1))),
                     .bytes = TEXT("\0own")};
    canon_key *copy = NULL;
    assert_ok(canon_key_copy(context_of(state), &key, &copy, NULL));
    assert_text(copy->attrs[0].name, "a");
    assert_int_equal(canon_key_attr(copy, TEXT("a"))->shape.dims[1], -1);
    assert_int_equal(canon_key_attr(copy, TEXT("z"))->i, -3);
    assert_null(canon_key_attr(copy, TEXT("b")));
    assert_true(same_bytes(copy->bytes, key.bytes));
    canon_key_free(copy);
}

static void assert_refused(void **state, canon_key key, canon_status status, const char *words)
{
    canon_string *string = NULL;
    canon_error error;
    assert_int_equal(canon_key_intern(context_of(state), &key, &string, &error), status);
    assert_contains(error.message, words);

    canon_cache *cache = NULL;
    canon_ref *ref = NULL;
    assert_ok(canon_cache_create(context_of(state), NULL, &cache));
    assert_int_equal(canon_cache_get(cache, &key, &ref), status);
    assert_ok(canon_cache_destroy(cache));
}

static void test_broken_keys_are_refused_by_name(void **state)
{
    const canon_status invalid = CANON_INVALID_ARGUMENT;
    assert_refused(state, (canon_key){ATTRS(ATTR("T", INT, .i = 1), ATTR("T", INT, .i = 1))}, invalid,
                   "T is given twice");
    assert_refused(state, (canon_key){ATTRS(ATTR("t", TOKEN, .token = 0))}, invalid, "attr t");
    assert_refused(state, (canon_key){ATTRS(ATTR("t", TENSOR, .tensor = NULL))}, invalid, "attr t");
    assert_refused(state, (canon_key){ATTRS(ATTR("f", FUNC, .func = NULL))}, invalid, "attr f");
    assert_refused(state, (canon_key){ATTRS(ATTR("s", SHAPE, .shape = {NULL, -2}))}, invalid, "attr s");
    assert_refused(state, (canon_key){ATTRS(ATTR("k", DICT, .i = 0))}, invalid, "attr k");
    assert_refused(state, (canon_key){.name = {NULL, 3}}, invalid, "no data");
    assert_refused(state, (canon_key){.args = TEXT("junk")}, invalid, "canon_args_finish");
    assert_refused(state, (canon_key){.options = &(canon_key_options){0}}, invalid, "size");
    canon_input_shape twice[] = {{4, {0}}, {4, {0}}};
    canon_key_options options = {.size = sizeof options, .input_shapes = twice, .input_shape_count = 2};
    assert_refused(state, (canon_key){.options = &options}, invalid, "4 is given twice");

    canon_string *junk = NULL;
    assert_ok(canon_intern(context_of(state), TEXT("this is not the encoding of any key"), &junk));
    assert_refused(state, (canon_key){.interned = junk}, invalid, "not the encoding");
    assert_refused(state, (canon_key){.interned = junk, .name = TEXT("f")}, invalid, "no other field");
    canon_string_release(junk);
}

static void test_nesting_and_size_past_the_limits_are_refused(void **state)
{
    canon_value nested[CANON_KEY_MAX_DEPTH + 2] = {{0}};
    for (size_t i = 1; i < COUNT(nested); i++)
        nested[i] = VALUE(LIST, .list = {&nested[i - 1], 1});
    assert_true(values_are_one(state, nested[CANON_KEY_MAX_DEPTH], nested[CANON_KEY_MAX_DEPTH]));
    assert_refused(state, (canon_key){ATTRS({TEXT("a"), nested[CANON_KEY_MAX_DEPTH + 1]})}, CANON_LIMIT,
                   "nesting");
    nested[0] = VALUE(LIST, .list = {nested, 1});
    assert_refused(state, (canon_key){ATTRS({TEXT("a"), nested[0]})}, CANON_LIMIT, "contains itself");

    static canon_attr many[CANON_KEY_MAX_ATTRS + 1];
    assert_refused(state, (canon_key){.attrs = many, .attr_count = COUNT(many)}, CANON_LIMIT, "attrs");
    assert_refused(state, (canon_key){.bytes = {"", (size_t)CANON_KEY_MAX_BYTES + 1}}, CANON_LIMIT, "bytes");
}

static void test_a_stored_encoding_is_the_same_key_in_another_context(void **state)
{
    canon_key key = {.name = TEXT("f"), ATTRS(ATTR("n", INT, .i = 4))};
    canon_context *other = NULL;
    canon_string *there = NULL, *here = NULL;
    assert_ok(canon_context_create(NULL, &other));
    assert_ok(canon_key_intern(other, &key, &there, NULL));
    assert_ok(canon_intern(context_of(state), canon_string_bytes(there), &here));
    assert_true(keys_are_one(context_of(state), &(canon_key){.interned = here}, &key));
    canon_string_release(here);
    canon_string_release(there);
    assert_ok(canon_context_destroy(other));
}

static const char *fingerprint_of(void **state, const canon_key *key)
{
    static char digits[33];
    canon_fingerprint fingerprint;
    assert_ok(canon_key_fingerprint(context_of(state), key, &fingerprint, NULL));
    for (size_t i = 0; i < 16; i++)
        snprintf(digits + 2 * i, 3, "%02x", fingerprint.bytes[i]);
    return digits;
}

/* Users store these. Never change one: docs/keys.md defines them. */
static void test_fingerprints_are_pinned(void **state)
{
    canon_tensor tensor;
    canon_func func = {TEXT("g"), ATTRS(ATTR("p", PLACEHOLDER, .string = TEXT("T")))};
    canon_value items[] = {VALUE(BOOL, .b = true), VALUE(DOUBLE, .d = 0.5), VALUE(FUNC, .func = &func)};
    canon_key_options options = {.size = sizeof options,
                                 .output_devices = &(canon_placement){.text = TEXT("/cpu:0")},
                                 .output_device_count = 1,
                                 .input_resources = &(canon_input_resource){2, CANON_DTYPE_HALF, DIMS(-1)},
                                 .input_resource_count = 1,
                                 .config = TEXT("c")};
    canon_key key = {.name = TEXT("f"), .bytes = TEXT("abc")};
    assert_string_equal(fingerprint_of(state, &key), "107e45eef7547862f253610d7a228034");
    key = (canon_key){
        .name = TEXT("MatMul"),
        ATTRS(ATTR("transpose_a", BOOL, .b = false), ATTR("T", DTYPE, .dtype = CANON_DTYPE_FLOAT)),
        .target.text = TEXT("/device:GPU:0")};
    assert_string_equal(fingerprint_of(state, &key), "6d462b0840e3f3ee10270ecfd1559b55");
    key = (canon_key){
        ATTRS(ATTR("l", LIST, .list = {items, 3}), {TEXT("t"), ints(&tensor, DIMS(3), (int32_t[]){7, 7}, 2)}),
        .options = &options};
    assert_string_equal(fingerprint_of(state, &key), "7bface80ae7240d06fab00a95ce28cf8");

    canon_fingerprint fingerprint;
    options.library = canon_token_new();
    assert_int_equal(canon_key_fingerprint(context_of(state), &key, &fingerprint, NULL), CANON_UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_kind_and_bits_are_identity),
        fixture_test(test_all_ways_to_store_a_tensor_are_one_at_the_cost_of_the_stored_bytes),
        fixture_test(test_a_large_constant_costs_memory_in_proportion),
        fixture_test(test_the_executor_option_overrides_the_attr),
        fixture_test(test_fields_are_read_back),
        fixture_test(test_broken_keys_are_refused_by_name),
        fixture_test(test_nesting_and_size_past_the_limits_are_refused),
        fixture_test(test_a_stored_encoding_is_the_same_key_in_another_context),
        fixture_test(test_fingerprints_are_pinned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
