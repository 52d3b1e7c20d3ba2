/* Keys that are broken or too large, in every call that takes a key. */
#include <limits.h>

#include "key/helpers.h"
#include "support/absurd.h"

static canon_status never_build(void *user, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)user;
    (void)key;
    (void)result;
    (void)error;
    return CANON_UNSUPPORTED;
}

static void assert_refused(void **state, canon_key key, canon_status status, const char *words)
{
    canon_context *context = context_of(state);
    canon_string *string = NULL;
    canon_key *copy = NULL;
    canon_fingerprint fingerprint;
    canon_error error;
    assert_int_equal(canon_key_intern(context, &key, &string, &error), status);
    assert_contains(error.message, words);
    assert_int_equal(canon_key_copy(context, &key, &copy, NULL), status);
    assert_int_equal(canon_key_fingerprint(context, &key, &fingerprint, NULL), status);
    assert_int_equal(canon_key_print(context, &key, NULL, &string, NULL), status);
    uint64_t hash = 0;
    if (status == CANON_LIMIT)
        assert_int_equal(canon_key_hash(context, &key, &hash, NULL), status);

    canon_cache *cache = NULL;
    canon_ref *ref = NULL;
    canon_claim *claim = NULL;
    assert_ok(canon_cache_create(context, NULL, &cache));
    assert_int_equal(canon_cache_get(cache, &key, &ref), status);
    assert_int_equal(canon_cache_get_or_build(cache, &key, never_build, NULL, NULL, &ref), status);
    assert_int_equal(canon_cache_wait(cache, &key, NULL, &ref), status);
    assert_int_equal(canon_cache_claim(cache, &key, NULL, &ref, &claim), status);
    assert_int_equal(canon_cache_invalidate(cache, &key), status);
    assert_int_equal(canon_cache_put(cache, &key, &(canon_result){.size = sizeof(canon_result)}, &ref),
                     status);
    canon_explanation explanation = {.size = sizeof explanation};
    assert_int_equal(canon_cache_explain(cache, &key, &explanation, NULL), status);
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

static void test_a_repeated_name_is_found_wherever_it_stands(void **state)
{
    static const char letters[] = "qwertyuiopasdfghjklzxcvbnm";
    canon_attr attrs[sizeof letters - 1];
    for (size_t first = 0; first < COUNT(attrs); first++) {
        for (size_t second = 0; second < first; second++) {
            for (size_t i = 0; i < COUNT(attrs); i++)
                attrs[i] = (canon_attr){{&letters[i == second ? first : i], 1}, VALUE(INT, .i = 0)};
            canon_key key = {.attrs = attrs, .attr_count = COUNT(attrs)};
            canon_string *string = NULL;
            canon_error error;
            assert_int_equal(canon_key_intern(context_of(state), &key, &string, &error),
                             CANON_INVALID_ARGUMENT);
            assert_contains(error.message, ((char[]){letters[first], ' ', 'i', 's', 0}));
        }
    }
}

static void test_an_interned_key_is_extended_only_where_it_is_empty(void **state)
{
    canon_args *args = NULL;
    canon_key whole = {.name = TEXT("f"), .bytes = TEXT("own")};
    canon_string *interned = NULL;
    assert_ok(canon_args_create(context_of(state), &args));
    canon_args_begin(args, CANON_ARGS_SHAPES);
    canon_args_int(args, 1);
    assert_ok(canon_args_finish(args, &whole.args, NULL));
    assert_ok(canon_key_intern(context_of(state), &whole, &interned, NULL));
    assert_refused(state, (canon_key){.interned = interned, .bytes = whole.bytes}, CANON_INVALID_ARGUMENT,
                   "has bytes already");
    assert_refused(state, (canon_key){.interned = interned, .args = whole.args}, CANON_INVALID_ARGUMENT,
                   "has arguments already");
    canon_string_release(interned);
    canon_args_destroy(args);

    assert_ok(canon_key_intern(context_of(state), &(canon_key){.name = TEXT("f")}, &interned, NULL));
    assert_refused(state, (canon_key){.interned = interned, .bytes = {NULL, 3}}, CANON_INVALID_ARGUMENT,
                   "no data");
    canon_string_release(interned);
}

static void assert_too_large(void **state, canon_key key)
{
    assert_refused(state, key, CANON_LIMIT, "more than");
}

/* As an attr, as an item of a list, and as an attr of a function: lookups read each in another place. */
static void assert_value_too_large(void **state, canon_value value)
{
    canon_func func = {TEXT("g"), ATTRS({TEXT("a"), value})};
    assert_too_large(state, (canon_key){ATTRS({TEXT("a"), value})});
    assert_too_large(state, (canon_key){ATTRS({TEXT("_executor"), value})});
    assert_too_large(state, (canon_key){ATTRS(canon_attr_list("l", &value, 1))});
    assert_too_large(state, (canon_key){ATTRS(canon_attr_func("f", &func))});
}

static void assert_options_too_large(void **state, canon_key_options options)
{
    options.size = sizeof options;
    assert_too_large(state, (canon_key){.options = &options});
}

static void assert_string_refused_unread(void **state, canon_bytes text)
{
    canon_string *interned = NULL;
    assert_ok(canon_key_intern(context_of(state), &(canon_key){.name = TEXT("f")}, &interned, NULL));
    const canon_key keys[] = {{.name = text},
                              {.bytes = text},
                              {.name = TEXT("f"), .bytes = text},
                              {.name = text, ATTRS(canon_attr_int("a", 1))},
                              {.target.text = text},
                              {.args = text},
                              {.interned = interned, .bytes = text},
                              {.interned = interned, .args = text},
                              {ATTRS({text, VALUE(INT, .i = 1)}, {text, VALUE(INT, .i = 2)})}};
    for (size_t i = 0; i < COUNT(keys); i++)
        assert_too_large(state, keys[i]);
    assert_null(canon_key_attr(&keys[COUNT(keys) - 1], text));
    canon_string_release(interned);

    assert_value_too_large(state, VALUE(STRING, .string = text));
    assert_value_too_large(state, VALUE(PLACEHOLDER, .string = text));
    assert_value_too_large(state, canon_value_func(&(canon_func){.name = text}));
    assert_value_too_large(state,
                           canon_value_tensor(&(canon_tensor){.dtype = CANON_DTYPE_UINT8, .content = text}));
    assert_value_too_large(state, canon_value_tensor(&(canon_tensor){
                                      .dtype = CANON_DTYPE_STRING, .strings = &text, .string_count = 1}));
    assert_options_too_large(state, (canon_key_options){.state_handle = text});
    assert_options_too_large(state, (canon_key_options){.executor_type = text});
    assert_options_too_large(state, (canon_key_options){.config = text});
    assert_options_too_large(state, (canon_key_options){.input_devices = &(canon_placement){.text = text},
                                                        .input_device_count = 1});
}

static void assert_count_refused_unread(void **state, const void *array, size_t count)
{
    canon_key key = {.attrs = array, .attr_count = count};
    assert_too_large(state, key);
    assert_null(canon_key_attr(&key, TEXT("a")));
    assert_value_too_large(state, canon_value_list(array, count));
    assert_value_too_large(state, canon_value_func(&(canon_func){.attrs = array, .attr_count = count}));
    assert_value_too_large(state, canon_value_tensor(&(canon_tensor){
                                      .dtype = CANON_DTYPE_STRING, .strings = array, .string_count = count}));
    assert_options_too_large(state, (canon_key_options){.input_devices = array, .input_device_count = count});
    assert_options_too_large(state,
                             (canon_key_options){.output_devices = array, .output_device_count = count});
    assert_options_too_large(state, (canon_key_options){.input_shapes = array, .input_shape_count = count});
    assert_options_too_large(state,
                             (canon_key_options){.input_resources = array, .input_resource_count = count});
    if (count > INT64_MAX)
        return;
    canon_shape shape = {array, (int64_t)count};
    assert_value_too_large(state, VALUE(SHAPE, .shape = shape));
    assert_value_too_large(state,
                           canon_value_tensor(&(canon_tensor){.dtype = CANON_DTYPE_UINT8, .shape = shape}));
    assert_options_too_large(
        state, (canon_key_options){.input_shapes = &(canon_input_shape){0, shape}, .input_shape_count = 1});
}

static void test_absurd_sizes_are_refused_unread(void **state)
{
    for (size_t i = 0; i <= COUNT(absurd_sizes); i++) {
        size_t size = i < COUNT(absurd_sizes) ? absurd_sizes[i] : INT_MAX;
        assert_string_refused_unread(state, (canon_bytes){unreadable(), size});
        assert_count_refused_unread(state, unreadable(), size);
    }
    assert_count_refused_unread(state, unreadable(), (size_t)1 << 29);
    assert_value_too_large(state, canon_value_list(unreadable(), CANON_KEY_MAX_VALUES + 1));
    assert_value_too_large(state, canon_value_shape(unreadable(), 1 << 28));
    assert_value_too_large(
        state, canon_value_func(&(canon_func){.attrs = unreadable(), .attr_count = CANON_KEY_MAX_ATTRS + 1}));
}

/* Sixty lists that each hold the next twice stand for 2^60 values. */
static void test_a_lookup_of_values_that_share_their_parts_ends(void **state)
{
    canon_value levels[60][2] = {0};
    for (size_t i = 1; i < COUNT(levels); i++)
        levels[i][0] = levels[i][1] = canon_value_list(levels[i - 1], 2);
    canon_key key = {ATTRS({TEXT("a"), levels[COUNT(levels) - 1][0]})};
    uint64_t hash = 0;
    assert_int_equal(canon_key_hash(context_of(state), &key, &hash, NULL), CANON_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_broken_keys_are_refused_by_name),
        fixture_test(test_nesting_and_size_past_the_limits_are_refused),
        fixture_test(test_a_repeated_name_is_found_wherever_it_stands),
        fixture_test(test_an_interned_key_is_extended_only_where_it_is_empty),
        fixture_test(test_absurd_sizes_are_refused_unread),
        fixture_test(test_a_lookup_of_values_that_share_their_parts_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
