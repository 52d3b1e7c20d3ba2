/* A shard's index on its own, with chosen hashes; and hits and iteration while it grows. */
#include "cache/cache.h"
#include "cache/rig.h"
#include "support/data.h"

enum {
    MANY = 12000
};

static struct bare {
    const struct heap *heap;
    struct index index;
    struct index_view view;
    struct entry *entries[MANY];
    size_t count;
} bare;

static void begin_bare(struct rig *rig)
{
    bare = (struct bare){.heap = &rig->context->heap};
    assert_true(index_init(&bare.index, &bare.view, 0, bare.heap));
}

static void end_bare(void)
{
    for (size_t i = 0; i < bare.count; i++)
        heap_free(bare.heap, bare.entries[i], sizeof(struct entry));
    index_destroy(&bare.index, bare.heap);
}

static void add(uint64_t hash)
{
    struct index *index = &bare.index;
    if (index->count >= index->grows_at)
        assert_true(index_move_to(index, index_array_create(bare.heap, index_buckets_for(index->count))));
    struct entry *entry = bare.entries[bare.count++] = heap_alloc(bare.heap, sizeof *entry);
    *entry = (struct entry){.hash = hash | 1};
    index_insert(index, entry);
}

static uint64_t random_hash(uint64_t *seed)
{
    return hash_finish(hash_finish(++*seed));
}

static size_t overflows(void)
{
    size_t sum = 0;
    for (size_t at = 0; at <= bare.index.array->mask; at++)
        sum += bucket_tags(&bare.index.array->buckets[at]) >> OVERFLOW_SHIFT;
    return sum;
}

static void assert_iterates_over_each_once(void)
{
    size_t visits = 0;
    for (struct index_cursor cursor = {0}; !cursor.is_done;) {
        struct entry *entry = index_step(&bare.index, &cursor);
        assert_true(!entry || entry->bytes++ == 0);
        visits += entry != NULL;
    }
    assert_int_equal(visits, bare.index.count);
}

static void test_keys_that_overflow_past_the_end_are_found_and_leave_no_trace(void **state)
{
    uint64_t seed = 0;
    begin_bare(*state);
    for (int i = 0; i < 100; i++)
        add(UINT64_MAX - random_hash(&seed) % 1000);
    index_finish_move(&bare.index);
    assert_true(overflows() > 100);
    assert_iterates_over_each_once();
    for (size_t gone = 0; gone < bare.count; gone++) {
        index_remove(&bare.index, bare.entries[gone]);
        for (size_t i = 0; i < bare.count; i++)
            assert_int_equal(index_slot_of(&bare.index, bare.entries[i]) != NULL, i > gone);
    }
    assert_int_equal(overflows(), 0);
    end_bare();
}

static void test_more_overflows_than_a_bucket_can_count_lose_no_key(void **state)
{
    begin_bare(*state);
    for (int i = 0; i < 600; i++)
        add(1);
    for (size_t i = 0; i < bare.count; i++) {
        assert_non_null(index_slot_of(&bare.index, bare.entries[i]));
        index_remove(&bare.index, bare.entries[i]);
        assert_null(index_slot_of(&bare.index, bare.entries[i]));
    }
    end_bare();
}

/* Meanwhile every third entry is shown and every third removed, on both sides of the copy's front. */
static void test_a_large_index_grows_in_steps_and_loses_no_change(void **state)
{
    uint64_t seed = 0;
    size_t inserts_in_moves = 0, changed = 0;
    begin_bare(*state);
    while (bare.count < MANY) {
        count_passes("index_locked_copied");
        add(random_hash(&seed));
        assert_in_range(passes(), 0, 512);
        inserts_in_moves += bare.index.successor != NULL;
        for (int i = 0; i < 20 && bare.index.successor && changed + 3 <= bare.count; i++, changed += 3) {
            index_show(&bare.index, bare.entries[changed], true);
            index_remove(&bare.index, bare.entries[changed + 1]);
        }
    }
    assert_true(inserts_in_moves > 0 && changed > 100);
    for (size_t i = 0; i < bare.count; i++) {
        _Atomic(uintptr_t) *slot = index_slot_of(&bare.index, bare.entries[i]);
        assert_int_equal(slot == NULL, i < changed && i % 3 == 1);
        assert_int_equal(slot && (*slot & SLOT_SHOWN), i < changed && i % 3 == 0);
    }
    assert_iterates_over_each_once();
    end_bare();
}

struct tour {
    struct rig *rig;
    int64_t made;
    int visits[100];
};

/* Grows the index several times, and then shrinks it. */
static bool visit_and_resize(void *user, const canon_key *key, void *value)
{
    struct tour *tour = user;
    int64_t number = ((struct value *)value)->number;
    (void)key;
    if (number >= (int64_t)COUNT(tour->visits))
        return true;
    tour->visits[number]++;
    fill(tour->rig, 1000 + tour->made, 15);
    tour->made += 15;
    if (tour->made == 900) {
        for (int64_t extra = 1000; extra < 1900; extra++)
            invalidate_key(tour->rig, numbered(&extra));
        assert_ok(canon_cache_set_bounds(tour->rig->cache, 5000, 0));
    }
    return true;
}

static void test_iteration_visits_each_entry_once_while_the_index_changes_size(void **state)
{
    struct tour tour = {.rig = *state};
    fill(tour.rig, 0, COUNT(tour.visits));
    assert_ok(canon_cache_each(tour.rig->cache, visit_and_resize, &tour));
    for (size_t i = 0; i < COUNT(tour.visits); i++)
        assert_int_equal(tour.visits[i], 1);
}

struct reading {
    struct rig *rig;
    int64_t number;
};

static void read_key(void *argument)
{
    struct reading *reading = argument;
    reading->number = get(reading->rig, named("K"));
}

static void test_a_hit_that_stalls_on_an_outgrown_array_gets_the_value_of_the_new_one(void **state)
{
    struct reading reading = {.rig = *state};
    struct rig *rig = reading.rig;
    const char *const points[] = {"index_bookmarking", "index_reading", "ref_taking", "ref_published"};
    for (size_t i = 0; i < COUNT(points); i++) {
        struct held_call reader;
        assert_ok(canon_cache_destroy(rig->cache));
        rig->cache = rig_new_cache(rig);
        get_or_build(rig, named("K"), 1);
        held_start(&reader, points[i], read_key, &reading);
        fill(rig, 0, 600);
        assert_ok(put(named("K"), (struct recipe){.rig = rig, .number = 2}));
        trim(rig);
        held_finish(&reader);
        assert_int_equal(reading.number, 2);
    }
}

static void test_an_outgrown_array_is_freed_once_its_reader_has_gone(void **state)
{
    struct reading reading = {.rig = *state};
    struct rig *rig = reading.rig;
    struct held_call reader;
    get_or_build(rig, named("K"), 1);
    held_start(&reader, "index_reading", read_key, &reading);
    fill(rig, 0, 600);
    trim(rig);
    size_t kept = 0, left = 0;
    for (struct shard *shard = rig->cache->shards; shard < shards_end(rig->cache); shard++)
        for (struct index_array *array = shard->index.outgrown; array; array = array->next_outgrown)
            kept++;
    held_finish(&reader);
    trim(rig);
    for (struct shard *shard = rig->cache->shards; shard < shards_end(rig->cache); shard++)
        left += shard->index.outgrown != NULL;
    assert_true(kept == 1 && left == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(test_keys_that_overflow_past_the_end_are_found_and_leave_no_trace),
        rig_test(test_more_overflows_than_a_bucket_can_count_lose_no_key),
        rig_test(test_a_large_index_grows_in_steps_and_loses_no_change),
        rig_test(test_iteration_visits_each_entry_once_while_the_index_changes_size),
        rig_test(test_a_hit_that_stalls_on_an_outgrown_array_gets_the_value_of_the_new_one),
        rig_test(test_an_outgrown_array_is_freed_once_its_reader_has_gone),
    };
    return run_with_and_without_shards(tests, COUNT(tests));
}
