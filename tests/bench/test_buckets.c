#include "base/compiler.h"
#include "buckets.h"
#include "support/fixture.h"

static void test_any_duration_is_kept_to_a_part_in_a_thousand(void **state)
{
    (void)state;
    for (unsigned bits = 0; bits < 64; bits++) {
        uint64_t least = UINT64_C(1) << bits;
        const uint64_t durations[] = {least - 1, least, least + least / 3, least + (least - 1)};
        for (size_t i = 0; i < COUNT_OF(durations); i++) {
            size_t bucket = bucket_of(durations[i]);
            assert_in_range(bucket, 0, BUCKET_COUNT - 1);
            assert_in_range(durations[i] - shortest_in_bucket(bucket), 0, durations[i] / 1000);
        }
    }
}

static void test_buckets_are_in_order_with_no_gap(void **state)
{
    (void)state;
    for (size_t bucket = 1; bucket < BUCKET_COUNT; bucket++) {
        assert_int_equal(bucket_of(shortest_in_bucket(bucket)), bucket);
        assert_int_equal(bucket_of(shortest_in_bucket(bucket) - 1), bucket - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_duration_is_kept_to_a_part_in_a_thousand),
        cmocka_unit_test(test_buckets_are_in_order_with_no_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
