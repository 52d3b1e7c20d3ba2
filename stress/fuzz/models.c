/* The text parser, the check of binary files, and the keys of their nodes. What is read is written in a form
 * that reads back as itself. */
#include "fuzz.h"

static void print_keys(canon_context *context, canon_tf_model *model)
{
    const canon_tf_node *nodes = NULL;
    size_t count = 0;
    (void)canon_tf_model_nodes(model, NULL, &nodes, &count, NULL);
    for (size_t i = 0; i < 2 * count; i++) {
        canon_print_options options = {sizeof options, (canon_key_style)(i % 2), 64, canon_tf_fingerprint64};
        canon_string *text = NULL;
        canon_status status = canon_key_print(context, &nodes[i / 2].key, &options, &text, NULL);
        REQUIRE(status == CANON_OK || status == CANON_LIMIT);
        canon_string_release(text);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    canon_context *context = NULL;
    canon_tf_model *model = NULL, *again = NULL;
    canon_error error;
    canon_bytes first, second;
    REQUIRE(canon_context_create(NULL, &context) == CANON_OK);
    if (canon_tf_model_parse(context, (canon_bytes){(const char *)data, size}, &model, &error) != CANON_OK)
        REQUIRE(error.message[0] && !strchr(error.message, '\n'));
    else
        print_keys(context, model);
    if (model && canon_tf_model_serialize(model, &first, NULL) == CANON_OK) {
        REQUIRE(canon_tf_model_parse(context, first, &again, NULL) == CANON_OK);
        REQUIRE(canon_tf_model_serialize(again, &second, NULL) == CANON_OK && same_bytes(first, second));
    }
    canon_tf_model_destroy(again);
    canon_tf_model_destroy(model);
    REQUIRE(canon_context_destroy(context) == CANON_OK);
    return 0;
}
