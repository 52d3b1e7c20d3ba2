#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tf/helpers.h"

static void test_real_models_are_counted(void **state)
{
    canon_tf_counts counts = counts_of(load(*state, MODEL("transformer_multi_device.pb")));
    assert_true(counts.bytes == 427785 && counts.nodes == 1902 && counts.functions == 9 &&
                counts.body_nodes == 376);
    counts = counts_of(load(*state, MODEL("small_convnet")));
    assert_true(counts.nodes == 18 && counts.functions == 10 && counts.body_nodes == 192);
}

static void test_every_meta_graph_is_read(void **state)
{
    canon_tf_model *model = parse(
        *state,
        "meta_graphs { graph_def {" NODE(a, A, "") LIBRARY(FUNCTION(
            f, "", BODY(c, C, ""))) "} } meta_graphs {} meta_graphs { graph_def {" NODE(b, B, "") "} }");
    const canon_tf_node *nodes = nodes_of(parse_bytes(*state, serialized(model)), NULL);
    assert_text(nodes[1].name, "b");
    assert_text(nodes[2].function, "f");
}

static void test_the_whole_text_syntax(void **state)
{
    struct bench *bench = *state;
    const char *text =
        "\xef\xbb\xbf# a comment\r\nnode: < name: 'n' \"1\", op: \"O\"; attr: [{ key: 's' value { s: "
        "'\\n\\101\\x42\\u00e9\\ud83d\\ude00\\U0001F600\\0' } }, { key: 'l' value { list { i: [-0x10, 017, "
        "-9223372036854775808] f: [1e-1f, -inf, .5] b: [t, False] type: [DT_HALF_REF, 3] shape: [] } } }] "
        ">\r\n";
    const char *expected =
        "O[l=[-16, 15, -9223372036854775808, 0.1, -inf, 0.5, true, false, DT_HALF_REF, DT_INT32],"
        "s=\"\\nAB\\303\\251\\360\\237\\230\\200\\360\\237\\230\\200\\000\"]";
    const canon_tf_node *node = nodes_of(parse(bench, text), NULL);
    assert_text(node->name, "n1");
    assert_string_equal(printed(bench->context, &node->key), expected);

    for (size_t big_endian = 0; big_endian < 2; big_endian++) {
        char wide[1024] = {big_endian ? '\xfe' : '\xff', big_endian ? '\xff' : '\xfe'};
        for (size_t i = 3; text[i]; i++)
            wide[2 * i - 4 + big_endian] = text[i];
        node = nodes_of(parse_bytes(bench, (canon_bytes){wide, 2 * strlen(text) - 4}), NULL);
        assert_string_equal(printed(bench->context, &node->key), expected);
    }
}

static void test_bad_text_is_refused_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"node {\n name: 'a\n}", "line 2"},
        {"node { name: 'a' ", "line 1"},
        {"node { name 'a' }", "\":\""},
        {"node { name: 3 }", "string"},
        {"node { name: '\\q' }", "escape"},
        {"version: 2147483648", "out of range"},
        {NODE(a, A, SET(x, "f: 1.5.2")), "decimal point"},
        {NODE(a, A, SET(x, "b: maybe")), "maybe"},
        {NODE(a, A, SET(x, "type: DT_WHAT")), "DT_WHAT"},
        {NODE(a, A, "input: ['a' 3]"), "\",\""},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_unreadable(*state, canon_text(cases[i][0]), CANON_MALFORMED, cases[i][1]);
}

static void test_another_kind_of_file_is_named(void **state)
{
    const canon_status bad = CANON_MALFORMED;
    assert_unreadable(*state, TEXT(""), bad, "empty");
    assert_unreadable(*state, TEXT("\x89HDF\r\n\x1a\n\0\0"), bad,
                      "expected a GraphDef, a MetaGraphDef or a SavedModel, but this is an HDF5");
    assert_unreadable(*state, TEXT("version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 12\n"),
                      bad, "LFS");
    assert_unreadable(*state, TEXT("\x08\x07\x12\x07pytorch\x3a\x02\x12\x00"), bad, "ONNX");
    assert_unreadable(*state, TEXT("op { name: 'Mine' }"), bad, "OpList");
    assert_unreadable(*state, TEXT("model_checkpoint_path: 'ckpt-1'"), bad, "expected a GraphDef");
    assert_unreadable(*state, TEXT("\x08\x07\x3a\x02\x12\x00"), bad, "ONNX");
    assert_unreadable(*state, TEXT("nodes { name: 'a' }"), bad, "no field named \"nodes\"");
    size_t size = 0;
    char *fingerprint = read_whole_file(MODEL("small_convnet/fingerprint.pb"), &size);
    assert_unreadable(*state, (canon_bytes){fingerprint, size}, bad,
                      "fingerprint.pb of a SavedModel; give the folder");
    free(fingerprint);
    assert_unreadable(*state,
                      TEXT("\x32\x02\x08\x01\x3a\x02"
                           "42"),
                      bad, "fingerprint.pb"); /* without hashes */
    char *ops = read_whole_file(TEST_DATA "/../../lib/tf/data/ops.pb", &size);
    assert_unreadable(*state, (canon_bytes){ops, size}, bad, "OpList");
    free(ops);
}

static void test_a_text_without_a_model_is_refused_for_its_own_fault(void **state)
{
    static const char *const cases[][2] = {
        {"node { name: 'a' }", "no node with a valid name and op"},
        {"library { function {} }", "no function with a valid name"},
        {"meta_graphs { graph_def { node { op: 'b' } } }", "no node with a valid name and op"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_unreadable(*state, canon_text(cases[i][0]), CANON_MALFORMED, cases[i][1]);
}

/* A GraphDef that is cut between two top-level fields is a smaller GraphDef. Any other cut shows. */
static void test_a_file_cut_anywhere_else_is_refused(void **state)
{
    struct bench *bench = *state;
    canon_bytes graph = serialized(load(bench, MODEL("matmul_2x2.pb")));
    size_t accepted = 0;
    for (size_t size = 1; size < graph.size; size++) {
        canon_tf_model *model = NULL;
        accepted +=
            canon_tf_model_parse(bench->context, (canon_bytes){graph.data, size}, &model, NULL) == CANON_OK;
        canon_tf_model_destroy(model);
    }
    assert_int_equal(accepted, 5); /* after each of four nodes, and after the library */
    canon_bytes saved = serialized(load(bench, MODEL("small_convnet")));
    for (size_t size = 1; size < saved.size; size += 97)
        assert_unreadable(bench, (canon_bytes){saved.data, size}, CANON_MALFORMED, "expected a GraphDef");
    assert_unreadable(bench, TEXT("\x0a\xff\xff\xff\xff\x07\x0a\x01x"), CANON_MALFORMED, "runs past the end");
}

static void test_deep_nesting_is_refused(void **state)
{
    enum {
        LEVELS = 100000
    };
    static char buffer[LEVELS * 8];
    char *end = stpcpy(buffer, "node { experimental_type {");
    for (int i = 0; i < LEVELS; i++)
        end = stpcpy(end, "args{");
    assert_unreadable(*state, canon_text(buffer), CANON_LIMIT, "too deep");
    for (size_t depth = CANON_TF_MAX_DEPTH; depth <= CANON_TF_MAX_DEPTH + 1; depth++) {
        end = stpcpy(buffer, "node { name: 'a' op: 'b' experimental_type {");
        for (size_t i = 2; i < depth; i++)
            end = stpcpy(end, "args{");
        memset(end, '}', depth);
        end[depth] = '\0';
        if (depth == CANON_TF_MAX_DEPTH)
            parse(*state, buffer);
        else
            assert_unreadable(*state, canon_text(buffer), CANON_LIMIT, "too deep");
    }

    size_t size = 0;
    for (int i = LEVELS; i >= 0; i--, size += 4) {
        const uint8_t head[] = {i == 0   ? 0x0a
                                : i == 1 ? 0x3a
                                         : 0x12,
                                (uint8_t)(size | 0x80), (uint8_t)(size >> 7 | 0x80), (uint8_t)(size >> 14)};
        memcpy(buffer + 4 * i, head, sizeof head);
    }
    assert_unreadable(*state, (canon_bytes){buffer, size}, CANON_LIMIT, "nest");
}

static void test_unknown_binary_fields_survive_and_count(void **state)
{
    struct bench *bench = *state;
    /* Field 99 in a node, in an attr's value and in the graph. */
    canon_bytes graph = TEXT("\x0a\x19\x0a\x01n\x12\x01O\x2a\x0c\x0a\x01k\x12\x07\x18\x01\x9a\x06\x02hi\x9a"
                             "\x06\x02yo\x98\x06\x05");
    canon_tf_model *model = rewrite(bench, parse_bytes(bench, graph), 15);
    assert_true(same_bytes(serialized(model), graph));
    assert_false(keys_are_one(bench->context, &nodes_of(model, NULL)->key,
                              &nodes_of(parse(bench, NODE(n, O, SET(k, "i: 1"))), NULL)->key));
}

static void test_a_checkpoints_meta_graph_is_a_model(void **state)
{
#define CHECKPOINT(stripped, attrs, inner)                                                   \
    "meta_info_def { meta_graph_version: 'v1' " stripped "} graph_def {" NODE(a, Sum, attrs) \
        LIBRARY(FUNCTION(f, "", BODY(inner, Neg, ""))) "} saver_def { version: V2 }"
    canon_bytes binary = serialized(parse(*state, CHECKPOINT("", SET(keep_dims, "b: false"), long)));
    canon_tf_model *model = parse_bytes(*state, binary);
    assert_text(nodes_of(model, NULL)[1].name, "long");
    rewrite(*state, model, CANON_TF_STRIP_DEFAULTS | CANON_TF_COMPRESS_NAMES);
    assert_true(same_bytes(serialized(model),
                           serialized(parse(*state, CHECKPOINT("stripped_default_attrs: true", "", A)))));
}

static void test_an_asset_that_text_spells_out_is_packed(void **state)
{
#define ASSETS(any) \
    "meta_graphs { graph_def {" NODE(a, A, "") "} collection_def { value { any_list { value {" any "}}}}}"
    assert_true(same_bytes(
        serialized(parse(*state, ASSETS("[t/tensorflow.AssetFileDef] { filename: 'x' }"))),
        serialized(parse(*state, ASSETS("type_url: 't/tensorflow.AssetFileDef' value: '\\22\\1x'")))));
}

static void test_asking_again_gives_the_same_memory_until_a_rewrite(void **state)
{
    struct bench *bench = *state;
    canon_tf_model *model = parse(bench, NODE(a, Sum, "") LIBRARY(FUNCTION(f, "", "")));
    const canon_tf_node *plain = nodes_of(model, NULL), *spelled_out = nodes_of(model, bench->ops);
    assert_true(plain->key.attr_count == 0 && spelled_out->key.attr_count == 2);
    assert_true(nodes_of(model, NULL) == plain && nodes_of(model, bench->ops) == spelled_out);
    assert_ptr_equal(serialized(model).data, serialized(model).data);
    const canon_tf_function *functions[2];
    size_t count = 0;
    for (size_t i = 0; i < COUNT(functions); i++)
        assert_ok(canon_tf_model_functions(model, bench->ops, &functions[i], &count, NULL));
    assert_true(functions[0] == functions[1] && count == 1);
    assert_int_equal(nodes_of(rewrite(bench, model, CANON_TF_ADD_DEFAULTS), NULL)->key.attr_count, 2);
}

static void test_a_model_and_a_registry_keep_their_context(void **state)
{
    (void)state;
    canon_context *context = NULL;
    canon_tf_model *model = NULL;
    canon_tf_ops *ops = NULL;
    assert_ok(canon_context_create(NULL, &context));
    assert_ok(canon_tf_model_parse(context, TEXT(NODE(a, A, "")), &model, NULL));
    assert_int_equal(canon_context_destroy(context), CANON_BUSY);
    assert_ok(canon_tf_ops_create(context, (canon_bytes){0}, &ops, NULL));
    canon_tf_model_destroy(model);
    assert_int_equal(canon_context_destroy(context), CANON_BUSY);
    canon_tf_ops_destroy(ops);
    assert_ok(canon_context_destroy(context));
}

static bool tensors_are_one(struct bench *bench, const char *a, const char *b)
{
    char text[512];
    snprintf(text, sizeof text,
             NODE(a, C, SET(v, "tensor { tensor_shape { dim { size: 2 } } %s }"))
                 NODE(b, C, SET(v, "tensor { tensor_shape { dim { size: 2 } } %s }")),
             a, b);
    const canon_tf_node *nodes = nodes_of(parse(bench, text), NULL);
    return keys_are_one(bench->context, &nodes[0].key, &nodes[1].key);
}

static void test_a_tensors_encodings_are_one_key(void **state)
{
    static const char *const same[][2] = {
        {"dtype: DT_INT8 int_val: -1", "dtype: DT_INT8 tensor_content: '\\xff\\xff' version_number: 3"},
        {"dtype: DT_HALF half_val: [1, 258]", "dtype: DT_HALF tensor_content: '\\1\\0\\2\\1'"},
        {"dtype: DT_BOOL bool_val: [true, false]", "dtype: DT_BOOL tensor_content: '\\1\\0'"},
        {"dtype: DT_STRING string_val: ['ab', 'c']", "dtype: DT_STRING tensor_content: '\\2\\1abc'"},
        {"dtype: DT_COMPLEX64 scomplex_val: [1, 2]", "dtype: DT_COMPLEX64 scomplex_val: [1, 2, 1, 2]"},
        {"dtype: DT_FLOAT8_E5M2 float8_val: 'a'", "dtype: DT_FLOAT8_E5M2 tensor_content: 'aa'"},
        {"dtype: DT_UINT64 uint64_val: 0", "dtype: DT_UINT64"},
    };
    static const char *const different[][2] = {
        {"dtype: DT_INT8 int_val: 1", "dtype: DT_INT8 tensor_content: '\\1'"},
        {"dtype: DT_INT32 tensor_content: 'abcde'", "dtype: DT_INT32 tensor_content: 'abcdf'"},
        {"dtype: DT_STRING tensor_content: '\\7a'", "dtype: DT_STRING tensor_content: '\\7b'"},
        {"dtype: DT_VARIANT variant_val { metadata: 'a' }",
         "dtype: DT_VARIANT variant_val { metadata: 'b' }"},
        {"dtype: DT_UINT32 uint32_val: 1", "dtype: DT_UINT32 uint32_val: 2"},
        {"dtype: DT_COMPLEX128 dcomplex_val: [1, 2]", "dtype: DT_COMPLEX128 dcomplex_val: [1, 3]"},
    };
    for (size_t i = 0; i < COUNT(same); i++)
        assert_true(tensors_are_one(*state, same[i][0], same[i][1]));
    for (size_t i = 0; i < COUNT(different); i++)
        assert_false(tensors_are_one(*state, different[i][0], different[i][1]));
}

static void test_keys_see_through_defaults_given_a_registry(void **state)
{
    struct bench *bench = *state;
    canon_tf_model *model =
        parse(bench, NODE(a, MatMul, SET(transpose_a, "b: true") SET(transpose_a, "b: false"))
                         NODE(b, MatMul, "") NODE(c, Mine, SET(n, "i: 3")) NODE(d, Mine, ""));
    const canon_tf_node *nodes = nodes_of(model, NULL);
    assert_false(keys_are_one(bench->context, &nodes[0].key, &nodes[1].key));

    canon_tf_ops *ops = NULL;
    assert_ok(canon_tf_ops_create(
        bench->context, TEXT("op { name: 'Mine' attr { name: 'n' default_value { i: 3 } } }"), &ops, NULL));
    nodes = nodes_of(model, ops);
    canon_tf_ops_destroy(ops);
    assert_true(keys_are_one(bench->context, &nodes[0].key, &nodes[1].key));
    assert_true(keys_are_one(bench->context, &nodes[2].key, &nodes[3].key));

    canon_error error;
    assert_int_equal(canon_tf_ops_create(bench->context, serialized(model), &ops, &error), CANON_MALFORMED);
    assert_string_equal(error.message, "expected an OpList, but this is a GraphDef");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tf_test(test_real_models_are_counted),
        tf_test(test_every_meta_graph_is_read),
        tf_test(test_the_whole_text_syntax),
        tf_test(test_bad_text_is_refused_with_its_line),
        tf_test(test_another_kind_of_file_is_named),
        tf_test(test_a_text_without_a_model_is_refused_for_its_own_fault),
        tf_test(test_a_file_cut_anywhere_else_is_refused),
        tf_test(test_deep_nesting_is_refused),
        tf_test(test_unknown_binary_fields_survive_and_count),
        tf_test(test_a_checkpoints_meta_graph_is_a_model),
        tf_test(test_an_asset_that_text_spells_out_is_packed),
        tf_test(test_asking_again_gives_the_same_memory_until_a_rewrite),
        tf_test(test_a_model_and_a_registry_keep_their_context),
        tf_test(test_a_tensors_encodings_are_one_key),
        tf_test(test_keys_see_through_defaults_given_a_registry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
