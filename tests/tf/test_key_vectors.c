/* TensorFlow's own key texts, and the pairs of requests that it confuses. */
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "tf/helpers.h"

static _Alignas(8) char memory[1 << 20];
static size_t allocated;

static void *make(size_t count, size_t size)
{
    char *start = memory + allocated;
    allocated += (count * size + 7) / 8 * 8;
    assert_true(allocated < sizeof memory);
    return memset(start, 0, count * size);
}

static canon_bytes text_of(const json_t *json)
{
    return (canon_bytes){json_string_value(json), json_string_length(json)};
}

static canon_bytes hex_of(const json_t *json)
{
    canon_bytes digits = text_of(json);
    char *bytes = make(digits.size / 2, 1);
    for (size_t i = 0; i < digits.size / 2; i++)
        bytes[i] = (char)strtol((char[]){digits.data[2 * i], digits.data[2 * i + 1], '\0'}, NULL, 16);
    return (canon_bytes){bytes, digits.size / 2};
}

/* A number, a bool, or a string in `base`. */
static uint64_t bits_of(const json_t *json, int base)
{
    return json_is_string(json) ? strtoull(json_string_value(json), NULL, base)
                                : (uint64_t)json_integer_value(json) + json_is_true(json);
}

static canon_shape shape_of(const json_t *json)
{
    int64_t *dims = make(json_array_size(json), sizeof *dims);
    for (size_t i = 0; i < json_array_size(json); i++)
        dims[i] = json_integer_value(json_array_get(json, i));
    return (canon_shape){dims, json_is_array(json) ? (int64_t)json_array_size(json) : CANON_UNKNOWN_RANK};
}

static const canon_tensor *tensor_of(json_t *json)
{
    canon_tensor *tensor = make(1, sizeof *tensor);
    tensor->dtype = (canon_dtype)json_integer_value(json_object_get(json, "dtype"));
    tensor->shape = shape_of(json_object_get(json, "shape"));
    tensor->content = hex_of(json_object_get(json, "tensor_content"));
    size_t width = canon_dtype_width(tensor->dtype);
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const char *field = json_object_iter_key(at);
        size_t count = strstr(field, "_val") ? json_array_size(json_object_iter_value(at)) : 0;
        canon_bytes *strings = make(count, sizeof *strings);
        char *content = make(count, width);
        for (size_t i = 0; i < count; i++) {
            const json_t *element = json_array_get(json_object_iter_value(at), i);
            memcpy(content + i * width, &(uint64_t){bits_of(element, strchr("fd", field[0]) ? 16 : 10)},
                   width);
            strings[i] = width ? (canon_bytes){0} : hex_of(element);
        }
        if (count)
            *tensor = (canon_tensor){
                tensor->dtype, tensor->shape, {content, count * width}, strings, width ? 0 : count};
    }
    return tensor;
}

static canon_func func_of(json_t *json);

static canon_value value_of(const char *tag, json_t *json)
{
    if (strcmp(tag, "s") == 0)
        return VALUE(STRING, .string = hex_of(json));
    if (strcmp(tag, "i") == 0)
        return VALUE(INT, .u = bits_of(json, 10));
    if (strcmp(tag, "f") == 0)
        return VALUE(FLOAT, .u = bits_of(json, 16));
    if (strcmp(tag, "b") == 0)
        return VALUE(BOOL, .b = json_is_true(json));
    if (strcmp(tag, "type") == 0)
        return VALUE(DTYPE, .dtype = (canon_dtype)json_integer_value(json));
    if (strcmp(tag, "shape") == 0)
        return VALUE(SHAPE, .shape = shape_of(json));
    if (strcmp(tag, "placeholder") == 0)
        return VALUE(PLACEHOLDER, .string = text_of(json));
    if (strcmp(tag, "tensor") == 0)
        return VALUE(TENSOR, .tensor = tensor_of(json));
    if (strcmp(tag, "func") == 0) {
        canon_func func = func_of(json);
        return VALUE(FUNC, .func = memcpy(make(1, sizeof func), &func, sizeof func));
    }
    if (strcmp(tag, "unset") == 0)
        return VALUE(UNSET, .i = 0);
    assert_string_equal(tag, "list");
    size_t count = 0;
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        count += json_array_size(json_object_iter_value(at));
    canon_value *items = make(count, sizeof *items), *item = items;
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        for (size_t i = 0; i < json_array_size(json_object_iter_value(at)); i++)
            *item++ = value_of(json_object_iter_key(at), json_array_get(json_object_iter_value(at), i));
    return VALUE(LIST, .list = {items, count});
}

static canon_func func_of(json_t *json)
{
    json_t *given = json_object_get(json, "attrs");
    canon_attr *attrs = make(json_object_size(given), sizeof *attrs), *attr = attrs;
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at)) {
        void *only = json_object_iter(json_object_iter_value(at));
        *attr++ = (canon_attr){canon_text(json_object_iter_key(at)),
                               value_of(json_object_iter_key(only), json_object_iter_value(only))};
    }
    return (canon_func){text_of(json_object_get(json, "name")), attrs, json_object_size(given)};
}

static const canon_placement *devices_of(const json_t *json, size_t *out_count)
{
    *out_count = json_array_size(json);
    canon_placement *devices = make(*out_count, sizeof *devices);
    for (size_t i = 0; i < *out_count; i++)
        devices[i].text = text_of(json_array_get(json, i));
    return devices;
}

static canon_key key_of(json_t *json)
{
    const json_t *given = json_object_get(json, "options"),
                 *inputs = json_object_get(given, "input_resources");
    canon_input_resource *resources = make(json_array_size(inputs), sizeof *resources);
    for (size_t i = 0; i < json_array_size(inputs); i++) {
        const json_t *input = json_array_get(inputs, i);
        resources[i] = (canon_input_resource){(uint32_t)bits_of(json_object_get(input, "index"), 10),
                                              (canon_dtype)bits_of(json_object_get(input, "dtype"), 10),
                                              shape_of(json_object_get(input, "shape"))};
    }
    canon_key_options *options = make(1, sizeof *options);
    *options = (canon_key_options){.size = sizeof *options,
                                   .input_resources = resources,
                                   .input_resource_count = json_array_size(inputs),
                                   .library = bits_of(json_object_get(given, "lib_def"), 10),
                                   .state_handle = text_of(json_object_get(given, "state_handle")),
                                   .executor_type = text_of(json_object_get(given, "executor_type")),
                                   .config = hex_of(json_object_get(given, "config_proto"))};
    options->input_devices =
        devices_of(json_object_get(given, "input_devices"), &options->input_device_count);
    options->output_devices =
        devices_of(json_object_get(given, "output_devices"), &options->output_device_count);
    canon_func func = func_of(json);
    return (canon_key){.name = func.name,
                       .attrs = func.attrs,
                       .attr_count = func.attr_count,
                       .target.text = text_of(json_object_get(given, "target")),
                       .options = options};
}

static void assert_tf_text(canon_context *context, canon_key key, const char *expected)
{
    canon_print_options options = {
        .size = sizeof options, .style = CANON_STYLE_TF, .fingerprint64 = canon_tf_fingerprint64};
    canon_string *text = NULL;
    assert_ok(canon_key_print(context, &key, &options, &text, NULL));
    assert_text(canon_string_bytes(text), expected);
    canon_string_release(text);
}

static void each_row(void **state, const char *path, size_t fewest, void (*check)(canon_context *, json_t *))
{
    char *text = read_whole_file(path, NULL);
    size_t rows = 0;
    for (char *rest = text; rest && *rest; rows++) {
        json_t *row = json_loads(strsep(&rest, "\n"), JSON_ALLOW_NUL, NULL);
        assert_non_null(row);
        allocated = 0;
        check(((struct bench *)*state)->context, row);
        json_decref(row);
    }
    free(text);
    assert_true(rows >= fewest);
}

static void check_text_row(canon_context *context, json_t *row)
{
    canon_key key = key_of(row);
    assert_tf_text(context, key, json_string_value(json_object_get(row, "key")));
    assert_true(keys_are_one(context, &key, &key));
    assert_non_null(strchr(printed(context, &key), '['));
}

static void check_collision_row(canon_context *context, json_t *row)
{
    canon_key a = key_of(json_object_get(row, "a")), b = key_of(json_object_get(row, "b"));
    assert_tf_text(context, a, json_string_value(json_object_get(row, "key")));
    assert_tf_text(context, b, json_string_value(json_object_get(row, "key")));
    assert_int_equal(keys_are_one(context, &a, &b),
                     strcmp(json_string_value(json_object_get(row, "kind")), "ignored_option") == 0);
}

static void test_the_tf_style_is_tensorflows_text(void **state)
{
    each_row(state, TEST_DATA "/vectors/keys.jsonl", 400, check_text_row);
}

static void test_what_tensorflow_confuses_has_two_keys(void **state)
{
    each_row(state, TEST_DATA "/vectors/key_collisions.jsonl", 40, check_collision_row);

    struct bench *bench = *state;
    const canon_tf_node *nodes = NULL;
    size_t count = 0;
    assert_ok(canon_tf_model_nodes(load(bench, TEST_DATA "/vectors/collisions_graph.pb"), NULL, &nodes,
                                   &count, NULL));
    assert_true(count >= 40);
    for (size_t i = 0; i < count; i += 2)
        assert_false(keys_are_one(bench->context, &nodes[i].key, &nodes[i + 1].key));
}

static void test_the_nodes_of_a_graph_have_tensorflows_text(void **state)
{
    struct bench *bench = *state;
    canon_tf_model *model = load(bench, TEST_DATA "/vectors/keys_graph.pb");
    const canon_tf_node *nodes = NULL;
    size_t count = 0;
    assert_ok(canon_tf_model_nodes(model, NULL, &nodes, &count, NULL));
    char *text = read_whole_file(TEST_DATA "/vectors/keys_graph.tsv", NULL), *rest = text;
    for (size_t i = 0; i < counts_of(model).nodes; i++) {
        assert_text(nodes[i].name, strsep(&rest, "\t"));
        assert_tf_text(bench->context, nodes[i].key, strsep(&rest, "\n"));
    }
    assert_string_equal(rest, "");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tf_test(test_the_tf_style_is_tensorflows_text),
        tf_test(test_what_tensorflow_confuses_has_two_keys),
        tf_test(test_the_nodes_of_a_graph_have_tensorflows_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
