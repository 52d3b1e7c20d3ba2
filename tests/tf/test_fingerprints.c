#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tf/helpers.h"

static bool are_one(struct bench *bench, canon_tf_model *model, const char *a, const char *b)
{
    struct digits first = fingerprint_of(bench, model, a), second = fingerprint_of(bench, model, b);
    return strcmp(first.text, second.text) == 0;
}

static bool bodies_are_one(struct bench *bench, const char *a, const char *b)
{
    char text[4096];
    snprintf(text, sizeof text,
             LIBRARY(FUNCTION(f, IN(x) IN(y) OUT(r), "%s") FUNCTION(g, IN(x) IN(y) OUT(r), "%s")), a, b);
    return are_one(bench, parse(bench, text), "f", "g");
}

static canon_status count_build(void *builds, const canon_key *key, canon_result *result, canon_error *error)
{
    (void)key;
    (void)error;
    result->value = builds;
    ++*(int *)builds;
    return CANON_OK;
}

static void test_retraced_functions_are_built_once_for_each_computation(void **state)
{
    struct bench *bench = *state;
    canon_tf_model *model = load(bench, MODEL("retraced.pb"));
    const char *const same[] = {"same_b", "same_c", "same_scoped", "same_reordered"};
    for (size_t i = 0; i < COUNT(same); i++)
        assert_true(are_one(bench, model, "same_a", same[i]));
    assert_true(are_one(bench, model, "outer_a", "outer_b"));

    const canon_tf_function *functions = NULL;
    size_t count = 0;
    int builds = 0;
    canon_cache *cache = NULL;
    assert_ok(canon_cache_create(bench->context, NULL, &cache));
    assert_ok(canon_tf_model_functions(model, bench->ops, &functions, &count, NULL));
    for (size_t i = 0; i < count; i++) {
        canon_key key = {.name = TEXT("compile"), .bytes = {(const char *)&functions[i].fingerprint, 16}};
        canon_ref *ref = NULL;
        assert_ok(canon_cache_get_or_build(cache, &key, count_build, &builds, NULL, &ref));
        canon_ref_release(ref);
    }
    assert_ok(canon_cache_destroy(cache));
    assert_int_equal(count, 14);
    assert_int_equal(builds, 14 - 4 - 1); /* so the other seven stand alone */
    assert_int_equal(counts_of(rewrite(bench, model, CANON_TF_DEDUP)).functions, builds);
}

/* Users store these. Never change one. */
static void test_fingerprints_are_pinned(void **state)
{
    struct digits digits = fingerprint_of(*state, load(*state, MODEL("retraced.pb")), "outer_a");
    assert_string_equal(digits.text, "fa8a89c80387d2612432d55b844202ea");
    digits = fingerprint_of(*state, load(*state, MODEL("resnet50_train.pb")), "");
    assert_string_equal(digits.text, "aa2c28a391f6ade806830c7b1a946468");
}

#define RANDOM(name) BODY(name, RandomUniform, "")
#define SUB(a, b) BODY(s, Sub, INPUT(a) INPUT(b)) RET(r, "s:z:0")
#define COLOCATED(name) SET(_class, "list { s: 'loc:@" #name "' }")

static void test_what_affects_results_or_placement_counts(void **state)
{
    static const char *const pairs[][2] = {
        {RANDOM(a) RANDOM(b) SUB("a:o:0", "a:o:0"), RANDOM(a) RANDOM(b) SUB("a:o:0", "b:o:0")},
        {SUB("x", "y"), SUB("y", "x")},
        {RANDOM(a) SUB("a:o:0", "x"), RANDOM(a) SUB("a:o:1", "x")},
        {SUB("x", "y"), SUB("x", "y") BODY(unused, PrintV2, "")},
        {RANDOM(a), RANDOM(a) "control_ret { key: 'c' value: 'a' }"},
        {BODY(v, VariableV2, ""), BODY(w, VariableV2, "")},
        {BODY(n, Neg, "device: '/cpu:0'"), BODY(n, Neg, "device: '/cpu:1'")},
        {BODY(n, Neg, "device: '/device:*:3'"), BODY(n, Neg, "")},
        {BODY(n, Neg, COLOCATED(x)), BODY(n, Neg, COLOCATED(y))},
        {BODY(n, Neg, COLOCATED(gone)), BODY(n, Neg, COLOCATED(lost))},
        {BODY(n, Neg, "experimental_type { type_id: TFT_ARRAY }"), BODY(n, Neg, "")},
        {SET(_XlaMustCompile, "b: true"), ""},
        {"resource_arg_unique_id { key: 1 value: 0 }", ""},
        {BODY(n, Call, CALLS(elsewhere)), BODY(n, Call, CALLS(another))},
    };
    for (size_t i = 0; i < COUNT(pairs); i++)
        if (bodies_are_one(*state, pairs[i][0], pairs[i][1]))
            fail_msg("pair %zu is one", i);
    assert_false(
        are_one(*state,
                parse(*state, LIBRARY(FUNCTION(f, "", "") FUNCTION(g, "", "") FUNCTION(
                                  h, IN(x), "") "gradient { function_name: 'f' gradient_func: 'h' }")),
                "f", "g"));
}

static void test_a_registered_gradient_counts(void **state)
{
#define WITH_GRADIENT(op)                                                                          \
    LIBRARY(FUNCTION(f, "", BODY(n, IdentityN, SET(_gradient_op_type, "s: 'Custom-7'"))) FUNCTION( \
        g, "",                                                                                     \
        BODY(n, op, "")) "registered_gradients { gradient_func: 'g' registered_op_type: 'Custom-7' }")
    struct digits negates = fingerprint_of(*state, parse(*state, WITH_GRADIENT(Neg)), "f");
    struct digits squares = fingerprint_of(*state, parse(*state, WITH_GRADIENT(Square)), "f");
    assert_string_not_equal(negates.text, squares.text);
}

static void test_names_and_spellings_do_not_count(void **state)
{
    static const char *const pairs[][2] = {
        {RANDOM(a) RANDOM(b) SUB("a:o:0", "b:o:0"), SUB("q:o:0", "p:o:0") RANDOM(p) RANDOM(q)},
        {SUB("x", "y"), SUB("x:0", "y")},
        {BODY(n, Neg, INPUT("^x") INPUT("^y")), BODY(n, Neg, INPUT("^y") INPUT("^x") INPUT("^y"))},
        {BODY(n, Neg, "device: '/cpu:0'"), BODY(n, Neg, "device: '/device:CPU:0'")},
        {BODY(n, MatMul, SET(transpose_a, "b: false")),
         BODY(m, MatMul, "experimental_debug_info { original_node_names: 'a' }")},
        {RANDOM(a) BODY(n, Neg, COLOCATED(a)), RANDOM(b) BODY(n, Neg, COLOCATED(b))},
        {"arg_attr { key: 0 value {" SET(_user_specified_name, "s: 'a'") "} }", ""},
        {BODY(n, Call, CALLS(f)), BODY(n, Call, CALLS(g))},
    };
    for (size_t i = 0; i < COUNT(pairs); i++)
        if (!bodies_are_one(*state, pairs[i][0], pairs[i][1]))
            fail_msg("pair %zu is two", i);
}

/* A random graph of few kinds of node, with a loop and nodes that no result needs, in a random order. */
static char *write_shuffled(char *end, const char *name, uint64_t graph_seed, uint64_t order_seed)
{
    enum {
        NODES = 14
    };
    char nodes[NODES][200];
    unsigned salt = random_below(&order_seed, 1000);
    for (unsigned i = 0; i < NODES; i++) {
        const char *op = i == NODES - 1 ? "NextIteration" : random_below(&graph_seed, 2) ? "A" : "B";
        char *at = nodes[i] + sprintf(nodes[i], "node_def { name: 'n%u' op: '%s'", i ^ salt, op);
        if (i == 3)
            at += sprintf(at, " input: 'n%u:o:0'", (NODES - 1) ^ salt);
        for (unsigned left = i ? random_below(&graph_seed, 4) : 0; left; left--) {
            unsigned input = random_below(&graph_seed, i) ^ salt;
            at += sprintf(at, random_below(&graph_seed, 2) ? " input: 'n%u:o:0'" : " input: '^n%u'", input);
        }
        stpcpy(at, "}");
    }
    end += sprintf(end, "function { signature { name: '%s' " OUT(r) " }" RET(r, "n%u:o:0"), name, 7 ^ salt);
    for (unsigned left = NODES; left; left--) {
        char *taken = nodes[random_below(&order_seed, left)];
        end = stpcpy(end, taken);
        memmove(taken, nodes[left - 1], sizeof nodes[0]);
    }
    return stpcpy(end, "}");
}

static void test_the_stored_order_of_nodes_does_not_count(void **state)
{
    struct bench *bench = *state;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        static char text[16384];
        char *end = write_shuffled(stpcpy(text, "library {"), "f", seed, 2 * seed);
        stpcpy(write_shuffled(write_shuffled(end, "g", seed, 2 * seed + 1), "h", ~seed, seed), "}");
        canon_tf_model *model = parse(bench, text);
        if (!are_one(bench, model, "f", "g") || are_one(bench, model, "f", "h"))
            fail_msg("seed %llu: %s", (unsigned long long)seed, text);
        canon_tf_model_destroy(bench->models[--bench->model_count]);
    }
}

static void test_recursive_libraries(void **state)
{
#define CALLER(name, op, callee) FUNCTION(name, "", BODY(n, op, CALLS(callee)))
    canon_tf_model *model =
        parse(*state, LIBRARY(CALLER(a, X, b) CALLER(b, X, c) CALLER(c, Y, a) CALLER(r, Y, p) CALLER(q, X, r)
                                  CALLER(p, X, q) CALLER(u, X, v) CALLER(v, X, u)));
    assert_true(are_one(*state, model, "a", "p") && are_one(*state, model, "b", "q") &&
                are_one(*state, model, "u", "v"));
    assert_false(are_one(*state, model, "a", "b") || are_one(*state, model, "a", "u"));
}

static void test_a_long_chain_or_ring_of_calls(void **state)
{
    enum {
        LENGTH = 30000
    };
    static char text[LENGTH * 80];
    for (int ring = 0; ring < 2; ring++) {
        char *end = stpcpy(text, "library {");
        for (int i = 0; i < LENGTH; i++)
            end += sprintf(end, "function{signature{name:'f%d.'} node_def{name:'n' op:'f%d.'}}", i,
                           (i + 1) % (LENGTH + !ring));
        stpcpy(end, "}");
        assert_int_equal(are_one(*state, parse(*state, text), "f7.", "f12345."), ring);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tf_test(test_retraced_functions_are_built_once_for_each_computation),
        tf_test(test_fingerprints_are_pinned),
        tf_test(test_what_affects_results_or_placement_counts),
        tf_test(test_a_registered_gradient_counts),
        tf_test(test_names_and_spellings_do_not_count),
        tf_test(test_the_stored_order_of_nodes_does_not_count),
        tf_test(test_recursive_libraries),
        tf_test(test_a_long_chain_or_ring_of_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
