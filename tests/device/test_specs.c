#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/absurd.h"
#include "support/data.h"

static const canon_device *parse(canon_context *context, const char *text)
{
    const canon_device *device = NULL;
    assert_ok(canon_device_parse(context, CANON_DIALECT_PYTHON, canon_text(text), &device, NULL));
    return device;
}

static const canon_device *apply(const canon_device *scope, const canon_device *node)
{
    const canon_device *merged = NULL;
    assert_ok(canon_merger_apply(canon_device_merger(scope), node, &merged));
    return merged;
}

static void test_spellings_of_one_device_are_one_spec_one_merger_and_one_key(void **state)
{
    struct fixture *f = *state;
    const canon_device *gpu = parse(f->context, "/gpu:0");
    assert_ptr_equal(parse(f->context, "GPU:0"), gpu);
    assert_ptr_equal(canon_device_merger(parse(f->context, "/device:GPU:0")), canon_device_merger(gpu));
    assert_ptr_equal(canon_merger_scope(canon_device_merger(gpu)), gpu);
    assert_int_not_equal(canon_device_hash(gpu), canon_device_hash(parse(f->context, "GPU:1")));

    canon_string *by_spec = NULL, *by_name = NULL, *as_written = NULL;
    assert_ok(canon_key_intern(f->context, &(canon_key){.target.spec = gpu}, &by_spec, NULL));
    assert_ok(canon_key_intern(f->context, &(canon_key){.target.text = canon_text("/device:GPU:0")}, &by_name,
                               NULL));
    assert_ok(
        canon_key_intern(f->context, &(canon_key){.target.text = canon_text("/gpu:0")}, &as_written, NULL));
    assert_ptr_equal(by_spec, by_name);
    assert_ptr_not_equal(by_spec, as_written);
    canon_string_release(by_spec);
    canon_string_release(by_name);
    canon_string_release(as_written);
}

static void test_an_index_without_a_type_is_unprinted_but_merges(void **state)
{
    struct fixture *f = *state;
    const canon_device *third = parse(f->context, "/device:*:3");
    assert_text(canon_device_name(third), "");
    assert_ptr_not_equal(third, parse(f->context, ""));
    assert_text(canon_device_name(apply(third, parse(f->context, "/gpu"))), "/device:GPU:3");
}

static void test_specs_are_made_from_fields_and_read_by_field(void **state)
{
    struct fixture *f = *state;
    canon_device_fields fields = {canon_text("ps"), canon_text("TPU"), CANON_DEVICE_UNSET, 0, 7};
    const canon_device *device = NULL;
    assert_ok(canon_device_make(f->context, &fields, &device, NULL));
    assert_ptr_equal(device, parse(f->context, "/job:ps/task:0/tpu:7"));
    assert_text(canon_device_get_fields(device)->job, "ps");
    assert_int_equal(canon_device_get_fields(device)->replica, CANON_DEVICE_UNSET);

    canon_error error;
    fields.job = canon_text("a/task:1");
    assert_int_equal(canon_device_make(f->context, &fields, &device, &error), CANON_MALFORMED);
    assert_contains(error.message, "job");
    fields = (canon_device_fields){.task = -2};
    assert_int_equal(canon_device_make(f->context, &fields, &device, &error), CANON_MALFORMED);
    assert_contains(error.message, "task");
    assert_null(device);
}

static void test_an_error_has_the_offset_the_cause_and_the_likely_meaning(void **state)
{
    static const struct {
        const char *text;
        size_t offset;
        const char *words;
    } cases[] = {
        {"/gpu:2x", 6, "did you mean \"/device:GPU:2\""},
        {"/gpu:2 /gpu:3", 6, "list"},
        {"/gpu:4294967296", 5, "2147483647"},
        {"cuda:0", 0, "did you mean \"/device:GPU:0\""},
        {"/physical_device:GPU:0", 1, "did you mean \"/device:GPU:0\""},
    };
    struct fixture *f = *state;
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        const canon_device *device = NULL;
        canon_error error;
        assert_int_equal(canon_device_parse(f->context, (canon_dialect)(i % 2), canon_text(cases[i / 2].text),
                                            &device, &error),
                         CANON_MALFORMED);
        assert_int_equal(error.offset, cases[i / 2].offset);
        assert_contains(error.message, cases[i / 2].words);
    }
}

static void test_a_conflict_names_the_field_and_both_values(void **state)
{
    struct fixture *f = *state;
    const canon_device *merged = NULL;
    canon_error error;
    assert_int_equal(canon_device_merge(parse(f->context, "/job:ps"), parse(f->context, "/job:worker"),
                                        CANON_MERGE_SOFT, &merged, &error),
                     CANON_CONFLICT);
    assert_contains(error.message, "job");
    assert_contains(error.message, "ps");
    assert_contains(error.message, "worker");
}

static void test_a_printed_device_parses_and_prints_as_the_same_text(void **state)
{
    static const char *const pieces[] = {"/",     "/",          "/job:", "/task:", "/replica:", "/device:",
                                         "/gpu:", "cpu",        "GPU:",  ":",      "*",         "0",
                                         "007",   "2147483647", "a",     "Z_9",    "-",         " "};
    struct fixture *f = *state;
    uint64_t seed = 1;
    size_t accepted = 0;
    for (int i = 0; i < 200000; i++) {
        char text[128] = "";
        for (unsigned left = 1 + random_below(&seed, 6); left; left--)
            snprintf(strchr(text, '\0'), 16, "%s", pieces[random_below(&seed, COUNT(pieces))]);
        const canon_device *device = NULL, *again = NULL;
        if (canon_device_parse(f->context, (canon_dialect)(i % 2), canon_text(text), &device, NULL) !=
            CANON_OK)
            continue;
        accepted++;
        assert_ok(
            canon_device_parse(f->context, (canon_dialect)(i % 2), canon_device_name(device), &again, NULL));
        assert_text(canon_device_name(again), canon_device_name(device).data);
    }
    assert_true(accepted > 5000);
}

static void test_what_was_seen_before_allocates_nothing(void **state)
{
    struct fixture *f = *state;
    const canon_device *merged = apply(parse(f->context, "/job:a"), parse(f->context, "gpu:1"));
    size_t allocations = f->ledger.allocations;
    assert_ptr_equal(apply(parse(f->context, "/job:a"), parse(f->context, "gpu:1")), merged);
    assert_int_equal(f->ledger.allocations, allocations);
}

static void test_memos_are_bounded_and_specs_have_a_limit(void **state)
{
    struct fixture *f = *state;
    canon_context_options options = {.size = sizeof options,
                                     .allocator = ledger_allocator(&f->ledger),
                                     .max_devices = 300,
                                     .max_device_memos = 64};
    canon_context *context = NULL;
    assert_ok(canon_context_create(&options, &context));
    const canon_device *specs[300];
    char text[64];
    for (int i = 0; i < 300; i++) {
        snprintf(text, sizeof text, "/task:%d", i);
        specs[i] = parse(context, text);
    }
    size_t before = f->ledger.live_bytes;
    for (int i = 0; i < 90000; i++) {
        snprintf(text, sizeof text, "/task:%d/task:%d", i, i % 300);
        assert_ptr_equal(apply(specs[i / 300], parse(context, text)), specs[i % 300]);
    }
    assert_ok(canon_context_trim(context));
    assert_true(f->ledger.live_bytes < before + 32768);

    const canon_device *device = NULL;
    assert_int_equal(
        canon_device_parse(context, CANON_DIALECT_PYTHON, canon_text("/task:300"), &device, NULL),
        CANON_LIMIT);
    assert_ptr_equal(parse(context, "task:5"), specs[5]);
    assert_ok(canon_context_destroy(context));
}

static void test_text_past_the_limits_is_refused(void **state)
{
    struct fixture *f = *state;
    static char text[CANON_DEVICE_MAX_TEXT + 1];
    const canon_device *device = NULL;
    memset(text, '/', sizeof text);
    assert_int_equal(
        canon_device_parse(f->context, CANON_DIALECT_PYTHON, (canon_bytes){text, sizeof text}, &device, NULL),
        CANON_LIMIT);
    memset(strcpy(text, "/job:") + 5, 'a', CANON_DEVICE_MAX_NAME + 1);
    canon_bytes longest = {text, 5 + CANON_DEVICE_MAX_NAME};
    assert_ok(canon_device_parse(f->context, CANON_DIALECT_RUNTIME, longest, &device, NULL));
    longest.size++;
    assert_int_equal(canon_device_parse(f->context, CANON_DIALECT_RUNTIME, longest, &device, NULL),
                     CANON_LIMIT);
}

static void test_an_absurd_size_is_refused_unread(void **state)
{
    struct fixture *f = *state;
    const canon_device *base = parse(f->context, "/job:a/replica:0/task:0/cpu:0"), *device = NULL;
    for (size_t i = 0; i < COUNT(absurd_sizes); i++) {
        canon_bytes text = {unreadable(), absurd_sizes[i]};
        for (canon_dialect dialect = CANON_DIALECT_PYTHON; dialect <= CANON_DIALECT_TORCH; dialect++)
            assert_int_equal(canon_device_parse(f->context, dialect, text, &device, NULL), CANON_LIMIT);
        assert_int_equal(canon_device_complete(base, text, &device, NULL), CANON_LIMIT);
        assert_int_equal(canon_device_make(f->context, &(canon_device_fields){.job = text}, &device, NULL),
                         CANON_LIMIT);
        assert_int_equal(canon_device_make(f->context, &(canon_device_fields){.type = text}, &device, NULL),
                         CANON_LIMIT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_spellings_of_one_device_are_one_spec_one_merger_and_one_key),
        fixture_test(test_an_index_without_a_type_is_unprinted_but_merges),
        fixture_test(test_specs_are_made_from_fields_and_read_by_field),
        fixture_test(test_an_error_has_the_offset_the_cause_and_the_likely_meaning),
        fixture_test(test_a_conflict_names_the_field_and_both_values),
        fixture_test(test_a_printed_device_parses_and_prints_as_the_same_text),
        fixture_test(test_what_was_seen_before_allocates_nothing),
        fixture_test(test_memos_are_bounded_and_specs_have_a_limit),
        fixture_test(test_text_past_the_limits_is_refused),
        fixture_test(test_an_absurd_size_is_refused_unread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
