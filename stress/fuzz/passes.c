/* Stripping, adding and renaming change no fingerprint, and any of them run twice equals once. Deduplication
 * merges only functions that had one fingerprint. */
#include "fuzz.h"

static canon_context *context;
static canon_tf_ops *ops;

static size_t count_distinct(const canon_tf_function *functions, size_t count)
{
    size_t distinct = 0;
    for (size_t i = 0, j = 0; i < count; i++) {
        for (j = 0;
             memcmp(&functions[j].fingerprint, &functions[i].fingerprint, sizeof(canon_fingerprint)) != 0;)
            j++;
        distinct += j == i;
    }
    return distinct;
}

static void check_pass(canon_bytes bytes, unsigned pass, const canon_tf_function *before, size_t count)
{
    canon_tf_model *once = NULL, *twice = NULL;
    canon_bytes first, second;
    const canon_tf_function *after = NULL;
    size_t left = 0;
    REQUIRE(canon_tf_model_parse(context, bytes, &once, NULL) == CANON_OK);
    if (canon_tf_model_rewrite(once, ops, pass, NULL) == CANON_OK) {
        REQUIRE(canon_tf_model_functions(once, ops, &after, &left, NULL) == CANON_OK);
        REQUIRE(pass == CANON_TF_DEDUP ? left >= count_distinct(before, count) : left == count);
        for (size_t i = 0; i < left && pass != CANON_TF_DEDUP; i++)
            REQUIRE(memcmp(&before[i].fingerprint, &after[i].fingerprint, sizeof(canon_fingerprint)) == 0);
        REQUIRE(canon_tf_model_serialize(once, &first, NULL) == CANON_OK);
        REQUIRE(canon_tf_model_parse(context, first, &twice, NULL) == CANON_OK);
        REQUIRE(canon_tf_model_rewrite(twice, ops, pass, NULL) == CANON_OK);
        REQUIRE(canon_tf_model_serialize(twice, &second, NULL) == CANON_OK);
        REQUIRE(pass == CANON_TF_DEDUP || same_bytes(first, second));
    }
    canon_tf_model_destroy(twice);
    canon_tf_model_destroy(once);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!context) {
        REQUIRE(canon_context_create(NULL, &context) == CANON_OK);
        REQUIRE(canon_tf_ops_create(context, (canon_bytes){0}, &ops, NULL) == CANON_OK);
    }
    canon_bytes bytes = {(const char *)data, size};
    canon_tf_model *model = NULL;
    const canon_tf_function *functions = NULL;
    size_t count = 0;
    if (canon_tf_model_parse(context, bytes, &model, NULL) == CANON_OK &&
        canon_tf_model_functions(model, ops, &functions, &count, NULL) == CANON_OK)
        for (unsigned pass = 1; pass <= CANON_TF_COMPRESS_NAMES; pass *= 2)
            check_pass(bytes, pass, functions, count);
    canon_tf_model_destroy(model);
    return 0;
}
