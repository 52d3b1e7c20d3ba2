/* PyTorch's device strings. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/data.h"

static const canon_device *parse(void **state, canon_dialect dialect, const char *text)
{
    const canon_device *device = NULL;
    canon_device_parse(((struct fixture *)*state)->context, dialect, canon_text(text), &device, NULL);
    return device;
}

static const char *torch_name(const canon_device *device)
{
    canon_bytes name;
    assert_ok(canon_device_print(device, CANON_DIALECT_TORCH, &name, NULL));
    assert_int_equal(name.size, strlen(name.data));
    return name.data;
}

static void test_answers_are_pytorchs_but_for_an_index_that_it_wraps(void **state)
{
    char *file = read_whole_file(TEST_DATA "/vectors/device_torch.tsv", NULL);
    size_t accepted = 0, refused = 0, wrapped = 0;
    for (char *rest = file; *rest;) {
        const char *text = take_until(&rest, '\t'), *answer = take_until(&rest, '\n');
        bool refuses = strcmp(answer, "error") == 0;
        bool wraps = !refuses && strchr(text, ':') && strtol(strchr(text, ':') + 1, NULL, 10) > INT8_MAX;
        const canon_device *device = parse(state, CANON_DIALECT_TORCH, text);
        assert_string_equal(device ? torch_name(device) : "error", wraps ? "error" : answer);
        assert_ptr_equal(parse(state, CANON_DIALECT_TORCH, text), device); /* now from the memo */
        accepted += device != NULL;
        refused += refuses;
        wrapped += wraps;
    }
    free(file);
    assert_true(accepted > 200 && refused > 1000 && wrapped > 200);
}

static void test_one_device_is_one_spec_in_every_dialect(void **state)
{
    static const char *const pairs[][2] = {{"cuda:0", "/device:GPU:0"}, {"cuda", "/device:GPU:*"},
                                           {"cpu:0", "/device:CPU:0"},  {"xpu:1", "/device:XPU:1"},
                                           {"mps", "/device:MPS:*"},    {"hip:127", "/device:HIP:127"}};
    for (size_t i = 0; i < COUNT(pairs); i++) {
        const canon_device *device = parse(state, CANON_DIALECT_RUNTIME, pairs[i][1]);
        assert_string_equal(torch_name(device), pairs[i][0]);
        assert_ptr_equal(parse(state, CANON_DIALECT_TORCH, pairs[i][0]), device);
        canon_bytes name;
        assert_ok(canon_device_print(device, CANON_DIALECT_PYTHON, &name, NULL));
        assert_text(name, pairs[i][1]);
    }
    /* Neither dialect finds the other's spelling in the memo. */
    assert_null(parse(state, CANON_DIALECT_PYTHON, "cuda:0"));
    assert_null(parse(state, CANON_DIALECT_TORCH, "/device:GPU:0"));
}

static void test_a_spec_that_pytorch_cannot_name_is_refused_with_the_cause(void **state)
{
    static const char *const cases[][2] = {{"/job:a/gpu:0", "job"},         {"/replica:0/gpu:0", "replica"},
                                           {"/task:0/gpu:0", "task"},       {"", "needs a type"},
                                           {"/device:*:3", "needs a type"}, {"/tpu:0", "\"TPU\""},
                                           {"/device:cuda:0", "\"cuda\""},  {"/gpu:128", "127"}};
    canon_bytes name;
    canon_error error;
    for (size_t i = 0; i < COUNT(cases); i++) {
        const canon_device *device = parse(state, CANON_DIALECT_PYTHON, cases[i][0]);
        assert_int_equal(canon_device_print(device, CANON_DIALECT_TORCH, &name, &error), CANON_UNSUPPORTED);
        assert_contains(error.message, cases[i][1]);
        assert_null(name.data);
    }
    const canon_device *cpu = parse(state, CANON_DIALECT_TORCH, "cpu");
    assert_int_equal(canon_device_print(cpu, (canon_dialect)3, &name, NULL), CANON_INVALID_ARGUMENT);
    assert_int_equal(canon_device_print(NULL, CANON_DIALECT_TORCH, &name, NULL), CANON_INVALID_ARGUMENT);
    assert_null(parse(state, (canon_dialect)3, "cpu"));
}

static void test_an_error_has_the_offset_the_cause_and_the_likely_meaning(void **state)
{
    static const struct {
        canon_bytes text;
        size_t offset;
        const char *message;
    } cases[] = {
        {{NULL, 0}, 0, "expected a device type such as cpu or cuda, found the end"},
        {{"/gpu:1", 6},
         0,
         "expected a device type such as cpu or cuda, found \"/gpu:1\"; did you mean \"cuda:1\"?"},
        {{"gpu", 3}, 0, "unknown device type \"gpu\"; did you mean \"cuda\"?"},
        {{"CUDA:0", 6}, 0, "unknown device type \"CUDA\"; did you mean \"cuda:0\"?"},
        {{"tpu:0", 5}, 0, "unknown device type \"tpu\""},
        {{"xpu1", 4},
         3,
         "expected \":\" or the end after the device type, found \"1\"; did you mean \"xpu:1\"?"},
        {{"cpu\0", 4}, 3, "expected \":\" or the end after the device type, found \"\\x00\""},
        {{"cuda:-1", 7}, 5, "expected digits for the device index, found \"-1\""},
        {{"cuda:01", 7}, 5, "the device index \"01\" has a leading zero; did you mean \"cuda:1\"?"},
        {{"cuda:256", 8}, 5, "the device index \"256\" is above PyTorch's largest, 127"},
        {{"cuda:0,1", 8}, 6, "unexpected \",1\" after the device index"},
    };
    struct fixture *f = *state;
    for (size_t i = 0; i < COUNT(cases); i++) {
        const canon_device *device = NULL;
        canon_error error;
        assert_int_equal(canon_device_parse(f->context, CANON_DIALECT_TORCH, cases[i].text, &device, &error),
                         CANON_MALFORMED);
        assert_string_equal(error.message, cases[i].message);
        assert_int_equal(error.offset, cases[i].offset);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_answers_are_pytorchs_but_for_an_index_that_it_wraps),
        fixture_test(test_one_device_is_one_spec_in_every_dialect),
        fixture_test(test_a_spec_that_pytorch_cannot_name_is_refused_with_the_cause),
        fixture_test(test_an_error_has_the_offset_the_cause_and_the_likely_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
