/* The corners of protobuf's two forms, where a reader can disagree with protobuf itself. */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tf/helpers.h"

/* The fields of a node `a` whose op is `b`, which are 6 bytes. */
#define A_B "\x0a\001a\x12\001b"

/* Asserts that the first node has the key of an op `b` with these attrs, which are text. */
static void assert_key(struct bench *bench, canon_tf_model *model, const char *attrs)
{
    char text[256];
    snprintf(text, sizeof text, NODE(a, b, "%s"), attrs);
    assert_true(
        keys_are_one(bench->context, &nodes_of(model, NULL)->key, &nodes_of(parse(bench, text), NULL)->key));
}

static void assert_same_model(canon_tf_model *a, canon_tf_model *b)
{
    assert_true(same_bytes(serialized(a), serialized(b)));
}

static void test_groups_and_other_wire_types_are_kept_as_unknown(void **state)
{
    const canon_bytes graphs[] = {
        TEXT("\x0a\x08" A_B "\x7b\x7c"),                             /* an empty group */
        TEXT("\x0a\x0f" A_B "\x7b\x08\x01\x7b\x7c\x12\x01\x7c\x7c"), /* one in another, and an end as data */
        TEXT("\x0a\x08" A_B "\x23\x24"),                             /* a group for the device */
        TEXT("\x0a\x08" A_B "\x20\x01"),                             /* a number for the device */
        TEXT("\x0a\x0b" A_B "\x2d\x01\x02\x03\x04"),                 /* a float for an attr */
        TEXT("\x0a\x06" A_B "\x08\x01\x10\x02\x1a\x01x\x83\x01\x84\x01"), /* among the graph's own fields */
    };
    for (size_t i = 0; i < COUNT(graphs); i++) {
        canon_tf_model *model = rewrite(*state, parse_bytes(*state, graphs[i]), 15);
        assert_key(*state, model, "");
        assert_true(same_bytes(serialized(model), graphs[i]));
    }
}

static void test_a_value_of_another_wire_type_counts_in_the_key(void **state)
{
    struct bench *bench = *state;
    canon_tf_model *one = parse_bytes(bench, TEXT("\x0a\x0f" A_B "\x2a\x07\x0a\x01k\x12\x02\x10\x01"));
    canon_tf_model *two = parse_bytes(bench, TEXT("\x0a\x0f" A_B "\x2a\x07\x0a\x01k\x12\x02\x10\x02"));
    assert_false(keys_are_one(bench->context, &nodes_of(one, NULL)->key, &nodes_of(two, NULL)->key));
}

static void test_a_broken_group_is_refused(void **state)
{
    assert_unreadable(*state, TEXT("\x0a\x07" A_B "\x7b"), CANON_MALFORMED,
                      "at byte 8, a group is not closed");
    assert_unreadable(*state, TEXT("\x0a\x07" A_B "\x7b\x7c"), CANON_MALFORMED, "not closed");
    assert_unreadable(*state, TEXT("\x0a\x08" A_B "\x7b\x74"), CANON_MALFORMED, "has not begun");
    assert_unreadable(*state, TEXT("\x0a\x07" A_B "\x7c"), CANON_MALFORMED, "has not begun");

    static char deep[8 + 2 * 100000] = "\x0a\x06" A_B;
    const size_t depths[] = {CANON_TF_MAX_DEPTH, CANON_TF_MAX_DEPTH + 1, 100000};
    for (size_t i = 0; i < COUNT(depths); i++) {
        memset(deep + 8, 0x7b, depths[i]);
        memset(deep + 8 + depths[i], 0x7c, depths[i]);
        canon_bytes graph = {deep, 8 + 2 * depths[i]};
        if (depths[i] == CANON_TF_MAX_DEPTH)
            assert_true(same_bytes(serialized(parse_bytes(*state, graph)), graph));
        else
            assert_unreadable(*state, graph, CANON_LIMIT, "nest");
    }
}

/* A SavedModel would pass over the node, and find the later fault. */
static void test_damage_is_reported_where_it_is(void **state)
{
    assert_unreadable(*state, TEXT("\x0a\x07" A_B "\x07\x12\x01\x07"), CANON_MALFORMED, "at byte 8,");
    assert_unreadable(*state, TEXT("# \x1b[1m\nnode { name: 3 }"), CANON_MALFORMED, "on line 2");
}

static void test_numbers_may_be_packed_or_not(void **state)
{
#define LIST_OF(size, value_size, list_size) "\x2a" size "\x0a\x01k\x12" value_size "\x0a" list_size
    assert_same_model(
        parse_bytes(*state, TEXT("\x0a\x21" A_B LIST_OF("\x19", "\x14",
                                                        "\x12") "\x18\x01\x1a\x03\x02\x83\x01\x1a\x00"
                                                                "\x25\x00\x00\x80\x3f\x28\x02\x18\x04")),
        parse(*state, NODE(a, b, SET(k, "list { i: [1, 2, 131, 4] f: 1 b: true }"))));
    assert_unreadable(*state, TEXT("\x0a\x12" A_B LIST_OF("\x0a", "\x05", "\x03") "\x1a\x01\x83"),
                      CANON_MALFORMED, "cut off");
    assert_unreadable(*state, TEXT("\x0a\x12" A_B LIST_OF("\x0a", "\x05", "\x03") "\x22\x01\x00"),
                      CANON_MALFORMED, "cut off");
}

static void test_the_parts_of_a_message_are_merged(void **state)
{
    /* A list in two parts, and the same with a string between them. */
    assert_key(
        *state,
        parse_bytes(*state, TEXT("\x0a\x15" A_B "\x2a\x0d\x0a\x01k\x12\x08\x0a\x02\x18\x01\x0a\x02\x18\x02")),
        SET(k, "list { i: [1, 2] }"));
    assert_key(*state,
               parse_bytes(*state, TEXT("\x0a\x18" A_B "\x2a\x10\x0a\x01k\x12\x0b\x0a\x02\x18\x01\x12\x01x"
                                        "\x0a\x02\x18\x02")),
               SET(k, "list { i: 2 }"));
    assert_same_model(parse_bytes(*state, TEXT("\x22\x04\x08\x03\x10\x02\x22\x02\x08\x00")),
                      parse(*state, "versions { min_consumer: 2 }"));

    /* Two libraries with an unknown field each, and a node that is named twice. */
    assert_true(same_bytes(
        serialized(parse_bytes(*state, TEXT("\x12\x02\x78\x01\x0a\x09\x0a\x01z" A_B "\x12\x02\x78\x02"))),
        TEXT("\x0a\x06" A_B "\x12\x04\x78\x01\x78\x02")));

    canon_bytes part = serialized(parse(*state, LIBRARY(FUNCTION(f, "", ""))));
    static char parts[300 * 16];
    for (size_t i = 0; i < 300; i++)
        memcpy(parts + i * part.size, part.data, part.size);
    assert_int_equal(counts_of(parse_bytes(*state, (canon_bytes){parts, 300 * part.size})).functions, 300);
}

static void test_a_model_without_nodes_is_read_in_both_forms(void **state)
{
    static const char *const texts[] = {
        "library {}",
        "library { gradient { function_name: 'f' gradient_func: 'g' } }",
        "library { registered_gradients { gradient_func: 'g' registered_op_type: 'T' } }",
        "versions {}",
        "version: 3",
        "debug_info { files: 'a.py' }",
        "meta_graphs { graph_def { library {} } }",
        "saved_model_schema_version: 1 meta_graphs { meta_info_def { tags: 'serve' } graph_def {} }",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        canon_tf_model *model = parse(*state, texts[i]);
        assert_int_equal(counts_of(model).nodes, 0);
        assert_same_model(rewrite(*state, parse_bytes(*state, serialized(model)), 14), model);
    }
    assert_true(same_bytes(serialized(rewrite(*state, parse(*state, texts[1]), 15)),
                           TEXT("\x12\x08\x12\x06\x0a\001f\x12\001g")));
}

static void test_text_that_protobuf_reads_is_read(void **state)
{
    static const char *const cases[][2] = {
        {NODE(a, b, SET(k, "s: '\x01'")), SET(k, "s: '\\001'")},
        {"# \x1b[1mmodel\x1b[0m\r\r\n" NODE(a, b, ""), ""},
        {NODE(a, b, SET(k, "i: 1") SET(k, "i: 0x10")), SET(k, "i: 16")},
        {NODE(a, b, SET(k, "list { b: [0x1, 00] f: [0, 0.5, 0e1, 2F, Infinity] }")),
         SET(k, "list { b: [true, false] f: [0, .5, 0, 2, inf] }")},
        {"node { name: '' name: 'a' op: 'b' } version: 0 version: 1", ""},
        {"node [{ name: 'a' op: 'b' }]", ""},
        {"# \x1b[0m\nnode [{ name: 'a' op: 'b' }]", ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_key(*state, parse(*state, cases[i][0]), cases[i][1]);
    char text[1200];
    snprintf(text, sizeof text, NODE(a, b, SET(k, "f: 0.5%01000d")), 0);
    assert_key(*state, parse(*state, text), SET(k, "f: 0.5"));
}

/* Printed in decimal it is a little larger than itself, which some versions of protobuf read as infinity. */
static void test_the_largest_float_stays_finite(void **state)
{
    const canon_tf_node *node =
        nodes_of(parse(*state, NODE(a, b, SET(k, "f: -3.4028235e+38") SET(l, "f: 3.40282347e+38"))), NULL);
    assert_true(node->key.attrs[0].value.f == -FLT_MAX && node->key.attrs[1].value.f == FLT_MAX);
}

static void test_the_newest_dtypes_have_their_numbers(void **state)
{
    assert_key(*state,
               parse(*state, NODE(a, b, SET(k, "list { type: [DT_INT2, DT_UINT2_REF, DT_FLOAT4_E2M1FN] }"))),
               SET(k, "list { type: [31, 132, 33] }"));
}

static void test_text_that_protobuf_refuses_is_refused_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {NODE(a, c, "\nop: 'b'"), "\"op\""},
        {NODE(a, b, "") "library {}\nlibrary {}", "\"library\""},
        {NODE(a, b, SET(k, "i: 0\nf: 2")), "\"f\""},
        {NODE(a, b, SET(k, "\nf: 0x1p3")), "number"},
        {NODE(a, b, SET(k, "\nf: 010")), "010"},
        {NODE(a, b, SET(k, "\nf: inff")), "inff"},
        {NODE(a, b, "\ninput ['x']"), "\":\""},
        {NODE(a, b, "\n\tdevise: '/cpu:0'"), "\"devise\""},
        {"meta_graphs { graph_def { node { name: 'a'\nopp: 'b' } } }", "\"opp\""},
        {"graph_def { node { name: 'a'\nopp: 'b' } }", "\"opp\""},
        {NODE(a, b, "") "\n# more\r" NODE(c, d, ""), "carriage return"},
        {NODE(a, b, "\ninput: 'caf\xe9'"), "the input \"caf\\xE9\" is not UTF-8"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct bench *bench = *state;
        canon_tf_model *model = NULL;
        canon_error error;
        assert_int_equal(canon_tf_model_parse(bench->context, canon_text(cases[i][0]), &model, &error),
                         CANON_MALFORMED);
        assert_contains(error.message, "on line 2");
        assert_contains(error.message, cases[i][1]);
        assert_in_range(error.offset, strcspn(cases[i][0], "\n") + 1, strlen(cases[i][0]));
    }
    assert_unreadable(*state, TEXT("# old Mac\r" NODE(a, b, "")), CANON_MALFORMED, "carriage return");
}

static void test_a_name_must_be_utf8_and_a_value_need_not(void **state)
{
    static const char *const bad[] = {"\\200",
                                      "\\303",
                                      "\\303x",
                                      "\\300\\200",
                                      "\\340\\237\\277",
                                      "\\355\\240\\200",
                                      "\\364\\220\\200\\200",
                                      "\\370\\220\\200\\200"};
    char text[256];
    for (size_t i = 0; i < COUNT(bad); i++) {
        snprintf(text, sizeof text, NODE(a, b, SET(k, "placeholder: '%s'")), bad[i]);
        assert_unreadable(*state, canon_text(text), CANON_MALFORMED, "not UTF-8");
        snprintf(text, sizeof text, NODE(a, b, SET(k, "s: '%s'") SET(l, "tensor { string_val: '%s' }")),
                 bad[i], bad[i]);
        serialized(parse(*state, text));
    }
    serialized(
        parse(*state, NODE(a, b, "input: '\\302\\200\\355\\237\\277\\357\\277\\277\\364\\217\\277\\277'")));

    /* A binary file is read, but gives no output that TensorFlow would refuse. */
    canon_bytes bytes;
    canon_error error;
    canon_tf_model *model = parse_bytes(*state, TEXT("\x0a\x06\x0a\x01\xe9\x12\001b"));
    assert_int_equal(canon_tf_model_serialize(model, &bytes, &error), CANON_MALFORMED);
    assert_contains(error.message, "the name \"\\xE9\"");
}

#define META_GRAPH(rest) "meta_graphs { graph_def {" NODE(a, b, "") "}" rest "}"
#define ANY(fields) META_GRAPH("meta_info_def { any_info {" fields "} }")
#define ASSET "[type.googleapis.com/tensorflow.AssetFileDef]"

static void test_blanks_are_no_part_of_the_type_of_an_any(void **state)
{
    static const char *const texts[] = {
        ANY("[ type.googleapis.com/tensorflow.AssetFileDef] { filename: 'x' }"),
        ANY("[ # a comment\n type.googleapis.com / tensorflow . AssetFileDef\n] { filename: 'x' }"),
    };
    for (size_t i = 0; i < COUNT(texts); i++)
        assert_same_model(parse(*state, texts[i]), parse(*state, ANY(ASSET "{ filename: 'x' }")));
}

static void test_only_a_bounded_spec_has_bounds(void **state)
{
#define RETURNS(spec) \
    META_GRAPH("object_graph_def { concrete_functions { value { output_signature {" spec "}}}}")
    parse(*state, RETURNS("bounded_tensor_spec_value { minimum {} }"));
    assert_unreadable(*state, TEXT(RETURNS("tensor_spec_value { minimum {} }")), CANON_MALFORMED, "minimum");
}

static void test_an_op_list_with_a_misspelt_field_is_refused(void **state)
{
    struct bench *bench = *state;
    canon_tf_ops *ops = NULL;
    canon_error error;
    canon_bytes text = TEXT("op { name: 'Mine' attr { name: 'n' defualt_value {} } }");
    assert_int_equal(canon_tf_ops_create(bench->context, text, &ops, &error), CANON_MALFORMED);
    assert_contains(error.message, "defualt_value");
}

static void test_utf16_is_read_whole_or_refused(void **state)
{
    static const uint16_t text[] = u"\xfeff\n" NODE(a, b, SET(k, "s: '\xe9\xd83d\xde00'"));
    for (size_t big_endian = 0; big_endian < 2; big_endian++) {
        char bytes[sizeof text - 2];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)(text[i / 2] >> (i % 2 == big_endian ? 0 : 8));
        assert_key(*state, parse_bytes(*state, (canon_bytes){bytes, sizeof bytes}),
                   SET(k, "s: '\\u00e9\\U0001f600'"));
        assert_unreadable(*state, (canon_bytes){bytes, sizeof bytes - 1}, CANON_MALFORMED,
                          "not valid UTF-16");
        *(char *)memchr(bytes, 0xde, sizeof bytes) = 0; /* leaves half of the pair */
        assert_unreadable(*state, (canon_bytes){bytes, sizeof bytes}, CANON_MALFORMED,
                          "on line 2, the text is not valid UTF-16");
    }
}

static void test_stripping_alone_marks_every_meta_graph(void **state)
{
#define TWO_GRAPHS(first, second)                        \
    "meta_graphs { meta_info_def { tags: 'serve' " first \
    "} graph_def {" NODE(a, b, "") "} }"                 \
                                   "meta_graphs { " second " graph_def {" NODE(a, b, "") "} }"
    const char *plain = TWO_GRAPHS("", "");
    assert_same_model(rewrite(*state, parse(*state, plain), CANON_TF_STRIP_DEFAULTS),
                      parse(*state, TWO_GRAPHS("stripped_default_attrs: true",
                                               "meta_info_def { stripped_default_attrs: true }")));
    assert_same_model(rewrite(*state, parse(*state, plain), 15 - CANON_TF_STRIP_DEFAULTS),
                      parse(*state, plain));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tf_test(test_groups_and_other_wire_types_are_kept_as_unknown),
        tf_test(test_a_value_of_another_wire_type_counts_in_the_key),
        tf_test(test_a_broken_group_is_refused),
        tf_test(test_damage_is_reported_where_it_is),
        tf_test(test_numbers_may_be_packed_or_not),
        tf_test(test_the_parts_of_a_message_are_merged),
        tf_test(test_a_model_without_nodes_is_read_in_both_forms),
        tf_test(test_text_that_protobuf_reads_is_read),
        tf_test(test_the_largest_float_stays_finite),
        tf_test(test_the_newest_dtypes_have_their_numbers),
        tf_test(test_text_that_protobuf_refuses_is_refused_with_its_line),
        tf_test(test_a_name_must_be_utf8_and_a_value_need_not),
        tf_test(test_blanks_are_no_part_of_the_type_of_an_any),
        tf_test(test_only_a_bounded_spec_has_bounds),
        tf_test(test_an_op_list_with_a_misspelt_field_is_refused),
        tf_test(test_utf16_is_read_whole_or_refused),
        tf_test(test_stripping_alone_marks_every_meta_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
