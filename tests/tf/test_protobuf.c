/* The corners of protobuf's two forms, where a reader can disagree with protobuf itself. */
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
        assert_null(canon_tf_model_warning(model, 0));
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
    static const char *const same[][2] = {
        {NODE(a, b, SET(k, "list { i: 1 } list { i: 2 }")), NODE(a, b, SET(k, "list { i: [1, 2] }"))},
        {NODE(a, b, SET(k, "list { i: 1 } s: 'x' list { i: 2 }")), NODE(a, b, SET(k, "list { i: 2 }"))},
        {"versions { producer: 3 min_consumer: 2 } versions { producer: 0 }", "versions { min_consumer: 2 }"},
    };
    for (size_t i = 0; i < COUNT(same); i++)
        assert_same_model(parse(*state, same[i][0]), parse(*state, same[i][1]));

    /* Two libraries with an unknown field each, and a node that is named twice. */
    assert_true(same_bytes(
        serialized(parse_bytes(*state, TEXT("\x12\x02\x78\x01\x0a\x09\x0a\x01z" A_B "\x12\x02\x78\x02"))),
        TEXT("\x0a\x06" A_B "\x12\x04\x78\x01\x78\x02")));

    static const char part[] = LIBRARY(FUNCTION(f, "", ""));
    static char text[300 * sizeof part];
    for (size_t i = 0; i < 300; i++)
        memcpy(text + i * strlen(part), part, sizeof part);
    assert_int_equal(counts_of(parse(*state, text)).functions, 300);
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

static void test_text_that_protobuf_reads_gets_no_warning(void **state)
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
    for (size_t i = 0; i < COUNT(cases); i++) {
        canon_tf_model *model = parse(*state, cases[i][0]);
        assert_key(*state, model, cases[i][1]);
        assert_null(canon_tf_model_warning(model, 0));
    }
    char text[1200];
    snprintf(text, sizeof text, NODE(a, b, SET(k, "f: 0.5%01000d")), 0);
    assert_key(*state, parse(*state, text), SET(k, "f: 0.5"));
}

static void test_text_that_protobuf_refuses_is_read_with_a_warning(void **state)
{
    static const char *const cases[][3] = {
        {NODE(a, c, "\nop: 'b'"), "", "a second `op`; the last counts"},
        {NODE(a, b, "") "library {}\nlibrary {}", "", "a second `library`; the two are merged"},
        {NODE(a, b, SET(k, "i: 0\nf: 2")), SET(k, "f: 2"), "`f` beside `i`"},
        {NODE(a, b, SET(k, "\nf: 0x1p3")), SET(k, "f: 8"), "`0x1p3`"},
        {NODE(a, b, SET(k, "\nf: 010")), SET(k, "f: 10"), "`010`"},
        {NODE(a, b, SET(k, "\nf: inff")), SET(k, "f: inf"), "`inff`"},
        {NODE(a, b, SET(k, "\ns: '\\501'")), SET(k, "s: 'A'"), "octal"},
        {NODE(a, b, SET(k, "\ns: '\\X41'")), SET(k, "s: 'A'"), "`\\X`"},
        {NODE(a, b, SET(k, "\ns: '\\ud800'")), SET(k, "s: '\\355\\240\\200'"), "surrogate"},
        {NODE(a, b, "\ninput ['x']"), "", "`input` without a colon"},
        {NODE(a, b, "\ndevise: '/cpu:0'"), "", "`devise`"},
        {NODE(a, b, "\nnovel { inner: 1 inner: 2 }"), "", "`novel`"},
        {NODE(a, b, "") "\n# more\r" NODE(c, d, ""), "", "carriage return"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        canon_tf_model *model = parse(*state, cases[i][0]);
        assert_key(*state, model, cases[i][1]);
        const canon_error *warning = canon_tf_model_warning(model, 0);
        assert_non_null(warning);
        assert_contains(warning->message, "on line 2, ");
        assert_contains(warning->message, cases[i][2]);
        assert_true(warning->offset > strcspn(cases[i][0], "\n"));
        assert_null(canon_tf_model_warning(model, 1));
    }
    assert_unreadable(*state, TEXT("# old Mac\r" NODE(a, b, "")), CANON_MALFORMED, "carriage return");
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

static void test_an_any_that_is_given_twice_gets_a_warning(void **state)
{
    static const char *const cases[][3] = {
        {ANY(ASSET "{ filename: 'x' }\n" ASSET "{}"), ANY(ASSET "{}"), "`type_url`"},
        {ANY("type_url: 'x'\n" ASSET "{}"), ANY(ASSET "{}"), "`type_url`"},
        {ANY(ASSET "{ filename: 'x' }\nvalue: ''"), ANY(ASSET "{}"), "`value`"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        canon_tf_model *model = parse(*state, cases[i][0]), *plain = parse(*state, cases[i][1]);
        assert_same_model(model, plain);
        assert_null(canon_tf_model_warning(plain, 0));
        const canon_error *warning = canon_tf_model_warning(model, 0);
        assert_non_null(warning);
        assert_contains(warning->message, "on line 2, protobuf refuses a second");
        assert_contains(warning->message, cases[i][2]);
    }
}

static void test_only_a_bounded_spec_has_bounds(void **state)
{
#define RETURNS(spec) \
    META_GRAPH("object_graph_def { concrete_functions { value { output_signature {" spec "}}}}")
    assert_null(
        canon_tf_model_warning(parse(*state, RETURNS("bounded_tensor_spec_value { minimum {} }")), 0));
    const canon_error *warning =
        canon_tf_model_warning(parse(*state, RETURNS("tensor_spec_value { minimum {} }")), 0);
    assert_non_null(warning);
    assert_contains(warning->message, "unknown field `minimum`");
}

static void test_a_common_warning_does_not_hide_a_rare_one(void **state)
{
    static char text[20000];
    char *end = text;
    for (int i = 0; i < 200; i++)
        end = stpcpy(end, NODE(a, b, "name: 'c'") "\n");
    stpcpy(end, NODE(a, b, "op: 'c'"));
    canon_tf_model *model = rewrite(*state, parse(*state, text), 15);
    assert_contains(canon_tf_model_warning(model, 10)->message,
                    "on line 201, protobuf refuses a second `op`");
    assert_contains(canon_tf_model_warning(model, 11)->message, "190 more");
    assert_null(canon_tf_model_warning(model, 12));

    end = stpcpy(text, NODE(a, b, ""));
    for (int i = 0; i < 200; i++)
        end += sprintf(end, " novel%d: 1", i);
    assert_contains(canon_tf_model_warning(parse(*state, text), 100)->message, "100 more");
}

static void test_an_op_list_has_warnings_too(void **state)
{
    struct bench *bench = *state;
    canon_tf_ops *ops = NULL;
    assert_ok(canon_tf_ops_create(
        bench->context, TEXT("op { name: 'Mine' attr { name: 'n' defualt_value {} } }"), &ops, NULL));
    assert_contains(canon_tf_ops_warning(ops, 0)->message, "`defualt_value`");
    assert_null(canon_tf_ops_warning(ops, 1));
    canon_tf_ops_destroy(ops);
    assert_null(canon_tf_ops_warning(bench->ops, 0));
}

static void test_utf16_gives_the_bytes_that_escapes_do(void **state)
{
    /* An accent, a pair, a pair's halves alone, and half a unit at the end of a comment. */
    static const uint16_t text[] = u"\xfeff" NODE(a, b, SET(k, "s: '\xe9\xd83d\xde00\xd800-\xdc00'")) "#-";
    for (size_t big_endian = 0; big_endian < 2; big_endian++) {
        char bytes[sizeof text];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)(text[i / 2] >> (i % 2 == big_endian ? 0 : 8));
        assert_same_model(parse_bytes(*state, (canon_bytes){bytes, sizeof bytes - 3}),
                          parse(*state, NODE(a, b, SET(k, "s: '\\u00e9\\U0001f600\\ud800-\\udc00'"))));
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
        tf_test(test_text_that_protobuf_reads_gets_no_warning),
        tf_test(test_text_that_protobuf_refuses_is_read_with_a_warning),
        tf_test(test_blanks_are_no_part_of_the_type_of_an_any),
        tf_test(test_an_any_that_is_given_twice_gets_a_warning),
        tf_test(test_only_a_bounded_spec_has_bounds),
        tf_test(test_a_common_warning_does_not_hide_a_rare_one),
        tf_test(test_an_op_list_has_warnings_too),
        tf_test(test_utf16_gives_the_bytes_that_escapes_do),
        tf_test(test_stripping_alone_marks_every_meta_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
