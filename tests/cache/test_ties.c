/* The treap that orders entries by token, owner or deadline, against a plain array. */
#include "cache/tie.h"
#include "support/data.h"

enum {
    MANY = 1 << 14
};

static struct tie ties[MANY];

/* Any pointer but NULL will do. */
static struct entry *entry_for(struct tie *tie)
{
    return (struct entry *)(void *)tie;
}

static void assert_agrees(struct tie *root, size_t count, uint64_t key)
{
    uint64_t least = UINT64_MAX;
    bool has_key = false;
    for (size_t i = 0; i < count; i++) {
        has_key |= ties[i].entry && ties[i].key == key;
        if (ties[i].entry && ties[i].key < least)
            least = ties[i].key;
    }
    struct tie *first = tie_first(root), *found = tie_find(root, key);
    assert_int_equal(first ? first->key : UINT64_MAX, least);
    assert_true(has_key ? found && found->key == key && found->entry == entry_for(found) : !found);
}

static void test_it_finds_what_an_array_would(void **state)
{
    enum {
        FEW = 100
    };
    uint64_t seed = 1;
    (void)state;
    for (unsigned keys = 1; keys <= 1000; keys *= 10) {
        struct tie *root = NULL;
        for (int step = 0; step < 5000; step++) {
            struct tie *tie = &ties[random_below(&seed, FEW)];
            if (!tie->entry)
                tie->key = random_below(&seed, keys);
            if (random_below(&seed, 2))
                tie_insert(&root, tie, entry_for(tie));
            else
                tie_remove(&root, tie);
            assert_agrees(root, FEW, tie->key);
        }
        for (size_t i = 0; i < FEW; i++)
            tie_remove(&root, &ties[i]);
        assert_null(root);
    }
}

static size_t depth_of(const struct tie *tie)
{
    if (!tie)
        return 0;
    size_t left = depth_of(tie->left), right = depth_of(tie->right);
    return 1 + (left > right ? left : right);
}

/* Deadlines arrive in order, an owner's ties are all alike, and their addresses often rise in equal steps. */
static void test_it_stays_shallow_for_keys_that_rise_fall_or_are_alike(void **state)
{
    (void)state;
    for (int64_t slope = -1; slope <= 1; slope++) {
        struct tie *root = NULL;
        for (int64_t i = 0; i < MANY; i++) {
            ties[i].key = (uint64_t)(MANY + slope * i);
            tie_insert(&root, &ties[i], entry_for(&ties[i]));
        }
        assert_in_range(depth_of(root), 15, 64);
        for (size_t left = MANY; left > 0; left--) {
            if (left == MANY / 16)
                assert_in_range(depth_of(root), 11, 56);
            tie_remove(&root, tie_first(root));
        }
        assert_null(root);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_it_finds_what_an_array_would),
        cmocka_unit_test(test_it_stays_shallow_for_keys_that_rise_fall_or_are_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
