/* A host of the shared library that has a protobuf of its own, as every host of TensorFlow does. Two of that
 * protobuf's functions stand in for it, and end the test if canon's protobuf takes them for its own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <canon/tf.h>

CANON_API void on_shutdown_run(void) __asm__("_ZN6google8protobuf8internal13OnShutdownRunEPFvPKvES3_");
CANON_API void make_parser(void) __asm__("_ZN6google8protobuf10TextFormat6ParserC1Ev");

void on_shutdown_run(void)
{
    abort();
}

void make_parser(void)
{
    abort();
}

static canon_status parse(const char *bytes, canon_error *error)
{
    canon_context *context = NULL;
    canon_tf_model *model = NULL;
    assert_int_equal(canon_context_create(NULL, &context), CANON_OK);
    canon_status status = canon_tf_model_parse(context, canon_text(bytes), &model, error);
    canon_tf_model_destroy(model);
    assert_int_equal(canon_context_destroy(context), CANON_OK);
    return status;
}

static void test_models_are_read_beside_another_protobuf(void **state)
{
    (void)state;
    canon_error error;
    assert_int_equal(parse("\x0a\x06\x0a\001a\x12\001b", &error), CANON_OK);
#ifdef CANON_SANITIZED
    assert_int_equal(parse("node { name: 'a' op: 'b' }", &error), CANON_UNSUPPORTED);
    assert_non_null(strstr(error.message, "the program's own protobuf"));
#else
    assert_int_equal(parse("node { name: 'a' op: 'b' }", &error), CANON_OK);
    assert_int_equal(parse("node { name: 'a' name: 'b' }", &error), CANON_MALFORMED);
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_models_are_read_beside_another_protobuf)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
