#include <string.h>

#include "support/data.h"

static void test_options_of_another_size_are_refused(void **state)
{
    (void)state;
    struct {
        canon_context_options known;
        uint64_t later;
    } options = {{0}, 0};
    const size_t sizes[] = {0, offsetof(canon_context_options, max_devices), sizeof options};
    canon_context *context = NULL;
    for (size_t i = 0; i < COUNT(sizes); i++) {
        options.known.size = sizes[i];
        assert_int_equal(canon_context_create(&options.known, &context), CANON_INVALID_ARGUMENT);
    }
}

static void test_a_large_block_has_its_alignment(void **state)
{
    (void)state;
    canon_context *context = NULL;
    assert_ok(canon_context_create(NULL, &context));
    canon_allocator allocator = canon_context_allocator(context);
    for (size_t alignment = 8; alignment <= 64; alignment *= 2) {
        void *memory = memset(allocator.allocate(allocator.user, 5 << 20, alignment), 1, 5 << 20);
        assert_int_equal((uintptr_t)memory % alignment, 0);
        allocator.free(allocator.user, memory, 5 << 20, alignment);
    }
    assert_ok(canon_context_destroy(context));
}

/* jemalloc, which this program links where it can, aligns a small block only to its size. */
static void test_a_block_has_its_alignment_even_if_it_is_smaller_than_that(void **state)
{
    (void)state;
    canon_context *context = NULL;
    assert_ok(canon_context_create(NULL, &context));
    canon_allocator allocator = canon_context_allocator(context);
    for (size_t alignment = 1; alignment <= 64; alignment *= 2)
        for (size_t size = 1; size <= 128; size++) {
            void *blocks[16];
            for (size_t i = 0; i < COUNT(blocks); i++) {
                blocks[i] = allocator.allocate(allocator.user, size, alignment);
                assert_true(blocks[i] && (uintptr_t)blocks[i] % alignment == 0);
            }
            for (size_t i = 0; i < COUNT(blocks); i++)
                allocator.free(allocator.user, blocks[i], size, alignment);
        }
    print_message("on %s\n", canon_context_allocator_name(context));
    assert_ok(canon_context_destroy(context));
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
        fixture_test(test_options_of_another_size_are_refused),
        fixture_test(test_a_large_block_has_its_alignment),
        fixture_test(test_a_block_has_its_alignment_even_if_it_is_smaller_than_that),
        fixture_test(test_each_status_has_its_words_and_tokens_never_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
