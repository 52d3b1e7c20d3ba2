#include "tf/helpers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int tf_setup(void **state)
{
    static struct bench bench;
    if (fixture_setup(state) != 0)
        return -1;
    bench = (struct bench){.fixture = *state, .context = ((struct fixture *)*state)->context};
    *state = &bench;
    return canon_tf_ops_create(bench.context, (canon_bytes){0}, &bench.ops, NULL) == CANON_OK ? 0 : -1;
}

int tf_teardown(void **state)
{
    struct bench *bench = *state;
    while (bench->model_count)
        canon_tf_model_destroy(bench->models[--bench->model_count]);
    canon_tf_ops_destroy(bench->ops);
    *state = bench->fixture;
    return fixture_teardown(state);
}

static void require(canon_status status, const canon_error *error)
{
    if (status != CANON_OK)
        fail_msg("%s", error->message);
}

static canon_tf_model **next_model(struct bench *bench)
{
    assert_true(bench->model_count < COUNT(bench->models));
    return &bench->models[bench->model_count++];
}

canon_tf_model *parse_bytes(struct bench *bench, canon_bytes bytes)
{
    canon_error error;
    canon_tf_model **model = next_model(bench);
    require(canon_tf_model_parse(bench->context, bytes, model, &error), &error);
    return *model;
}

canon_tf_model *parse(struct bench *bench, const char *text)
{
    return parse_bytes(bench, canon_text(text));
}

canon_tf_model *load(struct bench *bench, const char *path)
{
    canon_error error;
    canon_tf_model **model = next_model(bench);
    require(canon_tf_model_read(bench->context, path, model, &error), &error);
    return *model;
}

canon_tf_model *rewrite(struct bench *bench, canon_tf_model *model, unsigned passes)
{
    canon_error error;
    require(canon_tf_model_rewrite(model, bench->ops, passes, &error), &error);
    return model;
}

canon_bytes serialized(canon_tf_model *model)
{
    canon_bytes bytes;
    canon_error error;
    require(canon_tf_model_serialize(model, &bytes, &error), &error);
    return bytes;
}

canon_tf_counts counts_of(const canon_tf_model *model)
{
    canon_tf_counts counts = {.size = sizeof counts};
    assert_ok(canon_tf_model_get_counts(model, &counts));
    return counts;
}

struct digits fingerprint_of(struct bench *bench, canon_tf_model *model, const char *part)
{
    const canon_tf_function *functions = NULL;
    size_t count = 0, i = 0;
    canon_error error;
    require(canon_tf_model_functions(model, bench->ops, &functions, &count, &error), &error);
    while (i < count && !memmem(functions[i].name.data, functions[i].name.size, part, strlen(part)))
        i++;
    assert_true(i < count);
    struct digits digits;
    for (size_t j = 0; j < 16; j++)
        snprintf(digits.text + 2 * j, 3, "%02x", functions[i].fingerprint.bytes[j]);
    return digits;
}

const canon_tf_node *nodes_of(canon_tf_model *model, const canon_tf_ops *ops)
{
    const canon_tf_node *nodes = NULL;
    size_t count = 0;
    assert_ok(canon_tf_model_nodes(model, ops, &nodes, &count, NULL));
    assert_int_equal(count, counts_of(model).nodes + counts_of(model).body_nodes);
    return nodes;
}

void assert_unreadable(struct bench *bench, canon_bytes bytes, canon_status status, const char *words)
{
    canon_tf_model *model = NULL;
    canon_error error;
    assert_int_equal(canon_tf_model_parse(bench->context, bytes, &model, &error), status);
    assert_null(model);
    assert_contains(error.message, words);
    assert_null(strchr(error.message, '\n'));
}
