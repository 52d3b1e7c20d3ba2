/* Hosts' keys come in families that differ in little. Under any seed, a family's hashes must look random. */
#include <stdio.h>
#include <stdlib.h>

#include "key/helpers.h"
#include "key/key.h"

enum {
    MEMBERS = 40320, /* the orders of eight things */
    BUCKET_BITS = 12,
    BUCKETS = 1 << BUCKET_BITS
};

typedef uint64_t family(unsigned member);

static canon_bytes numbered(char *text, size_t size, unsigned number)
{
    memset(text, 'n', size);
    for (size_t digit = 1; digit <= 5; digit++, number /= 10)
        text[size - digit] = (char)('0' + number % 10);
    return (canon_bytes){text, size};
}

static void permute(unsigned member, unsigned order[8])
{
    for (unsigned i = 0; i < 8; i++) {
        unsigned other = member % (i + 1);
        member /= i + 1;
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

static uint64_t numbered_names(unsigned member)
{
    static const size_t sizes[] = {5, 8, 13, 16, 30, 48, 64, 90, 128, 200};
    char text[200];
    return key_hash(
        &(canon_key){.name = numbered(text, sizes[member % COUNT(sizes)], member / COUNT(sizes))});
}

static uint64_t a_number_in_each_field(unsigned member)
{
    char text[8];
    canon_bytes number = numbered(text, sizeof text, member / 8);
    canon_key_options options = {.size = sizeof options, .config = number};
    const canon_key keys[] = {{.name = number},
                              {.bytes = number},
                              {.args = number},
                              {.target.text = number},
                              {.options = &options},
                              {ATTRS({number, VALUE(UNSET, .i = 0)})},
                              {ATTRS({TEXT(""), VALUE(STRING, .string = number)})},
                              {ATTRS({TEXT(""), VALUE(PLACEHOLDER, .string = number)})}};
    return key_hash(&keys[member % 8]);
}

static uint64_t numbered_names_and_bytes(unsigned member)
{
    char name[8], bytes[8];
    return key_hash(
        &(canon_key){.name = numbered(name, 8, member % 200), .bytes = numbered(bytes, 8, member / 200)});
}

static uint64_t structs_of_small_numbers(unsigned member)
{
    uint64_t fields[6];
    for (size_t i = 0; i < COUNT(fields); i++, member /= 6)
        fields[i] = (uint64_t)(member % 6) << (i % 2 ? 7 : 61);
    return key_hash_of_bytes((canon_bytes){(const char *)fields, sizeof fields});
}

static uint64_t shapes_that_differ_in_one_dimension(unsigned member)
{
    int64_t dims[] = {64, 64, 64, 64, 64, 64, 64};
    dims[member % 7] = 128 + 64 * (int64_t)(member / 7);
    return key_hash(&(canon_key){ATTRS(canon_attr_shape("lhs", dims, 2), canon_attr_shape("rhs", dims + 2, 1),
                                       canon_attr_shape("out", dims + 3, 4))});
}

static uint64_t permuted_dimensions(unsigned member)
{
    unsigned order[8];
    int64_t dims[8];
    permute(member, order);
    for (size_t i = 0; i < 8; i++)
        dims[i] = 1 << order[i];
    return key_hash(&(canon_key){ATTRS(canon_attr_shape("a", dims, 4), canon_attr_shape("b", dims + 4, 4))});
}

static uint64_t dimensions_permuted_among_matrices(unsigned member)
{
    unsigned order[8];
    int64_t dims[8];
    permute(member, order);
    for (size_t i = 0; i < 8; i++)
        dims[i] = order[i];
    return key_hash(
        &(canon_key){ATTRS(canon_attr_shape("a", dims, 2), canon_attr_shape("b", dims + 2, 2),
                           canon_attr_shape("c", dims + 4, 2), canon_attr_shape("d", dims + 6, 2))});
}

/* Attrs are summed, so this is where a hash that is too nearly linear fails. */
static uint64_t permuted_attrs(unsigned member, const char *stem, bool as_doubles)
{
    unsigned order[8];
    char names[8][24];
    canon_attr attrs[8];
    size_t size = strlen(stem);
    permute(member, order);
    for (unsigned i = 0; i < 8; i++) {
        memcpy(names[i], stem, size);
        names[i][size] = (char)('0' + i);
        attrs[i] = (canon_attr){{names[i], size + 1},
                                as_doubles ? canon_value_double(1 << order[i]) : canon_value_int(order[i])};
    }
    return key_hash(&(canon_key){.attrs = attrs, .attr_count = 8});
}

static uint64_t permuted_ints_of_short_names(unsigned member)
{
    return permuted_attrs(member, "", false);
}

static uint64_t permuted_ints_of_long_names(unsigned member)
{
    return permuted_attrs(member, "dimension_", false);
}

static uint64_t permuted_doubles(unsigned member)
{
    return permuted_attrs(member, "weight_", true);
}

static uint64_t permuted_items(unsigned member)
{
    unsigned order[8];
    canon_value items[8];
    permute(member, order);
    for (size_t i = 0; i < 8; i++)
        items[i] = canon_value_int(order[i]);
    return key_hash(&(canon_key){ATTRS(canon_attr_list("perm", items, 8))});
}

static uint64_t flags(unsigned member)
{
    static const char letters[] = "abcdefghijklmnop";
    canon_attr attrs[16];
    for (size_t i = 0; i < COUNT(attrs); i++)
        attrs[i] = (canon_attr){{&letters[i], 1}, canon_value_bool(member >> i & 1)};
    return key_hash(&(canon_key){.attrs = attrs, .attr_count = COUNT(attrs)});
}

static family *const families[] = {numbered_names,
                                   a_number_in_each_field,
                                   numbered_names_and_bytes,
                                   structs_of_small_numbers,
                                   shapes_that_differ_in_one_dimension,
                                   permuted_dimensions,
                                   dimensions_permuted_among_matrices,
                                   permuted_ints_of_short_names,
                                   permuted_ints_of_long_names,
                                   permuted_doubles,
                                   permuted_items,
                                   flags};

static int compare_hashes(const void *a, const void *b)
{
    return (load64(a) > load64(b)) - (load64(a) < load64(b));
}

/* Pearson's statistic over its mean. For random hashes it is 1, with a standard deviation of 0.022. */
static double unevenness(const uint64_t *hashes, unsigned lowest_bit)
{
    static unsigned counts[BUCKETS];
    memset(counts, 0, sizeof counts);
    for (size_t i = 0; i < MEMBERS; i++)
        counts[hashes[i] >> lowest_bit & (BUCKETS - 1)]++;
    double mean = (double)MEMBERS / (double)BUCKETS, sum = 0;
    for (size_t i = 0; i < BUCKETS; i++)
        sum += (counts[i] - mean) * (counts[i] - mean) / mean;
    return sum / (BUCKETS - 1);
}

static void test_families_of_similar_keys_neither_collide_nor_crowd(void **state)
{
    (void)state;
    static uint64_t hashes[MEMBERS];
    for (uint64_t seed = 0; seed < 3; seed++) {
        hash_set_seed(seed);
        for (size_t i = 0; i < COUNT(families); i++) {
            for (unsigned member = 0; member < MEMBERS; member++)
                hashes[member] = families[i](member);
            for (unsigned bit = 1; bit + BUCKET_BITS <= 64; bit += 17)
                if (unevenness(hashes, bit) > 1.15)
                    fail_msg("family %zu crowds at bit %u with seed %d: %f", i, bit, (int)seed,
                             unevenness(hashes, bit));
            qsort(hashes, MEMBERS, sizeof *hashes, compare_hashes);
            for (size_t j = 1; j < MEMBERS; j++)
                if (hashes[j] == hashes[j - 1])
                    fail_msg("family %zu collides with seed %d", i, (int)seed);
        }
    }
}

/* Otherwise keys that collide in one process would collide in all. */
static void test_the_distance_between_two_hashes_follows_the_seed(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(families); i++) {
        for (unsigned member = 0; member < 20; member++) {
            hash_set_seed(1);
            uint64_t distance = families[i](member) - families[i](member + 40);
            hash_set_seed(2);
            assert_int_not_equal(families[i](member) - families[i](member + 40), distance);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_families_of_similar_keys_neither_collide_nor_crowd),
        cmocka_unit_test(test_the_distance_between_two_hashes_follows_the_seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
