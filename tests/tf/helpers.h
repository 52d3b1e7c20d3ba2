/* Models written as text, for tests whose state is a `struct bench`. */
#ifndef CANON_TESTS_TF_HELPERS_H
#define CANON_TESTS_TF_HELPERS_H

#include <canon/tf.h>

#include "key/helpers.h"

#define tf_test(test) cmocka_unit_test_setup_teardown(test, tf_setup, tf_teardown)
#define MODEL(name) TEST_DATA "/models/" name

/* Pieces of text. Names are bare words, and the rest is text-format fields. */
#define LIBRARY(functions) " library {" functions "}"
#define FUNCTION(name, signature, rest) " function { signature { name: '" #name "' " signature "} " rest "}"
#define IN(name) " input_arg { name: '" #name "' type: DT_FLOAT }"
#define OUT(name) " output_arg { name: '" #name "' type: DT_FLOAT }"
#define RET(name, value) " ret { key: '" #name "' value: '" value "' }"
#define NODE(name, op, rest) " node { name: '" #name "' op: '" #op "' " rest "}"
#define BODY(name, op, rest) " node_def { name: '" #name "' op: '" #op "' " rest "}"
#define INPUT(text) " input: '" text "'"
#define SET(name, value) " attr { key: '" #name "' value {" value "} }"
#define CALLS(name) SET(f, "func { name: '" #name "' }")

struct bench {
    struct fixture *fixture;
    canon_context *context;
    canon_tf_ops *ops;
    canon_tf_model *models[64]; /* destroyed by the teardown */
    size_t model_count;
};

int tf_setup(void **state);
int tf_teardown(void **state);

canon_tf_model *parse_bytes(struct bench *bench, canon_bytes bytes);
canon_tf_model *parse(struct bench *bench, const char *text);
canon_tf_model *load(struct bench *bench, const char *path);

/* Returns `model`. */
canon_tf_model *rewrite(struct bench *bench, canon_tf_model *model, unsigned passes);

void assert_unreadable(struct bench *bench, canon_bytes bytes, canon_status status, const char *words);

const canon_tf_node *nodes_of(canon_tf_model *model, const canon_tf_ops *ops);
canon_bytes serialized(canon_tf_model *model);
canon_tf_counts counts_of(const canon_tf_model *model);

/* Of the first function whose name has `part` in it, as 32 digits. */
struct digits {
    char text[33];
};
struct digits fingerprint_of(struct bench *bench, canon_tf_model *model, const char *part);

#endif
