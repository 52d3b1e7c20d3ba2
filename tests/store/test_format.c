/* The format of an entry, and what becomes of one that is damaged. */
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "rig.h"
#include "store/checksum.h"
#include "store/clock.h"
#include "store/entry.h"
#include "store/files.h"

/* Each sample is key 7 with a value of 8 bytes, and was written from the manual by another program. The
 * second has the type "kernel". */
#define FIRST_SAMPLE STORE_SAMPLES "/format1.entry"
#define SECOND_SAMPLE STORE_SAMPLES "/format2.entry"
#define FIRST_PATH "store/05/05772fcca3ea20df23cb26eeb34bccbe.entry"
#define SECOND_PATH "store/21/618247d8bb2f68eda60f04a6f48f9d60.entry"

enum {
    SAMPLE_VALUE_BYTES = 8
};

static void seal(char *entry, size_t size)
{
    canon_fingerprint checksum = store_checksum(entry, size - sizeof checksum);
    memcpy(entry + size - sizeof checksum, &checksum, sizeof checksum);
}

static void assert_sample_loads(struct host *host)
{
    unsigned builds = host->builds;
    assert_true(host_get(host, 7));
    assert_int_equal(host->builds, builds);
    assert_true(host->loaded.bytes == 4096 && host->loaded.cost == 12 &&
                host->loaded.keep == CANON_KEEP_ALWAYS);
    assert_int_equal(host->loaded.ttl_ns, CANON_UNLIMITED);
    assert_int_equal(host_stats(host).build_ns_saved, MILLISECONDS(1500));
    assert_int_equal(host->last_event.duration_ns, MILLISECONDS(1500));
}

static void test_the_sample_of_format_1_loads_with_or_without_a_type_until_it_is_invalidated(void **state)
{
    (void)state;
    size_t size;
    char *sample = read_whole_file(FIRST_SAMPLE, &size);
    assert_true(mkdir(rig.folder, 0700) == 0 && mkdir(scratch_path("store/05").text, 0700) == 0);
    for (int is_typed = 0; is_typed < 2; is_typed++) {
        write_file(scratch_path(FIRST_PATH).text, sample, size);
        struct host host = {.type = is_typed ? "kernel" : NULL, .value_bytes = SAMPLE_VALUE_BYTES};
        struct request request;
        host_open(&host);
        assert_sample_loads(&host);
        assert_ok(canon_cache_invalidate(host.cache, key_of(&request, 7)));
        assert_int_equal(take_census(rig.folder).entries, 0);
        host_close(&host);
    }
    free(sample);
}

static void test_the_sample_of_format_2_loads_and_is_what_a_save_writes(void **state)
{
    (void)state;
    struct host host = {
        .type = "kernel",
        .value_bytes = SAMPLE_VALUE_BYTES,
        .made = {.bytes = 4096, .cost = 12, .keep = CANON_KEEP_ALWAYS, .ttl_ns = CANON_UNLIMITED}};
    host_open(&host);
    assert_true(host_get(&host, 7));
    size_t size, sample_size;
    char *saved = read_whole_file(scratch_path(SECOND_PATH).text, &size);
    char *sample = read_whole_file(SECOND_SAMPLE, &sample_size);
    assert_int_equal(size, sample_size);
    memcpy(saved + 64, sample + 64, 48); /* the times, and their clock */
    seal(saved, size);
    assert_memory_equal(saved, sample, size);

    write_file(scratch_path(SECOND_PATH).text, sample, size);
    assert_sample_loads(&host);
    free(saved);
    free(sample);
    host_close(&host);
}

static void test_each_type_has_entries_of_its_own(void **state)
{
    (void)state;
    const char *types[] = {NULL, "float", "int"};
    for (size_t i = 0; i < 2 * COUNT(types); i++) {
        struct host host = {.type = types[i % COUNT(types)], .made = {.cost = 1 + i}};
        host_open(&host);
        assert_true(host_get(&host, 1));
        assert_int_equal(host.loaded.cost, i < COUNT(types) ? 0 : 1 + i - COUNT(types));
        assert_int_equal(host_stats(&host).rejections, 0);
        host_close(&host);
    }
}

static void test_the_checksum_is_xxh3_on_every_vector_unit(void **state)
{
    (void)state;
    static char data[70000];
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (char)random_below(&random, 256);
    for (size_t size = 0; size < sizeof data; size += size / 3 + 1) {
        XXH128_canonical_t expected;
        XXH128_canonicalFromHash(&expected, XXH3_128bits(data + 1, size));
        canon_fingerprint found = store_checksum(data + 1, size);
        assert_memory_equal(&found, &expected, sizeof found);
#ifdef __x86_64__
#ifdef __GLIBC__
        if (__builtin_cpu_supports("avx2"))
            found = store_checksum_avx2(data + 1, size);
        assert_memory_equal(&found, &expected, sizeof found);
#endif
#endif
    }
}

static void assert_no_damage_is_accepted(const char *path)
{
    size_t size;
    char *sample = read_whole_file(path, &size);
    struct stored_entry entry;
    assert_ok(store_entry_read((canon_bytes){sample, size}, &entry, NULL));
    for (size_t cut = 0; cut <= size + 1; cut++)
        assert_int_equal(store_entry_read((canon_bytes){sample, cut}, &entry, NULL),
                         cut == size ? CANON_OK : CANON_MALFORMED);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        sample[bit / 8] = (char)(sample[bit / 8] ^ 1 << bit % 8);
        assert_int_not_equal(store_entry_read((canon_bytes){sample, size}, &entry, NULL), CANON_OK);
        sample[bit / 8] = (char)(sample[bit / 8] ^ 1 << bit % 8);
    }
    free(sample);
}

static void test_no_cut_and_no_flipped_bit_is_accepted(void **state)
{
    (void)state;
    assert_no_damage_is_accepted(FIRST_SAMPLE);
    assert_no_damage_is_accepted(SECOND_SAMPLE);
}

static const char *expected_cause;

static void rebuild_once(int unused)
{
    (void)unused;
    struct host host = {.value_bytes = SAMPLE_VALUE_BYTES};
    host_open(&host);
    REQUIRE(host_get(&host, 7) && host.builds == 1 && host.loader_calls == 0);
    REQUIRE(host_stats(&host).rejections == 1 && EVENTS(&host, REJECTED) == 1 &&
            host_stats(&host).errors == 0);
    REQUIRE(strstr(host.last_message.message, expected_cause));
    REQUIRE(host_get(&host, 7) && host.builds == 1);
}

static void assert_rebuilt_once(const char *entry, size_t size, const char *cause)
{
    write_file(entry_path(7).text, entry, size);
    expected_cause = cause;
    finish_child(start_child(rebuild_once, 0));
}

static void test_a_damaged_foreign_or_newer_entry_is_rebuilt_once(void **state)
{
    (void)state;
    struct host host = {.value_bytes = SAMPLE_VALUE_BYTES};
    host_open(&host);
    assert_true(host_get_range(&host, 7, 2));
    host_close(&host);
    size_t size;
    char *entry = read_whole_file(entry_path(8).text, &size);
    assert_rebuilt_once(entry, size, "another key or salt");
    free(entry);

    entry = read_whole_file(SECOND_SAMPLE, &size);
    assert_rebuilt_once(entry, size, "another type");
    free(entry);

    entry = read_whole_file(FIRST_SAMPLE, &size);
    assert_rebuilt_once(entry, 0, "cut short");
    assert_rebuilt_once(entry, size - 1, "should have");
    entry[size - 17] ^= 1; /* in the salt */
    assert_rebuilt_once(entry, size, "checksum");
    seal(entry, size);
    assert_rebuilt_once(entry, size, "another key or salt");
    entry[12] = 3;
    seal(entry, size);
    assert_rebuilt_once(entry, size, "format 3");
    assert_rebuilt_once(memset(entry, 0, size), size, "not an entry");
    free(entry);
}

static void test_a_huge_file_is_refused_without_memory_for_it(void **state)
{
    (void)state;
    struct host host = {0};
    host_open(&host);
    assert_true(host_get(&host, 1));
    assert_int_equal(truncate(entry_path(1).text, (off_t)1 << 40), 0);
    assert_true(host_get(&host, 1) && host_get(&host, 1));
    assert_true(host.builds == 2 && host_stats(&host).rejections == 1 && host_stats(&host).errors == 0);
    host_close(&host);
}

static void test_entries_around_the_size_of_the_first_read_load_whole(void **state)
{
    (void)state;
    for (size_t bytes = (120 << 10) - 248; bytes < (120 << 10) - 188; bytes++) {
        struct host host = {.value_bytes = bytes};
        host_open(&host);
        assert_true(host_get(&host, (int)bytes) && host_get(&host, (int)bytes));
        assert_int_equal(host.builds, 1);
        host_close(&host);
    }
}

static void test_the_time_to_live_counts_from_the_save(void **state)
{
    (void)state;
    struct host host = {.made = {.ttl_ns = 1}};
    host_open(&host);
    assert_true(host_get(&host, 1));
    host.made.ttl_ns = 3600 * SECOND;
    assert_true(host_get(&host, 1) && host_get(&host, 1));
    assert_true(host.builds == 2 && host_stats(&host).rejections == 0);
    assert_in_range(host.loaded.ttl_ns, 3000 * SECOND, 3600 * SECOND - 1);
    host_close(&host);
}

#define MINUTE (60 * SECOND)

static void test_a_wrong_clock_does_not_lengthen_a_time_to_live(void **state)
{
    (void)state;
    /* In minutes, of a time to live of 60. An age of -1 by the boot clock is that of another machine. */
    static const struct {
        int wall_age, boot_age, left_by_layer, left;
    } cases[] = {{10, -1, 0, 50},  {70, -1, 0, 0},    {-10, -1, 0, 0},   {10, -1, 5, 5},
                 {50, -1, 55, 10}, {-10, -1, 20, 20}, {-1440, 0, 0, 60}, {50, 0, 0, 10}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct entry_header header = {.ttl_ns = 60 * MINUTE,
                                      .saved_ns = store_wall_ns() - (uint64_t)cases[i].wall_age * MINUTE,
                                      .saved_boot_ns = store_boot_ns()};
        if (cases[i].boot_age >= 0)
            header.boot_id = store_boot_id();
        uint64_t by_layer =
            cases[i].left_by_layer ? (uint64_t)cases[i].left_by_layer * MINUTE : CANON_UNLIMITED;
        assert_int_equal((store_entry_time_left(&header, by_layer) + MINUTE - 1) / MINUTE, cases[i].left);
    }

    /* The wall clock has been set back to just after the save. */
    struct entry_header header = {
        .ttl_ns = store_boot_ns(), .saved_ns = store_wall_ns(), .boot_id = store_boot_id()};
    assert_int_equal(store_entry_time_left(&header, CANON_UNLIMITED), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(test_the_sample_of_format_1_loads_with_or_without_a_type_until_it_is_invalidated),
        store_test(test_the_sample_of_format_2_loads_and_is_what_a_save_writes),
        store_test(test_each_type_has_entries_of_its_own),
        store_test(test_the_checksum_is_xxh3_on_every_vector_unit),
        store_test(test_no_cut_and_no_flipped_bit_is_accepted),
        store_test(test_a_damaged_foreign_or_newer_entry_is_rebuilt_once),
        store_test(test_a_huge_file_is_refused_without_memory_for_it),
        store_test(test_entries_around_the_size_of_the_first_read_load_whole),
        store_test(test_the_time_to_live_counts_from_the_save),
        store_test(test_a_wrong_clock_does_not_lengthen_a_time_to_live),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
