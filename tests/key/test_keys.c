#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "key/helpers.h"

static canon_status build_from_bytes(void *user, const canon_key *key, canon_result *result,
                                     canon_error *error)
{
    (void)user;
    (void)error;
    result->value = (void *)(uintptr_t)(key->bytes.size && key->attr_count ? key->bytes.data[0] : 1);
    return CANON_OK;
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

static void test_only_whole_elements_repeat_or_are_zero_at_every_width(void **state)
{
    const canon_dtype dtypes[] = {CANON_DTYPE_INT8, CANON_DTYPE_INT16, CANON_DTYPE_INT32, CANON_DTYPE_INT64,
                                  CANON_DTYPE_COMPLEX128};
    for (size_t i = 0; i < COUNT(dtypes); i++) {
        size_t width = canon_dtype_width(dtypes[i]);
        for (size_t count = 1; count <= 12; count++) {
            /* One byte is set, or none. What follows its element is zero, and needs one zero stored. */
            for (size_t set = 0; set <= count * width; set++) {
                char content[12 * 16 + 1] = {0};
                content[set] = 1;
                size_t needed = set == count * width ? 0 : set / width + 1 + (set / width + 1 < count);
                canon_tensor all = {dtypes[i], DIMS((int64_t)count), {content, count * width}, NULL, 0};
                canon_tensor fewer = all;
                fewer.content.size = needed * width;
                assert_true(values_are_one(state, canon_value_tensor(&all), canon_value_tensor(&fewer)));
                fewer.content.size -= needed ? width : 0;
                assert_int_equal(values_are_one(state, canon_value_tensor(&all), canon_value_tensor(&fewer)),
                                 !needed);
            }
        }
    }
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

static void test_an_interned_key_extended_by_bytes_is_the_key_spelled_out(void **state)
{
    canon_context *context = context_of(state);
    canon_key node = {.name = TEXT("f"), ATTRS(ATTR("n", INT, .i = 4)), .target.text = TEXT("/gpu:0")};
    canon_key extended = {.bytes = TEXT("shapes")}, spelled = node;
    spelled.bytes = extended.bytes;
    assert_ok(canon_key_intern(context, &node, &extended.interned, NULL));
    assert_true(keys_are_one(context, &extended, &spelled));
    assert_false(keys_are_one(context, &extended, &node));

    canon_cache *cache = NULL;
    canon_ref *ref = NULL;
    assert_ok(canon_cache_create(context, NULL, &cache));
    for (size_t i = 0; i < 4; i++) {
        canon_lookup lookup = {.size = sizeof lookup};
        assert_ok(canon_cache_get_or_build(cache, i == 2 ? &spelled : &extended, build_from_bytes, NULL,
                                           &lookup, &ref));
        assert_int_equal(lookup.outcome, i ? CANON_OUTCOME_HIT : CANON_OUTCOME_BUILT);
        assert_int_equal((uintptr_t)canon_ref_value(ref), 's');
        canon_ref_release(ref);
    }
    extended.bytes = TEXT("shaped");
    assert_int_equal(canon_cache_get(cache, &extended, &ref), CANON_NOT_FOUND);
    extended.bytes.size = 0;
    assert_int_equal(canon_cache_get(cache, &extended, &ref), CANON_NOT_FOUND);
    assert_ok(canon_cache_destroy(cache));
    canon_string_release(extended.interned);
}

static void test_an_empty_interned_key_extended_by_bytes_is_those_bytes(void **state)
{
    canon_key extended = {.bytes = TEXT("own")};
    assert_ok(canon_key_intern(context_of(state), &(canon_key){0}, &extended.interned, NULL));
    assert_true(keys_are_one(context_of(state), &extended, &(canon_key){.bytes = TEXT("own")}));
    assert_false(keys_are_one(context_of(state), &extended, &(canon_key){.name = TEXT("own")}));
    canon_string_release(extended.interned);
}

/* Lookups read runs of bytes in pieces whose widths follow the size, so each size is a case of its own. */
static void test_every_byte_of_every_field_counts_at_every_size(void **state)
{
    _Alignas(8) char first[144] = {0}, second[sizeof first] = {0};
    for (size_t size = 1; size < sizeof first; size++) {
        for (size_t changed = 0; changed <= size; changed += size > 66 && changed + 8 < size ? 7 : 1) {
            canon_bytes runs[] = {{first, size}, {second, changed == size ? size + 1 : size}};
            canon_attr attrs[2][3];
            canon_key keys[2][7];
            second[changed] = changed == size ? 0 : 1;
            for (size_t i = 0; i < 2; i++) {
                attrs[i][0] = (canon_attr){runs[i], VALUE(INT, .i = 1)};
                attrs[i][1] = canon_attr_bytes("s", runs[i].data, runs[i].size);
                attrs[i][2] =
                    canon_attr_shape("s", (const void *)runs[i].data, (int64_t)(runs[i].size + 7) / 8);
                for (size_t j = 0; j < 3; j++)
                    keys[i][j] = (canon_key){.attrs = &attrs[i][j], .attr_count = 1};
                keys[i][3] = (canon_key){.name = runs[i]};
                keys[i][4] = (canon_key){.bytes = runs[i]};
                keys[i][5] = (canon_key){.target.text = runs[i]};
                keys[i][6] =
                    (canon_key){.name = TEXT("f"), .attrs = attrs[0], .attr_count = 1, .bytes = runs[i]};
            }
            for (size_t j = 0; j < COUNT(keys[0]); j++)
                assert_int_equal(keys_are_one(context_of(state), &keys[0][j], &keys[1][j]),
                                 j == 2 && changed == size && size % 8);
            second[changed] = 0;
        }
    }
}

/* The counts pass those at which lookups change their method, and at which a transcript is full. */
static void test_any_number_of_attrs_may_come_in_any_order(void **state)
{
    enum {
        MOST = 130
    };
    static char names[MOST][33];
    static int64_t dims[MOST][4];
    static canon_value items[MOST];
    canon_attr forward[MOST], backward[MOST];
    for (size_t i = 0; i < MOST; i++) {
        snprintf(names[i], sizeof names[i], "%032zu", i);
        dims[i][3] = (int64_t)i;
        items[i] = canon_value_shape(dims[i], 4);
    }
    for (size_t has_list = 0; has_list < 2; has_list++) {
        for (size_t count = 1; count <= MOST; count++) {
            for (size_t i = 0; i < count; i++)
                forward[i] = backward[count - 1 - i] = has_list && i == 0
                                                           ? canon_attr_list("l", items, 30)
                                                           : canon_attr_value(names[i], items[i]);
            canon_key a = {.attrs = forward, .attr_count = count},
                      b = {.attrs = backward, .attr_count = count};
            assert_true(keys_are_one(context_of(state), &a, &b));
            for (size_t i = 0; i < count; i += count / 4 + 1) {
                memcpy(backward, forward, count * sizeof *forward);
                backward[i].value = canon_value_int(0);
                assert_false(keys_are_one(context_of(state), &a, &b));
            }
        }
    }
}

static void test_a_copy_aligns_the_hosts_bytes(void **state)
{
    static const char text[] = "a name of more than sixteen bytes";
    for (size_t size = 0; size < sizeof text; size++) {
        canon_key key = {.name = {text, size}, .bytes = {text, 5}}, *copy = NULL;
        assert_ok(canon_key_copy(context_of(state), &key, &copy, NULL));
        assert_int_equal((uintptr_t)copy->bytes.data % _Alignof(max_align_t), 0);
        assert_true(keys_are_one(context_of(state), &key, copy));
        canon_key_free(copy);
    }
}

static void test_the_constructor_sets_every_field(void **state)
{
    (void)state;
    const char *name = "matmul";
    canon_key made[] = {canon_key_named(name), canon_key_named(NULL)};
    assert_memory_equal(made, ((canon_key[]){{.name = {name, 6}}, {.name = {0}}}), sizeof made);
}

static void test_a_hit_in_any_order_of_attrs_allocates_nothing(void **state)
{
    struct fixture *f = *state;
    canon_attr attrs[] = {canon_attr_int("n", 4), canon_attr_string("padding", "SAME"),
                          canon_attr_value("input", VALUE(SHAPE, .shape = DIMS(8, 3)))};
    canon_key key = {.name = TEXT("f"), .attrs = attrs, .attr_count = COUNT(attrs)};
    canon_cache *cache = NULL;
    canon_ref *ref = NULL;
    assert_ok(canon_cache_create(f->context, NULL, &cache));
    for (size_t i = 0; i < 2; i++) {
        assert_ok(canon_cache_get_or_build(cache, &key, build_from_bytes, NULL, NULL, &ref));
        canon_ref_release(ref);
    }

    size_t allocations = f->ledger.allocations;
    for (size_t i = 0; i < 6; i++) { /* swapping each neighbour in turn passes through all six orders */
        canon_attr moving = attrs[i % 2];
        attrs[i % 2] = attrs[i % 2 + 1];
        attrs[i % 2 + 1] = moving;
        assert_ok(canon_cache_get(cache, &key, &ref));
        canon_ref_release(ref);
    }
    assert_int_equal(f->ledger.allocations, allocations);
    assert_ok(canon_cache_destroy(cache));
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
        fixture_test(test_only_whole_elements_repeat_or_are_zero_at_every_width),
        fixture_test(test_a_large_constant_costs_memory_in_proportion),
        fixture_test(test_the_executor_option_overrides_the_attr),
        fixture_test(test_fields_are_read_back),
        fixture_test(test_an_interned_key_extended_by_bytes_is_the_key_spelled_out),
        fixture_test(test_an_empty_interned_key_extended_by_bytes_is_those_bytes),
        fixture_test(test_every_byte_of_every_field_counts_at_every_size),
        fixture_test(test_any_number_of_attrs_may_come_in_any_order),
        fixture_test(test_a_copy_aligns_the_hosts_bytes),
        fixture_test(test_the_constructor_sets_every_field),
        fixture_test(test_a_hit_in_any_order_of_attrs_allocates_nothing),
        fixture_test(test_a_stored_encoding_is_the_same_key_in_another_context),
        fixture_test(test_fingerprints_are_pinned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
