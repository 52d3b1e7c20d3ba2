#include <string.h>

#include "base/limbo.h"
#include "support/data.h"
#include "support/gate.h"

static size_t disposed;

static void count_disposal(struct limbo *limbo, struct object *object)
{
    (void)limbo, (void)object;
    disposed++;
}

static void pass_through_a_section(void *unused)
{
    (void)unused;
    section_begin(thread_self());
    section_end(thread_self());
}

static void test_nothing_is_freed_while_an_earlier_section_is_open(void **state)
{
    (void)state;
    struct limbo limbo = {.dispose = count_disposal};
    struct object object = {0};
    struct held_call reader;
    disposed = 0;
    held_start(&reader, "section_ending", pass_through_a_section, NULL);
    limbo_retire(&limbo, &object, 0);
    for (int i = 0; i < 10; i++)
        assert_false(limbo_collect(&limbo, thread_self()));
    assert_int_equal(disposed, 0);
    held_finish(&reader);
    assert_true(limbo_collect(&limbo, thread_self()));
    assert_int_equal(disposed, 1);
}

/* Concurrency Kit lets a section that began in the present epoch stay open through one advance, and no more.
 */
static void test_an_open_section_stops_the_epoch_within_one_step(void **state)
{
    (void)state;
    struct held_call reader;
    held_start(&reader, "section_begun", pass_through_a_section, NULL);
    unsigned began = epoch_now();
    for (int i = 0; i < 10; i++)
        epoch_advance(thread_self());
    assert_int_equal(epoch_now() - began, 1);
    held_finish(&reader);
}

struct scan {
    struct limbo limbo;
    struct object object;
};

static void collect(void *scan)
{
    limbo_collect(&((struct scan *)scan)->limbo, thread_self());
}

static void test_a_reference_that_is_duplicated_behind_a_scan_still_holds(void **state)
{
    (void)state;
    struct scan scan = {.limbo.dispose = count_disposal};
    disposed = 0;
    section_begin(thread_self());
    canon_ref *first = ref_take(thread_self(), &scan.object);
    section_end(thread_self());
    limbo_retire(&scan.limbo, &scan.object, 0);

    struct held_call collector;
    held_start(&collector, "limbo_taken", collect, &scan);
    canon_ref *second = canon_ref_duplicate(first);
    canon_ref_release(first);
    held_finish(&collector);
    assert_int_equal(disposed, 0);
    canon_ref_release(second);
    collect(&scan);
    assert_int_equal(disposed, 1);
}

static void test_options_may_be_older_or_newer_than_the_library(void **state)
{
    (void)state;
    struct {
        canon_context_options known;
        uint64_t later;
    } options = {{.size = sizeof options}, 0};
    canon_context *context = NULL;
    assert_ok(canon_context_create(&options.known, &context));
    assert_ok(canon_context_destroy(context));
    options.later = 1;
    assert_int_equal(canon_context_create(&options.known, &context), CANON_INVALID_ARGUMENT);
    options.known.size = offsetof(canon_context_options, max_devices);
    assert_ok(canon_context_create(&options.known, &context));

    canon_allocator allocator = canon_context_allocator(context);
    for (size_t alignment = 8; alignment <= 64; alignment *= 2) {
        void *memory = memset(allocator.allocate(allocator.user, 5 << 20, alignment), 1, 5 << 20);
        assert_int_equal((uintptr_t)memory % alignment, 0);
        allocator.free(allocator.user, memory, 5 << 20, alignment);
    }
    assert_ok(canon_context_destroy(context));
    options.known.size = 0;
    assert_int_equal(canon_context_create(&options.known, &context), CANON_INVALID_ARGUMENT);
}

static void test_each_status_has_its_words_and_tokens_never_repeat(void **state)
{
    (void)state;
#define CHECK_WORDS(name, number, text) assert_string_equal(canon_status_text(name), text);
    CANON_STATUS_LIST(CHECK_WORDS)
    assert_string_equal(canon_status_text((canon_status)999), "unknown status");
    canon_token first = canon_token_new();
    assert_true(first >> 63 && canon_token_new() != first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_nothing_is_freed_while_an_earlier_section_is_open),
        fixture_test(test_an_open_section_stops_the_epoch_within_one_step),
        fixture_test(test_a_reference_that_is_duplicated_behind_a_scan_still_holds),
        fixture_test(test_options_may_be_older_or_newer_than_the_library),
        fixture_test(test_each_status_has_its_words_and_tokens_never_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
